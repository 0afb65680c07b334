"""Guards limit what one node can do to a merged model."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.kinds import Kind
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.strategies.base import Deployment, Work
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import Learned, LearningExchange, LearningStrategy

_DRAWS, _VOTES, _MOST_VOTERS = 24, 5, 800
T = TypeVar("T")
LARGEST_COUNT = 2**53
"""A sum of claimed readings stops here, so that it still fits a message."""


@dataclass(frozen=True, eq=False)
class Claim:
    """One message, as its collector sees it."""

    payload: bytes
    weight: float
    """How much it would count: the readings that it claims, or the mass of its elements."""
    nodes: int
    """The size of its sender's subtree."""
    heaviest: float
    """The most that one sound node can weigh; infinite if that is not known."""
    draw: Callable[[int], Rows]
    """About so many readings like those that it describes, in shares of the ranges, with its classes."""


class Guard(Kind, family="guard"):
    """What limits one node's effect on a merged model."""

    at_sink: ClassVar[bool] = False
    """True if it must see each node's message apart, so that relays pass them on unmerged."""

    @abstractmethod
    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        """For each message that a collector has received, a factor from 0 to 1 on its weight."""


class Unguarded(Guard, kind="none"):
    """A message counts for whatever it claims."""

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        return [1.0] * len(claims)


class Cap(Guard, kind="cap"):
    """A message that claims more than its sender's subtree could have read counts as one node's."""

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        work.operations += 4 * len(claims)
        # Not as the whole subtree's: the sender's own repeats have drowned what its children sent.
        return [c.heaviest / c.weight if c.weight > c.nodes * c.heaviest else 1.0 for c in claims]


class Median(Cap, kind="median"):
    """Each node's message goes whole to the sink. That caps them, and leaves out those that agree with the
    others less than half as often as the median one does."""

    at_sink = True

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        kept = np.ones(len(claims), bool)
        if len(claims) > 2:
            drawn = [claim.draw(_DRAWS) for claim in claims]
            # The second look is without those left out, which had pulled their neighbours down.
            for _ in range(2):
                agreement = _agreement(drawn, kept)
                if (kept := agreement >= np.median(agreement) / 2).all():
                    break
        return list(kept * super().weigh(claims, work))


def _agreement(drawn: Sequence[Rows], voting: Bools) -> Floats:
    """For each message, how often the other messages' readings nearest to its own have the same class."""
    rows, sender = Rows.join(drawn), np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])
    voters = np.flatnonzero(voting[sender])
    voters = voters[:: len(voters) // _MOST_VOTERS + 1]
    x, agreement = rows.x / (rows.x.std(axis=0) + 0.01), np.ones(len(drawn))
    for message in np.unique(sender):
        own, others = sender == message, voters[sender[voters] != message]
        if len(others) > _VOTES:
            apart = (x[others] ** 2).sum(axis=1) - 2 * x[own] @ x[others].T
            near = others[apart.argpartition(_VOTES)[:, :_VOTES]]
            agreement[message] = (rows.y[near] == rows.y[own, None]).mean()
    return agreement


class Guarded(LearningStrategy):
    guard: Guard | None = None
    """What limits one node's effect on the model. By default `cap`; but `none` under `cells` and
    `max_elements`, whose nodes do as the C library does."""


class GuardedExchange(LearningExchange, Generic[T]):
    """A message decodes to a T. The sink pools a round's, adds that to its memory, and learns from all."""

    memory: Memory[Any]
    default_guard: Guard = Cap()
    rounding = 1.0
    """The factor by which the code of a sound message may overstate its weight."""

    def __init__(self, settings: Guarded, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self.guard = settings.guard or self.default_guard
        self.combines = not self.guard.at_sink
        self.most_readings = np.ceil(deployment.most_readings / self.sense_every)
        self._reads_all = self._tampered or self.guard != Unguarded()
        self._passed: dict[bytes, T] = {}
        """What `screen` has just decoded and let pass, so that the sink need not decode it again."""
        self.draws = random_stream(deployment.seed, "guard")
        self.arrived: Any = None
        self.known: Any = None

    @abstractmethod
    def weight_of(self, part: T) -> float: ...

    @abstractmethod
    def lightened(self, part: T, factor: float, payload: bytes) -> bytes:
        """The message `payload`, with its weight times a factor below 1."""

    @abstractmethod
    def draw_from(self, part: T, count: int) -> Rows:
        """As `Claim.draw`."""

    @abstractmethod
    def pooled(self, parts: list[T]) -> Any:
        """Of one or more."""

    @abstractmethod
    def learn(self, known: Any) -> Learned: ...

    def absorb(self, received: Sequence[bytes]) -> None:
        parts = [self._passed.pop(bytes(payload), None) or self.part_in(payload) for payload in received]
        self.arrived = self.pooled(parts) if parts else None
        self.known = self.memory.update(self.arrived)
        self.learned = None if self.known is None else self.learn(self.known)

    def heaviest(self) -> float:
        """The most that one sound node can weigh."""
        return float(self.most_readings)

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        if not self._reads_all:
            return list(received)
        parts, claims, heaviest = [], [], self.heaviest()
        for payload, count in zip(received, nodes, strict=True):
            with suppress(DecodeError):  # A collector drops what it cannot read.
                parts.append(part := self.part_in(payload))
                weight, limit = self.weight_of(part), count * heaviest
                if weight <= limit * self.rounding:
                    weight = min(weight, limit)
                claims.append(Claim(payload, weight, count, heaviest, partial(self.draw_from, part)))
        factors = self.guard.weigh(claims, work) if claims else []
        if len(factors) != len(claims) or not all(0 <= factor <= 1 for factor in factors):
            raise InputError(f"The guard '{self.guard.kind}' must give each message a factor from 0 to 1.")
        passed, self._passed = [], {}
        for part, claim, factor in zip(parts, claims, factors, strict=True):
            if math.isclose(factor, 1):
                passed.append(claim.payload)
                self._passed[bytes(claim.payload)] = part
            elif factor:
                work.real_operations += len(claim.payload)  # It holds fewer weights than bytes.
                passed.append(self.lightened(part, factor, claim.payload))
        return passed
