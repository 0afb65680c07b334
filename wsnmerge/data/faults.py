"""What can go wrong with a node that keeps running: its sensors, its labels or its messages."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError, require_known
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.rows import Rows, Schema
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
