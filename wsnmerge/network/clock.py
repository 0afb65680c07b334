"""Simulated time, written as a round and the seconds into it.

One float of seconds since the start would be too coarse for microseconds after half a year. So the seconds
restart with each round, and whoever stores a time is told to shift it.
"""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any, Literal, NamedTuple, TypeAlias

Timing: TypeAlias = Literal["rounds", "continuous"]
Step: TypeAlias = Callable[[Any], object]


def shifted(times: list[float], seconds: float) -> list[float]:
    """Stored times as the next round counts them. Those that are past become its start."""
    return [time - seconds if time > seconds else 0.0 for time in times]


class Instant(NamedTuple):
    round: int
    offset: float


class Timer:
    """A step that can be called off."""

    __slots__ = ("step", "value")

    def __init__(self, step: Step, value: object) -> None:
        self.step: Step | None = step
        self.value = value

    def cancel(self) -> None:
        self.step = None

    def fire(self) -> None:
        if self.step:
            self.step(self.value)


class Clock:
    """Steps run in the order of their times, and at equal times in the order in which they were set."""

    def __init__(self, period: float, timing: Timing = "rounds") -> None:
        self.period = period
        self.continuous = timing == "continuous"
        self.round = 0
        self.now = 0.0
        self._serial = count().__next__
        self._due: list[tuple[float, int, Step, object]] = []
        self._later: list[tuple[int, float, int, Step, object]] = []
        self._shifts: list[Callable[[float], None]] = []

    def after(self, delay: float, step: Step, value: object = None) -> None:
        """Call `step(value)` later. Under `timing: rounds` it lapses with its round, like all traffic."""
        time = self.now + delay
        if time < self.period:
            heappush(self._due, (time, self._serial(), step, value))
        elif self.continuous:
            self._defer(time, step, value)

    def timer(self, delay: float, step: Step, value: object = None) -> Timer:
        """Like `after`, but it can be cancelled, and it crosses rounds under either timing."""
        timer, time = Timer(step, value), self.now + delay
        if time < self.period:
            self.after(delay, Timer.fire, timer)
        else:
            self._defer(time, Timer.fire, timer)
        return timer

    def on_border(self, shift: Callable[[float], None]) -> None:
        """`shift` is called between two rounds, with the seconds by which stored times must go back."""
        self._shifts.append(shift)

    def instant(self) -> Instant:
        return Instant(self.round, self.now)

    def since(self, then: Instant) -> float:
        return (self.round - then.round) * self.period + (self.now - then.offset)

    def time(self, offset: float | None = None) -> float:
        """Seconds since the run began. It is for reports: compare instants instead."""
        return (self.round - 1) * self.period + (self.now if offset is None else offset)

    def next_round(self) -> None:
        if self.now:  # A round has been played.
            for shift in self._shifts:
                shift(self.period)
        self.round += 1
        self.now = 0.0
        while self._later and self._later[0][0] <= self.round:
            heappush(self._due, heappop(self._later)[1:])

    def run_before_start(self, seconds: float, begin: Callable[[], None]) -> None:
        """At the start of round 1, go back so many seconds, call `begin`, and play up to the start again."""
        rounds, self.now = divmod(-seconds, self.period)
        self.round += int(rounds)
        begin()
        while self.round < 1:
            self.run()
            self.next_round()

    def leap(self, rounds: int) -> None:
        """Between two rounds, leave so many out. What is pending stays as far ahead as it was."""
        self.round += rounds
        self._later = [(round_ + rounds, *rest) for round_, *rest in self._later]  # type: ignore[misc]

    def run(self) -> None:
        """Take every step of this round."""
        due = self._due
        while due:
            self.now, _, step, value = heappop(due)
            step(value)
        self.now = self.period

    def _defer(self, time: float, step: Step, value: object) -> None:
        rounds, offset = divmod(time, self.period)
        heappush(self._later, (self.round + int(rounds), offset, self._serial(), step, value))
