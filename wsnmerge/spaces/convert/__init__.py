"""Classifiers of other kinds as decision spaces."""
