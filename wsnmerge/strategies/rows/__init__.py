"""Strategies that send the readings themselves, and their codes. docs/wire.md gives the formats."""
