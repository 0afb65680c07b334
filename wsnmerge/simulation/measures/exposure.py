"""The time in which a false alarm could have come, by which their number is divided."""

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.recording import Taken
from wsnmerge.data.source import Feed
from wsnmerge.network.events import Stopped
from wsnmerge.network.network import Network


class Exposure:
    """The recording's time after the warm-up, times the share of its readings that were watched."""

    def __init__(self, feed: Feed, network: Network, warm_up: float, sense_every: int) -> None:
        self._feed, self._network, self._warm_up, self._every = feed, network, warm_up, sense_every
        due, watched = np.zeros((2, network.count))
        self._counts = network.counters.take(seconds=0.0, due=due, watched=watched)
        self._was_connected = np.ones(network.count, bool)
        self._last_stop = -np.inf
        self._kept: tuple[Ints, Floats] = np.empty(0, int), np.empty(0)
        """The nodes and times of readings whose alarms would still be waiting for a route."""
        network.events.on(Stopped, self._stop)

    def _stop(self, stopped: Stopped) -> None:
        self._last_stop = stopped.time

    def add_round(self, taken: Taken, classified: Bools) -> None:
        """A reading is watched if it is `classified`, and its node has a way to a sink."""
        network, counts, recording = self._network, self._counts, self._feed.recording
        round_, period, scored = network.clock.round, recording.period, taken.at >= self._warm_up
        seconds = recording.watched(round_) - recording.watched(round_ - 1)
        part = min(max(round_ - self._warm_up / period, 0), 1)
        counts.seconds += seconds * part
        counts.due += np.bincount(taken.node[scored], minlength=network.count)
        if seconds and self._feed.coverage and (unlogged := self._feed.coverage.unlogged):
            counts.due += unlogged.between((round_ - part) * period, round_ * period) / self._every
        node = np.append(self._kept[0], taken.node[scored & classified])
        at = np.append(self._kept[1], taken.at[scored & classified])
        connected = self._connected()
        heard = connected[node] | (self._was_connected[node] & (at < self._last_stop))
        counts.watched += np.bincount(node[heard], minlength=network.count)
        kept = ~heard & (at >= round_ * period - network.forwarding.keep)
        self._kept, self._was_connected = (node[kept], at[kept]), connected

    def _connected(self) -> Bools:
        network = self._network
        tree, up, count = network.tree, network.ledger.up, network.count
        reaches = [False] * count + up[count:]
        for node in tree.order:
            reaches[node] = up[node] and reaches[tree.parents[node]]
        connected = np.array(reaches[:count])
        if network.mac.star and not all(up[count:]):  # Any gateway that hears a frame passes it on.
            connected |= network.ledger.running() & (network.topology.sinks_in_reach(False) @ up[count:])
        return connected

    @property
    def seconds(self) -> float:
        """Of the whole network."""
        counts = self._counts
        return float(counts.seconds * (counts.watched.sum() / (counts.due.sum() or 1)))

    @property
    def seconds_by_node(self) -> Floats:
        counts = self._counts
        return np.asarray(counts.seconds * (counts.watched / np.maximum(counts.due, 1)))
