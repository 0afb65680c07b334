"""Refusing alarms and heartbeats that could not work."""

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.network.field.failures import Scripted
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.simulation.world import World


def require_alarm_inputs(world: World) -> None:
    if world.feed is None:
        raise InputError("Alarms are raised on readings. Add, for example, `data: wildfire`.", key="alarms")
    if world.feed.schema.positive is None:
        classes = ", ".join(world.feed.schema.classes[:10])
        raise InputError(
            f"Alarms need an event class. Write `data.positive`, one of: {classes}.", key="alarms"
        )
    if not world.feed.recording.timed:
        raise InputError(
            "Alarms need to know when each reading was taken. Write `data.split: time`, with the time column "
            "as `data.time` or the time between rows as `data.time_unit`, and no `data.test`.",
            key="alarms",
        )
    if world.alarms and world.alarms.warm_up >= world.rounds * world.period:
        raise InputError(
            "The run ends before this. Write a shorter time, or more `rounds`.", key="alarms.warm_up"
        )


def require_relays_awake(network: Network, alarms: bool, health: bool) -> None:
    """Alarms and heartbeats go up at any time, and not only with a round's wave."""
    if (alarms or health) and not network.mac.always_reachable and _may_relay(network):
        missed, key = ("alarms", "network.mac") if alarms else ("heartbeats", "health")
        raise InputError(
            f"Under `{network.settings.mac.kind}`, relays sleep between rounds and would miss {missed}. "
            "Write as network.mac `lpl` or `tsch`; or `{kind: csma, idle_listening: 1}` for radios that "
            "never sleep.",
            key=key,
        )


def _may_relay(network: Network) -> bool:
    """At the start, or once nodes have moved, routes have rotated or a sink has failed."""
    settings, count = network.settings, network.count
    if settings.routing.kind == "direct":
        return False
    failing = {name for each in settings.failures if isinstance(each, Scripted) for name in each.nodes}
    up = np.array([True] * count + [sink not in failing for sink in network.field.sinks])
    strays = up[count:].any() and not up.all() and NO_PARENT in network.topology.best_sinks(up)[:count]
    return bool(network.tree.depth > 1 or settings.mobility or not network.router.is_settled() or strays)
