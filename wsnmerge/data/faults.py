"""What can go wrong with a node that keeps running: its sensors, its labels or its messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.labels import chosen
from wsnmerge.data.recording import Recording, Sites, Taken
from wsnmerge.errors import InputError, require_known
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.notes import no_effect
from wsnmerge.rows import Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.units import DAY, Seconds

_MOST_CLAIMED = 2_000_000
"""The rows that a liar may learn from in a round, repeats included."""


@dataclass(frozen=True, eq=False)
class Sensing:
    """What a fault may use to alter one node's readings of one round."""

    schema: Schema
    elapsed: Floats
    """For each reading, the seconds since the fault began."""
    last: Floats
    """The node's last sound reading; its first, if it had taken none."""
    random: np.random.Generator = field(repr=False)


class Fault(Kind, family="fault"):
    """A node goes wrong from some round on. A kind overrides `sense`, `learn` or `send`."""

    steady: ClassVar[bool] = False
    """True if it does the same in every round, so that `skip: auto` may project it."""

    nodes: Annotated[Annotated[tuple[str, ...], Field(min_length=1)] | None, OrNone] = None
    """The names of the faulty nodes."""
    share: Annotated[Annotated[float, Field(ge=0, le=1)] | None, OrNone] = None
    """In place of `nodes`, this share of the nodes with readings, drawn by the seed."""
    round: int = Field(1, ge=1)
    """The first faulty round."""

    @model_validator(mode="after")
    def _names_its_nodes(self) -> Self:
        if (self.nodes is None) == (self.share is None):
            raise ValueError("A fault needs either `nodes` or `share`, such as `nodes: [a]` or `share: 0.1`.")
        return self

    def check(self, schema: Schema) -> None:
        """Raises InputError, with one of this fault's keys, if it cannot work on such readings."""

    def sense(self, x: Floats, sensing: Sensing) -> Floats:
        """What the node reads in place of `x`, which has a row for each reading."""
        return x

    def learn(self, rows: Rows, schema: Schema) -> Rows:
        """What the node learns from in place of a round's `rows`."""
        return rows

    def send(self, payload: bytes, schema: Schema) -> bytes:
        """What the node sends in place of a message that its strategy composed."""
        return payload


class _OfSensor(Fault):
    steady = True
    on_nominal: ClassVar[bool] = False

    attribute: Annotated[str | None, OrNone] = None
    """The faulty sensor; by default, all."""

    def columns(self, schema: Schema) -> Bools:
        able = [not each.derived and (self.on_nominal or not each.values) for each in schema.attributes]
        return np.asarray(np.logical_and(able, [self.attribute in (None, e.name) for e in schema.attributes]))

    def check(self, schema: Schema) -> None:
        names = [each.name for each in schema.attributes if not each.derived]
        if self.attribute is not None:
            require_known(self.attribute, names, "attribute", "attribute")
        if not self.columns(schema).any():
            raise InputError(f"`{self.kind}` needs an attribute that is a number.", key="attribute")


class Stuck(_OfSensor, kind="stuck"):
    """A sensor repeats its last sound reading."""

    on_nominal = True

    def sense(self, x: Floats, sensing: Sensing) -> Floats:
        return np.where(self.columns(sensing.schema) & ~np.isnan(x), sensing.last, x)


class _Added(_OfSensor):
    by: Annotated[Annotated[float, Field(ge=-1e12, le=1e12)] | None, OrNone] = None
    """The size of the error, in the attribute's own unit; by default, a quarter of each one's range."""

    def errors(self, schema: Schema) -> Floats:
        quarters = np.array([(each.high - each.low) / 4 for each in schema.attributes])
        return np.where(self.columns(schema), quarters if self.by is None else self.by, 0.0)


class Offset(_Added, kind="offset"):
    """A sensor reads `by` too much."""

    def sense(self, x: Floats, sensing: Sensing) -> Floats:
        return x + self.errors(sensing.schema)


class Drifting(_Added, kind="drift"):
    """A sensor's error grows evenly from nothing, and never stops."""

    steady = False

    every: Seconds = Field(DAY, ge=0.001)
    """The time in which the error grows by `by`."""

    def sense(self, x: Floats, sensing: Sensing) -> Floats:
        return x + np.outer(sensing.elapsed / self.every, self.errors(sensing.schema))


class Noise(_Added, kind="noise"):
    """Each reading has a Gaussian error, whose standard deviation is `by`."""

    def sense(self, x: Floats, sensing: Sensing) -> Floats:
        return x + sensing.random.standard_normal(x.shape) * self.errors(sensing.schema)


class WrongLabels(Fault, kind="wrong-labels"):
    """A node takes each class for the next, and the last for the first."""

    steady = True

    def learn(self, rows: Rows, schema: Schema) -> Rows:
        return Rows(rows.x, (rows.y + 1) % len(schema.classes))


class Liar(WrongLabels, kind="liar"):
    """A node has wrong labels, and makes them count for more than its share."""

    factor: int = Field(10, ge=1, le=10_000)
    """How many times it counts each reading."""

    def learn(self, rows: Rows, schema: Schema) -> Rows:
        if len(rows) * self.factor > _MOST_CLAIMED:
            advice = f"A liar would count more than {_MOST_CLAIMED:,} rows a round. Write a smaller `factor`."
            raise InputError(advice, key="data.faults")
        return super().learn(rows, schema)[np.repeat(np.arange(len(rows)), self.factor)]


class Faulty:
    """The faults of one world: which nodes have them, and what those nodes read, learn from and send."""

    def __init__(self, faults: Sequence[Fault], sound: Recording, schema: Schema, seed: int) -> None:
        self.faults, self._sound, self._schema, self._seed = faults, sound, schema, seed
        self.struck: dict[int, list[int]] = {}
        """For each faulty node, the places of its faults in `faults`."""
        self.tampers = any(type(fault).send is not Fault.send for fault in faults)
        self._last = cache(self._last_sound)

    def strike(self, sites: Sites, reads: Bools, notes: list[str]) -> None:
        """Fills in `struck`. A `share` is of the nodes for which `reads` holds."""
        for place, fault in enumerate(self.faults):
            try:
                fault.check(self._schema)
                named = chosen(fault.nodes or (), sites.names, "nodes")
            except InputError as error:
                error.key = f"data.faults.{place}.{error.key or 'kind'}"
                raise
            # One order for all shares, so that a larger share adds nodes to those of a smaller one.
            order = random_stream(self._seed, "faulty nodes", place).permutation(len(reads))
            drawn = order[reads[order]][: int((fault.share or 0) * reads.sum() + 0.5)]
            if fault.round > sites.rounds:
                notes.append(no_effect(f"data.faults.{place}", "it begins after the last round"))
            elif fault.share and not len(drawn):
                notes.append(no_effect(f"data.faults.{place}", "its share rounds to no node"))
            for node in np.append(np.flatnonzero(named), drawn).tolist():
                self.struck.setdefault(node, []).append(place)

    def at(self, node: int, round_: int) -> Iterator[tuple[int, Fault]]:
        """A node's faults in a round, with their places."""
        for place in self.struck.get(node, ()):
            if self.faults[place].round <= round_:
                yield place, self.faults[place]

    def learnt(self, due: Taken, round_: int) -> Taken:
        """What nodes learn from in place of the readings whose labels come in a round."""
        parts = [due[~np.isin(due.node, list(self.struck))]]
        for node in self.struck:
            if not (own := due[due.of(node)]):
                continue
            rows = Rows(own.x.copy(), own.y.copy())
            for _, fault in self.at(node, round_):
                rows = fault.learn(rows, self._schema)
            # Rows that a fault has added or left out take their times from the true ones, in order.
            parts.append(replace(own[np.arange(len(rows)) * len(own) // len(rows)], x=rows.x, y=rows.y))
        return Taken.join(parts)

    def sent(self, node: int, round_: int, payload: bytes) -> bytes:
        for _, fault in self.at(node, round_):
            payload = fault.send(payload, self._schema)
        return payload

    def misread(self, taken: Taken, round_: int) -> Taken:
        x = taken.x.copy()
        for node in self.struck:
            own = taken.of(node)
            for place, fault in self.at(node, round_) if own.stop > own.start else ():
                elapsed = taken.at[own] - (fault.round - 1) * self._sound.period
                rng = random_stream(self._seed, "faults", place, node, round_)
                last = self._last(node, fault.round)
                x[own] = fault.sense(x[own], Sensing(self._schema, elapsed, last, rng))
        return replace(taken, x=x)

    def _last_sound(self, node: int, first: int) -> Floats:
        """Each attribute's last value before the round `first`, or else its first from then on."""
        last = np.array([attribute.typical for attribute in self._schema.attributes])
        for round_ in chain(range(first - 1, 0, -1), range(first, self._sound.rounds + 1)):
            taken = self._sound.taken(round_)
            if len(x := taken.x[taken.of(node)][:: -1 if round_ < first else 1]):
                nearest = x[np.isnan(x).argmin(axis=0), np.arange(len(last))]
                return np.where(np.isnan(nearest), last, nearest)
        return last
