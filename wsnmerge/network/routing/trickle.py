"""The Trickle timer of RFC 6206: speak often after a change, and ever more rarely while nothing happens."""

from collections.abc import Callable
from dataclasses import dataclass

from wsnmerge.network.clock import Clock, Timer


@dataclass(slots=True, eq=False)
class Trickle:
    clock: Clock
    random: Callable[[], float]
    speak: Callable[[], object]
    shortest: float
    longest: float
    redundancy: float
    """It stays silent in an interval in which it has heard so many others say the same."""
    heard: int = 0
    _interval: float = 0.0
    _timer: Timer | None = None

    def reset(self) -> None:
        """Start, or return to the shortest interval."""
        if self._interval != self.shortest:
            self.stop()
            self._begin(self.shortest)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._interval, self._timer = 0.0, None

    def _begin(self, interval: float) -> None:
        self._interval, self.heard = interval, 0
        delay = interval * (1 + self.random()) / 2
        self._timer = self.clock.timer(delay, self._fire, interval - delay)

    def _fire(self, rest: float) -> None:
        self._timer = self.clock.timer(rest, self._begin, min(2 * self._interval, self.longest))
        if self.heard < self.redundancy:
            self.speak()
