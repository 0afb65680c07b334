"""The rounds of a run."""

from typing import Literal, TypeAlias

from wsnmerge.network.environment import Environment, to_ticks

Timing: TypeAlias = Literal["rounds", "continuous"]


class Clock:
    """Rounds are counted from 1. What falls on the border of two belongs to the later."""

    def __init__(self, period: float, env: Environment | None = None) -> None:
        self.env, self.period = env or Environment(), period
        self.round = 0
        self.began = 0
        """The tick at which this round began."""

    def time(self) -> float:
        """Seconds since the run began."""
        return self.env.now

    def start(self) -> float:
        """When this round began."""
        return (self.round - 1) * self.period

    def into_round(self) -> float:
        return self.env.since(self.began)

    def next_round(self) -> None:
        self.round += 1
        self.began = self.env.ticks

    def play(self) -> None:
        """Up to the end of this round."""
        self.env.run(self.round * self.period)

    def warm_up(self, seconds: float) -> None:
        """Play so many seconds before the first round, at negative times."""
        if ticks := to_ticks(seconds):
            self.env.skipped -= ticks
            self.env.run(0)

    def leap(self, rounds: int) -> None:
        """Between two rounds, leave so many out."""
        self.round += rounds
        self.env.skipped = to_ticks(self.round * self.period) - self.env.ticks
