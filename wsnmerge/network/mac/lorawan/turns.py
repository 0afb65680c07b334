"""A class A node's turn: an uplink, a first window after a delay, and a second one a second later."""

import math
from collections.abc import Iterable

from wsnmerge.kinds import changed
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.environment import TICKS, cancel, to_ticks
from wsnmerge.network.events import FrameReceived, FrameSent
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.mac.lorawan.adr import ANSWER, POWER_STEP, Adr
from wsnmerge.network.mac.lorawan.air import GatewayAir
from wsnmerge.network.mac.lorawan.credit import HOUR, Credit
from wsnmerge.network.mac.lorawan.notes import Usage
from wsnmerge.network.mac.lorawan.outbox import Attempt, Outbox, Pending, parcel_of
from wsnmerge.network.mac.lorawan.paths import Paths
from wsnmerge.network.mac.lorawan.regions import window_rates
from wsnmerge.network.mac.lorawan.server import NetworkServer, Reply, frame_size
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.seeds import random_draws, random_stream

BETWEEN_WINDOWS = 1.0
ACK_TIMEOUT = (1.0, 3.0)


class Turns(LinkLayer):
    """An uplink without a reply is one event, at its end, where its waking and windows are paid for."""

    def __init__(self, settings: ClassA, context: Context) -> None:
        super().__init__(settings, context)
        radio, region = self.radio, settings.plan
        assert isinstance(radio, LoRa)
        self.settings, self.channels = settings, range(settings.channel_count)
        self.random = random_draws(context.seed, "lorawan")
        self.paths = Paths(context, self.random)
        self.air = GatewayAir(self.paths.gateways, settings.demodulators, settings.capture, self.env)
        self.adr = Adr(settings, radio, self.nodes, settings.adr and self.paths.has_signals)
        self.rates, self.delay = self.adr.rates, settings.first_delay
        self.windows = [window_rates(region, radio, rate.factor) for rate in self.rates]
        self.empty = [[rate.window(settings.rx_error) for rate in both] for both in self.windows]
        """After an uplink at each rate, how long each window stays open if nothing comes."""
        self.room = settings.payload or radio.payload or max(region.payloads.values())
        if self.adr.on and settings.settled:
            self.adr.settle(self.paths.up.max(axis=1), random_stream(context.seed, "adr"))
        self.draws = [radio.model_copy(update={"power": power}).draw() for power in self.adr.powers]
        self.server = NetworkServer(settings, context, self.air, self.adr, self.overhead)
        self.gateway_leads = [power - radio.power for power in region.gateway_powers]
        self.bands = region.bands[: len(self.channels)]
        own = radio.duty_cycle if changed(radio, ["duty_cycle"]) else None
        self.credits = [
            Credit(own or share, radio.duty_window or HOUR, self.nodes, self.env)
            for share in region.duty_cycles[: self.bands[-1] + 1]
        ]
        self.usage = Usage(context, self.air, self.server)
        self.outboxes: dict[int, Outbox] = {}
        self._frame_counters = [0] * self.nodes

    def _queue(self, message: Message) -> None:
        node = message.origin
        if (outbox := self.outboxes.get(node)) is None:
            outbox = self.outboxes[node] = Outbox(node)
        parcel = parcel_of(message, self.settings.confirmed)
        if pushed_out := outbox.add(parcel, self.settings.queue):
            self._drop(node, pushed_out, "queue")
        if not outbox.on_air and outbox.parcels[0] is parcel:
            self._plan(outbox)

    def _plan(self, outbox: Outbox) -> None:
        """Cut the next frame, and send it as soon as the last one's windows and the duty cycle allow."""
        node, parcel, now = outbox.node, outbox.parcels[0], self.env.ticks
        cancel(outbox.timer)
        place, options = self.adr.settings[node].rate, ANSWER if node in self.adr.answering else 0
        rate, part = self.rates[place], parcel.size - parcel.sent
        if part > self.room or part + options > rate.payload:
            part = min(part, self.room, max(rate.payload - options, 1))
        size = frame_size(part, self.overhead, options)
        airtime, start = rate.airtime(size), self.free_at[node] if self.free_at[node] > now else now
        channel = int(self.random() * len(self.channels))
        if self.credits[self.bands[channel]].ready_at(node, airtime) > start:
            channel, start = self._soonest_channel(node, airtime, start)
        uplink = Attempt(outbox, parcel, part, size, airtime, channel, place)
        if start > now:
            outbox.timer = self.env.after((start - now) / TICKS, self._transmit, uplink)
        else:
            self._transmit(uplink)

    def _soonest_channel(self, node: int, airtime: float, free: int) -> tuple[int, int]:
        """A channel of a band that still has credit, or is the first to have it again; and from when."""
        ready = [max(self.credits[band].ready_at(node, airtime), free) for band in self.bands]
        start = min(ready)
        if start > free:
            self.usage.wait_for_credit((start - free) / TICKS)
        channels = [channel for channel in self.channels if ready[channel] == start]
        return channels[int(self.random() * len(channels))], start

    def _transmit(self, uplink: Attempt) -> None:
        outbox, rate, airtime, adr = uplink.outbox, self.rates[uplink.rate], uplink.airtime, self.adr
        node = outbox.node
        outbox.timer, outbox.on_air, power = None, uplink.parcel, adr.settings[node].power
        if not self._draw(uplink, SEND, airtime, self.draws[power]):
            self.drop_queue(outbox.node, "dead")
            return
        self.credits[self.bands[uplink.channel]].spend(node, airtime)
        self.usage.add_uplink(node, airtime)
        if not uplink.parcel.attempts:
            uplink.parcel.counter = self._frame_counters[node] = self._frame_counters[node] + 1
        signals = [
            signal - POWER_STEP * power if self.up[sink] else -math.inf
            for sink, signal in enumerate(self.paths.up[node].tolist(), self.nodes)
        ]
        uplink.frame = self.air.start_uplink(uplink.channel, rate, airtime, signals)
        self._count(uplink.size, uplink.parcel.message is not None)
        if FrameSent in self.events:
            nearest = self.nodes + signals.index(max(signals))
            self._log_frame(node, nearest, uplink.size, uplink.channel, rate.factor)
        self.env.after(airtime, self._arrive, uplink)

    def _arrive(self, uplink: Attempt) -> None:
        node, parcel, frame, adr = uplink.outbox.node, uplink.parcel, uplink.frame, self.adr
        assert frame
        survived = self.air.end_uplink(frame)
        if not self._goes_on(uplink.outbox):
            return
        if gateways := [each for each in survived if self.paths.carries(node, self.nodes + each)]:
            self._accept(uplink, self.nodes + gateways[0])
            if adr.on:
                adr.server_hears(node, parcel.counter, frame.signals[gateways[0]])
            if parcel.confirmed or node in self.server.held or node in adr.commands or adr.asks(node):
                uplink.gateways = gateways
                self._listen(uplink, 0)  # The waking for the uplink.
                self.env.after(self.delay, self._open_window, (uplink, False))
                return
        elif not survived and (frame.gateways or frame.missed):
            parcel.cause = "collision"
        else:
            parcel.cause = "channel" if self.up[self.nodes + self.paths.up[node].argmax()] else "no_route"
        first, second = self.empty[uplink.rate]
        self._draw(uplink, LISTEN, first + second + 3 * self.radio.wake_up, self.radio.listen)
        self._conclude(uplink, self.delay + BETWEEN_WINDOWS + second, answered=False)

    def _accept(self, uplink: Attempt, sink: int) -> None:
        """The server takes a frame once, however many gateways pass it on and however often it is sent."""
        node, parcel = uplink.outbox.node, uplink.parcel
        if FrameReceived in self.events:
            self.events.emit(FrameReceived(sink, node, uplink.size))
        if parcel.received >= parcel.sent:
            parcel.received = max(parcel.received, parcel.sent + uplink.part)
            if parcel.message and parcel.received == parcel.size and not parcel.arrived:
                parcel.arrived = True
                self.traffic.arrive(sink, node, parcel.message)

    def _open_window(self, value: tuple[Attempt, bool]) -> None:
        uplink, second = value
        if not self._goes_on(uplink.outbox):
            return
        node, rate = uplink.outbox.node, self.windows[uplink.rate][second]
        if uplink.gateways and (
            reply := self.server.reply(node, uplink.gateways, uplink.channel, rate, second)
        ):
            uplink.gateways, gateway = None, reply.frame.gateways[0]
            self._count(reply.size, reply.held is not None)
            self._log_frame(self.nodes + gateway, node, reply.size, reply.frame.channel, rate.factor)
            strong = self.paths.down[node, gateway] + self.gateway_leads[second] >= rate.floor
            if strong and self.paths.carries(self.nodes + gateway, node):
                airtime = rate.airtime(reply.size)
                if self._listen(uplink, 0):
                    self._draw(uplink, RECEIVE, airtime, self.radio.listen)
                self.env.after(airtime, self._hear, (uplink, second, reply))
                return
            self.server.settle(node, reply, "channel")
        self._listen(uplink, window := self.empty[uplink.rate][second])
        if second:
            self._conclude(uplink, window, answered=False)
        else:
            self.env.after(BETWEEN_WINDOWS, self._open_window, (uplink, True))

    def _hear(self, value: tuple[Attempt, bool, Reply]) -> None:
        uplink, second, reply = value
        node, frame = uplink.outbox.node, reply.frame
        if not self._goes_on(uplink.outbox):
            self.server.settle(node, reply, "late" if self.up[node] else "dead")
        elif self.air.spoils_downlink(frame, (self.paths.down[node] + self.gateway_leads[second]).tolist()):
            self.server.settle(node, reply, "collision")
            if not second and (left := BETWEEN_WINDOWS - frame.rate.airtime(reply.size)) > 0:
                self.env.after(left, self._open_window, (uplink, True))
            else:
                self._conclude(uplink, 0.0, answered=False)
        else:
            self.events.emit(FrameReceived(node, self.nodes + frame.gateways[0], reply.size))
            self.adr.node_hears(node, reply.command)
            self.server.settle(node, reply, "")
            self._conclude(uplink, 0.0, answered=True)

    def _conclude(self, uplink: Attempt, busy: float, answered: bool) -> None:
        """Go on to the next attempt, frame or message, once the radio has been busy for so much longer."""
        outbox, parcel = uplink.outbox, uplink.parcel
        node, outbox.on_air = outbox.node, None
        if not self._goes_on(outbox):
            return
        parcel.attempts += 1
        failed, retries = parcel.confirmed and not answered, self.settings.retries
        allowed = (
            retries + 1 if parcel.confirmed and retries is not None else self.adr.settings[node].nb_trans
        )
        if answered or parcel.attempts >= allowed:
            parcel.sent, parcel.attempts = parcel.sent + uplink.part, 0
            if self.adr.on and not answered:
                self.adr.node_hears_nothing(node)
            if failed or parcel.sent == parcel.size:
                outbox.parcels.remove(parcel)
                if parcel.message:  # A node that asks for no acknowledgement takes it that it was heard.
                    parcel.message.acknowledged = not failed
                self._drop(node, parcel, parcel.cause)
        elif failed:
            busy += ACK_TIMEOUT[0] + self.random() * (ACK_TIMEOUT[1] - ACK_TIMEOUT[0])
        self.free_at[node] = self.env.ticks + to_ticks(busy)
        if answered and node in self.server.held and not outbox.parcels:  # The reply said that more waits.
            outbox.parcels.append(Pending(None, port=DOWNLINK))
        if outbox.parcels:
            self._plan(outbox)
        else:
            del self.outboxes[node]

    def _goes_on(self, outbox: Outbox) -> bool:
        """Whether its node has run without a break since the outbox was made."""
        if self.outboxes.get(outbox.node) is not outbox:
            return False
        if not self.up[outbox.node]:
            self.drop_queue(outbox.node, "dead")
        return self.up[outbox.node]

    def queuing(self) -> Iterable[int]:
        return self.outboxes

    def drop_queue(self, node: int, cause: str) -> None:
        outbox = self.outboxes.pop(node)
        cancel(outbox.timer)
        for parcel in outbox.parcels:
            self._drop(node, parcel, cause)

    def _drop(self, node: int, parcel: Pending, cause: str) -> None:
        if parcel.message and not parcel.arrived:
            self.traffic.lose(node, parcel.message, cause)
        elif parcel.message:
            parcel.message.sent()

    def _listen(self, uplink: Attempt, seconds: float) -> bool:
        """Wake the radio, and listen in vain."""
        return self._draw(uplink, LISTEN, self.radio.wake_up + seconds, self.radio.listen)

    def _draw(self, uplink: Attempt, cause: int, seconds: float, watts: float) -> bool:
        return self._spend(uplink.outbox.node, cause, seconds * watts, seconds, uplink.parcel.port)

    def _count(self, size: int, carries_message: bool) -> None:
        self.traffic.on_air.bytes += size
        self.traffic.on_air.transmissions += carries_message
        self.traffic.last_frame = self.env.ticks

    def _log_frame(self, sender: int, peer: int, size: int, channel: int, factor: int) -> None:
        self.events.emit(FrameSent(sender, peer, size, {"channel": channel, "spreading_factor": factor}))
