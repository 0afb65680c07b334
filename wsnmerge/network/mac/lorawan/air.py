"""What frames do to each other, and what a gateway can take at once."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import ClassVar

from wsnmerge.network.clock import Clock
from wsnmerge.network.mac.lorawan.regions import Rate

# The least dB by which a frame must lie above another: a row for its spreading factor from 7, and a
# column for the other's. After Goursaud and Gorce, as in the lorawan module of ns-3.
LEAST_LEAD = (
    (6, -16, -18, -19, -19, -20),
    (-24, 6, -20, -22, -22, -22),
    (-27, -27, 6, -23, -25, -25),
    (-30, -30, -30, 6, -26, -28),
    (-33, -33, -33, -33, 6, -29),
    (-36, -36, -36, -36, -36, 6),
)


@dataclass(slots=True, eq=False)
class Frame:
    channel: int
    rate: Rate
    end: float
    rivals: list["Frame"] = field(default_factory=list)
    """Those that it has overlapped."""
    signals: list[float] = field(default_factory=list)
    """For an uplink, its dBm at each gateway."""
    gateways: list[int] = field(default_factory=list)
    """Those that are receiving an uplink, or the one that sends a downlink."""
    missed: str = ""
    """Why a gateway in reach did not receive it to its end: `sending` or `full`."""


class GatewayAir:
    """Uplinks and downlinks have opposite chirps, so they meet only in a gateway that cannot do both.

    Only a frame that holds a demodulator notes its rivals, so even a flood costs work in proportion.
    """

    totals: ClassVar[tuple[str, ...]] = ("missed",)

    def __init__(self, gateways: int, demodulators: int, capture: bool, clock: Clock) -> None:
        self.demodulators, self.capture, self.clock = demodulators, capture, clock
        self.missed = {"sending": 0, "full": 0}
        """The uplinks that no gateway got, by `Frame.missed`."""
        self._on_air: defaultdict[int, dict[Frame, None]] = defaultdict(dict)
        self._wanted: defaultdict[int, dict[Frame, None]] = defaultdict(dict)
        """By channel, those of the uplinks on air that a gateway has begun to receive."""
        self._receiving: list[dict[Frame, None]] = [{} for _ in range(gateways)]
        self._sending: dict[int, Frame] = {}
        """Each gateway's last downlink."""
        clock.on_border(self._shift)

    def start_uplink(self, channel: int, rate: Rate, airtime: float, signals: list[float]) -> Frame:
        frame = Frame(channel, rate, self.clock.now + airtime, signals=signals)
        for gateway, signal in enumerate(signals):
            if signal < rate.floor:
                continue
            if self.is_sending(gateway):
                frame.missed = "sending"
            elif len(self._receiving[gateway]) >= self.demodulators:
                frame.missed = "full"
            else:
                self._receiving[gateway][frame] = None
                frame.gateways.append(gateway)
        on_air, wanted = self._on_air[channel], self._wanted[channel]
        for other in on_air if frame.gateways else wanted:
            self._meet(other, frame)
        on_air[frame] = None
        if frame.gateways:
            wanted[frame] = None
        return frame

    def end_uplink(self, frame: Frame) -> list[int]:
        """The gateways at which it has survived, the one with the strongest signal first."""
        del self._on_air[frame.channel][frame]
        self._wanted[frame.channel].pop(frame, None)
        survived = []
        for gateway in frame.gateways:
            del self._receiving[gateway][frame]
            for rival in frame.rivals:
                if self._spoils(rival, rival.signals[gateway], frame, frame.signals[gateway]):
                    break
            else:
                survived.append(gateway)
        frame.rivals.clear()  # Or each frame would keep all earlier ones in memory.
        if len(survived) > 1:
            survived.sort(key=frame.signals.__getitem__, reverse=True)
        elif frame.missed and not survived:
            self.missed[frame.missed] += 1
        return survived

    def is_sending(self, gateway: int) -> bool:
        return gateway in self._sending and self._sending[gateway].end > self.clock.now

    def start_downlink(self, gateway: int, channel: int, rate: Rate, airtime: float) -> Frame:
        """It ends every reception at its gateway."""
        for uplink in self._receiving[gateway]:
            uplink.gateways.remove(gateway)
            uplink.missed = "sending"
        self._receiving[gateway].clear()
        frame = Frame(channel, rate, self.clock.now + airtime, gateways=[gateway])
        if last := self._sending.pop(gateway, None):
            last.rivals = []
        for other in self._sending.values():
            if other.channel == channel:
                self._meet(other, frame)
        self._sending[gateway] = frame
        return frame

    def spoils_downlink(self, frame: Frame, signals: list[float]) -> bool:
        """`signals` has that of each gateway at the node."""
        own = signals[frame.gateways[0]]
        return any(self._spoils(rival, signals[rival.gateways[0]], frame, own) for rival in frame.rivals)

    def _meet(self, earlier: Frame, later: Frame) -> None:
        grace = min(earlier.rate.grace, later.rate.grace) if self.capture else 0.0
        if earlier.end - self.clock.now > grace:
            if earlier.gateways:
                earlier.rivals.append(later)
            if later.gateways:
                later.rivals.append(earlier)

    def _spoils(self, rival: Frame, rivals_signal: float, frame: Frame, signal: float) -> bool:
        if self.capture:
            return signal - rivals_signal < LEAST_LEAD[frame.rate.factor - 7][rival.rate.factor - 7]
        return rival.rate.factor == frame.rate.factor and rivals_signal >= rival.rate.floor

    def _shift(self, seconds: float) -> None:
        groups = [*self._on_air.values(), *self._wanted.values(), *self._receiving]
        for frame in [*self._sending.values(), *(each for on in self._on_air.values() for each in on)]:
            frame.end -= seconds
        if not self.clock.continuous:  # Their ends have lapsed with the round.
            for group in groups:
                group.clear()
            self._sending.clear()
