"""`gossip`: nodes merge footprints with their neighbours, by the push-sum rule of Kempe, Dobra and Gehrke.

A node gives half of its readings' weight away with each message. So the network as a whole always holds each
reading once, however often it goes round a cycle.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field

from wsnmerge.errors import DecodeError, InputError
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import is_fixed
from wsnmerge.spaces.sketch.sketch import Sketch, Voting
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Deployment, Exchange, PeerExchange, Predictor, Work
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET, LearningExchange, LearningStrategy
from wsnmerge.strategies.merge.sketch import SketchCarrier
from wsnmerge.units import Bytes

_MASS = struct.Struct("<f")
"""The readings that a message stands for. The counts that follow are rounded, and give only proportions."""
_LEAST_MASS = 1e-6
"""A node that has halved its mass down to this, and heard nothing, falls silent."""


class Gossip(LearningStrategy, kind="gossip"):
    """Each node hands half of the footprints' weight that it holds to a random neighbour, several times a
    round. No sink is needed. The score is the mean over the nodes' models."""

    steps: int = Field(8, ge=1, le=1000)
    """The messages of each node in a round."""
    budget: Bytes = Field(232, le=LARGEST_BUDGET)
    """The most payload in a message."""
    votes: Literal["gaussian", "student"] = "student"
    """How a footprint's vote falls with distance."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if is_fixed(self.history):
            raise InputError(
                "Gossip adds counts of readings up, and cannot fix a share.", key="history.fixed"
            )
        return GossipExchange(self, deployment)


class GossipExchange(LearningExchange, PeerExchange):
    sends_down = False

    def __init__(self, settings: Gossip, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self.steps, weights = settings.steps, Student() if settings.votes == "student" else Competence()
        budget = settings.budget - _MASS.size
        self._carrier = SketchCarrier(self.schema, weights, budget, voting=Voting(weights), by_class=True)
        self.require_budget(settings.budget, self._carrier.smallest_budget() + _MASS.size)
        self.held: dict[int, Sketch] = {}
        """Each node's part of the network's readings in this round."""
        self._pasts: dict[int, Memory[Sketch]] = {}
        """The own footprints of each node that has had readings, under its `history`."""
        self._models: dict[int, Sketch] = {}
        self._running: set[int] = set()
        self._work, self._raises_alarms = Work(), deployment.alarms

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> None:
        self._running.add(node)
        if rows and node not in self._pasts:
            self._pasts[node] = Memory(self.settings.history, self._merge_past, self._carrier.memory)
        if node in self._pasts:
            self._work = work
            if (own := self._pasts[node].update(super().train(node, round_, rows, work))) is not None:
                self.held[node] = own

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        space = self.space_of_model(self.fit(node, round_, rows, work), rows, work)
        return self._carrier.own(space, rows, self.class_weights(node, rows), work)

    def speak(self, node: int, neighbours: Sequence[int], work: Work) -> Iterator[tuple[list[int], bytes]]:
        if (held := self.held.get(node)) is None or not neighbours or held.counts.sum() < _LEAST_MASS:
            return
        mass = held.counts.sum()
        head = _MASS.pack(mass / 2)
        self.held[node] = _with_mass(held, mass - _MASS.unpack(head)[0])
        # The code of counts is made for whole readings, so a node that holds little scales them up.
        body = self._carrier.encode(_with_mass(held, max(mass, 10 * held.size)), work)
        yield [neighbours[int(self.random.integers(len(neighbours)))]], head + body

    def listen(self, node: int, sender: int, payload: bytes, work: Work) -> None:
        (mass,) = _MASS.unpack(Reader(payload).take(_MASS.size))
        if not 0 < mass < math.inf:
            raise DecodeError("The message stands for no number of readings.")
        part = _with_mass(self._carrier.read(payload[_MASS.size :], work), mass)
        parts = [self.held[node], part] if node in self.held else [part]
        work.hold_models(sum(map(self._carrier.memory, parts)))
        self.held[node] = self._carrier.merge_at_node(parts, None, work)

    def absorb(self, received: Sequence[bytes]) -> None:
        kept = {node: model for node, model in self._models.items() if node in self._running}
        self._models, self.held, self._running = kept | self.held, {}, set()

    def memories(self) -> list[Memory[Sketch]]:
        return list(self._pasts.values())

    def _predictor(self, model: Sketch) -> Predictor:
        return self._carrier.detector(model) if self._raises_alarms else self._carrier.predictor(model)

    def predictors(self) -> Sequence[Predictor | None]:
        return [self.detector(node) for node in self._pasts] or [None]

    def detector(self, node: int) -> Predictor | None:
        return self._predictor(self._models[node]) if node in self._models else None

    def node_models(self, most: int) -> list[tuple[int, Predictor, dict[str, Any]]]:
        models = sorted(self._models.items())[:most]
        return [(node, self._predictor(model), self._carrier.saved(model)) for node, model in models]

    def _merge_past(self, operands: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        return self._carrier.merge_at_node(operands, shares, self._work)


def _with_mass(sketch: Sketch, mass: float) -> Sketch:
    return sketch._replace(counts=sketch.counts * (mass / sketch.counts.sum()))
