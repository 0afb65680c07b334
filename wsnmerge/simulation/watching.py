"""Setting up a scenario's alarms, and refusing those that could not work."""

from wsnmerge.errors import InputError
from wsnmerge.network.network import Network
from wsnmerge.simulation.apps.alarms import NodeAlarms, Watching
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.apps.sink_alarms import SinkAlarms
from wsnmerge.simulation.world import World
from wsnmerge.strategies.detection.reports import Reporting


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
    if world.timing != "continuous":
        raise InputError("Alarms can come at any moment. Write `timing: continuous`.", key="alarms")


def require_relays_awake(network: Network) -> None:
    changes = network.settings.mobility or not network.router.is_settled()
    may_relay = network.tree.depth > 1 or (changes and network.settings.routing.kind != "direct")
    if may_relay and not network.mac.always_reachable:
        raise InputError(
            f"Under `{network.settings.mac.kind}`, relays sleep between rounds and would miss alarms. Write "
            "`lpl` or `tsch`; or `{kind: csma, idle_listening: 1}` for radios that never sleep.",
            key="network.mac",
        )


def start_alarms(world: World, collect: Collect, reporting: Reporting | None) -> Watching:
    assert world.feed
    require_relays_awake(collect.network)
    common = collect.network, collect.hosts, collect.exchange, collect.senses, world.alarms, world.feed.schema
    if reporting:
        at_sink = SinkAlarms(reporting, *common)
        collect.observers.append(at_sink)
        return at_sink
    at_nodes = NodeAlarms(*common)
    collect.downlink.on_heard.append(at_nodes.renew)
    return at_nodes
