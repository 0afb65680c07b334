"""The duty cycle, as a credit of time on air for each hour."""

import math

from wsnmerge.network.clock import Clock, shifted

HOUR = 3600.0


class Credit:
    """What each of some radios may still send in one band. A radio's hour begins with its first frame."""

    def __init__(self, duty_cycle: float, span: float, radios: int, clock: Clock) -> None:
        self.duty_cycle, self.span, self.clock = duty_cycle, span, clock
        self.allowance = duty_cycle * span if duty_cycle < 1 else math.inf
        self._left = [0.0] * radios
        self._renewed_at = [0.0] * radios
        clock.on_border(self._shift)

    def ready_at(self, radio: int, airtime: float) -> float:
        """The time into the round from which a frame may be sent."""
        return self._renewed_at[radio] if self._left[radio] < airtime else 0.0

    def spend(self, radio: int, airtime: float) -> None:
        """A frame goes on air. One that is longer than the whole allowance lengthens the hour."""
        if self._left[radio] < airtime or self.clock.now >= self._renewed_at[radio]:
            self._left[radio] = self.allowance
            self._renewed_at[radio] = self.clock.now + max(self.span, airtime / self.duty_cycle)
        self._left[radio] -= airtime

    def _shift(self, seconds: float) -> None:
        self._renewed_at = shifted(self._renewed_at, seconds)
