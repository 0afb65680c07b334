"""Several generations of sensors in one network, each with its own learner."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError, require_known
from wsnmerge.kinds import Settings
from wsnmerge.learning.base import Learner, Model
from wsnmerge.rows import Rows, Schema
from wsnmerge.seeds import random_stream


class Generation(Settings):
    """Nodes that train the same learner."""

    learner: Learner
    """What they train."""
    nodes: tuple[str, ...] = ()
    """The names of nodes that belong to it."""
    share: float | None = Field(None, ge=0, le=1e9)
    """Its part of the nodes that nobody names, relative to the other shares. By default 1, or 0 beside
    `nodes`."""

    @model_validator(mode="before")
    @classmethod
    def _learner_alone(cls, value: object) -> object:
        is_learner = isinstance(value, str | Learner) or (isinstance(value, dict) and "kind" in value)
        return {"learner": value} if is_learner else value

    @property
    def part(self) -> float:
        return float(not self.nodes) if self.share is None else self.share


class Mixed(Learner, kind="mixed"):
    """Different learners on different nodes. A sink that trains on pooled rows uses the first."""

    generations: tuple[Generation, ...] = Field(("tree", "rules", "svm"), min_length=1, validate_default=True)
    """Each is a learner, or `{learner: ..., share: 2}`, or `{learner: ..., nodes: [a, b]}`."""

    @model_validator(mode="after")
    def _each_node_once(self) -> Self:
        named = Counter(name for generation in self.generations for name in set(generation.nodes))
        if twice := sorted(name for name, count in named.items() if count > 1):
            raise ValueError(f"Node '{twice[0]}' is in two generations. Name it in one.")
        return self

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        return self._learners()[0].fit(rows, schema, seed)

    @property
    def weighs_classes(self) -> bool:
        return any(learner.weighs_classes for learner in self._learners())

    def weights_of_counts(self, counts: Floats | Ints, schema: Schema) -> Floats | None:
        return self._learners()[0].weights_of_counts(counts, schema)

    def check(self, schema: Schema) -> None:
        for learner in self._learners():
            learner.check(schema)

    def assign(self, nodes: Sequence[str], seed: int) -> list[Learner]:
        generation_of = {name: index for index, own in enumerate(self.generations) for name in own.nodes}
        for name in generation_of:
            require_known(name, nodes, "node", "learner")
        if unnamed := [name for name in nodes if name not in generation_of]:
            parts = [generation.part for generation in self.generations]
            if not any(parts):
                advice = "Name it in a generation, or give one a `share`."
                raise InputError(f"Node '{unnamed[0]}' has no learner. {advice}", key="learner")
            dealt = np.repeat(np.arange(len(parts)), apportion(len(unnamed), parts))
            generation_of |= zip(unnamed, random_stream(seed, "generations").permutation(dealt), strict=True)
        learner_of: dict[str, Learner] = {}
        for index, learner in enumerate(self._learners()):  # A generation may be mixed itself.
            members = [name for name in nodes if generation_of[name] == index]
            learner_of |= zip(members, learner.assign(members, seed + 1), strict=True)
        return [learner_of[name] for name in nodes]

    def _learners(self) -> list[Learner]:
        """Each generation's learner, with this one's class weights unless it has its own."""
        learners = [generation.learner for generation in self.generations]
        return [
            own.model_copy(update={"class_weight": own.class_weight or self.class_weight}) for own in learners
        ]


def apportion(total: int, shares: Sequence[float]) -> Ints:
    """Whole numbers in proportion to the shares. What is left goes to the largest remainders."""
    exact = total * np.array(shares) / sum(shares)
    counts: Ints = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts
