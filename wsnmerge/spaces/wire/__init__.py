"""The bytes of spaces and footprints. docs/wire.md gives the formats."""
