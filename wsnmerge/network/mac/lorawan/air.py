"""What frames do to each other, and what a gateway can take at once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from wsnmerge.network.environment import Environment, to_ticks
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
class Transmission:
    channel: int
    rate: Rate
    start: int
    end: int
    """Both are ticks."""
    rivals: list["Transmission"] = field(default_factory=list)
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

    def __init__(self, gateways: int, demodulators: int, capture: bool, env: Environment) -> None:
        self.demodulators, self.capture, self.env = demodulators, capture, env
        self.missed = {"sending": 0, "full": 0}
        """The uplinks that no gateway got, by `Transmission.missed`."""
        self._on_air: defaultdict[int, dict[Transmission, None]] = defaultdict(dict)
        self._wanted: defaultdict[int, dict[Transmission, None]] = defaultdict(dict)
        """By channel, those of the uplinks on air that a gateway has begun to receive."""
        self._receiving: list[dict[Transmission, None]] = [{} for _ in range(gateways)]
        self._sending: dict[int, Transmission] = {}
        """Each gateway's last downlink."""

    def start_uplink(self, channel: int, rate: Rate, airtime: float, signals: list[float]) -> Transmission:
        now = self.env.ticks
        frame = Transmission(channel, rate, now, now + to_ticks(airtime), signals=signals)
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

    def end_uplink(self, frame: Transmission) -> list[int]:
        """The gateways at which it has survived, the one with the strongest signal first."""
        del self._on_air[frame.channel][frame]
        self._wanted[frame.channel].pop(frame, None)
        survived = []
        for gateway in frame.gateways:
            del self._receiving[gateway][frame]
            if not self._is_spoilt(frame, frame.signals[gateway], (r.signals[gateway] for r in frame.rivals)):
                survived.append(gateway)
        frame.rivals.clear()  # Or each frame would keep all earlier ones in memory.
        if len(survived) > 1:
            survived.sort(key=frame.signals.__getitem__, reverse=True)
        elif frame.missed and not survived:
            self.missed[frame.missed] += 1
        return survived

    def is_sending(self, gateway: int) -> bool:
        return gateway in self._sending and self._sending[gateway].end > self.env.ticks

    def start_downlink(self, gateway: int, channel: int, rate: Rate, airtime: float) -> Transmission:
        """It ends every reception at its gateway."""
        for uplink in self._receiving[gateway]:
            uplink.gateways.remove(gateway)
            uplink.missed = "sending"
        self._receiving[gateway].clear()
        now = self.env.ticks
        frame = Transmission(channel, rate, now, now + to_ticks(airtime), gateways=[gateway])
        if last := self._sending.pop(gateway, None):
            last.rivals = []
        for other in self._sending.values():
            if other.channel == channel:
                self._meet(other, frame)
        self._sending[gateway] = frame
        return frame

    def spoils_downlink(self, frame: Transmission, signals: list[float]) -> bool:
        """`signals` has that of each gateway at the node."""
        own, *others = (signals[each.gateways[0]] for each in (frame, *frame.rivals))
        return self._is_spoilt(frame, own, others)

    def _meet(self, earlier: Transmission, later: Transmission) -> None:
        grace = min(earlier.rate.grace, later.rate.grace) if self.capture else 0.0
        if earlier.end - self.env.ticks > to_ticks(grace):
            if earlier.gateways:
                earlier.rivals.append(later)
            if later.gateways:
                later.rivals.append(earlier)

    def _is_spoilt(self, frame: Transmission, signal: float, rivals_signals: Iterable[float]) -> bool:
        """A rival of the same spreading factor counts by its power, as in LoRaSim. Those of each other
        factor count by the energy that they put into the frame together, as in ns-3."""
        own, energies = frame.rate.factor, defaultdict[int, float](float)
        for rival, theirs in zip(frame.rivals, rivals_signals, strict=True):
            factor, lead = rival.rate.factor, signal - theirs
            least = LEAST_LEAD[own - 7][factor - 7]
            if factor == own:
                if (lead < least) if self.capture else (theirs >= rival.rate.floor):
                    return True
            elif self.capture:
                overlap = min(rival.end, frame.end) - max(rival.start, frame.start)
                energies[factor] += overlap / (frame.end - frame.start) * 10 ** (-lead / 10)
                if energies[factor] > 10 ** (-least / 10):
                    return True
        return False
