"""What a node trains, and theory combination. Importing this registers the learners."""

from wsnmerge.learning.learners import linear, mixed, stars, tree

__all__ = ["linear", "mixed", "stars", "tree"]
