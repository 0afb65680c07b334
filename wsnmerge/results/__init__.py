"""Writing and reading results folders."""

from wsnmerge.results.destination import Destination
from wsnmerge.results.folder import load
from wsnmerge.results.result import Result

__all__ = ["Destination", "Result", "load"]
