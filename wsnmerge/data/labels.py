"""Few or late labels: which readings a node may learn from, and when."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Bools
from wsnmerge.data.recording import Recording, Taken
from wsnmerge.errors import require_known
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.seeds import chances
from wsnmerge.units import Seconds


class Labels(Settings):
    """Which readings get a class that their node may learn from. All are sensed and paid for."""

    share: float = Field(1, gt=0, le=1)
    """The chance that a reading gets its label."""
    delay: Seconds = 0.0
    """How long after a reading its label comes. The node holds the reading until then."""
    nodes: Annotated[Annotated[tuple[str, ...], Field(min_length=1)] | None, OrNone] = None
    """The only nodes that get labels; by default, all."""


def chosen(nodes: tuple[str, ...], names: tuple[str, ...], key: str) -> Bools:
    """Which of all `names` are among the `nodes` that the setting `key` lists."""
    for node in sorted(set(nodes) - set(names)):
        require_known(node, names, "node", key)
    return np.isin(names, nodes)


class Labelling:
    """The labels of one world."""

    def __init__(self, labels: Labels, recording: Recording, names: tuple[str, ...], seed: int) -> None:
        self.labels, self.recording, self._seed = labels, recording, seed
        self.at_nodes = chosen(labels.nodes or names, names, "data.labels.nodes")
        self.learnt: Callable[[Taken, int], Taken] = lambda due, round_: due
        """What faulty nodes make of a round's labelled readings."""
        self.due = lru_cache(1)(self._due)
        """The readings whose labels come in a round."""

    def _due(self, round_: int) -> Taken:
        period, delay = self.recording.period, self.labels.delay
        first = round_ + int(-(delay + self.recording.longest_wait) // period)
        sources = range(max(first, 1), min(round_ - int(delay // period), self.recording.rounds) + 1)
        parts = [self._due_of(self.recording.taken(source), round_) for source in sources]
        return self.learnt(Taken.join(parts or [self.recording.taken(1)[:0]]), round_)

    def _due_of(self, taken: Taken, round_: int) -> Taken:
        comes, period = taken.known + self.labels.delay, self.recording.period
        due = ((round_ - 1) * period <= comes) & (comes < round_ * period) & self.at_nodes[taken.node]
        if self.labels.share < 1:
            due &= chances(self._seed, "labels", taken.node, taken.serial) < self.labels.share
        return taken if due.all() else taken[due]
