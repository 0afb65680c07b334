"""What the rest of the package asks of any source of readings.

Reading files (`Data.load`) is apart from dealing rows (`Dataset.feed`), so that a sweep reads each file once
and its workers need no disk.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Ints
from wsnmerge.data.faults import Fault, Faulty
from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.recording import Recording, Sites
from wsnmerge.data.unlogged import Unlogged
from wsnmerge.kinds import Kind, OrNone, or_say
from wsnmerge.rows import Rows, Schema

_Holders: TypeAlias = Annotated[float, Field(gt=0, le=1)] | Annotated[tuple[str, ...], Field(min_length=1)]
Sensors: TypeAlias = Literal["gaps"] | dict[str, _Holders]
_FORMS = "`gaps`, or give each attribute a list of nodes, or a share in (0, 1]: {wind: [a, b], rain: 0.5}"


@dataclass(frozen=True, eq=False)
class Coverage:
    """The rounds that a table's rows fill."""

    span: range
    """From the first round in which a label is known to the one in which the log ends."""
    outages: frozenset[int]
    """The rounds of the span that fall into a gap of the log."""
    last_rows: Ints
    """For each node, the last round in which it has rows; 0 for none."""
    unlogged: Unlogged | None = None
    """Known where each node replays its own log."""


@dataclass(frozen=True, eq=False)
class Foretold(Rows):
    """Test rows whose class lies ahead."""

    now: Ints
    """The last class that each row's node knew when it took the row, or `UNKNOWN_CLASS`."""


@dataclass(frozen=True)
class Rhythm:
    """How readings vary over time, so that `skip: auto` can tell which rounds are alike."""

    drifts: Sequence[int] = ()
    """The rounds whose readings follow another concept than those of the round before, in order."""
    cycle: float = 0.0
    """The seconds after which like readings come again, such as a day."""
    season: float = math.inf
    """The most seconds for which one cycle is like another."""
    events: bool = False
    """Whether the recording's events are rare, so that each must be simulated even without alarms."""
    label_delay: float = 0.0


class Feed(ABC):
    """The readings of one world. Answers depend on the arguments alone, never on earlier calls."""

    schema: Schema
    split: str
    """How test rows are kept apart, in a word or two, to show beside every accuracy."""
    total: int | None = None
    """The rows that nodes read in all rounds, where that is known without drawing them."""
    recording: Recording
    """All that nodes sense, with times and events."""
    coverage: Coverage | None = None
    """None where readings never stop."""
    began: datetime | None = None
    """When the run starts by the site's clock, if the readings tell. In UTC, that clock is unknown."""
    labelling: Labelling | None = None
    """None where nodes learn from all that they read, and the times within a round do not matter."""
    faulty: Faulty | None = None
    notes: list[str]
    """Warnings, and counts of rows dropped or filled, for the user."""

    def readings(self, node: int, round_: int) -> Rows:
        """What a node can train on in a round (counted from 1). There may be no rows."""
        taken = self.recording.taken(round_)
        return taken.rows[taken.of(node)]

    @abstractmethod
    def test(self, round_: int) -> Rows:
        """Rows from the whole field that no node has seen by the end of that round."""

    @cached_property
    def most_readings(self) -> int:
        """The most that a sound node can learn from in a round, which the rate of its readings fixes."""
        if self.coverage is None:  # One more may fall into a round that its interval does not divide.
            return len(self.readings(0, 1)) + 1
        nodes = np.flatnonzero(self.coverage.last_rows).tolist()
        return max((len(self.readings(node, r)) for r in self.coverage.span for node in nodes), default=1)

    def sensing(self, node: int) -> float:
        """The share of the attributes that a node senses."""
        return 1.0

    def rhythm(self) -> Rhythm | None:
        """None if no round can stand for another, as in a log."""
        return None


class Dataset(ABC):
    """A source with its files read. It can be pickled, and does not depend on the seed."""

    def size(self) -> int | None:
        """The usable rows of a table. A generator has no last row."""
        return None

    @abstractmethod
    def feed(self, sites: Sites, seed: int) -> Feed: ...

    @abstractmethod
    def sample(self, count: int, seed: int) -> tuple[Schema, Rows]:
        """`count` rows in random order, without a network."""


class Data(Kind, family="data"):
    """The `data` block of a scenario."""

    labels: Annotated[Labels | None, OrNone] = None
    """Which readings a node may learn from, and when; by default, all and at once."""
    sensed_by: Annotated[Sensors | None, or_say(_FORMS), OrNone] = None
    """For an attribute that not all nodes sense, the nodes that do, or their share. With `gaps`, a node lacks
    the attributes that are empty in all its rows."""
    faults: tuple[Fault, ...] = Field((), max_length=100)
    """Nodes whose sensors or labels go wrong. Test rows and events stay true."""

    def load(self) -> Dataset:
        """A generator has nothing to read, and is its own dataset."""
        assert isinstance(self, Dataset)
        return self

    def files(self) -> list[Path]:
        """The files that `load` reads."""
        return []
