"""Readings that are made up on demand."""
