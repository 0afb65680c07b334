"""The Trickle timer of RFC 6206: speak often after a change, and ever more rarely while nothing happens."""

from collections.abc import Callable
from dataclasses import dataclass

import simpy

from wsnmerge.network.environment import Environment, Story


@dataclass(slots=True, eq=False)
class Trickle:
    env: Environment
    random: Callable[[], float]
    speak: Callable[[], object]
    shortest: float
    longest: float
    redundancy: float
    """It stays silent in an interval in which it has heard so many others say the same."""
    heard: int = 0
    _interval: float = 0.0
    _process: simpy.Process | None = None

    def reset(self) -> None:
        """Start, or return to the shortest interval."""
        if self._interval != self.shortest:
            self.stop()
            self._interval, self._process = self.shortest, self.env.start(self._run())

    def stop(self) -> None:
        self.env.stop(self._process)
        self._interval, self._process = 0.0, None

    def _run(self) -> Story:
        while True:
            self.heard, interval = 0, self._interval
            delay = interval * (1 + self.random()) / 2
            yield self.env.timeout(delay)
            if self.heard < self.redundancy:
                self.speak()
            yield self.env.timeout(interval - delay)
            self._interval = min(2 * interval, self.longest)
