"""The bytes of messages that hold no space. docs/wire.md gives the formats."""
