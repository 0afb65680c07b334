"""One strategy in one world, from the first round to the last."""

from collections.abc import Callable

import numpy as np

from wsnmerge.network.environment import Clock
from wsnmerge.network.events import Stopped
from wsnmerge.network.field.failures import Scripted
from wsnmerge.network.messages import COLLECT, PORTS
from wsnmerge.network.network import Network
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.simulation.apps.alarms import NodeAlarms, SinkAlarms, Watching
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.apps.downlink import DownlinkApp
from wsnmerge.simulation.apps.gossip import GossipApp
from wsnmerge.simulation.apps.own import OwnApp, WatchedEnvironment
from wsnmerge.simulation.events import RoundBegan, RoundEnded
from wsnmerge.simulation.health.heartbeats import HealthApp
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scorecard import Scorecard
from wsnmerge.simulation.node import Host
from wsnmerge.simulation.senses import Cadence, Senses, cadence_of
from wsnmerge.simulation.skipping import start_skipping
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import PeerExchange, Strategy
from wsnmerge.strategies.detection.equip import equip


def simulate(world: World, strategy: Strategy, *watchers: Callable[["Simulation"], object]) -> Record:
    """Each watcher is shown the simulation before it starts, so that it can subscribe to its events."""
    simulation = Simulation(world, strategy)
    for watch in watchers:
        watch(simulation)
    return simulation.run()


class Simulation:
    def __init__(self, world: World, strategy: Strategy) -> None:
        exchange, reporting, notes = equip(strategy, world.deployment_for(strategy))
        self.world, self.exchange, feed = world, exchange, world.feed
        ports = [*world.applications, "health"] if world.health else list(world.applications)
        self.clock = Clock(world.period, WatchedEnvironment(len(world.field.names)) if ports else None)
        routes = exchange.sends or world.alarms is not None or bool(ports)
        network = self.network = Network(
            world.network,
            world.field,
            self.clock,
            world.seed,
            timing=world.timing,
            radios_on=routes or isinstance(exchange, PeerExchange),
            routes=routes,
            ports=(*PORTS, *ports),
        )
        require_relays_awake(network, world.alarms is not None, world.health is not None)
        self.events = network.events
        self.events.on(Stopped, self._go_down)
        self.hosts = [Host(number, network, feed) for number in range(network.count)]
        cadence = cadence_of(strategy.period, exchange, world.period, world.rounds)
        timed = (feed and feed.labelling) or cadence != Cadence()
        self.senses = Senses(feed, network, exchange, cadence) if feed and timed else None
        context = Context(world, network, self.hosts, exchange, cadence, self.senses)

        self.downlink = DownlinkApp(context)
        self.collect = Collect(context, self.downlink)
        self.alarms: Watching | None = None
        if world.alarms:
            self.alarms = SinkAlarms(context, reporting) if reporting else NodeAlarms(context)
        gossip = GossipApp(context) if isinstance(exchange, PeerExchange) else None
        self._own_apps = [
            OwnApp(context, name, own.run, own.serve) for name, own in world.applications.items()
        ]
        if world.health:
            self._own_apps.append(HealthApp(context))
        # Nodes take up their detectors before they train on the round's readings, which are yet to come.
        apps = self.downlink, self.alarms, self.collect, gossip, *self._own_apps
        self.apps: list[App] = [app for app in apps if app]
        self.card = Scorecard(self.collect, notes)

    def run(self) -> Record:
        world = self.world
        skipping = start_skipping(self.card) if world.skip else None
        while (round_ := self.clock.round + 1) <= world.rounds:
            self.events.emit(RoundBegan(round_))
            self.events.emit(RoundEnded(round_, self._play(round_)))
            if world.until in self.card.lifetime.reached:
                self.card.forfeit(range(round_ + 1, world.rounds + 1))
                break
            if skipping:
                skipping.observe()
                skipping.leap()
        self.network.close()
        record = self.card.record(self.apps)
        if skipping:
            skipping.report(record)
        return record

    def _play(self, round_: int) -> float:
        """Returns the round's accuracy."""
        network, collect, card = self.network, self.collect, self.card
        network.begin_round()
        if round_ == 1:
            card.first_tree = network.tree
            for own in self._own_apps:
                own.start()
            network.env.settle()
        if (unlogged := card.coverage.unlogged) and self.world.network.mote:
            missing = unlogged.between(self.clock.start(), round_ * self.world.period)
            for node in np.flatnonzero(missing * [host.active for host in self.hosts]).tolist():
                self.hosts[node].sense(missing[node] / self.exchange.sense_every, COLLECT)
        if self.senses:
            self.senses.begin_round([host.number for host in self.hosts if not host.active])
        for app in self.apps:
            app.begin_round()
        self.clock.play()
        for app in self.apps:
            app.end_round()

        keeps_model = card.count_readers(round_) and self.exchange.sends and not collect.contributing
        collect.absorb(keeps_model)
        accuracy = card.score(round_)
        self.downlink.next = None if keeps_model or not collect.reports else self.exchange.downlink()
        card.add_round(round_, accuracy, network.end_round())
        return accuracy

    def _go_down(self, stopped: Stopped) -> None:
        if stopped.node < len(self.hosts):
            self.hosts[stopped.node].go_down()
            if self.senses:
                self.senses.forget(stopped.node)
            for app in self.apps:
                app.forget(stopped.node, stopped.time)


def require_relays_awake(network: Network, alarms: bool, health: bool) -> None:
    """Alarms and heartbeats go up at any time, and not only with a round's wave."""
    if (alarms or health) and not network.mac.always_reachable and _may_relay(network):
        missed, key = ("alarms", "network.mac") if alarms else ("heartbeats", "health")
        why = f"Under `{network.settings.mac.kind}`, relays sleep between rounds and would miss {missed}."
        network.mac.require_reachable(why, key)


def _may_relay(network: Network) -> bool:
    """At the start, or once nodes have moved, routes have rotated or a sink has failed."""
    settings, count = network.settings, network.count
    if settings.routing.kind == "direct":
        return False
    failing = {name for each in settings.failures if isinstance(each, Scripted) for name in each.nodes}
    up = np.array([True] * count + [sink not in failing for sink in network.field.sinks])
    strays = up[count:].any() and not up.all() and NO_PARENT in network.topology.best_sinks(up)[:count]
    return bool(network.tree.depth > 1 or settings.mobility or not network.router.is_settled() or strays)
