"""Partitions of the attributes, and how two are laid over each other."""
