"""Simulated time: one SimPy environment for a whole run, and its rounds.

Processes speak in seconds, as in any SimPy model. SimPy's queue holds *ticks*, which are whole nanoseconds,
so that a microsecond is as exact in the tenth year as in the first second. Store and compare ticks: among
floats, an error of 1e-16 s makes a node take its own acknowledgement for a busy channel.
"""

from collections.abc import Callable, Generator
from typing import Any, Literal, TypeAlias

import simpy
from simpy.events import NORMAL, EventPriority

TICKS = 10**9
"""In a second."""

Story: TypeAlias = Generator[simpy.Event, Any, Any]
"""What a process runs."""

Timing: TypeAlias = Literal["rounds", "continuous"]

_enqueue = simpy.Environment.schedule


def to_ticks(seconds: float) -> int:
    return round(seconds * TICKS)


class Environment(simpy.Environment):
    ticks: int = simpy.Environment.now  # type: ignore[assignment]
    """Those that have been simulated."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped = 0
        """The ticks by which `now` has jumped. What is pending stays as far ahead as it was."""
        self.done = self.event()
        """An event that has happened, so that a process which yields it goes on at once."""
        self.run(self.done.succeed())
        self.settle()

    @property
    def now(self) -> float:
        return (self.ticks + self.skipped) / TICKS

    def schedule(self, event: simpy.Event, priority: EventPriority = NORMAL, delay: float = 0) -> None:
        _enqueue(self, event, priority, round(delay * TICKS))

    def peek(self) -> float:
        return (super().peek() + self.skipped) / TICKS

    def since(self, tick: int) -> float:
        return (self.ticks - tick) / TICKS

    def until(self, tick: int) -> simpy.Event:
        """The wait for a tick, which may be past."""
        ahead = tick - self.ticks
        return simpy.Timeout(self, ahead / TICKS) if ahead > 0 else self.done

    def after(self, delay: float, step: Callable[[Any], None], value: object = None) -> simpy.Event:
        """Call `step(value)` later, unless the event is cancelled. For what is one step, and no story."""
        timeout = simpy.Timeout(self, delay)
        timeout.callbacks.append(lambda _: step(value))
        return timeout

    def start(self, story: Story) -> simpy.Process:
        """A process that an interrupt simply ends."""
        process = simpy.Process(self, story)
        process.callbacks.append(_ended)
        return process

    def stop(self, process: simpy.Process | None) -> None:
        """Interrupt a process, if it runs. SimPy lets none interrupt itself, so that waits for its yield."""
        if process and process.is_alive:
            if process is self.active_process:
                self.after(0, self.stop, process)
            else:
                process.interrupt()

    def settle(self) -> None:
        """Let all happen that is due at this moment."""
        while super().peek() <= self.ticks:
            self.step()


def cancel(event: simpy.Event | None) -> None:
    """Call off a step of `Environment.after`."""
    if event and event.callbacks:
        event.callbacks.clear()


def _ended(process: simpy.Event) -> None:
    if not process.ok:
        process.defused = True
        error: Any = process.value
        if not isinstance(error, simpy.Interrupt):
            raise error  # SimPy would raise a copy, which lacks an error's file and key.


class Clock:
    """Rounds are counted from 1. What falls on the border of two belongs to the later."""

    def __init__(self, period: float, env: Environment | None = None) -> None:
        self.env, self.period = env or Environment(), period
        self.round = 0
        self.began = 0
        """The tick at which this round began."""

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
