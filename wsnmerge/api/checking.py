"""Finding all the errors of a scenario without simulating, and estimating what a run would take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from wsnmerge.errors import InputError
from wsnmerge.network.field.failures import outages
from wsnmerge.results.words import lasting
from wsnmerge.scenario.inputs import (
    build_world,
    lay_out,
    read_inputs,
    require_strategies,
    survey,
    try_strategies,
)
from wsnmerge.scenario.load import Overrides, Source, located, read_document, validate
from wsnmerge.scenario.settings.network_files import NetworkBlock
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep
from wsnmerge.scenario.yaml_text import Document
from wsnmerge.simulation.run import require_relays_awake
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment, Strategy
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.studies.points import Point, plan
from wsnmerge.units import DAY, counted

SAMPLED_NODES = 200
SAMPLED_ROUNDS = 5
MOST_ROUTED = 20_000
"""Working out the routes of more nodes than this takes many seconds and much memory."""


@dataclass
class Verdict:
    errors: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    size: dict[str, str] = field(default_factory=dict)
    """What the scenario asks for, in words."""
    seconds: float | None = None
    """A guess at the CPU time of one run."""

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            known = set(map(str, self.errors))
            self.errors += [each for each in getattr(error, "errors", [error]) if str(each) not in known]


def check(scenario: Source, overrides: Overrides | None = None) -> Verdict:
    """Every error that can be told apart from the others, or else the size of the run."""
    verdict = Verdict()
    with verdict.gathering():
        document = read_document(scenario, overrides, verdict.errors)
        with verdict.gathering():
            validate(document)
        settings, broken = _sound_part(document)
        with located(settings):
            _examine(settings, broken, verdict)
    verdict.errors.sort(key=lambda error: (str(error.file), error.line or 0))
    return verdict


def _sound_part(document: Document) -> tuple[Scenario, set[str]]:
    """The scenario without its invalid blocks and strategies, and the names of the blocks that had any."""
    values, broken = dict(document.values), set[str]()

    def sound(part: dict[str, Any]) -> bool:
        try:
            validate(replace(document, values=part))
        except InputError:
            broken.update(part)
            return False
        return True

    if isinstance(strategies := values.get("strategies"), dict):
        values["strategies"] = {
            name: kind for name, kind in strategies.items() if sound({"strategies": {name: kind}})
        }
    values = {key: value for key, value in values.items() if sound({key: value})}
    if broken - set(Scenario.model_fields):  # A misspelt block is a missing one too.
        broken |= set(Scenario.model_fields) - set(values)
    return validate(replace(document, values=values)), broken


def _examine(scenario: Scenario, broken: set[str], verdict: Verdict) -> None:
    """Each step is tried if all that it depends on is sound."""
    if scenario.learning_curves is None and "strategies" not in broken:
        with verdict.gathering():
            require_strategies(scenario)
    world, hops, points = None, 1.0, list[Point]()
    if "network" not in broken and (scenario.strategies or scenario.learning_curves is None):
        with verdict.gathering(), located(scenario):
            alone = scenario.model_copy(update={"data": None, "alarms": None})
            world = lay_out(alone, read_inputs(alone), scenario.seed)
    if "data" not in broken:
        with verdict.gathering(), located(scenario):
            if world and not broken & {"rounds", "period"}:
                world = lay_out(scenario, inputs := read_inputs(scenario), scenario.seed)
                verdict.notes += [*inputs.notes, *world.notes]
                verdict.notes += try_strategies(scenario, world.deployment, world, train=True)
            else:
                _examine_strategies(scenario)
    if world:
        with verdict.gathering(), located(scenario):
            hops = _examine_routes(scenario, world, verdict)
    if scenario.sweep and not broken:
        with verdict.gathering(), located(scenario):
            points = _examine_sweep(scenario, scenario.sweep, verdict)
    if scenario.plan and world and not broken:
        from wsnmerge.studies.planning import Site  # SciPy's solver is slow to import.

        with verdict.gathering(), located(scenario):
            Site(scenario)
    if world and not verdict.errors:
        _count(scenario, world, points, hops, verdict)
    if curves := scenario.learning_curves:
        verdict.size["learning curves"] = f"{counted(len(curves.sizes), 'size')} x {curves.trials:,} trials"


def _examine_strategies(scenario: Scenario) -> None:
    """On the data alone, where there is no world."""
    dataset = read_inputs(scenario.model_copy(update={"network": NetworkBlock()})).dataset
    schema = dataset.sample(1, scenario.seed)[0] if dataset else None
    lone = Deployment(("1",), schema, scenario.learner, scenario.seed)
    try:
        try_strategies(scenario, lone, None, train=True)
    except InputError as error:
        if "learner" not in str(error.key):  # One that is assigned by name needs the nodes.
            raise


def _examine_routes(scenario: Scenario, world: World, verdict: Verdict) -> float:
    """Gives the mean number of hops to a sink, which is a guess for a field that is too large to route."""
    field, count = world.field, len(world.field.names)
    if count > MOST_ROUTED:
        world.network.collecting(field, world.seed)
        next(outages(world.network.failures, field, world.seed))
        links = world.network.connect(field, world.seed)
        # Where no node hears a sink, the survey explains that.
        if any(len(links.hearers(count + sink)) for sink in range(len(field.sinks))):
            verdict.size["nodes"] = f"{count:,}"
            left = "are left to the run, which names any that are cut off"
            verdict.notes.append(f"The routes of over {MOST_ROUTED:,} nodes {left}.")
            return 1 + float(field.sink_distances.mean()) / links.reach
    try:
        network = survey(world)
    except InputError:  # As in a run, no sink need be in reach if nothing is sent to one.
        if scenario.alarms or scenario.health or scenario.applications or _sends(scenario, world):
            raise
        network = survey(world, routes=False)
    require_relays_awake(network, scenario.alarms is not None, scenario.health is not None)
    verdict.notes += network.notes
    hops = network.tree.hops[:count]
    goal = "the sink" if len(field.sinks) == 1 else f"one of {len(field.sinks)} sinks"
    verdict.size["nodes"] = f"{count:,}, at most {counted(max(hops), 'hop')} from {goal}"
    return sum(hops) / count


def _sends(scenario: Scenario, world: World) -> bool:
    """True too if an error elsewhere leaves it open."""
    try:
        strategies = scenario.strategies.values()
        return not strategies or any(own.deploy(world.deployment).sends for own in strategies)
    except InputError:
        return True


def _examine_sweep(scenario: Scenario, sweep: Sweep, verdict: Verdict) -> list[Point]:
    """One world for each value of each key finds a wrong value, without building thousands."""
    points, seen = plan(scenario, sweep), set[tuple[str, str, object]]()
    for point in points if not verdict.errors else ():
        cells = {(point.strategy, *cell) for cell in point.cells.items()}
        if not cells <= seen:
            seen |= cells
            with verdict.gathering(), located(own := point.scenario):
                _examine_routes(own, build_world(own, read_inputs(own), own.seed), Verdict())
    return points


def _count(scenario: Scenario, world: World, points: list[Point], hops: float, verdict: Verdict) -> None:
    """The size of a run and of its sweep, and a guess at their time."""
    nodes, rounds, strategies = len(world.field.names), scenario.rounds, scenario.strategies.values()
    size, days, each = verdict.size, rounds * scenario.period / DAY, _readings(world)
    span = f"{days:,.1f} days" if days >= 1 else f"{days * 24:.3g} h"
    size["rounds"] = f"{rounds:,}, which cover {span}" + (f", or until {world.until}" if world.until else "")
    in_all = len(strategies) * nodes * rounds
    size["run"] = f"{counted(len(strategies), 'simulation')}, {in_all:,} node-rounds in all"
    if world.feed:
        size["readings"] = f"about {each:,.0f} a node and round, {each * nodes * rounds:,.0f} a simulation"
    values = each * len(world.feed.schema.attributes) if world.feed else 0
    verdict.seconds = sum(_seconds(scenario, own, nodes, values, hops) for own in strategies)
    unless = " if every round is simulated" if world.until or world.skip else ""
    size["time"] = f"a run takes {_roughly(verdict.seconds)}{unless}"
    if scenario.sweep:
        replications = scenario.sweep.replications
        total = replications * sum(
            _seconds(own.scenario, own.settings, nodes, values, hops) for own in points
        )
        size["time"] += f"; the sweep, {_roughly(total)} on one core"
        factors = f"{counted(len(points), 'point')} x {counted(replications, 'replication')}"
        size["sweep"] = f"{factors} = {counted(len(points) * replications, 'simulation')}"


def _readings(world: World) -> float:
    """For a node and round, on average."""
    nodes, rounds, feed = len(world.field.names), world.rounds, world.feed
    if feed is None:
        return 0
    if feed.total:
        return feed.total / (nodes * rounds)
    return fmean(
        len(feed.readings(node, round_))
        for round_ in range(1, rounds + 1, -(-rounds // SAMPLED_ROUNDS))
        for node in range(0, nodes, -(-nodes // SAMPLED_NODES))
    )


class _Cost(NamedTuple):
    """Microseconds of one round, on the machine of docs/benchmarks.md."""

    fixed: float
    node: float
    value: float
    """For each attribute of each reading."""
    relayed: bool = False
    """Whether each message makes all the hops to the sink."""


_STRATEGIES = {
    "averages": _Cost(4000, 450, 0.15),
    "fedavg": _Cost(5000, 1500, 1.1),
    "forward": _Cost(5000, 1500, 0.6, relayed=True),
    "local": _Cost(4000, 600, 0.5),
    "merge": _Cost(6000, 1700, 1.4),
    "packed": _Cost(80_000, 2000, 12, relayed=True),
    "packets": _Cost(200, 40, 0, relayed=True),
    "readings": _Cost(6000, 200, 0.6, relayed=True),
    "rule": _Cost(1000, 150, 0.05),
    "sample": _Cost(5000, 500, 0.1),
    "theory": _Cost(5000, 4000, 2),
}
"""Any other kind is taken to cost what `merge` does."""
_SLOWNESS = {"tree": 1, "forest": 25, "extra-trees": 25}
_HOP = 35
_FRAME_BYTES = 100
_MOVE = 23
_RPL_SECOND = 2.7
"""For each node and simulated second."""


def _seconds(scenario: Scenario, strategy: Strategy, nodes: int, values: float, hops: float) -> float:
    """For all rounds. The nodes, the values that each reads in a round and its hops are as written."""
    cost, network = _STRATEGIES.get(strategy.kind, _STRATEGIES["merge"]), scenario.network
    own = dict(strategy) if isinstance(strategy, LearningStrategy) else {}  # A plugin's may mean anything.
    values *= own.get("share", 1) / own.get("sense_every", 1)
    node, slowness = cost.node, 1.0
    if strategy.uses_learner == "whole":
        slowness = _SLOWNESS.get((own.get("learner") or scenario.learner).kind, 2)
        node *= 1 if strategy.kind in ("readings", "sample") else slowness  # Those train at the sink alone.
    size = 2 * values if strategy.kind == "readings" else own.get("budget") or _FRAME_BYTES
    frames = 1 if network.mac.kind == "ideal" else 1 + size / _FRAME_BYTES
    travel = _HOP * frames * (hops if cost.relayed else 1)
    timers = _MOVE / network.mobility.step if network.mobility and network.mobility.step else 0
    timers += _RPL_SECOND if network.routing.kind == "rpl" else 0
    reports = scenario.period / (strategy.period or scenario.period)
    each = reports * (node + travel) + slowness * cost.value * values + timers * scenario.period
    return float(scenario.rounds * (cost.fixed + getattr(network.layout, "count", nodes) * each) / 1e6)


def _roughly(time: float) -> str:
    return "a few seconds" if time < 7.5 else f"roughly {lasting(time, digits=1)}"
