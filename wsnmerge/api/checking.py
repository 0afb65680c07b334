"""Finding all the errors of a scenario without simulating, and counting what a run would do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from wsnmerge.api.estimate import roughly, seconds
from wsnmerge.errors import InputError
from wsnmerge.network.field.failures import outages
from wsnmerge.network.network import Network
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
from wsnmerge.scenario.text.document import Document
from wsnmerge.simulation.watching import require_relays_awake
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment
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
    hops = 1.0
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
    if world and not verdict.errors:
        verdict.size |= _size(scenario, world)
        each = _readings(scenario, world)
        verdict.seconds = sum(seconds(world, own, each, hops) for own in scenario.strategies.values())
        verdict.size["time"] = _in_words(verdict.seconds, scenario)
    if scenario.sweep and not broken:
        with verdict.gathering(), located(scenario):
            _examine_sweep(scenario, world, hops, verdict)
    if curves := scenario.learning_curves:
        verdict.size["learning curves"] = f"{counted(len(curves.sizes), 'size')} x {curves.trials:,} trials"


def _hops_unrouted(world: World) -> float | None:
    """For a field that is too large to route, the checks that need no routes, and a guess at the mean hops.

    None for any other field, and where no node hears a sink, which the survey then explains.
    """
    field, count = world.field, len(world.field.names)
    if count <= MOST_ROUTED:
        return None
    world.network.collecting(field, world.seed)
    next(outages(world.network.failures, field, world.seed))
    links = world.network.connect(field, world.seed)
    heard = any(len(links.hearers(count + sink)) for sink in range(len(field.sinks)))
    return 1 + float(field.sink_distances.mean()) / links.reach if heard else None


def _examine_routes(scenario: Scenario, world: World, verdict: Verdict) -> float:
    """Gives the mean number of hops to a sink."""
    field, count = world.field, len(world.field.names)
    if (guess := _hops_unrouted(world)) is not None:
        verdict.size["nodes"] = f"{count:,}"
        verdict.notes.append(
            f"The routes of over {MOST_ROUTED:,} nodes are left to the run, which names any that are cut off."
        )
        return guess
    network = _survey(scenario, world)
    require_relays_awake(network, scenario.alarms is not None, scenario.health is not None)
    verdict.notes += network.notes
    hops = network.tree.hops[:count]
    goal = "the sink" if len(field.sinks) == 1 else f"one of {len(field.sinks)} sinks"
    verdict.size["nodes"] = f"{count:,}, at most {counted(max(hops), 'hop')} from {goal}"
    return sum(hops) / count


def _survey(scenario: Scenario, world: World) -> Network:
    """As in a run, no sink need be in reach if nothing is sent to one."""
    try:
        return survey(world)
    except InputError:
        if scenario.alarms or scenario.health or scenario.applications or _sends(scenario, world):
            raise
    return survey(world, routes=False)


def _sends(scenario: Scenario, world: World) -> bool:
    """True too if an error elsewhere leaves it open."""
    try:
        dataset = read_inputs(scenario).dataset
        known = replace(world.deployment, schema=dataset.sample(1, scenario.seed)[0] if dataset else None)
        return not scenario.strategies or any(own.deploy(known).sends for own in scenario.strategies.values())
    except InputError:
        return True


def _examine_sweep(scenario: Scenario, world: World | None, hops: float, verdict: Verdict) -> None:
    assert scenario.sweep is not None
    points = plan(scenario, scenario.sweep)
    replications = scenario.sweep.replications
    verdict.size["sweep"] = (
        f"{counted(len(points), 'point')} x {counted(replications, 'replication')} = "
        f"{counted(len(points) * replications, 'simulation')}"
    )
    # One world for each value of each key finds a wrong value, without building thousands.
    seen: set[tuple[str, str, object]] = set()
    for point in points if not verdict.errors else ():
        cells = {(point.strategy, *cell) for cell in point.cells.items()}
        if not cells <= seen:
            seen |= cells
            with verdict.gathering(), located(point.scenario):
                own = build_world(point.scenario, read_inputs(point.scenario), point.scenario.seed)
                if _hops_unrouted(own) is None:
                    _survey(point.scenario, own)
    if world and not verdict.errors:
        each = _readings(scenario, world)
        total = replications * sum(_seconds_of(point, scenario, world, each, hops) for point in points)
        verdict.size["time"] += f"; the sweep, {roughly(total)} on one core"


def _seconds_of(point: Point, written: Scenario, world: World, readings: float, hops: float) -> float:
    """From the world as written, scaled by the varied keys that matter most."""
    own = point.scenario
    nodes, nodes_written = (getattr(each.network.layout, "count", 1) for each in (own, written))
    varied = replace(world, rounds=own.rounds, learner=own.learner)
    return seconds(varied, own.strategies[point.strategy], readings, hops) * nodes / nodes_written


def _in_words(time: float, scenario: Scenario) -> str:
    unless = " if every round is simulated" if scenario.until or scenario.skip != "none" else ""
    return f"a run takes {roughly(time)}{unless}"


def _readings(scenario: Scenario, world: World) -> float:
    """For a node and round, on average."""
    nodes, rounds, feed = len(world.field.names), scenario.rounds, world.feed
    if feed is None:
        return 0
    if feed.total:
        return feed.total / (nodes * rounds)
    sample = [
        len(feed.readings(node, round_))
        for round_ in range(1, rounds + 1, -(-rounds // SAMPLED_ROUNDS))
        for node in range(0, nodes, -(-nodes // SAMPLED_NODES))
    ]
    return sum(sample) / len(sample)


def _size(scenario: Scenario, world: World) -> dict[str, str]:
    nodes, rounds, strategies = len(world.field.names), scenario.rounds, len(scenario.strategies)
    days = rounds * scenario.period / DAY
    span = f"{days:,.1f} days" if days >= 1 else f"{days * 24:.3g} h"
    size = {
        "rounds": f"{rounds:,}, which cover {span}"
        + (f", or until {scenario.until}" if scenario.until else ""),
        "run": f"{counted(strategies, 'simulation')}, {strategies * nodes * rounds:,} node-rounds in all",
    }
    if feed := world.feed:
        each = _readings(scenario, world)
        size["readings"] = f"about {each:,.0f} a node and round, {each * nodes * rounds:,.0f} a simulation"
        size["test rows"] = f"{len(feed.test(1)):,} in the first round (split: {feed.split})"
    return size
