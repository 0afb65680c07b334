"""The strategies that merge, as their guard sees them."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from wsnmerge.errors import DecodeError, InputError
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.strategies.base import Deployment, Work
from wsnmerge.strategies.guards.kinds import Cap, Claim, Guard, Unguarded
from wsnmerge.strategies.learning_base import LearningExchange, LearningStrategy

T = TypeVar("T")
LARGEST_COUNT = 2**53
"""A sum of claimed readings stops here, so that it still fits a message."""


class Guarded(LearningStrategy):
    guard: Guard | None = None
    """What limits one node's effect on the model. By default `cap`; but `none` under `cells` and
    `max_elements`, whose nodes do as the C library does."""

    @property
    def follows_library(self) -> bool:
        return False


class GuardedExchange(LearningExchange, Generic[T]):
    """A message decodes to a T."""

    rounding = 1.0
    """The factor by which the code of a sound message may overstate its weight."""

    def __init__(self, settings: Guarded, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self.guard = settings.guard or (Unguarded() if settings.follows_library else Cap())
        self.combines = not self.guard.at_sink
        self.most_readings = np.ceil(deployment.most_readings / self.sense_every)
        self._reads_all = self._tampered or self.guard != Unguarded()
        self._passed: dict[bytes, T] = {}
        """What `screen` has just decoded and let pass, so that the sink need not decode it again."""
        self.draws = random_stream(deployment.seed, "guard")

    @abstractmethod
    def part_in(self, payload: bytes) -> T: ...

    @abstractmethod
    def weight_of(self, part: T) -> float: ...

    @abstractmethod
    def lightened(self, part: T, factor: float, payload: bytes) -> bytes:
        """The message `payload`, with its weight times a factor below 1."""

    @abstractmethod
    def draw_from(self, part: T, count: int) -> Rows:
        """As `Claim.draw`."""

    @abstractmethod
    def learn(self, parts: list[T]) -> None:
        """`absorb`, of decoded messages."""

    def absorb(self, received: Sequence[bytes]) -> None:
        self.learn([self._passed.pop(bytes(payload), None) or self.part_in(payload) for payload in received])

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
