"""Routing trees that are worked out from the true links. Only announcing them is simulated."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.spatial import KDTree

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.routing.base import Router, Routing
from wsnmerge.network.routing.survey import Survey
from wsnmerge.network.routing.tree import NO_PARENT, RoutingTree
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds

CONTROL_PAYLOAD = 12
"""The bytes of a routing beacon, and of a request to join a parent."""
NEIGHBOURS = 16
"""The most nodes that wake for a beacon."""


class Central(Routing):
    beacons: ClassVar[bool] = True

    repair: Seconds = 60.0
    """How long the old tree stays in use once a round has met a change. The `ideal` MAC repairs at once."""

    def start(self, medium: Medium, mac: LinkLayer) -> Router:
        return _CentralRouter(self, medium, mac)

    @abstractmethod
    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        """The parent of each node, or NO_PARENT. `up` and the result end with the sinks."""

    def renews(self, round_: int) -> bool:
        """Whether the tree is built anew in this round, even if no node came or went."""
        return False


class _CentralRouter(Router):
    def __init__(self, settings: Central, medium: Medium, mac: LinkLayer) -> None:
        self.settings, self.mac = settings, mac
        self.links, self.ledger, self.traffic = medium.links, medium.ledger, medium.traffic
        self.clock, frame = medium.clock, mac.payload + mac.overhead
        self.survey = Survey(self.links, medium.radio, frame, mac.ack, settings.min_delivery, medium.seed)
        self._routed = np.array(self.ledger.up)
        """The nodes that were up when the tree was built."""
        self._repair_at = math.inf
        self._moved = False
        self.tree = self._search(1)
        self.links.on_move.append(self._survey_again)

    def set_up(self) -> None:
        self._announce(self.tree.order)

    def begin_round(self) -> None:
        round_, now, up = self.clock.round, self.clock.time(), np.array(self.ledger.up)
        if np.array_equal(up, self._routed) and not self._moved:
            self._repair_at = math.inf
        else:
            delay = 0 if self.mac.free_routing else self.settings.repair
            self._repair_at = min(self._repair_at, now + delay)
        if now >= self._repair_at or (round_ > 1 and self.settings.renews(round_)):
            self._routed, self._repair_at, self._moved = up, math.inf, False
            self._adopt(self._search(round_))

    def is_settled(self) -> bool:
        return self._repair_at == math.inf and type(self.settings).renews is Central.renews

    def _survey_again(self) -> None:
        self.survey, self._moved = replace(self.survey), True

    def _search(self, round_: int) -> RoutingTree:
        parents = self.settings.parents(self.survey, self._routed, self.ledger.remaining(), round_)
        return RoutingTree(parents, self.links.nodes)

    def _adopt(self, new: RoutingTree) -> None:
        old = self.tree
        if new.parents != old.parents:
            self.tree = new
            routes = zip(old.parents, old.hops, new.parents, new.hops, strict=True)
            self._announce([node for node, route in enumerate(routes) if route[:2] != route[2:]])

    def _announce(self, moved: list[int]) -> None:
        """Each node with a new route tells its neighbours, and joins its parent."""
        for node in moved:
            parent = self.tree.parents[node]
            self.traffic.log(
                "route", node, parent=None if parent == NO_PARENT else self.traffic.names[parent]
            )
            if parent != NO_PARENT and not self.mac.free_routing:
                if self.settings.beacons:
                    self.mac.multicast(node, self._neighbours(node), CONTROL_PAYLOAD, confirmed=False)
                self.mac.multicast(node, [parent], CONTROL_PAYLOAD, confirmed=True)

    def _neighbours(self, node: int) -> list[int]:
        hearers = self.links.hearers(node)
        nearest = np.argsort(self.links.distance(np.array([node]), hearers), kind="stable")[:NEIGHBOURS]
        return list(hearers[nearest].tolist())


class MinHop(Central, kind="min-hop"):
    """The fewest hops to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        attempts = survey.usable[2]
        # The small term prefers reliable links among paths of equal length.
        return survey.cheapest_paths(1 + (1 - 1 / attempts) / len(up), up)


class Etx(Central, kind="etx"):
    """The fewest expected transmissions to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        return survey.cheapest_paths(survey.usable[2], up)


class MinEnergy(Central, kind="min-energy"):
    """The least expected energy of senders and receivers on the way to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        send, receive = survey.energies()
        return survey.cheapest_paths(send + receive, up)


class EnergyAware(Central, kind="energy-aware"):
    """As `min-energy`, but a joule of the emptiest battery counts 100 times one of the fullest."""

    every: PositiveInt = 5
    """The rounds after which the tree is built anew."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        senders, receivers, _, _ = survey.usable
        send, receive = survey.energies()
        prices = np.ones(len(up))
        live = np.flatnonzero(up[: survey.links.nodes])
        if len(live) and (gap := np.ptp(remaining[live])):
            prices[live] = 100 ** ((remaining[live].max() - remaining[live]) / gap)
        return survey.cheapest_paths(send * prices[senders] + receive * prices[receivers], up)

    def renews(self, round_: int) -> bool:
        return (round_ - 1) % self.every == 0


class Direct(Central, kind="direct"):
    """Every node sends straight to the sink."""

    beacons: ClassVar[bool] = False

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        return np.where(up, survey.best_sink, NO_PARENT)


class Leach(Direct, kind="leach"):
    """Nodes take turns as cluster heads, which send straight to the sink. The others join the nearest
    head, or send straight to the sink if that head is out of reach."""

    beacons: ClassVar[bool] = True

    heads: Annotated[float, Field(ge=1e-6, le=1)] = 0.05
    """The share of nodes that are heads in a round. It is rounded to one over a whole number."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        parents = super().parents(survey, up, remaining, round_)
        # LEACH's rising threshold makes each node head once an epoch, in a uniformly random round.
        length = round(1 / self.heads)
        epoch, turn = divmod(round_ - 1, length)
        turns = random_stream(survey.seed, "leach", epoch).integers(length, size=len(up))
        is_head = (turns == turn) & (parents != NO_PARENT)
        heads, members = np.flatnonzero(is_head), np.flatnonzero((up & ~is_head)[: survey.links.nodes])
        if len(heads):
            points = survey.links.points
            nearest = heads[KDTree(points[heads]).query(points[members])[1]]
            joins = survey.delivery(members, nearest) > 0
            parents[members[joins]] = nearest[joins]
        return parents

    def renews(self, round_: int) -> bool:
        return True
