"""Generators, drift, the table reader, and dealing rows to nodes."""

from wsnmerge.data import breiman, file, fire, wildfire

__all__ = ["breiman", "file", "fire", "wildfire"]
