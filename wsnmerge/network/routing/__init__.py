"""How nodes choose their parents."""
