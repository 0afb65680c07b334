"""Spaces from files and from JSON data."""
