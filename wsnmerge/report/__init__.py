"""Figures and HTML, from a results folder alone."""
