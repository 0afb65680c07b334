"""When a node is flagged: the `health` block, and the judges that apply it.

Each judge is shown one beat after another, with a row for each node.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.units import Seconds

_CHANCE = 1e-4
"""How unlikely a row of missed heartbeats must be, as lost messages, before its node is called silent."""
_READINGS = 24
"""The fewest equal readings that make a sensor stuck."""
_RESTING = 0.15
"""An attribute that stands still in more of the other nodes' heartbeats does so by nature, as light does."""
_NEIGHBOURS, _USUAL_GAPS, _LEAST_GAP = 8, 3, 0.12
"""A stray node is so many of the usual gaps from its nearest nodes, and at least this share of the range."""
_ENOUGH_NODES = 16
"""Fewer say less of how far sound places differ, so that a node must stand out more, in proportion."""


class HealthRules(Settings):
    """The server watches for silent, stuck and stray nodes, without labels."""

    heartbeat: Annotated[Annotated[Seconds, Field(ge=1)] | None, OrNone] = None
    """The time between a node's heartbeats; by default 6 h, or a twelfth of a run shorter than 3 d."""
    patience: int = Field(3, ge=1, le=1000)
    """How many heartbeats in a row must look wrong, or be missed, before a node is flagged."""

    def interval(self, duration: float) -> float:
        return self.heartbeat or min(6 * 3600, duration / 12)


class Absence:
    def __init__(self, nodes: int, patience: int) -> None:
        self._patience = patience
        self._missed, self._lost, self._heard, self._empty, self._read = np.zeros((5, nodes))
        self._silent = np.zeros(nodes, bool)

    def unheard(self, heard: Bools, reachable: Bools) -> Bools:
        """A missed heartbeat counts only while it had a way to come. Lossy links earn more patience."""
        self._lost += self._missed * (heard & ~self._silent)
        self._heard += heard
        self._missed = np.where(heard, 0, self._missed + reachable)
        sent = self._lost + self._heard
        loss = (self._lost + 5 * self._lost.sum() / max(sent.sum(), 1)) / (sent + 5)
        self._silent = (self._missed >= self._patience) & (loss**self._missed < _CHANCE)
        return np.asarray(self._silent)

    def idle(self, heard: Bools, readings: Floats) -> Bools:
        """Nodes that still report, but whose readings have stopped while most others' go on."""
        self._read += readings
        others_read = 2 * np.count_nonzero(readings) > np.count_nonzero(self._read[heard])
        self._empty = np.where(readings, 0, self._empty + heard * others_read)
        missing = self._empty * self._read / np.maximum(self._heard - self._empty, 1)
        return (self._empty >= self._patience) & (missing >= 5)


class Roaming:
    """For nodes whose way comes and goes. It counts turns, in each of which the others have been heard."""

    def __init__(self, nodes: int, patience: int, kept: float) -> None:
        """A heartbeat may wait for a route for `kept` beats."""
        self._patience, self._kept = patience, kept
        self._beats, self._turns = np.zeros((2, nodes))
        self._in_turn, self._known = np.zeros((2, nodes), bool)
        self._longest = 0.0
        """The most turns that any node has missed, and then come back."""

    def overdue(self, heard: Bools) -> Bools:
        self._longest = max(self._longest, (self._turns * heard).max())
        self._in_turn |= heard
        self._known |= heard
        if 2 * self._in_turn.sum() >= self._known.sum() > 0:
            self._turns += self._known * min(self._in_turn.sum() / max(self._known.sum() - 1, 1), 1)
            self._in_turn[:] = False
        self._beats += 1
        self._beats[heard] = self._turns[heard] = 0
        late = self._beats >= self._patience + self._kept
        return np.asarray(late & (self._turns >= self._patience + 2 * self._longest))


class Stillness:
    def __init__(self, nodes: int, attributes: int, patience: int) -> None:
        self._patience = patience
        self._readings, self._beats, self._rested, self._seen = np.zeros((4, nodes, attributes))
        self._longest = np.zeros(attributes)
        """The most readings for which any node's attribute has stood still, and then moved again."""
        self.lively = np.ones((nodes, attributes), bool)
        """Whether an attribute seldom stands still at the other nodes."""

    def stuck(self, readings: Floats, spread: Floats) -> Bools:
        moved, still, has = spread > 0, spread == 0, spread >= 0
        awake = moved.any(axis=1, keepdims=True)
        self._longest = np.maximum(self._longest, (self._readings * moved).max(axis=0))
        self._readings = np.where(moved, 0, self._readings + still * readings[:, None])
        self._beats = np.where(moved, 0, self._beats + still)
        self._rested += still & awake
        self._seen += has & awake
        rested, seen = (each.sum(axis=0) - each for each in (self._rested, self._seen))
        self.lively = rested <= _RESTING * seen
        long = (self._beats >= self._patience) & (self._readings > _READINGS)
        # A node whose every value stands still needs no other proof, unless the whole field does so.
        frozen = (long | ~has).all(axis=1) & has.any(axis=1) & (has.sum(axis=1) > 1)
        suspect = long & self.lively & (self._readings > _READINGS + 2 * self._longest)
        return np.asarray((frozen & awake.any()) | (suspect & moved.any(axis=0)).any(axis=1))


class Straying:
    """It compares nodes twice: as they read, and less the lead that each has had over the others so far."""

    def __init__(self, positions: Floats, attributes: int, patience: int) -> None:
        self._positions, self._patience = positions, patience
        self._streak = np.zeros((2, len(positions), attributes))
        self._leads, self._beats = np.zeros((2, len(positions), attributes))
        self._squares, self._samples = np.zeros((2, 2, attributes))

    def stray(self, readings: Floats, mean: Floats, spread: Floats, lively: Bools) -> Bools:
        has = ~np.isnan(mean)
        found, nodes = np.zeros(len(mean), bool), np.flatnonzero(has.any(axis=1))
        if len(nodes) < 4:
            return found
        places = self._positions[nodes]
        near = nodes[KDTree(places).query(places, min(_NEIGHBOURS + 1, len(nodes)))[1]]
        itself = near == nodes[:, None]
        # Something that happened for a part of the time widens the spread as much as it moves the mean.
        unrest = np.maximum(spread - _quantile(spread, 0.5), 0)[nodes]
        lead = self._leads / np.where(self._beats >= self._patience, self._beats, np.nan)
        for view, values in enumerate((mean, mean - lead)):
            apart = np.sort(np.where(itself[:, :, None], np.nan, abs(values[near] - values[nodes, None])), 1)
            usual = _quantile(apart[:, (near.shape[1] - 1) // 2], 0.75)
            self._squares[view] += np.nan_to_num(usual) ** 2
            self._samples[view] += usual >= 0
            usual = np.sqrt(self._squares[view] / np.maximum(self._samples[view], 1))
            # To the second closest: what two neighbours see too has really happened.
            gap = (apart[:, 1] - unrest) * lively[nodes] / np.maximum(_USUAL_GAPS * usual, _LEAST_GAP)
            gap *= 1 if view else min(len(nodes) / _ENOUGH_NODES, 1)
            streak = self._streak[view, nodes] = (self._streak[view, nodes] + 1) * (gap > 1)
            glaring = (gap > 1.5) & (readings[nodes, None] >= 10)
            found[nodes] |= ((streak >= self._patience) | glaring).any(axis=1)
        calm = has & (self._streak[1] == 0)
        self._leads += np.where(calm, mean - _quantile(mean, 0.5), 0)
        self._beats += calm
        return found


def _quantile(values: Floats, share: float) -> Floats:
    """Of each column, without its NaN."""
    place = share * np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    return np.asarray(np.sort(values, axis=0)[place.astype(int), np.arange(values.shape[1])])
