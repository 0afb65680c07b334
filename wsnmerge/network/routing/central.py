"""How nodes choose their parents."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.kinds import Kind
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds


@dataclass(frozen=True, eq=False)
class Survey:
    """What routing knows of the links, for a whole run."""

    links: Links
    radio: Radio
    frame: int
    ack: int
    """The size of an acknowledgement; 0 if the MAC sends none."""
    min_delivery: float
    seed: int

    def delivery(self, senders: Ints, receivers: Ints) -> Floats:
        """The chance that a full frame arrives and is acknowledged; 0 on a link too weak to use."""
        chance = self.links.success(senders, receivers, self.frame)
        if self.ack:
            chance = chance * self.links.success(receivers, senders, self.ack)
        return np.where(chance >= self.min_delivery, chance, 0.0)

    @cached_property
    def reaches_sink(self) -> Bools:
        nodes = np.arange(len(self.links.points))
        return np.append(self.delivery(nodes[:-1], nodes[-1:]) > 0, False)

    @cached_property
    def usable(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The sender, receiver, expected transmissions and length of each usable link."""
        senders, receivers = self.links.pairs()
        delivery = self.delivery(senders, receivers)
        usable = delivery > 0
        senders, receivers = senders[usable], receivers[usable]
        return senders, receivers, 1 / delivery[usable], self.links.distance(senders, receivers)

    def energies(self) -> tuple[Floats, Floats]:
        """What getting a frame across each usable link costs its sender and its receiver."""
        _, receivers, attempts, lengths = self.usable
        on_battery = receivers != len(self.links.points) - 1
        receive = attempts * self.radio.receive_energy(self.frame) * on_battery
        return attempts * self.radio.send_energy(self.frame, lengths), receive

    def cheapest_paths(self, costs: Floats, up: Bools) -> Ints:
        """The parents on the paths to the sink that cost least. Of equal paths, short links win."""
        senders, receivers, _, lengths = self.usable
        if len(costs):
            costs = costs / (costs.max() or 1) + 1e-9 * (1 + (lengths / (lengths.max() or 1)) ** 2)
        live = up[senders] & up[receivers]
        graph = csr_array((costs[live], (receivers[live], senders[live])), shape=(len(up), len(up)))
        # SciPy, not networkx: the search is repeated after every death, over up to millions of links.
        _, parents = csgraph.dijkstra(graph, indices=len(up) - 1, return_predecessors=True)
        return np.asarray(np.maximum(parents, NO_PARENT))


class Routing(Kind, family="routing"):
    """How nodes choose their parents."""

    beacons: ClassVar[bool] = True

    min_delivery: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A link is used only if a full frame, and its acknowledgement, cross it with this chance."""
    repair: Seconds = 60.0
    """How long the old tree stays in use once a round has met a change. The `ideal` MAC repairs at once."""

    @abstractmethod
    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        """The parent of each node, or NO_PARENT. `up` and the result end with the sink."""

    def renews(self, round_: int) -> bool:
        """Whether the tree is built anew in this round, even if no node came or went."""
        return False


class MinHop(Routing, kind="min-hop"):
    """The fewest hops to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        attempts = survey.usable[2]
        # The small term prefers reliable links among paths of equal length.
        return survey.cheapest_paths(1 + (1 - 1 / attempts) / len(up), up)


class Etx(Routing, kind="etx"):
    """The fewest expected transmissions to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        return survey.cheapest_paths(survey.usable[2], up)


class MinEnergy(Routing, kind="min-energy"):
    """The least expected energy of senders and receivers on the way to the sink."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        send, receive = survey.energies()
        return survey.cheapest_paths(send + receive, up)


class EnergyAware(Routing, kind="energy-aware"):
    """As `min-energy`, but a joule of the emptiest battery counts 100 times one of the fullest."""

    every: PositiveInt = 5
    """The rounds after which the tree is built anew."""

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        senders, receivers, _, _ = survey.usable
        send, receive = survey.energies()
        prices = np.ones(len(up))
        live = np.flatnonzero(up[:-1])
        if len(live) and (gap := np.ptp(remaining[live])):
            prices[live] = 100 ** ((remaining[live].max() - remaining[live]) / gap)
        return survey.cheapest_paths(send * prices[senders] + receive * prices[receivers], up)

    def renews(self, round_: int) -> bool:
        return (round_ - 1) % self.every == 0


class Direct(Routing, kind="direct"):
    """Every node sends straight to the sink."""

    beacons: ClassVar[bool] = False

    def parents(self, survey: Survey, up: Bools, remaining: Floats, round_: int) -> Ints:
        return np.where(up & survey.reaches_sink, len(up) - 1, NO_PARENT)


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
        heads, members = np.flatnonzero(is_head), np.flatnonzero((up & ~is_head)[:-1])
        if len(heads):
            points = survey.links.points
            nearest = heads[KDTree(points[heads]).query(points[members])[1]]
            joins = survey.delivery(members, nearest) > 0
            parents[members[joins]] = nearest[joins]
        return parents

    def renews(self, round_: int) -> bool:
        return True
