"""Decision spaces: geometry, operators, weights, schemes, conversion, budgets and bytes."""

from wsnmerge.spaces import schemes, weights

__all__ = ["schemes", "weights"]
