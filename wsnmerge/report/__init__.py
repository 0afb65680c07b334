"""Figures and HTML, from a results folder alone."""

from wsnmerge.report.page import draw

__all__ = ["draw"]
