"""The network's side: what its gateways receive among overlapping frames, and what they reply."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from wsnmerge.network.environment import Environment, to_ticks
from wsnmerge.network.mac.base import Context
from wsnmerge.network.mac.lorawan.adr import REQUEST, Adr, Setting
from wsnmerge.network.mac.lorawan.regions import HOUR, Credit, Rate
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import Message

DOWNLINK_RETRIES = 7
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


@dataclass(slots=True, eq=False)
class Held:
    """A message for a node, and how far it has come."""

    message: Message
    received: int = 0
    failures: int = 0
    on_air: bool = False


@dataclass(slots=True, eq=False)
class Reply:
    frame: Transmission
    size: int
    command: Setting | None
    held: Held | None
    part: int
    """The bytes of `held` that it carries."""


def frame_size(part: int, overhead: int, options: int) -> int:
    """A frame without a payload has no byte for the port."""
    return part + overhead + options - (not part and overhead > 0)


class NetworkServer:
    """It keeps each node's downlink until a window opens, and picks a gateway for it."""

    def __init__(self, settings: ClassA, context: Context, air: GatewayAir, adr: Adr, overhead: int) -> None:
        self.region, self.overhead, self.up = settings.plan, overhead, context.ledger.up
        self.retries = DOWNLINK_RETRIES if settings.retries is None else settings.retries
        self.air, self.adr, self.traffic, self.env = air, adr, context.traffic, context.clock.env
        self.nodes = context.links.nodes
        gateways, lifted = len(context.links.points) - self.nodes, context.radio.duty_cycle == 1
        self.credits = [
            Credit(1 if lifted else share, HOUR, gateways, self.env) for share in self.region.duty_cycles
        ]
        self.held: dict[int, list[Held]] = {}
        self.counts = self.traffic.counters.take(downlinks=[0] * self.nodes, unanswered=0)
        """The frames sent to each node, and the uplinks whose reply no gateway was free to send."""

    def hold(self, node: int, message: Message) -> None:
        """It takes the place of one that has not begun to arrive."""
        queue = self.held.setdefault(node, [])
        if queue and not (queue[-1].received or queue[-1].on_air):
            replaced = queue.pop().message
            self.traffic.lose(replaced.origin, replaced, "late")
        queue.append(Held(message))

    def reply(self, node: int, gateways: list[int], channel: int, rate: Rate, second: bool) -> Reply | None:
        """Send what waits for a node, by the first of these gateways that is free and has the credit."""
        command, held = self.adr.commands.get(node), self.held[node][0] if node in self.held else None
        options = REQUEST if command else 0
        part = min(len(held.message.payload) - held.received, rate.payload - options) if held else 0
        size = frame_size(part, self.overhead, options)
        airtime, credit = rate.airtime(size), self.credits[-1 if second else self.region.bands[channel]]
        for gateway in gateways:
            is_free = self.up[self.nodes + gateway] and not self.air.is_sending(gateway)
            if is_free and credit.ready_at(gateway, airtime) <= self.env.ticks:
                credit.spend(gateway, airtime)
                self.counts.downlinks[node] += 1
                self.adr.commands.pop(node, None)
                if held:
                    held.on_air = True
                down = self.region.rx2_channel if second else channel % self.region.reply_channels
                return Reply(self.air.start_downlink(gateway, down, rate, airtime), size, command, held, part)
        self.counts.unanswered += second
        return None

    def settle(self, node: int, reply: Reply, failure: str) -> None:
        """A reply has arrived, or has failed for this cause. The next uplink tells the server which."""
        if not (held := reply.held):
            return
        held.on_air = False
        held.failures = held.failures + 1 if failure else 0
        held.received += 0 if failure else reply.part
        if held.failures > self.retries or not (failure or held.received < len(held.message.payload)):
            self.held[node].remove(held)
            if not self.held[node]:
                del self.held[node]
            if failure:
                self.traffic.lose(held.message.origin, held.message, failure)
            else:
                self.traffic.arrive(node, self.nodes + reply.frame.gateways[0], held.message)

    def forget_progress(self) -> None:
        """A node that has gone down has lost the part of a message that it had."""
        for node, queue in self.held.items():
            if not self.up[node]:
                queue[0].received = 0
