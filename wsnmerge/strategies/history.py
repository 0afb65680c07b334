"""What is kept of earlier rounds, within bounds, so that a late round takes no longer than an early one."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from wsnmerge.notes import Note
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import History, MergeFunction, Stream
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

T = TypeVar("T")
Batch = TypeVar("Batch", Rows, np.ndarray)
_Layers: TypeAlias = list[tuple[float, Any]]

ROUNDS_WORTH = 50
"""A history may always hold as much as this many of its largest round."""
_HISTORY_ROWS = 20_000
_FORGOTTEN = 1e-100
_MOST_LAYERS = 32
_THINNED = Note(
    "history-thinned",
    f"The history outgrew {ROUNDS_WORTH} rounds' worth, and from then on kept a random part of every round.",
)
_RESTARTED = Note(
    "history-restarted",
    f"The exact history outgrew {ROUNDS_WORTH} rounds' worth, and each time forgot all but its last "
    f"{ROUNDS_WORTH // 2} rounds.",
    "`merge` with a budget pools old rounds instead.",
)


def stored_bytes(rows: Rows) -> int:
    """The memory that a node's rows take, with their labels."""
    return rows.x.size * BYTES_A_READING + len(rows)


def _plain_bytes(item: Any) -> int:
    """Of rows, or of real numbers in arrays."""
    return stored_bytes(item) if isinstance(item, Rows) else BYTES_A_REAL * sum(map(np.size, item))


@dataclass(eq=False)
class Memory(Generic[T]):
    """A scheme at work, such as a strategy's `history`. Its merge must keep the size bounded.

    It has an area for the operands that wait, and one for what it has merged. A mote sets each aside at the
    largest size that it reaches.
    """

    history: History
    merge: MergeFunction[T]
    bytes_of: Callable[[T], int] = _plain_bytes

    def __post_init__(self) -> None:
        self._collector = (self.history or Stream()).start(self.merge)
        self._recent = deque[T](maxlen=ROUNDS_WORTH // 2)
        self._waiting: list[T] = []
        self._most_waiting = self._most_merged = 0

    @property
    def bytes(self) -> int:
        return self._most_waiting + self._most_merged

    def add(self, operand: T) -> None:
        held = self._collector.held
        # A stream's first operand is its merge already, so that only a newcomer ever waits.
        if held or not isinstance(self.history, Stream):
            kept = set(map(id, held))
            self._waiting = [*(each for each in self._waiting if id(each) in kept), operand]
            self._most_waiting = max(self._most_waiting, sum(map(self.bytes_of, self._waiting)))
        self._measure(held)
        if self.history:
            self._recent.append(operand)
            self._add(operand)

    def result(self) -> T | None:
        if (merged := self._collector.result()) is not None:
            self._measure([merged])
        return merged

    def update(self, newest: T | None) -> T | None:
        """Take in a round's result, None if it had none, and give what is known after it."""
        if newest is not None:
            self.add(newest)
        return self.result() if self.history else newest

    def _measure(self, items: Sequence[T]) -> None:
        waiting = set(map(id, self._waiting))
        merged = sum(self.bytes_of(each) for each in items if id(each) not in waiting)
        self._most_merged = max(self._most_merged, merged)

    def repeat(self, cycle: int, rounds: int) -> None:
        """Let rounds pass whose results are like the last `cycle`, so that the past fades as it would."""
        if not (recent := list(self._recent)[-cycle:]):
            return
        if isinstance(self.history, Stream) and self.history.beta:
            past = self.history.beta**rounds
            held = self._collector.held if past > _FORGOTTEN else []
            shares = [past] * len(held) + [(1 - past) / len(recent)] * len(recent)
            self._collector.held = [self.merge([*held, *recent], self.history.shares(shares))]
            return
        for turn in range(min(rounds, ROUNDS_WORTH)):
            self.update(recent[turn % len(recent)])

    def _add(self, newest: T) -> None:
        self._collector.add(newest)


@dataclass(eq=False, kw_only=True)
class _Bounded(Memory[T]):
    """For results that only pile up. `notes` is told, once, when the bound takes effect."""

    most: int
    notes: list[str]
    size: Callable[[Any], int] = len

    def _outgrows(self, newest: T, note: Note) -> bool:
        self.most = max(self.most, ROUNDS_WORTH * self.size(newest))
        is_full = sum(map(self.size, self._collector.held)) > self.most
        if is_full and note not in self.notes:
            self.notes.append(note)
        return is_full


@dataclass(eq=False, kw_only=True)
class ThinnedMemory(_Bounded[Batch]):
    """Drops a random half whenever it is full, and as much of each later round, so no round gains weight."""

    random: np.random.Generator
    kept: float = 1.0

    def _add(self, newest: Batch) -> None:
        collector, size = self._collector, len(newest)
        count = size if self.kept == 1 else int(self.random.binomial(size, self.kept))
        if count:
            collector.add(newest if count == size else some_of(newest, count, self.random))
        if self._outgrows(newest, _THINNED):
            self.kept /= 2
            collector.held[:] = [some_of(each, (len(each) + 1) // 2, self.random) for each in collector.held]


class RestartedMemory(_Bounded[T]):
    """For exact merges, which cannot be thinned. When it is full, it starts again from its newest rounds."""

    def _add(self, newest: T) -> None:
        self._collector.add(newest)
        if self.history and self._outgrows(newest, _RESTARTED):
            self._collector = self.history.start(self.merge)
            for each in self._recent:
                self._collector.add(each)


class LayeredMemory(Memory[Any]):
    """Keeps the rounds apart as `layers`, oldest first and each with its share, so that each can vote."""

    def __init__(self, history: History, pool: MergeFunction[Any], bytes_of: Callable[[Any], int]) -> None:
        super().__init__(history, self._stack, lambda layers: sum(bytes_of(item) for _, item in layers))
        self._pool = pool

    def update(self, newest: Any) -> Any:
        self.layers: _Layers = super().update(None if newest is None else [(1.0, newest)]) or []
        return self._pooled(self.layers) if self.layers else None

    def _pooled(self, layers: _Layers) -> Any:
        total = sum(share for share, _ in layers)
        return self._pool([item for _, item in layers], [share / total for share, _ in layers])

    def _stack(self, operands: Sequence[_Layers], shares: Sequence[float] | None) -> _Layers:
        pairs = zip(operands, shares or (), strict=True)
        layers = [(share * part, item) for own, share in pairs for part, item in own if share * part > 0]
        if len(oldest := layers[: 1 - _MOST_LAYERS]) > 1:
            layers[: len(oldest)] = [(sum(share for share, _ in oldest), self._pooled(oldest))]
        return layers


def some_of(batch: Batch, count: int, random: np.random.Generator) -> Batch:
    """So many at random, in their order."""
    return batch[np.sort(random.permutation(len(batch))[:count])]


def thinned(batches: Sequence[Rows], shares: Sequence[float] | None, random: np.random.Generator) -> Rows:
    """Joins batches of rows. Learners take no weights, so a batch whose share is low for its size is
    thinned at random instead. The newest batch always stays whole."""
    if shares is not None:
        counts = [max(1, round(share * (len(batches[-1]) / shares[-1]))) for share in shares]
        batches = [some_of(batch, count, random) for batch, count in zip(batches, counts, strict=True)]
    return Rows.join(batches)


def row_memory(
    history: History, random: np.random.Generator, notes: list[str], keepers: int = 1
) -> Memory[Rows]:
    """A history of rows, for one of so many `keepers`."""
    merge = partial(thinned, random=random)
    return ThinnedMemory(history, merge, most=_HISTORY_ROWS // keepers, notes=notes, random=random)
