"""A class A node's turn: an uplink, a first window after a delay, and a second one a second later."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import simpy

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.kinds import changed
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.environment import TICKS, Story, cancel, to_ticks
from wsnmerge.network.events import FrameReceived, FrameSent
from wsnmerge.network.mac.base import Context, LinkLayer, overflows
from wsnmerge.network.mac.lorawan.adr import ANSWER, POWER_STEP, Adr, Setting
from wsnmerge.network.mac.lorawan.gateways import GatewayAir, NetworkServer, Reply, Transmission, frame_size
from wsnmerge.network.mac.lorawan.regions import HOUR, Credit, window_rates
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.network.phy.radios import LoRa
from wsnmerge.seeds import random_draws, random_stream

BETWEEN_WINDOWS = 1.0
ACK_TIMEOUT = (1.0, 3.0)


@dataclass(slots=True, eq=False)
class Pending:
    """A message, and how far it has come. It is cut as it goes, since the rate may change on the way."""

    message: Message
    confirmed: bool = False
    sent: int = 0
    """The bytes that the node is done with."""
    received: int = 0
    """The bytes that the server has without a gap."""
    arrived: bool = False
    attempts: int = 0
    """How often its present frame has been sent."""
    counter: int = 0
    """That frame's number among the node's, from whose gaps the server learns of losses."""
    cause: str = "channel"
    """Why its last lost frame was lost."""


@dataclass(slots=True, eq=False)
class Outbox:
    """A node's queue and its present frame. It exists only while the node has something to send."""

    node: int
    parcels: list[Pending] = field(default_factory=list)
    timer: simpy.Event | None = None
    """The wait for the next frame."""
    on_air: bool = False
    """Whether that frame, or the two windows after it, are under way."""
    parcel: Pending = field(init=False)
    part: int = 0
    """The bytes of the parcel that the frame carries."""
    size: int = 0
    airtime: float = 0.0
    channel: int = 0
    rate: int = 0
    """Its place among the rates."""


class Turns(LinkLayer):
    """An uplink without a reply is one event, at its end, where its waking and windows are paid for.

    Gateways are numbered from 0 here, and sinks follow the nodes.
    """

    settings: ClassA

    def __init__(self, settings: ClassA, context: Context) -> None:
        super().__init__(settings, context)
        radio, links, region = self.radio, self.links, settings.plan
        assert isinstance(radio, LoRa)
        self.random = random_draws(self.seed, "lorawan")
        self.at_gateways = links.cached(partial(links.to_sinks, links.strength))
        self.at_nodes = links.cached(partial(links.from_sinks, links.strength))
        """Both give the dBm of each node and gateway, at the radio's full power."""
        self.air = GatewayAir(len(self.up) - self.nodes, settings.demodulators, settings.capture, self.env)
        self.adr = Adr(settings, radio, self.nodes, settings.adr and links.has_signals)
        self.rates, self.delay = self.adr.rates, region.rx1_delay
        self.windows = [window_rates(region, radio, rate.factor) for rate in self.rates]
        self.empty = [[rate.window(settings.rx_error) for rate in both] for both in self.windows]
        """After an uplink at each rate, how long each window stays open if nothing comes."""
        self.room = settings.payload or radio.payload or max(region.payloads.values())
        if self.adr.on and settings.settled:
            self.adr.settle(self.at_gateways().max(axis=1), random_stream(self.seed, "adr"))
        self.first_settings = list(self.adr.settings)
        self.server = NetworkServer(settings, context, self.air, self.adr, self.overhead)
        self.gateway_leads = [power - radio.power for power in region.gateway_powers]
        self.bands = region.bands[: region.channels]
        own = radio.duty_cycle if changed(radio, ["duty_cycle"]) else None
        self.credits = [
            Credit(own or share, radio.duty_window or HOUR, self.nodes, self.env)
            for share in region.duty_cycles[: self.bands[-1] + 1]
        ]
        by_node = {name: [0] * self.nodes for name in ("frames", "bytes", "tries", "collided")}
        self.used = self.traffic.counters.take(airtime=[0.0] * self.nodes, waits=0, **by_node)
        self.traffic.counters.keep(self.air.missed)
        self.queues: dict[int, Outbox] = {}
        self.frame_counters, self.longest_wait = [0] * self.nodes, 0.0

    def time_on_air(self, place: int, size: int) -> tuple[float, int]:
        """The seconds and the frames that a message takes at one of the rates."""
        rate = self.rates[place]
        room = min(self.room, rate.payload)
        full, rest = divmod(max(size - 1, 0), room)
        return full * rate.airtime(room + self.overhead) + rate.airtime(rest + 1 + self.overhead), full + 1

    def in_reach(self, settings: Sequence[Setting], signals: Floats) -> Ints:
        """How many gateways hear each node at its setting, given these signals at full power."""
        needed = [[self.rates[rate].floor + POWER_STEP * power] for rate, power, _ in settings]
        return np.asarray((signals >= needed).sum(axis=1))

    def destinations(self, gateways: Bools) -> list[Setting]:
        """Where ADR brings each node while these gateways run."""
        signals = np.where(gateways, self.at_gateways(), -np.inf)
        replies = self.at_nodes()[np.arange(self.nodes), signals.argmax(axis=1)] + self.gateway_leads[0]
        hears = replies[:, None] >= [first.floor for first, _ in self.windows]
        return [*map(self.adr.destination, self.adr.settings, signals.max(axis=1).tolist(), hears.tolist())]

    def drop_queue(self, node: int, cause: str) -> None:
        outbox = self.queues.pop(node)
        cancel(outbox.timer)
        for parcel in outbox.parcels:
            self._drop(node, parcel, cause)

    def _queue(self, message: Message) -> None:
        node, confirmed = message.origin, self.settings.confirmed
        if (outbox := self.queues.get(node)) is None:
            outbox = self.queues[node] = Outbox(node)
        parcel = Pending(message, message.urgent if confirmed == "alarms" else confirmed)
        parcels = outbox.parcels
        parcels.insert(
            sum(each.message.urgent for each in parcels) if message.urgent else len(parcels), parcel
        )
        if overflows(parcels, self.settings.queue):
            self._drop(
                node, parcels.pop(-2 if outbox.on_air and parcels[-1] is outbox.parcel else -1), "queue"
            )
        if not outbox.on_air and parcels[0] is parcel:
            self._plan(outbox)

    def _plan(self, outbox: Outbox) -> None:
        """Cut the next frame, and send it as soon as the last one's windows and the duty cycle allow."""
        node, now = outbox.node, self.env.ticks
        cancel(outbox.timer)
        outbox.parcel, outbox.rate = outbox.parcels[0], self.adr.settings[node].rate
        rate, options = self.rates[outbox.rate], ANSWER if node in self.adr.answering else 0
        left = len(outbox.parcel.message.payload) - outbox.parcel.sent
        outbox.part = min(left, self.room, max(rate.payload - options, 1))
        outbox.size = frame_size(outbox.part, self.overhead, options)
        outbox.airtime = rate.airtime(outbox.size)
        outbox.channel, start = self._choose_channel(node, outbox.airtime, max(self.free_at[node], now))
        if start > now:
            outbox.timer = self.env.after((start - now) / TICKS, self._transmit, outbox)
        else:
            self._transmit(outbox)

    def _choose_channel(self, node: int, airtime: float, free: int) -> tuple[int, int]:
        """A channel of a band that still has credit, or is the first to have it again; and from when."""
        channel = int(self.random() * len(self.bands))
        if self.credits[self.bands[channel]].ready_at(node, airtime) <= free:
            return channel, free
        ready = [max(self.credits[band].ready_at(node, airtime), free) for band in self.bands]
        start = min(ready)
        self.used.waits += start > free
        self.longest_wait = max(self.longest_wait, (start - free) / TICKS)
        channels = [channel for channel, time in enumerate(ready) if time == start]
        return channels[int(self.random() * len(channels))], start

    def _transmit(self, outbox: Outbox) -> None:
        node, parcel, airtime = outbox.node, outbox.parcel, outbox.airtime
        outbox.on_air, power = True, self.adr.settings[node].power
        if not self._spend(node, SEND, airtime * self.adr.draws[power], airtime, parcel.message.port):
            self.drop_queue(node, "dead")
            return
        self.credits[self.bands[outbox.channel]].spend(node, airtime)
        self.used.airtime[node] += airtime
        self.used.tries[node] += 1
        if not parcel.attempts:
            self.used.frames[node] += 1
            self.used.bytes[node] += outbox.part
            parcel.counter = self.frame_counters[node] = self.frame_counters[node] + 1
        signals = [
            signal - POWER_STEP * power if self.up[sink] else -math.inf
            for sink, signal in enumerate(self.at_gateways()[node].tolist(), self.nodes)
        ]
        frame = self.air.start_uplink(outbox.channel, self.rates[outbox.rate], airtime, signals)
        nearest = self.nodes + signals.index(max(signals))
        self._count(node, nearest, outbox.size, frame, parcel.message.port != DOWNLINK)
        self.env.after(airtime, partial(self._arrive, outbox), frame)

    def _arrive(self, outbox: Outbox, frame: Transmission) -> None:
        node, parcel, adr = outbox.node, outbox.parcel, self.adr
        survived = self.air.end_uplink(frame)
        if not self._goes_on(outbox):
            return
        if gateways := [each for each in survived if self._carries(node, self.nodes + each)]:
            self._accept(outbox, self.nodes + gateways[0])
            if adr.on:
                adr.server_hears(node, parcel.counter, frame.signals[gateways[0]])
            if parcel.confirmed or node in self.server.held or node in adr.commands or adr.asks(node):
                self._draw(outbox, LISTEN, self.radio.wake_up)  # For the uplink.
                self.env.start(self._open_windows(outbox, gateways))
                return
        elif not survived and (frame.gateways or frame.missed):
            parcel.cause = "collision"
            self.used.collided[node] += 1
        else:
            nearest = self.nodes + self.at_gateways()[node].argmax()
            parcel.cause = "channel" if self.up[nearest] else "no_route"
        first, second = self.empty[outbox.rate]
        self._draw(outbox, LISTEN, first + second + 3 * self.radio.wake_up)
        self._conclude(outbox, self.delay + BETWEEN_WINDOWS + second, answered=False)

    def _accept(self, outbox: Outbox, sink: int) -> None:
        """The server takes a frame once, however many gateways pass it on and however often it is sent."""
        node, parcel = outbox.node, outbox.parcel
        if FrameReceived in self.events:
            self.events.emit(FrameReceived(sink, node, outbox.size))
        if parcel.received >= parcel.sent:
            parcel.received = max(parcel.received, parcel.sent + outbox.part)
            if parcel.received == len(parcel.message.payload) and not parcel.arrived:
                parcel.arrived = True
                self.traffic.arrive(sink, node, parcel.message)

    def _open_windows(self, outbox: Outbox, gateways: list[int]) -> Story:
        """The server tries to reply once, by one of the gateways that got the uplink."""
        node, pause = outbox.node, self.delay
        for window, rate in enumerate(self.windows[outbox.rate]):
            yield self.env.timeout(pause)
            if not self._goes_on(outbox):
                return
            reply = self.server.reply(node, gateways, outbox.channel, rate, window == 1) if gateways else None
            if reply:
                gateways = []
            if not (reply and self._reaches(node, reply, window)):
                busy, pause = self.empty[outbox.rate][window], BETWEEN_WINDOWS
                self._draw(outbox, LISTEN, self.radio.wake_up + busy)
            elif (yield from self._hear(outbox, reply, window)):
                self._conclude(outbox, 0.0, answered=True)
                return
            else:
                busy, pause = 0.0, BETWEEN_WINDOWS - rate.airtime(reply.size)
                if pause <= 0:  # The second window has passed meanwhile.
                    break
        self._conclude(outbox, busy, answered=False)

    def _reaches(self, node: int, reply: Reply, window: int) -> bool:
        """A reply goes on air. Returns whether its node notices that."""
        frame, gateway = reply.frame, reply.frame.gateways[0]
        self._count(self.nodes + gateway, node, reply.size, frame, reply.held is not None)
        strong = self.at_nodes()[node, gateway] + self.gateway_leads[window] >= frame.rate.floor
        if strong and self._carries(self.nodes + gateway, node):
            return True
        self.server.settle(node, reply, "channel")
        return False

    def _hear(self, outbox: Outbox, reply: Reply, window: int) -> Story:
        """Returns whether the node has got the reply."""
        node, frame, airtime = outbox.node, reply.frame, reply.frame.rate.airtime(reply.size)
        self._draw(outbox, LISTEN, self.radio.wake_up)
        self._draw(outbox, RECEIVE, airtime)
        yield self.env.timeout(airtime)
        if not self._goes_on(outbox):
            failure = "late" if self.up[node] else "dead"
        elif self.air.spoils_downlink(frame, (self.at_nodes()[node] + self.gateway_leads[window]).tolist()):
            failure = "collision"
        else:
            failure = ""
            self.events.emit(FrameReceived(node, self.nodes + frame.gateways[0], reply.size))
            self.adr.node_hears(node, reply.command)
        self.server.settle(node, reply, failure)
        return not failure

    def _conclude(self, outbox: Outbox, busy: float, answered: bool) -> None:
        """Go on to the next attempt, frame or message, once the radio has been busy for so much longer."""
        node, parcel, outbox.on_air = outbox.node, outbox.parcel, False
        if not self._goes_on(outbox):
            return
        parcel.attempts += 1
        failed, retries = parcel.confirmed and not answered, self.settings.retries
        most = retries + 1 if parcel.confirmed and retries is not None else self.adr.settings[node].nb_trans
        if answered or parcel.attempts >= most:
            parcel.sent, parcel.attempts = parcel.sent + outbox.part, 0
            if self.adr.on and not answered:
                self.adr.node_hears_nothing(node)
            if failed or parcel.sent == len(parcel.message.payload):
                outbox.parcels.remove(parcel)
                parcel.message.acknowledged = not failed  # A node that asks for none takes it for granted.
                self._drop(node, parcel, parcel.cause)
        elif failed:
            busy += ACK_TIMEOUT[0] + self.random() * (ACK_TIMEOUT[1] - ACK_TIMEOUT[0])
        self.free_at[node] = self.env.ticks + to_ticks(busy)
        if answered and node in self.server.held and not outbox.parcels:
            # The reply said that more waits. An empty uplink, which is for no application, fetches that.
            outbox.parcels.append(Pending(Message(node, b"", DOWNLINK, last=False), arrived=True))
        if outbox.parcels:
            self._plan(outbox)
        else:
            del self.queues[node]

    def _goes_on(self, outbox: Outbox) -> bool:
        """Whether its node has run without a break since the outbox was made."""
        if self.queues.get(outbox.node) is not outbox:
            return False
        if not self.up[outbox.node]:
            self.drop_queue(outbox.node, "dead")
        return self.up[outbox.node]

    def _drop(self, node: int, parcel: Pending, cause: str) -> None:
        if parcel.arrived:
            parcel.message.sent()
        else:
            self.traffic.lose(node, parcel.message, cause)

    def _carries(self, sender: int, receiver: int) -> bool:
        """Whether a frame that is strong enough, and undisturbed, arrives."""
        if not (self.up[sender] and self.up[receiver]):
            return False
        chance = 1.0 if self.links.has_signals else self.usual_cost(sender, receiver, 1)[3]
        if self.conditions:
            chance *= self.conditions.factor(sender, receiver)
        return chance >= 1 or self.random() < chance

    def _draw(self, outbox: Outbox, cause: int, seconds: float) -> None:
        """The node's receiver is on."""
        node, port = outbox.node, outbox.parcel.message.port
        self._spend(node, cause, seconds * self.listen_power, seconds, port)

    def _count(self, sender: int, peer: int, size: int, frame: Transmission, carries_message: bool) -> None:
        self.on_air.bytes += size
        self.on_air.transmissions += carries_message
        self.traffic.last_frame = self.env.ticks
        if FrameSent in self.events:
            details = {"channel": frame.channel, "spreading_factor": frame.rate.factor}
            self.events.emit(FrameSent(sender, peer, size, details))
