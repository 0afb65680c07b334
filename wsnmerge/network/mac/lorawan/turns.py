"""A class A node's turn: an uplink, a first window after 1 s, and a second after 2 s."""

from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.mac.lorawan.adr import ANSWER, POWER_STEP, Adr
from wsnmerge.network.mac.lorawan.air import GatewayAir
from wsnmerge.network.mac.lorawan.credit import HOUR, Credit
from wsnmerge.network.mac.lorawan.notes import Usage
from wsnmerge.network.mac.lorawan.outbox import Outbox, Parcel, Uplink, parcel_of
from wsnmerge.network.mac.lorawan.paths import Paths
from wsnmerge.network.mac.lorawan.regions import window_rates
from wsnmerge.network.mac.lorawan.server import NetworkServer, Reply, frame_size
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import Message
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.seeds import random_draws, random_stream

RECEIVE_DELAY = 1.0
"""From the end of an uplink to the first window, and from there to the second."""
ACK_TIMEOUT = (1.0, 3.0)


class Turns(LinkLayer):
    """An uplink without a reply is one event, at its end, where its waking and windows are paid for."""

    def __init__(self, settings: ClassA, medium: Medium) -> None:
        super().__init__(settings, medium)
        radio, region, clock = self.radio, settings.plan, self.clock
        assert isinstance(radio, LoRa)
        self.settings, self.channels = settings, range(settings.channel_count)
        self.random = random_draws(medium.seed, "lorawan")
        self.paths = Paths(medium, self.random)
        self.air = GatewayAir(self.paths.gateways, settings.demodulators, settings.capture, clock)
        self.rates = list(settings.rates(radio).values())
        self.windows = [window_rates(region, radio, rate.factor) for rate in self.rates]
        self.room = settings.payload or radio.payload or max(region.payloads.values())
        self.adr = Adr(
            self.rates, radio, self.nodes, settings.margin, settings.adr and self.paths.has_signals
        )
        if self.adr.on and settings.settled:
            self.adr.settle(self.paths.up.max(axis=1), random_stream(medium.seed, "adr"))
        self.draws = [radio.model_copy(update={"power": power}).draw() for power in self.adr.powers]
        self.server = NetworkServer(settings, medium, self.air, self.adr, self.overhead)
        power = region.gateway_power if settings.gateway_power is None else settings.gateway_power
        self.gateway_lead = power - radio.power
        self.bands = region.bands[: len(self.channels)]
        own = radio.duty_cycle if "duty_cycle" in radio.changed() else None
        self.credits = [
            Credit(own or share, radio.duty_window or HOUR, self.nodes, clock)
            for share in region.duty_cycles[: self.bands[-1] + 1]
        ]
        self.usage = Usage(medium, self.air, self.server)
        self.outboxes: dict[int, Outbox] = {}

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
        node, parcel, now = outbox.node, outbox.parcels[0], self.clock.now
        if outbox.timer:
            outbox.timer.cancel()
        place, options = self.adr.rate[node], ANSWER * (node in self.adr.answering)
        rate, part = self.rates[place], parcel.size - parcel.sent
        if part > self.room or part + options > rate.payload:
            part = min(part, self.room, max(rate.payload - options, 1))
        size = frame_size(part, self.overhead, options)
        airtime, start = rate.airtime(size), self.free_at[node] if self.free_at[node] > now else now
        channel = int(self.random() * len(self.channels))
        if self.credits[self.bands[channel]].ready_at(node, airtime) > start:
            channel, start = self._soonest_channel(node, airtime, start)
        uplink = Uplink(outbox, parcel, part, size, airtime, channel, place)
        if start > now:
            outbox.timer = self.clock.timer(start - now, self._transmit, uplink)
        else:
            self._transmit(uplink)

    def _soonest_channel(self, node: int, airtime: float, free: float) -> tuple[int, float]:
        """A channel of a band that still has credit, or is the first to have it again; and from when."""
        ready = [max(self.credits[band].ready_at(node, airtime), free) for band in self.bands]
        start = min(ready)
        if start > free:
            self.usage.wait_for_credit(start - free)
        channels = [channel for channel in self.channels if ready[channel] == start]
        return channels[int(self.random() * len(channels))], start

    def _transmit(self, uplink: Uplink) -> None:
        outbox, rate, airtime, adr = uplink.outbox, self.rates[uplink.rate], uplink.airtime, self.adr
        node = outbox.node
        outbox.timer, outbox.on_air, power = None, uplink.parcel, adr.power[node]
        if not self._spend(uplink, SEND, airtime, self.draws[power]):
            self._abandon(outbox)
            return
        self.credits[self.bands[uplink.channel]].spend(node, airtime)
        self.usage.add_uplink(node, airtime)
        adr.answering.discard(node)
        signals = self.paths.up[node].tolist()
        if power:
            signals = [signal - POWER_STEP * power for signal in signals]
        uplink.frame = self.air.start_uplink(uplink.channel, rate, airtime, signals)
        self._count(uplink.size, uplink.parcel.message is not None)
        if self.traffic.trace:
            nearest = self.nodes + signals.index(max(signals))
            self._log_frame(node, nearest, uplink.size, uplink.channel, rate.factor)
        self.clock.after(airtime, self._arrive, uplink)

    def _arrive(self, uplink: Uplink) -> None:
        node, parcel, frame, adr = uplink.outbox.node, uplink.parcel, uplink.frame, self.adr
        assert frame
        survived = self.air.end_uplink(frame)
        if not self._goes_on(uplink.outbox):
            return
        if gateways := [each for each in survived if self.paths.carries(node, self.nodes + each)]:
            self._accept(uplink, self.nodes + gateways[0])
            if adr.on:
                adr.server_hears(node, frame.signals[gateways[0]])
            if parcel.confirmed or node in self.server.held or node in adr.commands or adr.asks(node):
                uplink.gateways = gateways
                self._listen(uplink, 0)  # The waking for the uplink.
                self.clock.after(RECEIVE_DELAY, self._open_window, (uplink, False))
                return
        else:
            parcel.cause = "collision" if not survived and (frame.gateways or frame.missed) else "channel"
        first, second = self.windows[uplink.rate]
        self._spend(uplink, LISTEN, first.window + second.window + 3 * self.radio.wake_up, self.radio.listen)
        self._conclude(uplink, 2 * RECEIVE_DELAY + second.window, answered=False)

    def _accept(self, uplink: Uplink, sink: int) -> None:
        """The server takes a frame once, however many gateways pass it on and however often it is sent."""
        node, parcel = uplink.outbox.node, uplink.parcel
        if self.traffic.trace:
            self.traffic.log_hop("receive", sink, node, uplink.size)
        if parcel.received >= parcel.sent:
            parcel.received = max(parcel.received, parcel.sent + uplink.part)
            if parcel.message and parcel.received == parcel.size and not parcel.arrived:
                parcel.arrived = True
                self.receivers[parcel.message.port](sink, node, parcel.message)

    def _open_window(self, value: tuple[Uplink, bool]) -> None:
        uplink, second = value
        if not self._goes_on(uplink.outbox):
            return
        node, rate = uplink.outbox.node, self.windows[uplink.rate][second]
        if uplink.gateways and (
            reply := self.server.reply(node, uplink.gateways, uplink.channel, rate, second)
        ):
            uplink.gateways, gateway = None, reply.frame.gateways[0]
            self._count(reply.size, reply.held is not None)
            if self.traffic.trace:
                self._log_frame(self.nodes + gateway, node, reply.size, reply.frame.channel, rate.factor)
            strong = self.paths.down[node, gateway] + self.gateway_lead >= rate.floor
            if strong and self.paths.carries(self.nodes + gateway, node):
                airtime = rate.airtime(reply.size)
                if self._listen(uplink, 0):
                    self._spend(uplink, RECEIVE, airtime, self.radio.listen)
                self.clock.after(airtime, self._hear, (uplink, second, reply))
                return
            self.server.settle(node, reply, "channel")
        self._listen(uplink, rate.window)
        if second:
            self._conclude(uplink, rate.window, answered=False)
        else:
            self.clock.after(RECEIVE_DELAY, self._open_window, (uplink, True))

    def _hear(self, value: tuple[Uplink, bool, Reply]) -> None:
        uplink, second, reply = value
        node, frame = uplink.outbox.node, reply.frame
        if not self._goes_on(uplink.outbox):
            self.server.settle(node, reply, "dead")
        elif self.air.spoils_downlink(frame, (self.paths.down[node] + self.gateway_lead).tolist()):
            self.server.settle(node, reply, "collision")
            if not second and (left := RECEIVE_DELAY - frame.rate.airtime(reply.size)) > 0:
                self.clock.after(left, self._open_window, (uplink, True))
            else:
                self._conclude(uplink, 0.0, answered=False)
        else:
            if self.traffic.trace:
                self.traffic.log_hop("receive", node, self.nodes + frame.gateways[0], reply.size)
            self.adr.node_hears(node, reply.command)
            self.server.settle(node, reply, "")
            self._conclude(uplink, 0.0, answered=True)

    def _conclude(self, uplink: Uplink, busy: float, answered: bool) -> None:
        """Go on to the next attempt, frame or message, once the radio has been busy for so much longer."""
        outbox, parcel = uplink.outbox, uplink.parcel
        node, outbox.on_air = outbox.node, None
        if not self._goes_on(outbox):
            return
        failed = parcel.confirmed and not answered
        if failed:
            parcel.failures += 1
        else:
            parcel.sent, parcel.failures = parcel.sent + uplink.part, 0
        if parcel.failures > self.settings.retries or (not failed and parcel.sent == parcel.size):
            outbox.parcels.remove(parcel)
            self._drop(node, parcel, parcel.cause)
            if parcel.message:  # A node that asks for no acknowledgement takes it that it was heard.
                parcel.message.acknowledged = not failed
        elif failed:
            busy += ACK_TIMEOUT[0] + self.random() * (ACK_TIMEOUT[1] - ACK_TIMEOUT[0])
        if self.adr.on and not answered and parcel.failures <= 1:  # A repeat is no new uplink.
            self.adr.node_hears_nothing(node)
        self.free_at[node] = self.clock.now + busy
        if answered and node in self.server.held and not outbox.parcels:  # The reply said that more waits.
            outbox.parcels.append(Parcel(None))
        if outbox.parcels:
            self._plan(outbox)
        else:
            del self.outboxes[node]

    def _goes_on(self, outbox: Outbox) -> bool:
        """Whether its node has run without a break since the outbox was made."""
        if self.outboxes.get(outbox.node) is not outbox:
            return False
        if not self.up[outbox.node]:
            self._abandon(outbox)
        return self.up[outbox.node]

    def _abandon(self, outbox: Outbox) -> None:
        del self.outboxes[outbox.node]
        if outbox.timer:
            outbox.timer.cancel()
        for parcel in outbox.parcels:
            self._drop(outbox.node, parcel, "unsent" if self.up[outbox.node] else "dead")

    def _drop(self, node: int, parcel: Parcel, cause: str) -> None:
        if parcel.message and not parcel.arrived:
            self.traffic.lose(node, parcel.message, cause)

    def _listen(self, uplink: Uplink, seconds: float) -> bool:
        """Wake the radio, and listen in vain."""
        return self._spend(uplink, LISTEN, self.radio.wake_up + seconds, self.radio.listen)

    def _spend(self, uplink: Uplink, cause: int, seconds: float, watts: float) -> bool:
        node = uplink.outbox.node
        if not self.pay(node, cause, seconds * watts):
            return False
        self.on_time[node] += seconds
        if uplink.parcel.is_alarm:
            self.alarm_joules += seconds * watts
        return True

    def _count(self, size: int, carries_message: bool) -> None:
        self.traffic.bytes_sent += size
        self.traffic.transmissions += carries_message
        self.traffic.last_frame = self.clock.now

    def _log_frame(self, sender: int, peer: int, size: int, channel: int, factor: int) -> None:
        name = self.traffic.names[peer]
        self.traffic.log("send", sender, peer=name, bytes=size, channel=channel, spreading_factor=factor)
