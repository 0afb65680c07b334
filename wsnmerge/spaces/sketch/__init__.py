"""Merging footprints within a byte budget."""
