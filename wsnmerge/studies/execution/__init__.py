"""Carrying out a study's runs, in parallel and resumably."""
