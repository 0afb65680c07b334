"""How nodes share the air."""
