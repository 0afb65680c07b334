"""Rounds without readings, and readings without nodes: what they do to the scores, and the notes on them."""

from collections.abc import Iterator, Mapping

from wsnmerge.data.source import Coverage
from wsnmerge.network.counters import Counters
from wsnmerge.notes import Note

_NOTABLE_SHARE_DOWN = 0.05


class Silence:
    def __init__(self, coverage: Coverage | None, count: int, counters: Counters) -> None:
        self._coverage, self._count = coverage, count
        self._readers: set[int] = set()
        self._counts = counters.take(kept=0, rounds=0, down=0, all_down=0)

    def keeps_model(self, round_: int, taken: Mapping[int, int]) -> bool:
        """Whether the sink keeps its last model, given the readings that each live node took.

        It does if nobody took any, while a node that reads is alive: dying early must not pay.
        """
        self._readers.update(node for node, rows in taken.items() if rows)
        counts = self._counts
        counts.rounds += 1
        counts.down += self._count - len(taken)
        counts.all_down += not taken
        readers = self._readers & taken.keys()
        if self._coverage and self.scores(round_):
            # A node whose rows have ended is no reason to expect more, unless the whole log is silent.
            waiting = {node for node in readers if self._coverage.last_rows[node] >= round_}
            readers = readers if round_ > self._coverage.last_rows.max() else waiting
        keeps = bool(readers) and not any(taken.values())
        counts.kept += keeps and self.scores(round_)
        return keeps

    def scores(self, round_: int) -> bool:
        return self._coverage is None or round_ in self._coverage.span

    def is_typical(self, round_: int) -> bool:
        """Whether the log runs in this round, so that its cost says something about the nodes' life."""
        return self._coverage is None or (self.scores(round_) and round_ not in self._coverage.outages)

    def notes(self, scored: bool, may_sit_out: bool) -> Iterator[str]:
        counts, rounds = self._counts, range(1, self._counts.rounds + 1)
        of_all = f"of {counts.rounds:,} rounds"
        if scored and counts.kept:
            fact = f"In {counts.kept:,} {of_all} the live nodes had no readings to learn from"
            yield Note("no-readings", f"{fact}, so any model stayed as it was.")
        if outside := sum(not self.scores(round_) for round_ in rounds):
            fact = f"{outside:,} {of_all} come before the first label or after the last reading."
            yield Note("outside-log", f"{fact} They are not scored, and life is projected without them.")
        if gaps := sum(not self.is_typical(round_) for round_ in rounds) - outside:
            fact = f"Gaps in the log cover {gaps:,} {of_all}."
            yield Note("log-gaps", f"{fact} Life is projected without them.")
        if scored and (counts.all_down or counts.down > _NOTABLE_SHARE_DOWN * self._count * counts.rounds):
            state = "down or inactive" if may_sit_out else "down"
            whole = f", and all of them in {counts.all_down:,} {of_all}" if counts.all_down else ""
            yield Note(
                "nodes-down",
                f"Nodes were {state} for {counts.down / self._count / counts.rounds:.0%} of the time{whole}. "
                "Scores are those of the model on test rows from the whole field, also on readings that "
                "nobody took. 'Delivered' counts only what live nodes had to send.",
            )
