"""What all learning strategies share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.learning.base import Learner, Model, space_if_any
from wsnmerge.notes import no_effect
from wsnmerge.rows import Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.algebra.schemes import History, Stream, is_fixed
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.wire import cut_code
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Predictor, Strategy, Work, decodable
from wsnmerge.strategies.detection.detectors import unpack_mimic
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import Memory, stored_bytes
from wsnmerge.units import Bytes

LARGEST_BUDGET = 8192


class Downlink(Settings):
    """How the sink's model comes down to nodes that raise alarms."""

    every: int = Field(1, ge=1)
    """The fewest rounds from one downlink to the next."""
    min_change: float = Field(0, ge=0, le=1)
    """The sink stays silent while its answers differ from those of the last model sent by less than this,
    from 0 to 1. Every class counts alike."""
    max_silence: int = Field(24, ge=1)
    """After so many rounds an unchanged model is sent again, for the nodes that missed it."""
    budget: Annotated[Annotated[Bytes, Field(le=LARGEST_BUDGET)] | None, OrNone] = None
    """The most payload; by default, the strategy's `budget`, or 232 B."""


class SendsDown(Settings):
    detector: Literal["model", "linear"] = "model"
    """What raises alarms, and is scored: the sink's model, or a logistic rule fitted to draws from it."""
    downlink: Annotated[Downlink | None, OrNone] = Downlink()
    """With `alarms`, how the detector reaches the nodes. With `none`, each node uses its own model."""
    false_alarms_per_week: Annotated[Annotated[float, Field(gt=0)] | None, OrNone] = None
    """With `alarms`, the sink sets the alarm level for about this rate in the whole network. For
    this, a node that raises alarms adds 12 B to its message, beside any `budget`."""


class SendsOnChange(Settings):
    min_change: float = Field(0, ge=0, le=1)
    """A node stays silent, and its parent reuses its last message, while the new one differs by less than
    this distance, which runs from 0 to 1. With 0 it always sends."""


class LearningStrategy(SendsDown, Strategy):
    trains_on: ClassVar[bool] = False
    """True if each round starts from the last one's model, which then remembers without a `history`."""

    learner: Learner | None = None
    """Replaces the scenario's learner. `averages`, `fedavg` and `cells` take only its `class_weight`."""
    history: History = None
    """The scheme that combines this round's result with earlier rounds'; `none` keeps the newest alone.
    With `alarms` the default is `stream`, since one quiet round would make a model forget the events."""
    sense_every: int = Field(1, ge=1)
    """Take, and pay for, only every n-th reading."""
    threshold: float | None = Field(None, ge=0, le=1)
    """Raise an alarm from this share of `data.positive` on, rather than where it is the likeliest class."""

    def schema_in(self, deployment: Deployment) -> Schema:
        if deployment.schema is None:
            raise InputError(f"`{self.kind}` learns from readings. Add, for example, `data: fire`.")
        return deployment.schema

    def for_alarms(self) -> Self:
        if self.trains_on or self.history or "history" in self.model_fields_set:
            return self
        return self.model_copy(update={"history": Stream()})

    def depends_on(self, shared: Learner, class_weights: bool = False) -> bool:
        return not self.learner and super().depends_on(shared, class_weights)


class Learned(NamedTuple):
    """The sink's model after a round."""

    predict: Predictor
    saved: Callable[[], dict[str, Any] | None]
    evidence: Evidence | None = None
    pack: Callable[[int], bytes] | None = None
    """It within so many bytes, for the way down. Without such a short form, a tree mimics it."""


class LearningExchange(Exchange):
    """An exchange whose nodes take readings, and whose sink ends each round with what it has `learned`."""

    sends_down = True
    """False if nodes come by their detectors without the common downlink."""
    has_evidence = False
    """Whether what it learns comes with `evidence`."""
    nodes_train = True
    """False if a node's contribution is no model, so that `detector_of` gives none."""
    merges_spaces = False

    def __init__(self, settings: LearningStrategy, deployment: Deployment) -> None:
        self.settings, self.schema = settings, settings.schema_in(deployment)
        if settings.threshold is not None and self.schema.positive is None:
            raise InputError("A threshold needs an event class. Set `data.positive`.", key="threshold")
        self.domain = self.schema.domain
        self.sense_every = settings.sense_every
        deployment.require_spans(self.schema.attributes, self.sense_every)
        self.threshold, self.false_alarms_per_week = settings.threshold, settings.false_alarms_per_week
        self.learner = settings.learner or deployment.learner
        self.learner.check(self.schema)
        self.notes: list[str] = []
        if deployment.learner.weighs_classes and not self.learner.weighs_classes:
            why = "the strategy names its own learner. Give that one a `class_weight` too"
            self.notes.append(no_effect("learner.class_weight", why))
        if is_fixed(settings.history) and not self.merges_spaces:
            self.notes.append(no_effect("fixed", "only decision spaces have masses that could scale β"))
        self.learned: Learned | None = None
        self.smallest_pack = cut_code.smallest_budget(len(self.schema.classes))
        """The fewest bytes that its model takes on the way down."""
        self.random = random_stream(deployment.seed, "strategy")
        self._learners = self.learner.assign(deployment.nodes, deployment.seed)
        self._seed = int(random_stream(deployment.seed, "learners").integers(2**31))
        self._tampered = deployment.tampered

    def part_in(self, payload: bytes) -> Any:
        """What a message holds. A damaged one raises DecodeError."""
        return payload

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        return decodable(received, self.part_in) if self._tampered else list(received)

    @abstractmethod
    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        """A node's own contribution, from one row or more."""

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        if not rows:
            return None
        work.hold(stored_bytes(rows))
        return self.summarise(node, round_, rows, work)

    def fit(self, node: int, round_: int, rows: Rows, work: Work, schema: Schema | None = None) -> Model:
        """Train a node's own learner, with the same seed under every strategy."""
        seed = (self._seed + round_ * len(self._learners) + node) % 2**31
        learner, schema = self._learners[node], schema or self.schema
        model = learner.fit(rows, schema, seed)
        work.add(model.training_work(), beside=stored_bytes(rows) + learner.working_bytes(rows, schema))
        return model

    def space_of_model(self, model: Model, rows: Rows, work: Work) -> Space:
        work.add(model.space_work(), beside=stored_bytes(rows))
        if space := space_if_any(model):
            return space
        raise InputError(
            f"`{self.settings.kind}` needs decision spaces, and the learner '{self.learner.kind}' gives "
            "none. Write `learner: tree`, or let its model's `space` return one.",
            key="learner",
        )

    def class_weights(self, node: int, rows: Rows) -> Floats:
        weights = self._learners[node].class_weights(rows, self.schema)
        return np.ones(len(self.schema.classes)) if weights is None else weights

    def require_budget(self, budget: int, smallest: int) -> None:
        if budget < smallest:
            raise InputError(
                f"{budget} B is too small for {len(self.schema.attributes)} attributes and "
                f"{len(self.schema.classes)} classes. Write {smallest} B or more.",
                key="budget",
            )

    def fit_at_sink(self, rows: Rows) -> Model:
        return self.learner.fit(rows, self.schema, self._seed)

    def predictors(self) -> Sequence[Predictor | None]:
        return [self.learned.predict if self.learned else None]

    def model_json(self) -> dict[str, Any] | None:
        return self.learned.saved() if self.learned else None

    def memories(self) -> list[Memory[Any]]:
        return [held for held in vars(self).values() if isinstance(held, Memory)]

    def sink_bytes(self) -> int | None:
        return sum(memory.bytes for memory in self.memories()) if self.sends else None

    def repeat(self, cycle: int, rounds: int) -> None:
        for memory in self.memories():
            memory.repeat(cycle, rounds)

    def detector_of(self, own: Any) -> Detector | None:
        """A node's own contribution as a model, for as long as none has come down."""
        return None

    def unpack(self, payload: bytes, work: Work) -> Detector:
        """The reverse of `Learned.pack`."""
        return unpack_mimic(payload, self.schema, work)


def saved_space(model: Model) -> dict[str, Any] | None:
    return space.to_dict() if (space := space_if_any(model)) else None


def moments_change(old: tuple[Floats, Floats, Floats], new: tuple[Floats, Floats, Floats]) -> float:
    """The Hellinger distance between two summaries of each class's count, mean and variance, where each
    class is judged by the attribute that moved most."""
    (old_count, old_mean, old_variance), (new_count, new_mean, new_variance) = old, new
    both = old_variance + new_variance + 1e-12
    overlap = np.sqrt(2 * np.sqrt(old_variance * new_variance) / both)
    overlap *= np.exp(-((old_mean - new_mean) ** 2) / (4 * both))
    shared = np.sqrt(old_count * new_count) @ overlap.min(axis=1)
    return float(np.sqrt(max(1 - 2 * shared / (old_count.sum() + new_count.sum()), 0)))


def values_change(old: Floats, new: Floats) -> float:
    """The mean total variation between two models' class shares at the same points."""
    return float(np.abs(np.nan_to_num(old) - np.nan_to_num(new)).sum(axis=1).mean() / 2)
