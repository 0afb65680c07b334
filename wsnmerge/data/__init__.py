"""Generators, drift, and dealing a table's rows to nodes. Importing this registers the kinds of data."""

from wsnmerge.data.generators import tasks, wildfire
from wsnmerge.data.table import roles

__all__ = ["roles", "tasks", "wildfire"]
