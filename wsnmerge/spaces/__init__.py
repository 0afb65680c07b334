"""Decision spaces: geometry, operators, weights, schemes, conversion, budgets and bytes."""
