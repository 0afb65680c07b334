"""What a node trains, and theory combination. Importing this registers the learners."""

from wsnmerge.learning.learners import forest, mixed, rules, stars, svm, tree

__all__ = ["forest", "mixed", "rules", "stars", "svm", "tree"]
