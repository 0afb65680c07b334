"""What a study adds to a simulation so that its verdicts rest on enough."""

import re
from dataclasses import replace

from wsnmerge.kinds import changed
from wsnmerge.network.field.failures import RandomFailure
from wsnmerge.notes import Note, coded
from wsnmerge.results.words import LONGEST_LIFE_DAYS
from wsnmerge.scenario.inputs import Inputs, build_world
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.simulation.measures.lifetime import LEFT_OUT, rotates
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Strategy

NODE_ROUNDS_IN_FULL = 50_000
"""Up to this size, a run whose scores are judged skips no round. That takes a minute or two at most."""
ROUNDS_TO_DRAIN = 600
"""Batteries are shrunk until all together last this long. The first death then comes up to 10% too soon."""
MOST_NODES_TO_DRAIN = 250
_OF_LIFE = re.compile(r"life_.*days|first_death_.*days|first_to_die.*")


def _demanded(scenario: Scenario) -> set[str]:
    return {*changed(scenario.sweep.demands)} if scenario.sweep else set()


def judges_skipped_scores(scenario: Scenario) -> bool:
    return scenario.skip == "auto" and bool(_demanded(scenario) - {"lifetime"})


def drains(scenario: Scenario) -> bool:
    """Whether a life under rotating routes is worth a second simulation. Learning makes that slow."""
    return rotates(scenario.network.routing) and (scenario.data is None or "lifetime" in _demanded(scenario))


def world_to_judge(scenario: Scenario, inputs: Inputs, seed: int) -> World:
    world = build_world(scenario, inputs, seed)
    small = world.rounds * len(world.field.names) <= NODE_ROUNDS_IN_FULL
    return replace(world, skip=False) if small and judges_skipped_scores(scenario) else world


def with_life(scenario: Scenario, inputs: Inputs, world: World, strategy: Strategy, record: Record) -> Record:
    """The record with a life that it left out, from a second run to the first death on smaller batteries."""
    if not (coded(record.notes, LEFT_OUT) and drains(scenario)) or len(record.nodes) > MOST_NODES_TO_DRAIN:
        return record
    shortest = float(record.summary["first_death_shortest_days"] or 0)
    if not shortest < LONGEST_LIFE_DAYS or (world.feed and world.feed.rhythm() is None):  # A log ends.
        return record
    network, share = world.network, 1.0
    # Nights and appointed failures would not shrink with the batteries.
    if not network.harvest and all(
        isinstance(each, RandomFailure) and each.rounds for each in network.failures
    ):
        spent = record.nodes["energy_j"].sum() / record.nodes["battery_j"].sum()
        share = min(spent * ROUNDS_TO_DRAIN / len(record.rounds), 1)
    battery = network.battery.model_copy(update={"derating": 1 - share * (1 - network.battery.derating)})
    longer = build_world(scenario.model_copy(update={"rounds": 2 * ROUNDS_TO_DRAIN}), inputs, world.seed)
    smaller = network.model_copy(update={"battery": battery})
    drained = simulate(
        replace(longer, network=smaller, until="first-death", health=world.paced_health), strategy
    )
    if coded(drained.notes, LEFT_OUT):
        return record
    lives = {
        name: value / share if isinstance(value, float) else value
        for name, value in drained.summary.items()
        if _OF_LIFE.fullmatch(name)
    }
    return replace(
        record,
        summary=record.summary | lives | {"first_death_projected": True},
        nodes=record.nodes.assign(**dict(drained.nodes.filter(regex=_OF_LIFE.pattern) / share)),
        notes=[note for note in record.notes if Note.of(note).code != LEFT_OUT],
    )


def delays(record: Record) -> list[float]:
    """Of the events that were caught."""
    events = record.extras.get("events")
    return [] if events is None else (events["arrived_s"] - events["start_s"]).dropna().tolist()


def hardware(scenario: Scenario, world: World) -> dict[str, float]:
    """The columns that say what must be bought."""
    cost = {"cost": scenario.prices.cost(world)} if scenario.prices else {}
    return {"sink_count": len(world.field.sinks), **cost}
