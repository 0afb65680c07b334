"""Generators, drift, the table reader, and dealing rows to nodes."""

from wsnmerge.data import breiman, file, fire

__all__ = ["breiman", "file", "fire"]
