"""The duty cycle, as a credit of time on air for each hour."""

import math

from wsnmerge.network.environment import Environment, to_ticks

HOUR = 3600.0


class Credit:
    """What each of some radios may still send in one band. A radio's hour begins with its first frame."""

    def __init__(self, duty_cycle: float, span: float, radios: int, env: Environment) -> None:
        self.duty_cycle, self.span, self.env = duty_cycle, span, env
        self.allowance = duty_cycle * span if duty_cycle < 1 else math.inf
        self._left = [0.0] * radios
        self._renewed_at = [0] * radios

    def ready_at(self, radio: int, airtime: float) -> int:
        """The tick from which a frame may be sent."""
        return self._renewed_at[radio] if self._left[radio] < airtime else 0

    def spend(self, radio: int, airtime: float) -> None:
        """A frame goes on air. One that is longer than the whole allowance lengthens the hour."""
        if self._left[radio] < airtime or self.env.ticks >= self._renewed_at[radio]:
            self._left[radio] = self.allowance
            self._renewed_at[radio] = self.env.ticks + to_ticks(max(self.span, airtime / self.duty_cycle))
        self._left[radio] -= airtime
