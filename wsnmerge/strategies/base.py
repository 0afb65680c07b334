"""What the simulation asks of a strategy."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind
from wsnmerge.learning.base import Learner
from wsnmerge.rows import Rows, Schema
from wsnmerge.work import Work as Work

Arrivals: TypeAlias = Literal["round", "uniform", "poisson"]
Predictor: TypeAlias = Callable[[Floats], Floats]
"""Readings as taken, to a row of class shares each; NaN where the model has no answer."""


@dataclass(frozen=True, eq=False)
class Detector:
    """A predictor that says what it costs a node."""

    predict: Predictor
    work: Work = field(default_factory=Work)
    """For one reading, with the model's memory as `peak_bytes`."""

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
    alarms: bool = False
    """Whether readings are classified as they are taken."""
    readings_per_week: float = 0.0
    """With alarms, the readings of all nodes together, before `sense_every`."""


class Exchange(ABC):
    """One strategy at work in one simulation. A round calls `train` and `compose` at each node, then
    `absorb`, `predictors` and `downlink` at the sink."""

    combines: bool = True
    """False if nodes relay their children's messages unchanged, so that `compose` receives none."""
    sends: bool = True
    """False if nodes never send, so that they need not listen either."""
    sends_on_change: bool = False
    """True if a node asks `differs` before it sends, and its parent reuses its last message otherwise."""
    sense_every: int = 1
    """A node takes, and pays for, only every n-th reading."""
    arrivals: Arrivals = "round"
    """When a node trains and sends. Unless that is with the round's wave, `combines` must be False."""
    threshold: float | None = None
    """The share of the positive class from which an alarm is raised; None for the likeliest class."""
    notes: Sequence[str] = ()
    """What the user should know about this strategy in this scenario, read when the run ends."""

    @abstractmethod
    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        """A node's own contribution, or None if it has none. `rows` is None in a scenario without data."""

    @abstractmethod
    def compose(
        self, node: int, own: Any, received: Sequence[bytes], work: Work
    ) -> bytes | list[bytes] | None:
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

    def __init_subclass__(cls, **options: Any) -> None:
        # A plugin's method of such a name must stay one, and not become the setting's default.
        for key in ("label", "detect"):
            if key in vars(cls):
                cls.__annotations__.setdefault(key, ClassVar)
        super().__init_subclass__(**options)

    @abstractmethod
    def deploy(self, deployment: Deployment) -> Exchange:
        """A fresh exchange. Raises InputError, with a key inside this strategy, if it cannot work here."""

    def depends_on(self, shared: Learner, class_weights: bool = False) -> bool:
        """Whether the scenario's learner can change its results, as it is or once it has class weights."""
        if self.uses_learner == "none":
            return False
        return self.uses_learner == "whole" or class_weights or shared.weighs_classes


def label_of(strategy: Strategy) -> str | None:
    """None too where a plugin has declared a `label` of its own, which may mean anything."""
    owner = next(each for each in type(strategy).__mro__ if "label" in inspect.get_annotations(each))
    return strategy.label if owner is Strategy else None


def notes_of(exchange: Exchange) -> list[str]:
    """A plugin may keep other things than sentences under that name."""
    notes = exchange.notes
    return [note for note in notes if isinstance(note, str)] if isinstance(notes, list | tuple) else []


def arrivals_of(exchange: Exchange) -> Arrivals:
    """A plugin may keep other things under that name, such as a count."""
    arrivals = exchange.arrivals
    return arrivals if isinstance(arrivals, str) and arrivals in get_args(Arrivals) else "round"
