"""What strategies ask of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind
from wsnmerge.readings import Rows, Schema
from wsnmerge.spaces.space import Space


class Model(ABC):
    """A trained classifier."""

    operations: float
    """The arithmetic operations and comparisons that training took."""

    @abstractmethod
    def predict_proba(self, x: Floats) -> Floats:
        """For readings as taken, a share for each class of the schema, seen in training or not."""

    @abstractmethod
    def space(self) -> Space:
        """The model over the schema's `ranges` and all its classes, with each element's `support`."""


class Learner(Kind, family="learner"):
    """The settings of what a node trains."""

    @abstractmethod
    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        """Train on one row or more, of one class or more."""

    def assign(self, nodes: Sequence[str], seed: int) -> list["Learner"]:
        """The learner of each node."""
        return [self] * len(nodes)
