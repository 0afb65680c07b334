"""What one RPL node knows of its neighbours, and the parent that it chooses: MRHOF (RFC 6719) on ETX.

ETX is the expected number of transmissions. The constants and rules are those of Contiki-NG's RPL Lite.
"""

import math
from dataclasses import dataclass, field

from wsnmerge.network.topology import NO_PARENT

ROOT_RANK = 1.0
MAX_LINK, MAX_PATH = 4.0, 256.0
MAX_RANK_INCREASE = 8.0
FIRST_ETX, NO_ACK_PENALTY = 2.0, 12.0
WEIGHT, STALE_WEIGHT = 0.1, 0.25
PATIENCE = 600.0
"""The seconds after which any gain is worth a change of parent."""
FRESH_FOR, FRESH_FROM = 600.0, 4
"""A link's estimate is fresh for so many seconds, and once it rests on so many transmissions."""
MOST_COUNTED, HALF_LIFE = 16, 900.0


@dataclass(slots=True)
class Neighbour:
    rank: float = math.inf
    """What it last announced."""
    etx: float = FIRST_ETX
    transmissions: int = 0
    """As of `sampled_at`. The count is halved after each HALF_LIFE."""
    sampled_at: float = -1e9

    def is_fresh(self, time: float) -> bool:
        return time - self.sampled_at < FRESH_FOR and self._counted(time) >= FRESH_FROM

    def sample(self, acknowledged: bool, attempts: float, time: float) -> None:
        self.transmissions = min(self._counted(time) + round(attempts), MOST_COUNTED)
        self.sampled_at = time
        weight = WEIGHT if self.is_fresh(time) else STALE_WEIGHT
        self.etx += weight * (attempts + (0 if acknowledged else NO_ACK_PENALTY) - self.etx)

    def _counted(self, time: float) -> int:
        return self.transmissions >> int(time // HALF_LIFE - self.sampled_at // HALF_LIFE)


@dataclass(slots=True)
class Mrhof:
    """A rank is the ETX of the path to a sink, plus ROOT_RANK."""

    hysteresis: float
    probes: bool = False
    """Whether the node tries links, and so can prefer those whose estimate is fresh."""
    neighbours: dict[int, Neighbour] = field(default_factory=dict)
    parent: int = NO_PARENT
    rank: float = math.inf
    lowest_rank: float = math.inf
    """The least since it joined. A rank far above that is taken for a loop."""
    better_since: float = math.inf

    def choose(self, time: float) -> int:
        """Returns the best neighbour if that must be tried first, or else NO_PARENT."""
        most = min(self.lowest_rank + MAX_RANK_INCREASE, MAX_PATH)
        paths = {
            number: each.rank + each.etx
            for number, each in self.neighbours.items()
            if each.etx <= MAX_LINK and each.rank + each.etx <= most
        }
        is_beaten = min(paths.values(), default=math.inf) < paths.get(self.parent, -math.inf)
        self.better_since = min(self.better_since, time) if is_beaten else math.inf
        best = chosen = self._best(paths, time)
        untried = self.probes and best != NO_PARENT and not self.neighbours[best].is_fresh(time)
        if untried and best != self.parent:
            fresh = {number: rank for number, rank in paths.items() if self.neighbours[number].is_fresh(time)}
            if fresh or self.parent == NO_PARENT:
                chosen = self._best(fresh, time)
        if chosen != self.parent:
            self.parent, self.better_since = chosen, math.inf
        self.rank = paths.get(self.parent, math.inf)
        self.lowest_rank = min(self.lowest_rank, self.rank)
        return best if untried else NO_PARENT

    def to_probe(self, time: float, oldest: bool) -> int:
        """Of the stale links, that to the parent; or else the best, or the one that was tried longest ago."""
        stale = {number: each for number, each in self.neighbours.items() if not each.is_fresh(time)}
        if self.parent in stale:
            return self.parent
        order = {
            number: each.sampled_at if oldest else each.rank + each.etx for number, each in stale.items()
        }
        return min(order, key=order.__getitem__, default=NO_PARENT)

    def _best(self, paths: dict[int, float], time: float) -> int:
        best = min(paths, key=paths.__getitem__, default=NO_PARENT)
        gain = paths[self.parent] - paths[best] if self.parent in paths else math.inf
        return best if gain > self.hysteresis or time - self.better_since >= PATIENCE else self.parent
