"""Merges that keep their operands."""
