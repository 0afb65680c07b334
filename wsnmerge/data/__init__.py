"""Generators, drift, the table reader, and dealing rows to nodes."""

from wsnmerge.data import breiman, fire

__all__ = ["breiman", "fire"]
