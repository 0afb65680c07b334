"""Writing and reading results folders."""

from wsnmerge.results.folder import Destination, load
from wsnmerge.results.result import Result

__all__ = ["Destination", "Result", "load"]
