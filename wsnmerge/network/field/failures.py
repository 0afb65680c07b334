"""Crashes and recoveries. They happen between rounds, whatever the strategy."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated

import numpy as np
import pydantic

from wsnmerge.arrays import Floats, Ints
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.network.field.layouts import Placement, Point
from wsnmerge.seeds import random_stream
from wsnmerge.units import Metres


class Failure(Kind, family="failure"):
    """Nodes that crash. A crashed node does nothing and spends nothing."""

    rounds: Annotated[pydantic.PositiveInt | None, OrNone] = None
    """The rounds for which a node stays down; `none` is for ever."""

    @abstractmethod
    def struck(self, round_: int, field: Placement, rng: np.random.Generator) -> Ints | list[int]:
        """The numbers of the nodes and sinks that crash as a round starts."""


class Scripted(Failure, kind="scripted"):
    """Named nodes or sinks crash in a given round."""

    nodes: tuple[str, ...]
    """Their names. One sink is `sink`, and several are `sink 1`, `sink 2`, ..., unless they replace nodes."""
    round: pydantic.PositiveInt
    """The first round that they miss."""

    def struck(self, round_: int, field: Placement, rng: np.random.Generator) -> list[int]:
        # Round 1 looks the names up too, so that a wrong one is refused at once.
        nodes = field.numbers(self.nodes, "network.failures", sinks=True) if round_ in (1, self.round) else []
        return nodes if round_ == self.round else []


class RandomFailure(Failure, kind="random"):
    """Nodes crash independently of each other."""

    chance: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.01
    """The chance that a node crashes, in each round."""

    def struck(self, round_: int, field: Placement, rng: np.random.Generator) -> Ints:
        return np.flatnonzero(rng.random(len(field.names)) < self.chance)


class Region(Failure, kind="region"):
    """All nodes in a circle crash in a given round."""

    centre: Point
    """The x and y of its centre."""
    radius: Metres
    """Its radius."""
    round: pydantic.PositiveInt
    """The first round that they miss."""

    def struck(self, round_: int, field: Placement, rng: np.random.Generator) -> Ints | list[int]:
        return np.flatnonzero(self.distances(field) <= self.radius) if round_ == self.round else []

    def distances(self, field: Placement) -> Floats:
        return np.asarray(np.hypot(*(field.positions - self.centre).T))


def outages(failures: Sequence[Failure], field: Placement, seed: int) -> Iterator[Floats]:
    """For round 1, 2, ...: the round in which each node and sink is back from its last crash."""
    back = np.zeros(len(field.points))
    streams = [random_stream(seed, "failures", number) for number in range(len(failures))]
    for round_ in count(1):
        for failure, rng in zip(failures, streams, strict=True):
            struck = failure.struck(round_, field, rng)
            back[struck] = np.maximum(back[struck], round_ + (failure.rounds or np.inf))
        yield back
