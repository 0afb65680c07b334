"""What all generators share: rows made on demand from the seed, the node and the round, and their drift."""

from abc import abstractmethod
from itertools import pairwise
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt, field_validator

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.recording import Sites, Spaced
from wsnmerge.data.source import Data, Dataset, Feed, Rhythm
from wsnmerge.errors import suggest
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.notes import no_effect
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.seeds import random_stream

RowCount = Annotated[int, Field(gt=0, le=1_000_000)]
_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # The golden share of 2^128, which spaces all multiples well.


class Drift(Kind, family="drift"):
    @abstractmethod
    def first_round(self) -> int:
        """No round before this one has rows of the second concept."""

    @abstractmethod
    def chance(self, round_: int, east: Floats) -> float | Floats:
        """The chance that a row follows the second concept; `east` runs from 0 to 1 across the field."""


class Abrupt(Drift, kind="abrupt"):
    """The concept changes everywhere at once."""

    round: PositiveInt = 10
    """The first round with rows of the second concept."""

    def first_round(self) -> int:
        return self.round

    def chance(self, round_: int, east: Floats) -> float | Floats:
        return float(round_ >= self.round)


class Gradual(Abrupt, kind="gradual"):
    """A steadily growing share of the rows follows the second concept."""

    rounds: PositiveInt = 10
    """How many rounds the change takes; it is complete in the last of them."""

    def chance(self, round_: int, east: Floats) -> float | Floats:
        return min(max((round_ - self.round + 1) / self.rounds, 0.0), 1.0)


class Front(Gradual, kind="front"):
    """The second concept crosses the field from low x to high x, at a steady speed."""

    def chance(self, round_: int, east: Floats) -> float | Floats:
        progress = super().chance(round_, east)
        return 1.0 if progress == 1 else (east < progress).astype(float)


class Recurring(Drift, kind="recurring"):
    """The two concepts take turns."""

    every: PositiveInt = 10
    """The rounds that each turn lasts."""

    def first_round(self) -> int:
        return self.every + 1

    def chance(self, round_: int, east: Floats) -> float:
        return float((round_ - 1) // self.every % 2)


class Generator(Data, Dataset):
    classes: ClassVar[tuple[str, ...]]

    readings_per_round: RowCount = 100
    """The rows that each node takes in a round."""
    test_rows: RowCount = 1000
    """The fresh rows, from the places of all nodes, on which each round is scored."""
    drift: Annotated[Drift | None, OrNone] = None
    """How the concept changes over the rounds."""
    positive: str | None = None
    """The class that is an event, for recall and precision."""

    @field_validator("positive")
    @classmethod
    def _is_a_class(cls, name: str | None) -> str | None:
        if name is not None and name not in cls.classes:
            raise ValueError(f"There is no class '{name}'. {suggest(name, cls.classes)}")
        return name

    @abstractmethod
    def sensors(self) -> tuple[Attribute, ...]: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, conditions: Floats, changed: Bools) -> Rows:
        """A row for each of `changed`, which marks those of the second concept.

        `conditions` has one row for them all, or one for each.
        """

    def conditions(self, places: Floats) -> Floats:
        """What `draw` needs to know of each place, given as shares of the field's width and height."""
        return places

    def row_schema(self) -> Schema:
        positive = None if self.positive is None else self.classes.index(self.positive)
        return Schema(self.sensors(), self.classes, positive)

    def feed(self, sites: Sites, seed: int) -> Feed:
        return GeneratedFeed(self, sites, seed)

    def sample(self, count: int, seed: int) -> tuple[Schema, Rows]:
        rng = random_stream(seed, "sample")
        conditions = self.conditions(rng.random((count, 2)))
        return self.row_schema(), self.draw(rng, conditions, np.zeros(count, bool))


class GeneratedFeed(Feed):
    split = "fresh rows"

    def __init__(self, generator: Generator, sites: Sites, seed: int) -> None:
        self.schema, self.notes = generator.row_schema(), []
        if generator.drift and (first := generator.drift.first_round()) > sites.rounds:
            reason = f"it begins in round {first:,}, and the last is {sites.rounds:,}"
            self.notes.append(no_effect("data.drift", reason))
        self._generator, self._seed = generator, seed
        self._bits = np.random.PCG64DXSM(random_stream(seed, "readings").integers(2**63))
        self._origin, self._rng = self._bits.state, np.random.Generator(self._bits)
        self._sites, self._box = sites, (sites.positions.min(axis=0), np.ptp(sites.positions, axis=0))
        places = self._shares(sites.positions)
        self.total = len(places) * sites.rounds * generator.readings_per_round
        self.recording = Spaced(self.readings, self.total, self.schema.positive, sites)
        self._east = places[:, 0]
        self._conditions = generator.conditions(places)

    def _shares(self, positions: Floats) -> Floats:
        """Places as shares of the layout's width and height."""
        low, size = self._box
        return np.asarray(np.divide(positions - low, size, out=np.full(positions.shape, 0.5), where=size > 0))

    def readings(self, node: int, round_: int) -> Rows:
        # A jump ahead in one stream takes a fifth of the time of seeding a new one.
        self._bits.state = self._origin
        self._bits.advance(((round_ << 32) + node) * _JUMP % 2**128)
        return self._draw(self._rng, slice(node, node + 1), self._generator.readings_per_round, round_)

    def test(self, round_: int) -> Rows:
        rng = random_stream(self._seed, "test", round_)
        count = self._generator.test_rows
        return self._draw(rng, rng.integers(len(self._east), size=count), count, round_)

    def rhythm(self) -> Rhythm | None:
        if self._sites.moved:
            return None
        if (drift := self._generator.drift) is None:
            return Rhythm()
        chances = (drift.chance(round_, self._east) for round_ in range(1, self.recording.rounds + 1))
        pairs = enumerate(pairwise(chances), 2)
        return Rhythm([round_ for round_, (before, now) in pairs if np.any(before != now)])

    def _draw(self, rng: np.random.Generator, nodes: slice | np.ndarray, count: int, round_: int) -> Rows:
        drift, east, conditions = self._generator.drift, self._east[nodes], self._conditions[nodes]
        if moved := self._sites.moved:
            times = (round_ - 1 + np.arange(count) / count) * self._sites.period
            places = self._shares(moved(np.resize(np.arange(len(self._east))[nodes], count), times))
            east, conditions = places[:, 0], self._generator.conditions(places)
        chance = 0.0 if drift is None else drift.chance(round_, east)
        # Drawn even without drift, so that a run with it has the same readings up to the change.
        return self._generator.draw(rng, conditions, rng.random(count) < chance)
