"""What strategies ask of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import index_of
from wsnmerge.kinds import Kind, OrNone, or_say
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.space import Space
from wsnmerge.work import Work

_ByName = dict[Annotated[str, BeforeValidator(str)], Annotated[float, Field(ge=1e-6, le=1e6)]]
_FORMS = "`balanced`, or numbers from 1e-6 to 1e6, such as {fire: 10}"


class Model(ABC):
    """A trained classifier."""

    operations: float
    """The arithmetic operations and comparisons that training took."""
    space_operations: float = 0
    """Those that `space` takes on top, where it has to probe the model."""

    @abstractmethod
    def predict_proba(self, x: Floats) -> Floats:
        """For readings as taken, a share for each class of the schema, seen in training or not."""

    @abstractmethod
    def space(self) -> Space:
        """The model over the schema's `ranges` and all its classes, with each element's `support`."""

    def training_work(self) -> Work:
        """`operations`, all on whole numbers unless a model knows better."""
        return Work(self.operations)

    def space_work(self) -> Work:
        """The same for `space_operations`."""
        return Work(self.space_operations)

    def answer(self, x: Floats) -> tuple[Floats, Floats]:
        """`predict_proba`, and the confidence in each prediction, for theory combination."""
        shares = self.predict_proba(x)
        return shares, shares.max(axis=1)


def space_if_any(model: Model) -> Space | None:
    """A plugin's model may have none."""
    with suppress(NotImplementedError):
        if isinstance(space := model.space(), Space):
            return space
    return None


class Learner(Kind, family="learner"):
    """The settings of what a node trains."""

    class_weight: Annotated[Literal["balanced"] | _ByName | None, or_say(_FORMS), OrNone] = None
    """How much a row of each class counts: `balanced` gives every class that a node sees the same total,
    and `{fire: 10}` weighs by name, with 1 for the classes left out."""

    @abstractmethod
    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        """Train on one row or more, of one class or more."""

    def working_bytes(self, rows: Rows, schema: Schema) -> int:
        """The memory that training takes beside the rows: their order by each attribute, and a mark each."""
        return len(rows) * (2 * len(schema.ranges) + 1)

    def assign(self, nodes: Sequence[str], seed: int) -> list["Learner"]:
        """The learner of each node."""
        return [self] * len(nodes)

    def check(self, schema: Schema) -> None:
        """Raise InputError if these settings do not suit the data."""
        for name in self.class_weight if isinstance(self.class_weight, dict) else ():
            index_of(name, schema.classes, "class", "learner.class_weight")

    @property
    def weighs_classes(self) -> bool:
        return self.class_weight is not None

    def class_weights(self, rows: Rows, schema: Schema) -> Floats | None:
        """The weight of each class, scaled so that the rows' weights average 1; None if all are equal."""
        return self.weights_of_counts(np.bincount(rows.y, minlength=len(schema.classes)), schema)

    def weights_of_counts(self, counts: Floats | Ints, schema: Schema) -> Floats | None:
        """`class_weights`, for so many rows of each class."""
        if self.class_weight is None:
            return None
        if self.class_weight == "balanced":
            weights = 1 / np.where(counts > 0, counts, 1)
        else:
            weights = np.ones(len(counts))
            for name, weight in self.class_weight.items():
                weights[index_of(name, schema.classes, "class", "learner.class_weight")] = weight
        return weights * (float(counts.sum()) / float(weights @ counts))

    def row_weights(self, rows: Rows, schema: Schema) -> Floats | None:
        weights = self.class_weights(rows, schema)
        return None if weights is None else weights[rows.y]
