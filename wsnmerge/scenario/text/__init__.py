"""A scenario as written: its text, its lines, overrides, and the messages about them."""
