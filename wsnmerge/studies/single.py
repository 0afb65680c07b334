"""One run of every strategy in one world."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TextIO

import numpy as np
import pandas as pd

from wsnmerge.data.globe import to_degrees
from wsnmerge.firmware.handover import Handover
from wsnmerge.results import Result
from wsnmerge.results.files import to_json
from wsnmerge.results.replay import Replay
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import to_yaml
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.replay.editing import edited, recorder_for
from wsnmerge.simulation.replay.recorder import Recorder
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange
from wsnmerge.studies import findings
from wsnmerge.studies.assumptions import assumptions
from wsnmerge.studies.execution.tasks import Progress, one_thread


def stacked(parts: Iterable[tuple[Mapping[str, Any], pd.DataFrame]]) -> pd.DataFrame:
    """Tables one under another, each behind the columns that say whose it is."""
    frames = [
        pd.concat(
            [pd.DataFrame(labels, index=frame.index), frame.drop(columns=[*labels], errors="ignore")], axis=1
        )
        for labels, frame in parts
    ]
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def gathered(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once. One that concerns only some strategies names them."""
    concerned: dict[str, dict[str, None]] = {}
    for strategy, own in notes.items():
        for note in own:
            concerned.setdefault(note, {})[strategy] = None
    return [
        note if len(names) == len(notes) else f"{', '.join(names)}: {note}"
        for note, names in concerned.items()
    ]


def world_facts(world: World) -> dict[str, Any]:
    """What figures need to know of a world."""
    facts: dict[str, Any] = {
        "sink": world.field.points[len(world.field.names)].tolist(),
        "period_s": world.period,
        "sinks": {name: list(place) for name, place in world.field.sinks.items()},
        "assumptions": [list(row) for row in assumptions(world)],
    }
    if world.centre:
        degrees = to_degrees(np.array(list(world.field.sinks.values())), world.centre).tolist()
        facts |= {
            "centre": list(world.centre),
            "sink_degrees": dict(zip(world.field.sinks, degrees, strict=True)),
        }
    if world.feed is not None:
        schema = world.feed.schema
        reading = schema.numeric(np.array([[attribute.typical for attribute in schema.attributes]]))
        facts["typical"] = dict(zip(schema.ranges, reading[0].tolist(), strict=True))
    return facts


def _tracer(file: TextIO | None, strategy: str) -> Callable[[dict[str, Any]], Any] | None:
    return None if file is None else lambda event: file.write(to_json({"strategy": strategy, **event}))


def _handover(world: World) -> Handover | None:
    """With the test rows of a late round. A log may have ended before the last."""
    if (feed := world.feed) is None:
        return None
    rounds = dict.fromkeys(np.linspace(world.rounds, 1, 8).round().astype(int).tolist())
    last = next((round_ for round_ in rounds if len(feed.test(round_))), 1)
    nodes = range(min(len(world.field.names), 100))
    return Handover.start(feed.schema, feed.test(last), max(len(feed.readings(node, last)) for node in nodes))


def run_once(
    scenario: Scenario, progress: Progress | None = None, trace: TextIO | None = None, replay: bool = False
) -> Result:
    inputs = read_inputs(scenario)
    tell = progress or (lambda done, total: None)
    total = len(scenario.strategies) * scenario.rounds
    records: dict[str, Record] = {}
    recorders: dict[str, Recorder] = {}
    playing: list[Exchange] = []

    def on_round(round_: int, exchange: Exchange) -> None:
        playing[:] = [exchange]
        tell(len(records) * scenario.rounds + round_, total)

    tell(0, total)
    with one_thread():
        world = build_world(scenario, inputs, scenario.seed)
        handover = _handover(world)
        for name, strategy in scenario.strategies.items():
            if replay:
                recorders[name] = recorder_for(world, len(scenario.strategies))
            records[name] = simulate(
                world, strategy, on_round, _tracer(trace, name), recorder=recorders.get(name)
            )
            if handover and playing:
                handover.add(name, strategy, playing.pop(), world.deployment)
    tell(total, total)
    summary = pd.DataFrame([{"strategy": name, **record.summary} for name, record in records.items()])
    parts = {name: {"rounds": record.rounds, **record.details} for name, record in records.items()}
    tables = {"summary": summary} | {
        table: stacked(({"strategy": name}, own[table]) for name, own in parts.items() if table in own)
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
        scenario=to_yaml(scenario),
        inputs=inputs.hashes,
        handover=handover.saved() if handover else {},
    )
    if scenario.sweep and (demands := findings.least_values(scenario.sweep.demands)):
        result.facts["demands"] = demands
    if replay:
        data, left_out = edited(world, recorders)
        notes = gathered(left_out)
        result.replay = Replay.of({**data, "notes": notes})
        result.notes += notes
    result.finding = findings.trade_off(result.summary) + findings.star(result.notes)
    result.notes += findings.life_notes(result.summary)
    return result
