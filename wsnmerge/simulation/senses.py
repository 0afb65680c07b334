"""What nodes take and may learn from, where readings have times or labels are few or late."""

import math

import numpy as np

from wsnmerge.data.labels import Labelling
from wsnmerge.data.recording import Taken
from wsnmerge.network.network import Network
from wsnmerge.work import BYTES_A_READING


class Senses:
    def __init__(self, labelling: Labelling, network: Network, every: int) -> None:
        self.labelling, self.recording = labelling, labelling.recording
        self._network, self._every = network, every
        self._up_since = np.zeros(network.count)
        network.on_down.append(self._forget)

    def begin_round(self) -> None:
        clock, numbers = self._network.clock, np.arange(self._network.count + 1)
        self._up_since[np.isinf(self._up_since) & self._network.ledger.running()] = clock.time(0)
        offered, due = self.recording.taken(clock.round), self.labelling.due(clock.round)
        self.offered = np.bincount(offered.node, minlength=self._network.count).tolist()
        """For each node, the readings of this round, also those that `sense_every` skips."""
        self.taken = self._thinned(offered)
        """The readings that nodes take if they run."""
        # A label is of no use for a reading that its node never took, or lost in a crash.
        held = due.at >= self._up_since[due.node]
        self.due = self._thinned(due if held.all() else due[held])
        """Those that they learn from."""
        self._taken_at, self._due_at = (
            np.searchsorted(t.node, numbers).tolist() for t in (self.taken, self.due)
        )

    def taken_in(self, round_: int) -> Taken:
        return (
            self.taken if round_ == self._network.clock.round else self._thinned(self.recording.taken(round_))
        )

    def taken_by(self, node: int) -> slice:
        return slice(self._taken_at[node], self._taken_at[node + 1])

    def due_at(self, node: int) -> slice:
        return slice(self._due_at[node], self._due_at[node + 1])

    def waiting_bytes(self, node: int) -> int:
        """The readings that wait for late labels. A node cannot know which will get one, so it keeps all."""
        rounds = self.labelling.labels.delay / self._network.clock.period * self.labelling.at_nodes[node]
        readings = math.ceil(rounds * (self._taken_at[node + 1] - self._taken_at[node]))
        return int(readings * self.taken.x.shape[1] * BYTES_A_READING)

    def _thinned(self, taken: Taken) -> Taken:
        return taken if self._every == 1 else taken[taken.serial % self._every == 0]

    def _forget(self, node: int) -> None:
        self._up_since[node] = math.inf
