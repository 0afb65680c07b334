"""One run of every strategy in one world."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from wsnmerge.firmware.handover import Handover
from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.results.files import to_json
from wsnmerge.results.replay import Replay
from wsnmerge.results.tables import plain_table
from wsnmerge.results.verdicts import DELAY, median_at_most, with_verdicts
from wsnmerge.scenario.inputs import read_inputs, survey
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.simulation.events import RoundEnded
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.replay import Recorder, edited
from wsnmerge.simulation.run import Simulation
from wsnmerge.simulation.trace import trace as trace_events
from wsnmerge.simulation.world import World
from wsnmerge.studies import evidence, findings
from wsnmerge.studies.facts import world_facts
from wsnmerge.studies.workers import Progress, one_thread


def _stacked(parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The strategies' tables one under another, behind the column that says whose a row is."""
    filled = {name: part for name, part in parts.items() if len(part)} or parts
    return pd.concat(filled, names=["strategy"]).reset_index("strategy").reset_index(drop=True)


def gathered(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once. One that concerns only some strategies names them."""
    concerned: dict[Note, dict[str, None]] = {}
    for strategy, own in notes.items():
        for note in own:
            concerned.setdefault(Note.of(note), {})[strategy] = None
    return [
        note if len(names) == len(notes) else note.about(", ".join(names))
        for note, names in concerned.items()
    ]


def link_table(world: World) -> pd.DataFrame:
    """The usable links at the start. Where no node relays, only those with a sink."""
    network = survey(world, routes=False)
    topology = network.topology
    usable = topology.with_sinks() if world.network.routing.kind == "direct" else topology.usable()
    return pd.DataFrame(topology.columns(usable, network.traffic.names))


def _write_event(file: TextIO, strategy: str, event: dict[str, Any]) -> None:
    file.write(to_json({"strategy": strategy, **event}))


def _handover(world: World) -> Handover | None:
    """With the test rows of a late round. A log may have ended before the last."""
    if (feed := world.feed) is None:
        return None
    rounds = dict.fromkeys(np.linspace(world.rounds, 1, 8).round().astype(int).tolist())
    last = next((round_ for round_ in rounds if len(feed.test(round_))), 1)
    nodes = range(min(len(world.field.names), 100))
    most, step = max(len(feed.readings(node, last)) for node in nodes), None
    if world.alarms or any(each.derived for each in feed.schema.attributes):
        recording = feed.recording
        steps = np.concatenate([np.diff(recording.taken(round_).at) for round_ in rounds])
        mean = recording.nodes / recording.readings_per_second
        # A log's outages lengthen its mean step. From one node to the next, time runs back.
        step = min(mean, float(np.quantile(np.append(steps[steps > 0], mean), 0.25)))
    return Handover.start(feed.schema, feed.test(last), most, step)


def run_once(
    scenario: Scenario, progress: Progress | None, replay: bool, trace: Path | None = None
) -> Result:
    inputs = read_inputs(scenario)
    tell = progress or (lambda done, total: None)
    total = len(scenario.strategies) * scenario.rounds
    records: dict[str, Record] = {}
    recorders: dict[str, Recorder] = {}

    def on_round(ended: RoundEnded) -> None:
        tell(len(records) * scenario.rounds + ended.round, total)

    tell(0, total)
    with one_thread(), trace.open("w", encoding="utf-8") if trace else nullcontext() as file:
        world = evidence.world_to_judge(scenario, inputs, scenario.seed)
        handover = _handover(world)
        for name, strategy in scenario.strategies.items():
            simulation = Simulation(world, strategy)
            simulation.events.on(RoundEnded, on_round)
            if file:
                trace_events(simulation.network, partial(_write_event, file, name))
            if replay:
                recorders[name] = Recorder(simulation, len(scenario.strategies))
            records[name] = evidence.with_life(scenario, inputs, world, strategy, simulation.run())
            if handover:
                handover.add(name, strategy, simulation.exchange, world.deployment)
    tell(total, total)
    summary = pd.DataFrame([{"strategy": name, **record.summary} for name, record in records.items()])
    demands = findings.least_values(scenario.sweep.demands) if scenario.sweep else {}
    summary = plain_table(summary.assign(**evidence.hardware(scenario, world)))
    bounds = {DELAY: [median_at_most(evidence.delays(record)) for record in records.values()]}
    summary = with_verdicts(summary, demands, bounds=bounds)
    parts = {name: {"rounds": record.rounds, **record.details} for name, record in records.items()}
    tables = {"summary": summary, "links": link_table(world)} | {
        table: _stacked({name: own[table] for name, own in parts.items() if table in own})
        for table in dict.fromkeys(table for own in parts.values() for table in own)
    }
    shared_notes = [*inputs.notes, *world.notes]
    result = Result(
        command="run",
        name=scenario.name,
        finding="",
        tables=tables,
        facts={"strategies": list(records), "worlds": dict.fromkeys(records, world_facts(world))},
        models={name: record.model for name, record in records.items() if record.model is not None},
        notes=gathered({name: [*shared_notes, *record.notes] for name, record in records.items()}),
        handover=handover.saved() if handover else {},
    )
    if demands:
        result.facts["demands"] = demands
    if replay:
        data, left_out = edited(recorders)
        notes = gathered(left_out)
        result.replay = Replay.of({**data, "notes": notes})
        result.notes += [Note("replay", advice=note) for note in notes]  # Its own page shows them.
    return findings.conclude(result, result.summary)
