"""What ADR has yet to do to each node's draw. It takes hundreds of uplinks, and a run may have ten.

So each node's next uplinks are played through ADR's own rules, with chances in place of the other nodes.
"""

import copy
from functools import cache

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.network.energy.ledger import CAUSES, LISTEN, RECEIVE, SEND
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.mac.lorawan.adr import ADR_ACK_LIMIT, POWER_STEP
from wsnmerge.network.mac.lorawan.turns import BETWEEN_WINDOWS, Turns
from wsnmerge.network.messages import DOWNLINK
from wsnmerge.network.phy.channels import Bursting
from wsnmerge.seeds import random_draws

UPLINKS, STEADY = 1000, 500
"""So many are played, and the last so many are taken to recur. A run with that many shows them itself."""
MOST_FOLLOWED = 50
"""Among more nodes, one that moves stands for all that are now like it."""


class Outlook:
    """Factors on the mean draws so far, by cause and node, given the gateways that are not gone for good."""

    def __init__(self, mac: Turns, lasting: Bools, itinerary: Itinerary | None) -> None:
        self.mac, self.lasting, self.itinerary, used = mac, lasting, itinerary, mac.used
        self.frames, self.tries = np.maximum(used.frames, 1), np.maximum(used.tries, 1)
        self.sizes, self.gaps = used.bytes // self.frames, mac.ledger.uptime / self.frames
        self.young = np.array(mac.frame_counters) < STEADY
        self.bursting = mac.conditions if isinstance(mac.conditions, Bursting) else None
        self.ends = np.array(mac.adr.settings if itinerary else mac.destinations(lasting))
        self.shifts = (np.array(mac.first_settings) != self.ends)[:, :2].any(axis=1) & (not itinerary)
        downlinks, unanswered = sum(mac.server.counts.downlinks), mac.server.counts.unanswered
        self.busy = unanswered / max(downlinks + unanswered, 1)
        """The chance that no gateway is free to reply."""
        # The share of frames that collided, among the nodes at each one's rate. One pair says little.
        rates = np.array(mac.adr.settings)[:, 0]
        lost, tries = (np.bincount(rates, each)[rates] for each in (used.collided, self.tries))
        self.collisions = np.maximum(lost - 2, 0) / tries

    def factors(self) -> tuple[Floats, Floats]:
        """The likely ones, and those with twice the losses and with what the uplinks to come may not show."""
        mac, itinerary, gap = self.mac, self.itinerary, np.median(self.gaps)
        way = self._signals(gap * np.arange(UPLINKS))
        likely, rates = self._factors(self.young, way, self.collisions, 1), self.ends[:, 0]
        airtimes, _ = np.transpose([*map(mac.time_on_air, rates.tolist(), self.sizes.tolist())])
        load = airtimes / np.maximum(self.gaps, airtimes) / len(mac.bands)
        aloha = 2 * (np.bincount(rates, load)[rates] - load)
        collisions, unsure = np.maximum(self.collisions, aloha), self.young
        if itinerary and itinerary.tour > gap * STEADY:  # Each node may stay at its worst place.
            places = self._signals(np.linspace(0, itinerary.tour, 100))
            way = places[places.max(axis=2).argmin(axis=0), np.arange(mac.nodes)][None]
            unsure = np.ones_like(unsure)
        bursts = self.bursting and self.bursting.bursts
        if bursts and bursts.bad > gap * ADR_ACK_LIMIT / 4 and mac.env.now < 100 * (bursts.good + bursts.bad):
            # Such long bursts are too rare to have been seen, so one is taken to last for good.
            collisions, unsure = np.maximum(collisions, (1 - bursts.delivery) / 2), np.ones_like(unsure)
        return likely, np.maximum(likely, self._factors(unsure, way, collisions, 2))

    def _signals(self, ahead: Floats) -> Floats:
        """By time, node and gateway, the dBm at full power. In a crowd, fewer of the times are looked up."""
        links, found = copy.copy(self.mac.links), [self.mac.at_gateways()]
        if self.itinerary:
            for time in self.mac.env.now + ahead[1 :: self.mac.nodes // MOST_FOLLOWED + 1]:
                links.points = self.itinerary.points(time)
                found.append(links.to_sinks(links.strength))
        return np.where(self.lasting, found, -np.inf)

    def _factors(self, unsure: Bools, way: Floats, collisions: Floats, harshness: int) -> Floats:
        """Nodes whose draw may change are played, and those that are alike share one play."""
        mac, collisions = self.mac, np.round(harshness * collisions, 2)
        so_far = np.vstack([mac.ledger.spent[[SEND, LISTEN]], mac.used.airtime]) / self.frames
        unsteady = (collisions > 0) | bool(self.itinerary or self.bursting or self.busy)
        nodes = np.flatnonzero((self.shifts | unsure & unsteady) & so_far.all(axis=0) & (self.gaps > 0))
        in_reach = mac.in_reach(self.ends.tolist(), way[0])
        followed = np.arange(mac.nodes) * bool(self.itinerary and mac.nodes <= MOST_FOLLOWED)
        traits = np.column_stack([mac.adr.settings, self.ends, in_reach, collisions, followed])[nodes]
        _, first, alike = np.unique(traits, axis=0, return_index=True, return_inverse=True)
        plays = [self._play(each, way[:, each], collisions[each], harshness) for each in nodes[first]]
        costs = cache(lambda play, size: self._costs(plays[play], size))
        factors = np.ones((len(CAUSES), mac.nodes))
        for node, play in zip(nodes.tolist(), alike.ravel(), strict=True):
            means = self._over_life(node, costs(play, self.sizes[node]))
            factors[[SEND, LISTEN, RECEIVE], node] = means / so_far[:, node]
        # Only the cost of a start or a place passes. What else has made a node back off may come again.
        passes = self.young & bool(self.itinerary or not mac.settings.settled)
        return np.maximum(factors, ~passes)

    def _over_life(self, node: int, costs: Floats) -> Floats:
        """The means of `_costs` over the uplinks that a node's battery lasts."""
        spent, left = self.mac.ledger.spent[:, node], self.mac.ledger.left[node]
        others = (spent.sum() - spent[SEND] - spent[LISTEN]) / self.frames[node]
        drained = costs[0] + costs[1] + others * np.arange(1, UPLINKS + 1)
        if drained[-1] >= left and not self.mac.ledger.harvested[node]:
            last = drained.searchsorted(left)
            return np.asarray(costs[:, last] / (last + 1))
        again = max(left - drained[-1], 0) / (drained[-1] - drained[-1 - STEADY])
        total = costs[:, -1] + again * (costs[:, -1] - costs[:, -1 - STEADY])
        return np.asarray(total / (UPLINKS + again * STEADY))

    def _play(self, node: int, way: Floats, collisions: float, harshness: int) -> Floats:
        """For each uplink: its rate, its power, how often it is sent, and how often without a reply."""
        mac, adr, random = self.mac, self.mac.adr.alone(node), random_draws(self.mac.seed, "outlook")
        confirmed, retries = mac.settings.confirmed is True, mac.settings.retries
        wanted = 1 if confirmed else mac.traffic.tallies[DOWNLINK].messages / self.frames.sum()
        down, up = np.maximum([mac.at_nodes()[node], mac.at_gateways()[node]], -1000)
        leads = down - up + mac.gateway_leads[0]  # What a reply gains on the uplink, at each gateway.
        places, uplinks = way.tolist(), []
        for number in range(UPLINKS):
            (rate, power, nb_trans), signals = adr.settings[0], places[number * len(places) // UPLINKS]
            needed, tries, answered = mac.rates[rate].floor + POWER_STEP * power, 0, False
            waits, time = random() < wanted, mac.env.now + self.gaps[node] * number
            while not answered and tries < (retries + 1 if confirmed and retries is not None else nb_trans):
                heard = [
                    (signal, gateway)
                    for gateway, signal in enumerate(signals)
                    if signal >= needed and random() < self._chance(node, gateway, time, harshness)
                ]
                tries, time = tries + 1, time + mac.delay + BETWEEN_WINDOWS
                if heard and random() >= collisions:
                    signal, gateway = max(heard)
                    adr.server_hears(0, mac.frame_counters[node] + 1 + number, signal - POWER_STEP * power)
                    hears = signal + leads[gateway] >= mac.windows[rate][0].floor
                    answered = (waits or adr.commands or adr.asks(0)) and hears and random() >= self.busy
            if answered:
                adr.node_hears(0, adr.commands.pop(0, None))
            else:
                adr.node_hears_nothing(0)
            uplinks.append((rate, power, tries, tries - answered))
        return np.transpose(uplinks)

    def _chance(self, node: int, gateway: int, time: float, harshness: int) -> float:
        """That no burst takes a frame. A harsher world has the bursts of a second time too."""
        for moment in (time, -time)[:harshness]:
            if self.bursting and self.bursting.is_bad(node, self.mac.nodes + gateway, moment):
                return self.bursting.bursts.delivery
        return 1.0

    def _costs(self, play: Floats, size: int) -> Floats:
        """Up to each uplink, the joules of sending and of listening, and the time on air of first tries."""
        mac, (rate, power, tries, unanswered) = self.mac, play.astype(int)
        airtime, pieces = np.array([mac.time_on_air(each, size) for each in range(len(mac.rates))])[rate].T
        windows = np.sum(mac.empty, axis=1)[rate] + mac.radio.wake_up
        listening = pieces * (unanswered * windows + 2 * tries * mac.radio.wake_up)
        sending = tries * airtime * np.array(mac.adr.draws)[power]
        return np.cumsum([sending, listening * mac.listen_power, airtime], axis=1)
