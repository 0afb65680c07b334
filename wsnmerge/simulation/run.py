"""One strategy in one world, from the first round to the last."""

from collections.abc import Callable

import numpy as np

from wsnmerge.data.labelled import Labelled
from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.source import Rhythm
from wsnmerge.network.clock import Clock
from wsnmerge.network.events import Restarted, Stopped
from wsnmerge.network.messages import COLLECT, PORTS
from wsnmerge.network.network import Network
from wsnmerge.notes import no_effect
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.apps.downlink import DownlinkApp
from wsnmerge.simulation.apps.gossip import GossipApp
from wsnmerge.simulation.apps.own import OwnApp, WatchedEnvironment, own_columns, records_table
from wsnmerge.simulation.cadence import Cadence, cadence_of
from wsnmerge.simulation.events import RoundBegan, RoundEnded
from wsnmerge.simulation.health.app import HealthApp
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scorecard import Scorecard
from wsnmerge.simulation.senses import Senses
from wsnmerge.simulation.skipping import NO_LEAP, Skipping, skipping_note
from wsnmerge.simulation.watching import require_relays_awake, start_alarms
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Strategy
from wsnmerge.strategies.detection.equip import equip
from wsnmerge.strategies.peers.base import PeerExchange


def simulate(world: World, strategy: Strategy, *watchers: Callable[["Simulation"], object]) -> Record:
    """Each watcher is shown the simulation before it starts, so that it can subscribe to its events."""
    simulation = Simulation(world, strategy)
    for watch in watchers:
        watch(simulation)
    return simulation.run()


class Simulation:
    def __init__(self, world: World, strategy: Strategy) -> None:
        equipped = equip(strategy, world.deployment_for(strategy))
        exchange = equipped.exchange
        self.world, self.exchange = world, exchange
        ports = [*world.applications, "health"] if world.health else list(world.applications)
        env = WatchedEnvironment(len(world.field.names)) if ports else None
        self.clock = Clock(world.period, env)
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
        hosts = self.hosts = [Host(number, network, world.feed) for number in range(network.count)]
        self.events.on(Stopped, self._go_down)
        self.events.on(Restarted, lambda restarted: self._boot(restarted.node))
        self.senses = None
        """Present where what a node takes is not simply what it learns from."""
        self.cadence = cadence_of(strategy.period, exchange, world.period, world.rounds)
        if isinstance(feed := world.feed, Labelled):
            self.senses = Senses(feed.labelling, feed.schema, network, exchange, self.cadence)
        elif feed and self.cadence != Cadence():
            labelling = Labelling(Labels(), feed.recording, world.field.names, world.seed)
            self.senses = Senses(labelling, feed.schema, network, exchange, self.cadence)
        self.downlink = DownlinkApp(network, hosts, exchange)
        self.collect = Collect(network, hosts, exchange, world, self.senses, self.downlink, self.cadence)
        self.alarms = start_alarms(world, self.collect, equipped.reporting) if world.alarms else None
        self.own_apps = [OwnApp(network, hosts, *named) for named in world.applications.items()]
        self.health = HealthApp(network, hosts, world, exchange.sense_every) if world.health else None
        self._started = [*self.own_apps, self.health] if self.health else self.own_apps
        """The applications whose processes start at each boot."""
        # Nodes take up their detectors before they train on the round's readings, which are yet to come.
        self.apps: list[App] = [app for app in (self.downlink, self.alarms, self.collect) if app]
        if isinstance(exchange, PeerExchange):
            self.apps.append(GossipApp(network, hosts, exchange, world.faulty))
        self.apps += self._started
        self.card = Scorecard(world, self.collect)
        self.card.notes += equipped.notes
        self.skipping: Skipping | None = None

    def run(self) -> Record:
        world = self.world
        if world.skip:
            self.start_skipping()
        while (round_ := self.clock.round + 1) <= world.rounds:
            self.events.emit(RoundBegan(round_))
            self.events.emit(RoundEnded(round_, self.play(round_)))
            if world.until in self.card.lifetime.reached:
                self.card.forfeit(range(round_ + 1, world.rounds + 1))
                break
            if self.skipping:
                self.project(self.skipping)
        return self.record()

    def play(self, round_: int) -> float:
        """Returns the round's accuracy."""
        network, collect, card = self.network, self.collect, self.card
        network.begin_round()
        if round_ == 1:
            self._start()
        if card.unlogged and self.world.network.mote:
            missing = card.unlogged.between(self.clock.start(), round_ * self.world.period)
            for node in np.flatnonzero(missing * [host.active for host in self.hosts]).tolist():
                self.hosts[node].sense(missing[node] / self.exchange.sense_every, COLLECT)
        if self.senses:
            self.senses.begin_round([host.number for host in self.hosts if not host.active])
        for app in self.apps:
            app.begin_round()
        self.clock.play()
        for app in self.apps:
            app.end_round()

        quiet = card.silence.keeps_model(round_, collect.taken)
        keeps_model = quiet and self.exchange.sends and not collect.contributing
        collect.absorb(keeps_model)
        accuracy = card.score(round_)
        self.downlink.next = None if keeps_model or not collect.reports else self.exchange.downlink()

        reported = round_ <= self.world.rounds - self.world.rounds % self.cadence.rounds
        card.add_round(round_, accuracy, network.end_round(), reported)
        return accuracy

    def _start(self) -> None:
        self.card.first_tree = self.network.tree
        for app in self._started:
            app.serve()
        for host in self.hosts:
            if host.up:
                self._boot(host.number)
        self.network.env.settle()

    def _boot(self, node: int) -> None:
        if node < len(self.hosts):
            for app in self._started:
                app.boot(node)

    def _go_down(self, stopped: Stopped) -> None:
        if stopped.node < len(self.hosts):
            self.hosts[stopped.node].go_down()

    def start_skipping(self) -> None:
        network, feed, notes = self.network, self.world.feed, self.card.notes
        # Nodes that have stood still so far may yet set off.
        moves = network.settings.mobility and network.radios_on
        if self._started:
            notes.append(no_effect("skip", "the processes of `applications` and `health` run in every round"))
        elif self.cadence.rounds > 1:
            notes.append(no_effect("skip", "this strategy's `period` is longer than a round"))
        elif moves or (rhythm := feed.rhythm() if feed else Rhythm()) is None:
            notes.append(NO_LEAP)
        else:
            self.skipping = Skipping(self.world, rhythm, network, self.exchange)

    def project(self, skipping: Skipping) -> None:
        """After a round, leave out as many as can be foreseen."""
        skipping.observe(self.card.silence.is_typical(self.clock.round), self.card.has_model)
        if leap := skipping.leap():
            self.exchange.repeat(skipping.cycle, len(leap.rounds))
            if self.collect.reuse:
                self.collect.reuse.leap(len(leap.rounds))
            self.card.add_leap(leap.rounds, leap.energy, leap.remaining)

    def record(self) -> Record:
        self.network.close()
        columns, extras = own_columns(self.own_apps), records_table(self.own_apps)
        if self.skipping:
            self.card.notes.append(skipping_note(len(self.card.projected), self.alarms is not None))
        if self.alarms:
            extras |= self.alarms.detection.tables()
            if self.skipping and self.card.projected:
                rate = self.alarms.detection.summary()["false_alarms_per_week"]
                columns["false_alarms_per_week_at_most"] = self.skipping.weekly_bound(rate or 0)
        if self.health:
            extras["health"] = self.health.table
        return self.card.record(self.apps, columns, extras)
