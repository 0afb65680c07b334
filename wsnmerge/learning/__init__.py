"""What a node trains, and theory combination. Importing this registers the learners."""

from wsnmerge.learning.learners import forest, linear, mixed, rules, stars, tree

__all__ = ["forest", "linear", "mixed", "rules", "stars", "tree"]
