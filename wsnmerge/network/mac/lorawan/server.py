"""The network server: it keeps each node's downlink until a window opens, and picks a gateway for it."""

from dataclasses import dataclass

from wsnmerge.network.mac.base import Context
from wsnmerge.network.mac.lorawan.adr import REQUEST, Adr, Setting
from wsnmerge.network.mac.lorawan.air import GatewayAir, Transmission
from wsnmerge.network.mac.lorawan.credit import HOUR, Credit
from wsnmerge.network.mac.lorawan.regions import Rate
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import Message

DOWNLINK_RETRIES = 7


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
