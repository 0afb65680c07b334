"""Decision spaces: geometry, operators, weights, schemes, conversion, budgets and bytes."""

from wsnmerge.spaces import competence, schemes, weights

__all__ = ["competence", "schemes", "weights"]
