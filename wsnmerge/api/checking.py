"""Finding all the errors of a scenario without simulating, and estimating what a run would take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner
from wsnmerge.network.field.failures import outages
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
    nodes = world = None
    hops, points = 1.0, list[Point]()
    if "network" not in broken and (scenario.strategies or scenario.learning_curves is None):
        with verdict.gathering(), located(scenario):
            alone = scenario.model_copy(update={"data": None, "alarms": None})
            world = lay_out(alone, read_inputs(alone), scenario.seed)
            nodes = world.field.names
            hops = _examine_routes(scenario, world, verdict)
    if "data" in broken:
        return
    with verdict.gathering(), located(scenario):
        if nodes and not broken & {"rounds", "period"}:
            inputs = read_inputs(scenario)
            world = lay_out(scenario, inputs, scenario.seed)
            verdict.notes += [*inputs.notes, *world.notes]
            schema = world.feed.schema if world.feed else None
        else:
            dataset = read_inputs(scenario.model_copy(update={"network": NetworkBlock()})).dataset
            schema = dataset.sample(1, scenario.seed)[0] if dataset else None
        if schema:
            classes = f"{len(schema.classes)} class{'' if len(schema.classes) == 1 else 'es'}"
            verdict.size["data"] = f"{counted(len(schema.attributes), 'attribute')}, {classes}"
        known = Deployment(nodes or ("1",), schema, scenario.learner, scenario.seed)
        deployment = world.deployment if world and world.feed else known
        try:
            verdict.notes += try_strategies(scenario, deployment, world, train=True)
        except InputError as error:
            # A learner that is assigned by name cannot be judged without the nodes.
            if nodes or "learner" not in str(error.key):
                raise
    if scenario.sweep and not broken:
        with verdict.gathering(), located(scenario):
            points = _examine_sweep(scenario, scenario.sweep, verdict)
    if scenario.plan and nodes and not broken:
        from wsnmerge.studies.planning import Site  # SciPy's solver is slow to import.

        with verdict.gathering(), located(scenario):
            Site(scenario)
    if world and not verdict.errors:
        _count(scenario, world, points, hops, verdict)
    if curves := scenario.learning_curves:
        verdict.size["learning curves"] = f"{counted(len(curves.sizes), 'size')} x {curves.trials:,} trials"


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
        dataset = read_inputs(scenario).dataset
        known = replace(world.deployment, schema=dataset.sample(1, scenario.seed)[0] if dataset else None)
        return not scenario.strategies or any(own.deploy(known).sends for own in scenario.strategies.values())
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
    if feed := world.feed:
        size["readings"] = f"about {each:,.0f} a node and round, {each * nodes * rounds:,.0f} a simulation"
        size["test rows"] = f"{len(feed.test(1)):,} in the first round (split: {feed.split})"
    verdict.seconds = sum(seconds(world, own, each, hops) for own in strategies)
    unless = " if every round is simulated" if world.until or world.skip else ""
    size["time"] = f"a run takes {roughly(verdict.seconds)}{unless}"
    if scenario.sweep:
        replications = scenario.sweep.replications
        total = replications * sum(_seconds_of(point, scenario, world, each, hops) for point in points)
        size["time"] += f"; the sweep, {roughly(total)} on one core"
        factors = f"{counted(len(points), 'point')} x {counted(replications, 'replication')}"
        size["sweep"] = f"{factors} = {counted(len(points) * replications, 'simulation')}"


def _seconds_of(point: Point, written: Scenario, world: World, readings: float, hops: float) -> float:
    """From the world as written, scaled by the varied keys that matter most."""
    own = point.scenario
    nodes, nodes_written = (getattr(each.network.layout, "count", 1) for each in (own, written))
    varied = replace(world, rounds=own.rounds, learner=own.learner)
    return seconds(varied, own.strategies[point.strategy], readings, hops) * nodes / nodes_written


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
_TREES_OF_A_FOREST = 25
_HOP = 35
_FRAME_BYTES = 100
_MOVE = 23
_RPL_SECOND = 2.7
"""For each node and simulated second."""


def _slowness(learner: Learner) -> float:
    return {"tree": 1, "forest": _TREES_OF_A_FOREST, "extra-trees": _TREES_OF_A_FOREST}.get(learner.kind, 2)


def _timers(world: World) -> float:
    """What a node's round costs because it is long."""
    mobility, is_rpl = world.network.mobility, world.network.routing.kind == "rpl"
    moving = _MOVE / mobility.step if mobility and mobility.step else 0
    return world.period * (moving + _RPL_SECOND * is_rpl)


def seconds(world: World, strategy: Strategy, readings: float, hops: float) -> float:
    """For all rounds, with this many readings a node and round, and this many hops on average."""
    cost = _STRATEGIES.get(strategy.kind, _STRATEGIES["merge"])
    values = readings * len(world.feed.schema.attributes) if world.feed else 0
    # A plugin's settings may mean anything.
    own = dict(strategy) if isinstance(strategy, LearningStrategy) else {}
    values *= own.get("share", 1) / own.get("sense_every", 1)
    node, slowness = cost.node, 1.0
    if strategy.uses_learner == "whole":
        slowness = _slowness(own.get("learner") or world.learner)
        node *= 1 if strategy.kind in ("readings", "sample") else slowness  # Those train at the sink alone.
    size = 2 * values if strategy.kind == "readings" else own.get("budget") or _FRAME_BYTES
    frames = 1 if world.network.mac.kind == "ideal" else 1 + size / _FRAME_BYTES
    travel = _HOP * frames * (hops if cost.relayed else 1)
    reports = world.period / (strategy.period or world.period)
    each = reports * (node + travel) + slowness * cost.value * values + _timers(world)
    return float(world.rounds * (cost.fixed + len(world.field.names) * each) / 1e6)


def roughly(time: float) -> str:
    """To one digit, which is all that such a guess is good for."""
    if time < 7.5:
        return "a few seconds"
    units = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
    unit = next(unit for unit, length in units.items() if time >= 1.5 * length)
    return f"roughly {counted(float(f'{time / units[unit]:.1g}'), unit)}"
