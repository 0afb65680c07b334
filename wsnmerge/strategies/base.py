"""What the simulation asks of a strategy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from wsnmerge.arrays import Floats, Ints
from wsnmerge.contracts import check_class
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.learning.base import Learner
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.units import Seconds, duration
from wsnmerge.work import Work as Work

Arrivals: TypeAlias = Literal["round", "uniform", "poisson"]
Predictor: TypeAlias = Callable[[Floats], Floats]
"""Readings as taken, to a row of class shares each; NaN where the model has no answer."""
Composed: TypeAlias = bytes | list[bytes] | None
NO_ANSWER = -1
REACHED = 0.9999995
"""Of a threshold. A leaf's share of 1 in 5 reaches 0.2 however either is rounded, in a mote's floats too."""


@dataclass(frozen=True, eq=False)
class Gauge:
    """The quantity that a rule compares with its threshold."""

    name: str
    read: Callable[[Floats], Floats]
    threshold: float


@dataclass(frozen=True, eq=False)
class Detector:
    """A predictor that says what it costs a node."""

    predict: Predictor
    work: Work = field(default_factory=Work)
    """For one reading, with the model's memory as `peak_bytes`."""
    gauge: Gauge | None = None
    saved: Callable[[], dict[str, Any] | None] = lambda: None
    """Its model as JSON, for an export, unless that is the exchange's `model_json`."""
    log_odds: float = 0.0
    """What `predict` takes off the log-odds that this model gives the positive class."""
    bounds: Floats | None = None
    """The lowest and the highest reading of each attribute, to which `predict` limits them first."""

    def __call__(self, x: Floats) -> Floats:
        return self.predict(x)


@dataclass(frozen=True)
class Deployment:
    """All that nodes and sink share before the first round. Anything else must travel in a message."""

    nodes: tuple[str, ...]
    schema: Schema | None
    """None in a scenario without data."""
    learner: Learner
    seed: int
    frame: int = 116
    """The most payload in a radio frame."""
    lossy: bool = False
    """Whether the channel or the MAC can lose a frame."""
    most_readings: float = math.inf
    """The most that a sound node can learn from in a round, before `sense_every`."""
    tampered: bool = False
    """Whether a faulty node can alter a message after it is composed."""
    alarms: bool = False
    """Whether readings are classified as they are taken."""
    readings_per_week: float = 0.0
    """With alarms, the readings of all nodes together, before `sense_every`."""
    confirm: int = 1
    """The positive readings in a row that raise an alarm."""
    hold_off: float = 0.0
    """The seconds for which a node then raises no other."""
    period: float = 0.0
    """With alarms, the seconds of a round."""
    step: float = 0.0
    """With derived attributes, the usual seconds between a node's readings, before `sense_every`."""

    def require_spans(self, used: Iterable[Attribute], sense_every: int) -> None:
        """A node derives attributes from the readings that it takes, which may be fewer than the log's."""
        step = round(self.step, 3 if self.step < 60 else 0) * sense_every
        for each in used:
            if not (step and each.derived and (over := each.derived.over)):
                continue
            near = max(round(over / step), 1) * step
            if over < 0.99 * step or (each.derived.how == "change" and abs(near - over) > 0.2501 * over):
                fact = f"Readings are {duration(step)} apart, so '{each.name}' cannot span {duration(over)}."
                advice = f"Write `over: {duration(near)}` for it, or take more readings."
                raise InputError(f"{fact} {advice}", key="sense_every" if sense_every > 1 else None)


class Exchange(ABC):
    """One strategy at work in one simulation. A round calls `train` and `compose` at each node, then
    `absorb`, `predictors` and `downlink` at the sink."""

    combines: bool = True
    """False if nodes relay their children's messages unchanged, so that `compose` receives none."""
    sends: bool = True
    """False if nodes never send, so that they need not listen either."""
    sends_on_change: bool = False
    """True if a node asks `differs` before it sends, and its parent reuses its last message otherwise."""
    sense_every: PositiveInt = 1
    """A node takes, and pays for, only every n-th reading."""
    arrivals: Arrivals = "round"
    """When a node trains and sends. Unless that is with the round's wave, `combines` must be False."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of the positive class from which an alarm is raised; None for the likeliest class."""
    notes: Sequence[str] = ()
    """What the user should know about this strategy in this scenario, read when the run ends."""
    is_fixed: bool = False
    """True if every node has the same `detector`, which never changes. Findings call it a rule."""
    has_sink_model: bool = True
    """False if `predictors` are the nodes' own models, so that the sink cannot raise alarms."""
    false_alarms_per_week: PositiveFloat | None = None
    """The rate that its alarm level aims at, in the whole network."""
    class_factors: Sequence[float] | None = None
    """By which the sink multiplies the shares of the model in `model_json`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        check_class(cls)

    @property
    def unwrapped(self) -> "Exchange":
        """The strategy's own exchange, without what the scenario's alarms have put around it."""
        return self

    def unwrapped_payload(self, payload: bytes) -> bytes | None:
        """What `unwrapped` wrote of a message, if anything."""
        return payload

    @abstractmethod
    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        """A node's own contribution, or None if it has none. `rows` is None in a scenario without data."""

    @abstractmethod
    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> Composed:
        """The message for a node's own contribution and its children's messages, in order of arrival.

        A list of one or more is sent as so many messages, each of which arrives or is lost on its own.
        """

    @abstractmethod
    def absorb(self, received: Sequence[bytes]) -> None:
        """End a round at the sink, with the messages that reached it in order of arrival."""

    @abstractmethod
    def predictors(self) -> Sequence[Predictor | None]:
        """The models whose scores are averaged: usually the sink's alone. None is a missing model, which
        is always wrong. A strategy that does not learn gives an empty list."""

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        """What a collector lets into `compose` or `absorb`. `nodes` has the size of each sender's subtree."""
        return list(received)

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        """Whether a new message is worth sending after the last one sent."""
        return last != new

    def downlink(self) -> bytes | None:
        """What the sink sends back to all nodes after a round."""
        return None

    def hear(self, node: int, payload: bytes, work: Work) -> None:  # noqa: B027
        """The sink's message has reached a node."""

    def detector(self, node: int) -> Predictor | None:
        """With `alarms`, the model by which a node classifies its readings from now on, if it has one.

        It is asked for when a round begins, before `train`, and again after `hear`. It must use only what
        that node knows. A plain function is charged like a linear model; a `Detector` names its own cost.
        """
        return None

    def repeat(self, cycle: int, rounds: int) -> None:  # noqa: B027
        """`skip: auto` leaves out so many rounds, each like the last `cycle`. Let the history age by them."""

    def sink_bytes(self) -> int | None:
        """The most that the sink has held of what it was sent, with its history; None if unknown."""
        return None

    def node_models(self, most: int) -> list[tuple[int, Predictor, dict[str, Any]]]:
        """For `most` of the nodes that keep a model of their own: the node, its model, and that as JSON."""
        return []

    def model_json(self) -> dict[str, Any] | None:
        """The sink's last model, for the results folder."""
        return None


class Sinkless(Exchange):
    """An exchange whose nodes send nothing toward the sink."""

    sends = False

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> None:
        return None

    def absorb(self, received: Sequence[bytes]) -> None:
        """The round is over."""


class PeerExchange(Sinkless):
    """A round calls `train` at each node, then `speak` and `listen` in turns, then `absorb` with no
    messages, and `predictors`, which gives a model for each node. Nothing goes to a sink."""

    has_sink_model = False
    steps: int = 1
    """How often each node speaks in a round. It does so at a random time within each step."""

    @abstractmethod
    def speak(
        self, node: int, neighbours: Sequence[int], work: Work
    ) -> Iterable[tuple[Sequence[int], bytes]]:
        """A node's messages, each with the neighbours that it is for. Any of them may be lost."""

    @abstractmethod
    def listen(self, node: int, sender: int, payload: bytes, work: Work) -> None:
        """A neighbour's message of this round has reached a node."""


class Wrapper(Exchange):
    """It adds something to the exchange inside, and does as that does wherever a subclass has no say."""

    def __init__(self, inner: Exchange) -> None:
        self.inner = inner
        for name, default in vars(Exchange).items():
            if not name.startswith("_") and getattr(type(self), name) is default:
                setattr(self, name, getattr(inner, name))

    @property
    def unwrapped(self) -> Exchange:
        return self.inner.unwrapped

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return self.inner.notes

    def predictors(self) -> Sequence[Predictor | None]:
        return self.inner.predictors()


class Strategy(Kind, family="strategy"):
    """The settings of what nodes send and how it is combined."""

    inherits: ClassVar[tuple[str, ...]] = ("learner",)
    """The scenario's settings that stand in where the strategy has one of that name, and leaves it unset."""
    uses_learner: ClassVar[Literal["whole", "class weights", "none"]] = "whole"
    """How much of the scenario's learner decides its results. A sweep repeats no run for the rest."""

    label: str | None = None
    """What figures, tables and the finding call it, such as "β = 0.8". The CSV files keep its name."""
    detect: Literal["node", "sink"] | None = None
    """With `alarms`, where readings are classified; by default the sink if rows travel, else the node."""
    period: Annotated[Annotated[Seconds, Field(gt=0)] | None, OrNone] = None
    """How often nodes report; by default, once a round. It divides the scenario's, or is a multiple of it."""

    @abstractmethod
    def deploy(self, deployment: Deployment) -> Exchange:
        """A fresh exchange. Raises InputError, with a key inside this strategy, if it cannot work here."""

    def for_alarms(self) -> Self:
        """With the defaults that suit a scenario with `alarms`."""
        return self

    def depends_on(self, shared: Learner, class_weights: bool = False) -> bool:
        """Whether the scenario's learner can change its results, as it is or once it has class weights."""
        if self.uses_learner == "none":
            return False
        return self.uses_learner == "whole" or class_weights or shared.weighs_classes


def decodable(received: Sequence[bytes], decode: Callable[[bytes], object]) -> list[bytes]:
    """A collector drops what it cannot read."""
    kept = []
    for payload in received:
        with suppress(DecodeError):
            decode(payload)
            kept.append(payload)
    return kept


def answers(shares: Floats, positive: int | None, threshold: float | None) -> Ints:
    """The likeliest class of each row, and the first of equals. A row with a NaN has `NO_ANSWER`.

    With a threshold, the positive class is the answer from that share on, and never below it.
    """
    answered = ~np.isnan(shares @ np.ones(shares.shape[1]))
    if threshold is not None:
        shares = shares.copy()
        shares[:, positive] = np.where(shares[:, positive] >= REACHED * threshold, np.inf, -np.inf)
    return np.where(answered, shares.argmax(axis=1), NO_ANSWER)
