"""Sweeps, statistics, decay and learning curves."""
