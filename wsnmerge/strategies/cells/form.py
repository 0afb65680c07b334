"""What `cells` asks of its two forms."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeAlias, TypeVar

from wsnmerge.arrays import Ints
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.cells.plan import Plan

T = TypeVar("T")
Tally: TypeAlias = Counter[str]
"""How often each loop of the C library ran."""


class Form(ABC, Generic[T]):
    """A node holds a T, in whole numbers. The sink holds a sketch."""

    operations: ClassVar[dict[str, float]]
    """For one turn of each loop, as benchmarks/cells.py fits them to the library on emulators."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @property
    @abstractmethod
    def longest(self) -> int:
        """The bytes of a message, at most."""

    @abstractmethod
    def node_bytes(self) -> int:
        """The library's state, and room for its longest message."""

    @abstractmethod
    def summarise(self, x: Ints, y: Ints, tally: Tally) -> T:
        """Of a node's own readings, a byte a column. There may be none."""

    @abstractmethod
    def merge(self, held: T, new: T, share: int, tally: Tally) -> T:
        """The newcomer gets `share` of 256 of the weight. With 0, each keeps its own."""

    @abstractmethod
    def scaled(self, held: T, move: int) -> T:
        """With `move` added to every weight, but never empty."""

    @abstractmethod
    def encode(self, held: T, tally: Tally) -> bytes: ...

    @abstractmethod
    def decode(self, message: bytes, tally: Tally) -> T: ...

    @abstractmethod
    def sketch(self, held: T) -> Sketch: ...

    @abstractmethod
    def join(self, parts: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        """The sink's merge, whose size stays bounded."""

    @abstractmethod
    def space(self, sketch: Sketch, seed: int) -> Space:
        """The sink's model."""
