"""Radios, and the air between them."""
