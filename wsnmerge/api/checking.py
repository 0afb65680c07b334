"""Finding all the errors of a scenario without simulating, and counting what a run would do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.scenario.inputs import (
    build_world,
    lay_out,
    read_inputs,
    require_strategies,
    survey,
    try_strategies,
)
from wsnmerge.scenario.load import Overrides, Source, located, read_document, validate
from wsnmerge.scenario.settings.network_files import Network
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.text.document import Document
from wsnmerge.simulation.watching import require_relays_awake
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment
from wsnmerge.studies.points import plan
from wsnmerge.units import DAY, counted

SAMPLED_NODES = 200
SAMPLED_ROUNDS = 5


@dataclass
class Verdict:
    errors: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    size: dict[str, str] = field(default_factory=dict)
    """What the scenario asks for, in words."""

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
    if "network" not in broken and (scenario.strategies or scenario.learning_curves is None):
        with verdict.gathering(), located(scenario):
            alone = scenario.model_copy(update={"data": None, "alarms": None})
            world = lay_out(alone, read_inputs(alone), scenario.seed)
            nodes = world.field.names
            network = survey(world)
            if scenario.alarms:
                require_relays_awake(network)
            verdict.notes += network.notes
            hops = network.tree.hops[: len(nodes)]
            sinks = len(world.field.sinks)
            goal = "the sink" if sinks == 1 else f"one of {sinks} sinks"
            verdict.size["nodes"] = f"{len(nodes):,}, at most {counted(max(hops), 'hop')} from {goal}"
    if "data" in broken:
        return
    with verdict.gathering(), located(scenario):
        if nodes and not broken & {"rounds", "period"}:
            inputs = read_inputs(scenario)
            world = lay_out(scenario, inputs, scenario.seed)
            verdict.notes += [*inputs.notes, *world.notes]
            schema = world.feed.schema if world.feed else None
        else:
            dataset = read_inputs(scenario.model_copy(update={"network": Network()})).dataset
            schema = dataset.sample(1, scenario.seed)[0] if dataset else None
        if schema:
            classes = f"{len(schema.classes)} class{'es' * (len(schema.classes) != 1)}"
            verdict.size["data"] = f"{counted(len(schema.attributes), 'attribute')}, {classes}"
        known = Deployment(nodes or ("1",), schema, scenario.learner, scenario.seed)
        _try_strategies(scenario, world.deployment if world and world.feed else known, bool(nodes))
    if world and not verdict.errors:
        verdict.size |= _size(scenario, world)
    if scenario.sweep and not broken:
        with verdict.gathering(), located(scenario):
            _examine_sweep(scenario, verdict)
    if curves := scenario.learning_curves:
        verdict.size["learning curves"] = f"{counted(len(curves.sizes), 'size')} x {curves.trials:,} trials"


def _try_strategies(scenario: Scenario, deployment: Deployment, nodes_known: bool) -> None:
    try:
        try_strategies(scenario, deployment)
    except InputError as error:
        # A learner that is assigned by name cannot be judged without the nodes.
        if nodes_known or "learner" not in str(error.key):
            raise


def _examine_sweep(scenario: Scenario, verdict: Verdict) -> None:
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
                survey(build_world(point.scenario, read_inputs(point.scenario), point.scenario.seed))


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
        sample = [
            len(feed.readings(node, round_))
            for round_ in range(1, rounds + 1, -(-rounds // SAMPLED_ROUNDS))
            for node in range(0, nodes, -(-nodes // SAMPLED_NODES))
        ]
        each = feed.total / (nodes * rounds) if feed.total else sum(sample) / len(sample)
        size["readings"] = f"about {each:,.0f} a node and round, {each * nodes * rounds:,.0f} a simulation"
        size["test rows"] = f"{len(feed.test(1)):,} in the first round (split: {feed.split})"
    return size
