"""What one RPL node knows of its neighbours, and the parent that it chooses: MRHOF (RFC 6719) on ETX.

ETX is the expected number of transmissions. The constants are those of Contiki-NG's RPL Lite.
"""

import math
from dataclasses import dataclass, field

from wsnmerge.network.routing.tree import NO_PARENT

ROOT_RANK = 1.0
MAX_LINK, MAX_PATH = 4.0, 256.0
MAX_RANK_INCREASE = 8.0
FIRST_ETX, NO_ACK_PENALTY = 2.0, 12.0
WEIGHT, FIRST_WEIGHT, FIRST_SAMPLES = 0.1, 0.25, 4
PATIENCE = 600.0
"""The seconds after which any gain is worth a change of parent."""


@dataclass(slots=True)
class Neighbour:
    rank: float = math.inf
    """What it last announced."""
    etx: float = FIRST_ETX
    samples: int = 0
    sampled_at: float = -math.inf

    def sample(self, acknowledged: bool, attempts: float, time: float) -> None:
        weight = FIRST_WEIGHT if self.samples < FIRST_SAMPLES else WEIGHT
        self.etx += weight * (attempts + NO_ACK_PENALTY * (not acknowledged) - self.etx)
        self.samples, self.sampled_at = self.samples + 1, time


@dataclass(slots=True)
class Choice:
    """A rank is the ETX of the path to a sink, plus ROOT_RANK."""

    hysteresis: float
    neighbours: dict[int, Neighbour] = field(default_factory=dict)
    parent: int = NO_PARENT
    rank: float = math.inf
    lowest_rank: float = math.inf
    """The least since it joined. A rank far above that is taken for a loop."""
    better_since: float = math.inf

    def choose(self, time: float) -> None:
        most = min(self.lowest_rank + MAX_RANK_INCREASE, MAX_PATH)
        paths = {
            number: each.rank + each.etx
            for number, each in self.neighbours.items()
            if each.etx <= MAX_LINK and each.rank + each.etx <= most
        }
        best = min(paths, key=paths.__getitem__, default=NO_PARENT)
        gain = paths[self.parent] - paths[best] if self.parent in paths else math.inf
        self.better_since = min(self.better_since, time) if gain > 0 else math.inf
        if gain > self.hysteresis or time - self.better_since >= PATIENCE:
            self.parent, self.better_since = best, math.inf
        self.rank = paths.get(self.parent, math.inf)
        self.lowest_rank = min(self.lowest_rank, self.rank)

    def to_probe(self) -> int:
        """Of the neighbours that could be the parent, the one whose link was tried longest ago."""
        nearer = [number for number, each in self.neighbours.items() if each.rank < self.rank]
        return min(nearer, key=lambda number: self.neighbours[number].sampled_at, default=NO_PARENT)
