"""Readings that a node took, going by its regular step, but that never reached the log."""

import numpy as np

from wsnmerge.arrays import Floats, Ints

_JITTER = 0.2
"""The share of a step by which an interval may miss a whole number of steps."""
_REGULAR = 0.8
"""The share of the intervals that must not miss one. Of random ones, 40% do not."""


def usual_step(intervals: Floats) -> float:
    """The commonest interval, if nearly all are multiples of it, and else infinity."""
    if len(intervals := intervals[intervals > 0]) < 5:
        return np.inf
    short = np.quantile(intervals, 0.1, method="lower")
    step = float(np.median(intervals[(intervals >= short) & (intervals < 1.5 * short)]))
    multiples = np.maximum(np.round(intervals / step), 1)
    values, counts = np.unique(multiples, return_counts=True)
    regular = np.mean(np.abs(intervals / step - multiples) < _JITTER) >= _REGULAR
    return step if regular and 2 * counts[values == 1].sum() >= counts.max() else np.inf


class Unlogged:
    """A node runs for as long as the log does, also before its first row and after its last."""

    def __init__(self, node: Ints, at: Floats, nodes: int) -> None:
        order, self._end = np.lexsort((at, node)), float(at.max())
        self._offsets = np.arange(nodes) * (self._end + 1)
        """All nodes' times stand on one axis, so that one interpolation serves them all."""
        times, missed = [], []
        logs = np.split(at[order], np.searchsorted(node[order], np.arange(1, nodes)))
        for offset, own in zip(self._offsets, logs, strict=True):
            knots, step = np.array([0, *own, self._end]), usual_step(np.diff(own))
            steps = np.diff(knots) / step
            lacking = np.maximum(np.round(steps) - 1, 0)
            lacking[[0, -1]] = np.floor(steps[[0, -1]] + 1e-3)
            # A gap's readings each take a step, up to its end.
            begins = np.maximum(knots[1:] - lacking * min(step, self._end), knots[:-1])
            times.append(offset + np.column_stack([begins, knots[1:]]).ravel())
            missed.append(np.column_stack([0 * lacking, lacking]).ravel())
        self._times, self._missed = np.concatenate(times), np.cumsum(np.concatenate(missed))
        self.ratios = self.between(0, self._end) / np.maximum(np.bincount(node, minlength=nodes), 1)
        """For each node, how many are missing for each that is there."""

    def between(self, start: float, end: float) -> Floats:
        """How many each node took in that time. It need not be a whole number."""
        borders = self._offsets + np.minimum([[start], [end]], self._end)
        return np.asarray(np.diff(np.interp(borders, self._times, self._missed), axis=0)[0])
