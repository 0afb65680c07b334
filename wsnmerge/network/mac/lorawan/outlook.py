"""What ADR has yet to do to each node's draw. It takes hundreds of uplinks, and a run may have ten."""

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.energy.ledger import CAUSES, LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.lorawan.adr import ADR_ACK_DELAY, ADR_ACK_LIMIT, POWER_STEP
from wsnmerge.network.mac.lorawan.turns import Turns
from wsnmerge.network.phy.conditions import Bursting

ENOUGH = 500
"""So many uplinks show what losses and movement lead to."""
IN_BURSTS, IN_COLLISIONS = 16, 4.5
"""The mean `nb_trans` rises by so much times the share of lost frames. A burst takes the repeats too."""
LENIENCE = {"chirpstack": 1.0, "things-stack": 0.6}
"""A factor on both. All three are fitted to the servers' rules."""


class Outlook:
    """Factors on the mean draws so far, by cause and node, given the gateways that are not gone for good."""

    def __init__(self, mac: Turns, lasting: Bools) -> None:
        self.mac, used = mac, mac.used
        self.signals = np.where(lasting, mac.at_gateways(), -np.inf)
        self.frames, self.tries = np.maximum(used.frames, 1), np.maximum(used.tries, 1)
        self.sizes, self.uptime = used.bytes // self.frames, np.maximum(mac.ledger.uptime, mac.period)
        self.young = np.array(mac.frame_counters) < ENOUGH
        ends = mac.adr.settings if mac.links.have_moved else mac.destinations(lasting)
        self.rate, self.power, _ = np.transpose(ends)
        self.shifts = (np.transpose(mac.first_settings)[:2] != [self.rate, self.power]).any(axis=0)
        self.bursts = mac.conditions if isinstance(mac.conditions, Bursting) else None

    def likely(self) -> Floats:
        repeats = self._repeats(self.young * self._pressure(self._collisions()))
        return self._factors(self.rate, self.power, repeats, self.shifts & (not self.mac.links.have_moved))

    def worst(self) -> Floats:
        """With twice the losses, and at the slowest rate where a node may go unanswered for long."""
        mac, strays = self.mac, self.young & self.mac.links.have_moved
        strays |= self.young & (mac.server.counts.unanswered > sum(mac.server.counts.downlinks))
        if bursts := self.bursts:
            bad = 1 / (bursts.rate * (1 - bursts.bad_share))
            lost_in_a_row = 1 / (self.uptime / (bad * self.frames) + bursts.delivery)
            strays |= (lost_in_a_row > ADR_ACK_LIMIT / 4) & (self.uptime < 100 * bad / bursts.bad_share)
        rate, power = np.where(strays, len(mac.rates) - 1, self.rate), np.where(strays, 0, self.power)
        load = self._on_air(rate)[0] * self.frames / self.uptime / len(mac.bands)
        collisions = np.maximum(self._collisions(), 2 * (np.bincount(rate, load)[rate] - load))  # ALOHA's.
        repeats = self._repeats((self.young | self.shifts | strays) * 2 * self._pressure(collisions))
        return np.maximum(self._factors(rate, power, repeats, self.shifts | strays), self.likely())

    def _collisions(self) -> Floats:
        """The share of frames that were lost so, among the nodes at each one's rate. One pair says little."""
        rate = np.transpose(self.mac.adr.settings)[0]
        lost, tries = (np.bincount(rate, each)[rate] for each in (self.mac.used.collided, self.tries))
        return np.asarray(np.maximum(lost - 2, 0) / tries)

    def _pressure(self, collisions: Floats) -> Floats:
        """By how much losses raise the mean `nb_trans`."""
        lost = np.zeros(self.mac.nodes)
        if self.bursts:
            needed = np.array([rate.floor for rate in self.mac.rates])[self.rate] + POWER_STEP * self.power
            gateways = (self.signals >= needed[:, None]).sum(axis=1)
            lost = (self.bursts.bad_share * (1 - self.bursts.delivery)) ** gateways
        return LENIENCE[self.mac.settings.server] * (IN_BURSTS * lost + IN_COLLISIONS * collisions)

    def _repeats(self, pressure: Floats) -> Floats:
        """How often each frame will be sent. An acknowledgement ends that, whatever the server asks for."""
        fixed = self.mac.settings.nb_trans or self.mac.settings.confirmed is True
        return np.asarray(np.maximum(self.tries / self.frames, 1 if fixed else np.minimum(1 + pressure, 3)))

    def _on_air(self, rates: Ints) -> Floats:
        """The seconds and the frames that each node's mean frame so far would take."""
        return np.transpose([*map(self.mac.time_on_air, rates.tolist(), self.sizes.tolist())])

    def _factors(self, rate: Ints, power: Ints, repeats: Floats, anew: Bools) -> Floats:
        """Nodes that are priced `anew` come to this rate and power. The others go on as they did."""
        mac, spent, (airtime, pieces) = self.mac, self.mac.ledger.spent, self._on_air(rate)
        factors, sent = np.ones((len(CAUSES), mac.nodes)), repeats * self.frames
        factors[[SEND, LISTEN]] = sent / self.tries
        nodes = np.flatnonzero(anew & (spent[LISTEN] > 0) & (spent[SEND] > 0))
        windows = (np.sum(mac.empty, axis=1)[rate] + 3 * mac.radio.wake_up) * mac.listen_power
        factors[SEND, nodes] = (sent * airtime * np.array(mac.adr.draws)[power])[nodes] / spent[SEND, nodes]
        factors[RECEIVE, nodes] = (self.tries * airtime)[nodes] / np.array(mac.used.airtime)[nodes]
        # A reply spares its node an empty window.
        waits = sent - np.array(mac.server.counts.downlinks)
        factors[LISTEN, nodes] = (waits * pieces * windows)[nodes] / spent[LISTEN, nodes]
        # Only the cost of a start passes. What else has made a node back off may come again.
        starts = np.array(mac.frame_counters) < ADR_ACK_LIMIT + ADR_ACK_DELAY
        return np.maximum(factors, mac.settings.settled | ~starts)
