"""Merging within a byte budget, and the bytes of spaces and footprints."""
