"""What failures mean for a life, also those that strike after the run."""

import math

import networkx as nx
import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.network.field.failures import RandomFailure, Region, Scripted
from wsnmerge.network.mac.lorawan.adr import ADR_ACK_LIMIT
from wsnmerge.network.network import Network
from wsnmerge.network.routing.central import Direct
from wsnmerge.network.routing.own import Given
from wsnmerge.seeds import random_stream

NOTABLE_SHARE = 0.1
"""Outages that take less of the time move a life by less than its range allows for."""
_RISK = 0.025
"""That of the bad end of a 95% interval."""
_DRAWS_AT_ONCE = 1_000_000


def gone_for_good(network: Network, horizon: float) -> Floats:
    """When each node crashes for ever in this world, or the last sink that it can reach does.

    Chance is followed to the first loss, or to the `horizon`.
    """
    period, first = network.clock.period, np.full(len(network.field.points), np.inf)
    nodes, sinks = np.split(first, [network.count])
    for number, failure in enumerate(network.settings.failures):
        if failure.rounds:
            continue
        rng = random_stream(network.seed, "failures", number)  # That of `outages`.
        if isinstance(failure, Scripted | Region):
            struck = failure.struck(failure.round, network.field, rng)
            first[struck] = np.minimum(first[struck], failure.round - 1)
        elif isinstance(failure, RandomFailure) and failure.chance:
            done, size = 0, max(_DRAWS_AT_ONCE // network.count, 1)
            while done < max(min(horizon / period, nodes.min()), network.clock.round):
                hits = rng.random((size, network.count)) < failure.chance
                nodes[:] = np.minimum(nodes, np.where(hits.any(axis=0), done + hits.argmax(axis=0), np.inf))
                done += size
    if network.routes and np.isfinite(sinks).any():
        reach = _sinks_in_reach(network)
        # One that moves, or waits for another that does, may come to any sink.
        moved = (network.links.points != network.field.points)[: network.count].any(axis=1)
        reach |= (moved | ~reach.any(axis=1))[:, None]
        nodes = np.minimum(nodes, np.where(reach, sinks, 0).max(axis=1))
    return np.asarray(nodes * period)


def stranded(network: Network, unrouted: Bools) -> Bools:
    """Those of the nodes without a route so far that can never have one."""
    if network.settings.mobility or not unrouted.any():
        return np.zeros_like(unrouted)
    return unrouted & ~_sinks_in_reach(network).any(axis=1)


def _sinks_in_reach(network: Network) -> Bools:
    routing, field = network.settings.routing, network.field
    if not isinstance(routing, Given):
        return network.topology.sinks_in_reach(relayed=not isinstance(routing, Direct))
    tree = nx.DiGraph([*routing.parents.items(), *zip(field.sinks, field.sinks, strict=True)])
    return np.transpose([np.isin(field.names, [*nx.ancestors(tree, sink)]) for sink in field.sinks])


def unlucky_crash(network: Network) -> float:
    """Until when chance spares every node in all but a few worlds, whatever it does in this one."""
    by_chance = (each for each in network.settings.failures if isinstance(each, RandomFailure))
    spared = math.prod(1 - each.chance for each in by_chance if not each.rounds) ** network.count
    if spared == 1:
        return math.inf
    return math.floor(math.log(1 - _RISK, spared)) * network.clock.period if spared else 0.0


def _long_outages(network: Network, enough: float = math.inf) -> list[Scripted | Region]:
    appointed = (each for each in network.settings.failures if isinstance(each, Scripted | Region))
    brief = min(NOTABLE_SHARE * network.clock.round, enough)
    return [each for each in appointed if (each.rounds or math.inf) > brief]


def unseen_outage(network: Network) -> float:
    """From when on a long outage may shift the load in a way that the run has not seen."""
    now, outages = (
        network.clock.round,
        _long_outages(network, ADR_ACK_LIMIT if network.mac.star else math.inf),
    )
    # The return from an outage is a change too.
    starts = [each.round - 1 for each in outages if each.round - 1 + (each.rounds or 0) >= now]
    return max(min(starts, default=math.inf), now) * network.clock.period


def often_down(network: Network) -> bool:
    """Whether outages shift the load for much of the time."""
    by_chance = (each for each in network.settings.failures if isinstance(each, RandomFailure))
    return (
        bool(_long_outages(network))
        or network.ledger.uptime.min() < (1 - NOTABLE_SHARE) * network.clock.round * network.clock.period
        or sum(each.chance * (each.rounds or 0) for each in by_chance) > NOTABLE_SHARE
    )
