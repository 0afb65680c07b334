"""Generators, drift, the table reader, and dealing rows to nodes."""
