"""Spaces as files, text, pictures and estimators."""
