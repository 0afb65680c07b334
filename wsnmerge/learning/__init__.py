"""What a node trains, and theory combination. Importing this registers the learners."""

from wsnmerge.learning.learners import forest, logistic, mixed, rules, stars, svm, tree

__all__ = ["forest", "logistic", "mixed", "rules", "stars", "svm", "tree"]
