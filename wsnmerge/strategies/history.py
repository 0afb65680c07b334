"""What is kept of earlier rounds, within bounds, so that a late round takes no longer than an early one."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.notes import Note
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Collector, History, MergeFunction, Stream
from wsnmerge.strategies.rows.row_code import thinning_merge
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

T = TypeVar("T")

ROUNDS_WORTH = 50
"""A history may always hold as much as this many of its largest round."""
_HISTORY_ROWS = 20_000
_FORGOTTEN = 1e-100
_MOST_LAYERS = 32


def stored_bytes(rows: Rows) -> int:
    """The memory that a node's rows take, with their labels."""
    return rows.x.size * BYTES_A_READING + len(rows)


def _plain_bytes(item: Any) -> int:
    """Of rows, or of real numbers in arrays."""
    return stored_bytes(item) if isinstance(item, Rows) else BYTES_A_REAL * sum(map(np.size, item))


class Holdings(Generic[T]):
    """The memory of a scheme at work: an area for the operands that wait, and one for what it has merged.

    A mote sets each aside at the largest size that it reaches.
    """

    def __init__(self, scheme: History, bytes_of: Callable[[T], int]) -> None:
        self._bytes_of = bytes_of
        self._folds = isinstance(scheme, Stream)
        """A stream's first operand is its merge already, so that only a newcomer ever waits."""
        self._waiting: list[T] = []
        self._most_waiting = self._most_merged = 0

    @property
    def bytes(self) -> int:
        return self._most_waiting + self._most_merged

    def arrives(self, operand: T, held: Sequence[T]) -> None:
        """Call it before the operand joins what is `held`."""
        if held or not self._folds:
            kept = set(map(id, held))
            self._waiting = [*(each for each in self._waiting if id(each) in kept), operand]
            self._most_waiting = max(self._most_waiting, sum(map(self._bytes_of, self._waiting)))
        self.holds(held)

    def holds(self, items: Sequence[T]) -> None:
        waiting = set(map(id, self._waiting))
        merged = sum(self._bytes_of(each) for each in items if id(each) not in waiting)
        self._most_merged = max(self._most_merged, merged)


class Memory(Generic[T]):
    """Results of rounds, combined by a strategy's `history`. Its merge must keep the size bounded."""

    def __init__(
        self, history: History, merge: MergeFunction[T], bytes_of: Callable[[T], int] = _plain_bytes
    ) -> None:
        self.holdings = Holdings(history, bytes_of)
        self._history, self._merge = history, merge
        self._collector = self._start()
        self._recent = deque[T](maxlen=ROUNDS_WORTH // 2)

    def _start(self) -> Collector[T] | None:
        return self._history.start(self._merge) if self._history else None

    def update(self, newest: T | None) -> T | None:
        """Take in a round's result, None if it had none, and give what is known after it."""
        if newest is not None:
            self.holdings.arrives(newest, self._collector.held if self._collector else ())
        if self._collector is None:
            return newest
        if newest is not None:
            self._recent.append(newest)
            self._add(self._collector, newest)
        if (known := self._collector.result()) is not None:
            self.holdings.holds([known])
        return known

    def repeat(self, cycle: int, rounds: int) -> None:
        """Let rounds pass whose results are like the last `cycle`, so that the past fades as it would."""
        if self._collector is None or not (recent := list(self._recent)[-cycle:]):
            return
        if isinstance(self._history, Stream) and self._history.beta:
            past = self._history.beta**rounds
            shares = [(1 - past) / len(recent)] * len(recent)
            held = self._collector.held if past > _FORGOTTEN else []
            self._collector.held = [
                self._merge([*held, *recent], self._history.shares([*[past] * len(held), *shares]))
            ]
            return
        for turn in range(min(rounds, ROUNDS_WORTH)):
            self.update(recent[turn % len(recent)])

    def _add(self, collector: Collector[T], newest: T) -> None:
        collector.add(newest)


class _Bounded(Memory[T]):
    """For results that only pile up. `notes` is told, once, when the bound takes effect."""

    def __init__(
        self,
        history: History,
        merge: MergeFunction[T],
        size: Callable[[T], int],
        most: int,
        notes: list[str],
        bytes_of: Callable[[T], int] = _plain_bytes,
    ) -> None:
        super().__init__(history, merge, bytes_of)
        self._size, self._most, self._notes = size, most, notes

    def _is_overgrown(self, collector: Collector[T], newest: T) -> bool:
        self._most = max(self._most, ROUNDS_WORTH * self._size(newest))
        return sum(map(self._size, collector.held)) > self._most

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)


class ThinnedMemory(_Bounded[T]):
    """Drops a random half whenever it is full, and as much of each later round, so no round gains weight."""

    def __init__(
        self,
        history: History,
        merge: MergeFunction[T],
        size: Callable[[T], int],
        most: int,
        notes: list[str],
        take: Callable[[T, Ints], T],
        random: np.random.Generator,
        bytes_of: Callable[[T], int] = _plain_bytes,
    ) -> None:
        super().__init__(history, merge, size, most, notes, bytes_of)
        self._take, self._random, self._kept = take, random, 1.0

    def _add(self, collector: Collector[T], newest: T) -> None:
        size = self._size(newest)
        count = size if self._kept == 1 else int(self._random.binomial(size, self._kept))
        if count:
            collector.add(newest if count == size else self._draw(newest, count))
        if self._is_overgrown(collector, newest):
            self._kept /= 2
            collector.held[:] = [self._draw(each, (self._size(each) + 1) // 2) for each in collector.held]
            fact = (
                f"The history outgrew {ROUNDS_WORTH} rounds' worth, and from then on kept a random part of "
                "every round."
            )
            self._note(Note("history-thinned", fact))

    def _draw(self, batch: T, count: int) -> T:
        return self._take(batch, np.sort(self._random.permutation(self._size(batch))[:count]))


class RestartedMemory(_Bounded[T]):
    """For exact merges, which cannot be thinned. When it is full, it starts again from its newest rounds."""

    def _add(self, collector: Collector[T], newest: T) -> None:
        collector.add(newest)
        if self._is_overgrown(collector, newest):
            self._collector = fresh = self._start()
            assert fresh is not None
            for each in self._recent:
                fresh.add(each)
            fact = (
                f"The exact history outgrew {ROUNDS_WORTH} rounds' worth, and each time forgot all but its "
                f"last {len(self._recent)} rounds."
            )
            self._note(Note("history-restarted", fact, "`merge` with a budget pools old rounds instead."))


class LayeredMemory(Memory[list[tuple[float, T]]]):
    """Keeps the rounds apart, oldest first and each with its share, so that each can vote on its own."""

    def __init__(self, history: History, pool: MergeFunction[T], bytes_of: Callable[[T], int]) -> None:
        super().__init__(history, self._stack, lambda layers: sum(bytes_of(item) for _, item in layers))
        self._pool = pool

    def pooled(self, layers: list[tuple[float, T]]) -> T:
        total = sum(share for share, _ in layers)
        return self._pool([item for _, item in layers], [share / total for share, _ in layers])

    def _stack(
        self, operands: Sequence[list[tuple[float, T]]], shares: Sequence[float] | None
    ) -> list[tuple[float, T]]:
        assert shares is not None
        pairs = zip(operands, shares, strict=True)
        layers = [(share * part, item) for own, share in pairs for part, item in own if share * part > 0]
        if len(oldest := layers[: 1 - _MOST_LAYERS]) > 1:
            layers[: len(oldest)] = [(sum(share for share, _ in oldest), self.pooled(oldest))]
        return layers


def row_memory(
    history: History, random: np.random.Generator, notes: list[str], keepers: int = 1
) -> Memory[Rows]:
    """A history of rows, for one of so many `keepers`."""
    most = _HISTORY_ROWS // keepers
    return ThinnedMemory(history, thinning_merge(random), len, most, notes, Rows.__getitem__, random)
