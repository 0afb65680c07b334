"""How much an element's vote counts."""
