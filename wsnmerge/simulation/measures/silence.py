"""Rounds without readings, and readings without nodes: what they do to the scores, and the notes on them."""

from collections.abc import Mapping
from typing import ClassVar

from wsnmerge.data.source import Coverage

_NOTABLE_SHARE_DOWN = 0.05


class Silence:
    totals: ClassVar[tuple[str, ...]] = ("_kept", "_rounds", "_down", "_all_down")

    def __init__(self, coverage: Coverage | None, count: int) -> None:
        self._coverage, self._count = coverage, count
        self._readers: set[int] = set()
        self._kept = self._rounds = self._down = self._all_down = 0

    def keeps_model(self, round_: int, taken: Mapping[int, int]) -> bool:
        """Whether the sink keeps its last model, given the readings that each live node took.

        It does if nobody took any, while a node that reads is alive: dying early must not pay.
        """
        self._readers.update(node for node, rows in taken.items() if rows)
        self._rounds += 1
        self._down += self._count - len(taken)
        self._all_down += not taken
        readers = self._readers & taken.keys()
        if self._coverage and self.scores(round_):
            # A node whose rows have ended is no reason to expect more, unless the whole log is silent.
            waiting = {node for node in readers if self._coverage.last_rows[node] >= round_}
            readers = readers if round_ > self._coverage.last_rows.max() else waiting
        keeps = bool(readers) and not any(taken.values())
        self._kept += keeps and self.scores(round_)
        return keeps

    def scores(self, round_: int) -> bool:
        return self._coverage is None or round_ in self._coverage.span

    def is_typical(self, round_: int) -> bool:
        """Whether the log runs in this round, so that its cost says something about the nodes' life."""
        return self._coverage is None or (self.scores(round_) and round_ not in self._coverage.outages)

    def notes(self, scored: bool) -> list[str]:
        notes = []
        rounds = range(1, self._rounds + 1)
        if scored and self._kept:
            notes.append(
                f"In {self._kept:,} of {self._rounds:,} rounds the live nodes had no readings to learn "
                "from, so any model stayed as it was."
            )
        outside = sum(not self.scores(round_) for round_ in rounds)
        if outside:
            notes.append(
                f"{outside:,} of {self._rounds:,} rounds come before the log's first label or after its end. "
                "They are not scored, and life is projected without them."
            )
        if gaps := sum(not self.is_typical(round_) for round_ in rounds) - outside:
            notes.append(
                f"Gaps in the log cover {gaps:,} of {self._rounds:,} rounds. Life is projected without them."
            )
        if scored and (self._all_down or self._down > _NOTABLE_SHARE_DOWN * self._count * self._rounds):
            whole = f", and all of them in {self._all_down:,} of {self._rounds:,} rounds" * bool(
                self._all_down
            )
            notes.append(
                f"Nodes were down for {self._down / self._count / self._rounds:.0%} of the time{whole}. "
                "Scores are those of the model on test rows from the whole field, also on readings that "
                "nobody took. 'Delivered' counts only what live nodes had to send."
            )
        return notes
