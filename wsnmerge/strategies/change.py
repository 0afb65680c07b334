"""Sending only on change: how far a message is from the last one, from 0 (the same) to 1."""

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Settings


class SendsOnChange(Settings):
    min_change: float = Field(0, ge=0, le=1)
    """A node stays silent, and its parent reuses its last message, while the new one differs by less than
    this distance, which runs from 0 to 1. With 0 it always sends."""


def moments_change(old: tuple[Floats, Floats, Floats], new: tuple[Floats, Floats, Floats]) -> float:
    """The Hellinger distance between two summaries of each class's count, mean and variance, where each
    class is judged by the attribute that moved most."""
    (old_count, old_mean, old_variance), (new_count, new_mean, new_variance) = old, new
    both = old_variance + new_variance + 1e-12
    overlap = np.sqrt(2 * np.sqrt(old_variance * new_variance) / both)
    overlap *= np.exp(-((old_mean - new_mean) ** 2) / (4 * both))
    shared = np.sqrt(old_count * new_count) @ overlap.min(axis=1)
    return float(np.sqrt(max(1 - 2 * shared / (old_count.sum() + new_count.sum()), 0)))


def values_change(old: Floats, new: Floats) -> float:
    """The mean total variation between two models' class shares at the same points."""
    return float(np.abs(np.nan_to_num(old) - np.nan_to_num(new)).sum(axis=1).mean() / 2)
