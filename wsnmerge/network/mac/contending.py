"""What MACs share whose nodes contend for the air: a round's wave is spread out in time."""

from typing import Annotated

from wsnmerge.kinds import OrNone
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac
from wsnmerge.network.mac.base import Context
from wsnmerge.network.phy.radios import Radio
from wsnmerge.units import Seconds

SPREAD = 100
"""In turns on the air, for each frame of the longest message."""


class ContendingMac(AcknowledgedMac):
    spread: Annotated[Seconds | None, OrNone] = None
    """The leaves of a round's wave start at random within this time; `none` leaves 100 turns on the air for
    each frame of the longest message."""


class DutyCycledMac(ContendingMac):
    """Radios wake by themselves. Idle wake-ups are never simulated: `idle_listening` pays for them."""

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if not radio.is_802154:
            raise ValueError(
                f"The MAC {self.kind} needs an IEEE 802.15.4 radio, and {radio.kind} is none. "
                "Write another radio, such as nrf52840, or `mac: lorawan`."
            )
        if radio.duty_cycle < 1:
            raise ValueError(f"The MAC {self.kind} keeps to no radio.duty_cycle. Leave that out.")


class ContendingLayer(AcknowledgedLayer):
    turn: float
    """How long one frame keeps the neighbours of its sender from sending."""

    def __init__(self, settings: ContendingMac, context: Context) -> None:
        super().__init__(settings, context)
        self.spread = settings.spread

    def stagger(self, node: int, levels: int, size: int) -> float:
        return self._spread(levels, size) * self.random()

    def usual_wait(self, levels: int, size: int) -> float:
        attempts = (self.frame_count(size) + 1) * (self.retries + 1)
        return self._spread(levels, size) + attempts * self.attempt_time

    def _spread(self, levels: int, size: int) -> float:
        spread = SPREAD * self.frame_count(size) * self.turn if self.spread is None else self.spread
        return min(spread, self.period / levels / 2)
