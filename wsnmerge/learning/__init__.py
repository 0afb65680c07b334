"""What a node trains, and theory combination. Importing this registers the learners."""

from wsnmerge.learning import tree

__all__ = ["tree"]
