"""The built-in central trees: shortest paths by some measure, stars, and clusters."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.spatial import KDTree

from wsnmerge.arrays import Ints
from wsnmerge.network.routing.central import Central, Situation
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.seeds import random_stream


class MinHop(Central, kind="min-hop"):
    """The fewest hops to the sink."""

    def choose_parents(self, now: Situation) -> Ints:
        # The small term prefers reliable links among paths of equal length.
        return now.topology.cheapest_paths(1 + (1 - 1 / now.topology.usable.etx) / len(now.up), now.up)


class Etx(Central, kind="etx"):
    """The fewest expected transmissions to the sink."""

    def choose_parents(self, now: Situation) -> Ints:
        return now.topology.cheapest_paths(now.topology.usable.etx, now.up)


class MinEnergy(Central, kind="min-energy"):
    """The least expected energy of senders and receivers on the way to the sink."""

    def choose_parents(self, now: Situation) -> Ints:
        send, receive = now.topology.energies(now.topology.usable)
        return now.topology.cheapest_paths(send + receive, now.up)


class EnergyAware(Central, kind="energy-aware"):
    """As `min-energy`, but a joule of the emptiest battery counts 100 times one of the fullest."""

    every: PositiveInt = 5
    """The rounds after which the tree is built anew."""

    def choose_parents(self, now: Situation) -> Ints:
        usable, remaining = now.topology.usable, now.remaining
        send, receive = now.topology.energies(usable)
        prices = np.ones(len(now.up))
        live = np.flatnonzero(now.up[: len(remaining)])
        if len(live) and (gap := np.ptp(remaining[live])):
            prices[live] = 100 ** ((remaining[live].max() - remaining[live]) / gap)
        return now.topology.cheapest_paths(
            send * prices[usable.senders] + receive * prices[usable.receivers], now.up
        )

    def renewal(self) -> int:
        return self.every


class Direct(Central, kind="direct"):
    """Every node sends straight to the sink."""

    beacons: ClassVar[bool] = False

    def choose_parents(self, now: Situation) -> Ints:
        return np.where(now.up, now.topology.best_sinks(now.up), NO_PARENT)


class Leach(Direct, kind="leach"):
    """Nodes take turns as cluster heads, which send straight to the sink. The others join the nearest
    head, or send straight to the sink if that head is out of reach."""

    beacons: ClassVar[bool] = True

    heads: Annotated[float, Field(ge=1e-6, le=1)] = 0.05
    """The share of nodes that are heads in a round. It is rounded to one over a whole number."""

    def choose_parents(self, now: Situation) -> Ints:
        parents, links = super().choose_parents(now), now.topology.links
        # LEACH's rising threshold makes each node head once an epoch, in a uniformly random round.
        length = round(1 / self.heads)
        epoch, turn = divmod(now.round - 1, length)
        turns = random_stream(now.seed, "leach", epoch).integers(length, size=len(now.up))
        is_head = (turns == turn) & (parents != NO_PARENT)
        heads, members = np.flatnonzero(is_head), np.flatnonzero((now.up & ~is_head)[: links.nodes])
        if len(heads):
            nearest = heads[KDTree(links.points[heads]).query(links.points[members])[1]]
            joins = now.topology.delivery(members, nearest) > 0
            parents[members[joins]] = nearest[joins]
        return parents

    def renewal(self) -> int:
        return 1
