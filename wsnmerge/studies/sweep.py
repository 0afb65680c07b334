"""Running every point of a sweep in every replication."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from boltons.iterutils import bucketize, partition

from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.scenario.inputs import Inputs, lay_out, read_inputs
from wsnmerge.scenario.load import located
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Strategy
from wsnmerge.studies import evidence, findings
from wsnmerge.studies.comparison import Comparison, Run
from wsnmerge.studies.facts import world_facts
from wsnmerge.studies.points import Point, plan
from wsnmerge.studies.single import gathered, link_table
from wsnmerge.studies.workers import Task, TaskFailure, Workers, code_fingerprint, fingerprint

SAMPLED_ROUNDS, SAMPLED_NODES = 50, 20
Measure: TypeAlias = Callable[[World, Strategy, bool], tuple[Record, dict[str, Any]]]
"""Simulates one run, in detail or not. Gives its record, and any further tables."""


def _marks(world: World) -> dict[str, Any]:
    """Digests of a world's places, readings and test rows, by which two worlds can be told apart."""

    def digest(arrays: Iterable[Any]) -> str:
        # In single precision, so that the last digit of a scaled layout makes no other world.
        content = b"".join(np.asarray(array, np.float32).tobytes() for array in arrays)
        return hashlib.sha256(content).hexdigest()[:16]

    found = {"places": digest([world.field.positions]), "readings": None, "test": None, "test_rows": 0}
    if (feed := world.feed) is None:
        return found
    rounds = range(1, world.rounds + 1, -(-world.rounds // SAMPLED_ROUNDS))
    nodes = range(0, count := len(world.field.names), -(-count // SAMPLED_NODES))
    tests = [feed.test(round_) for round_ in rounds]
    asked = [world.rounds, -1 if feed.schema.positive is None else feed.schema.positive]
    return found | {
        "readings": digest(feed.readings(node, round_).x for round_ in rounds[::10] for node in nodes),
        "test": digest([asked, *(part for rows in tests for part in (rows.x, rows.y))]),
        "test_rows": sum(map(len, tests)) * rounds.step,
    }


def measure_run(world: World, strategy: Strategy, detailed: bool) -> tuple[Record, dict[str, Any]]:
    return simulate(world, strategy), {}


def _run(inputs: Inputs, scenario: Scenario, seed: int, measure: Measure, detailed: bool) -> dict[str, Any]:
    """A run as the store keeps it. Tables are lists by column."""
    (strategy,) = scenario.strategies.values()
    with located(scenario):
        world = evidence.world_to_judge(scenario, inputs, seed)
        record, answer = measure(world, strategy, detailed)
        record = evidence.with_life(scenario, inputs, world, strategy, record)
    answer |= {
        "summary": record.summary | evidence.hardware(scenario, world),
        "rounds": record.rounds.to_dict("list"),
        "notes": [Note.of(note).parts for note in (*world.notes, *record.notes)],
        "world": _marks(world),
        "delays": evidence.delays(record),
    }
    if detailed:
        answer |= {name: table.to_dict("list") for name, table in record.details.items()}
        answer |= {"extras": list(record.extras), "model": record.model, "facts": world_facts(world)}
    return answer


def _settings_fingerprint(point: Point) -> str:
    """A hash of the settings that decide a point's results, the seed aside."""
    unused = {"name", "seed", "sweep", "plan", "learning_curves", "strategies"}
    if not point.settings.depends_on(point.scenario.learner):
        unused.add("learner")
    world = point.scenario.model_dump(mode="json", exclude=unused)
    unlabelled = {"label": None} if point.settings.label else {}
    return fingerprint(world, point.settings.dump() | unlabelled, within=point.scenario)


class PlannedSweep:
    """A sweep with its points validated and its files read."""

    command = "sweep"
    default = Sweep()

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.sweep = scenario, scenario.sweep or self.default
        self.replications = range(1, self.sweep.replications + 1)
        self.settings = {point: _settings_fingerprint(point) for point in plan(scenario, self.sweep)}
        self.inputs: dict[Point, Inputs] = {}
        distinct: dict[tuple[int, ...], Inputs] = {}
        for point in self.settings:
            own = read_inputs(point.scenario)
            # Points that read the same get the same object, which workers are sent once.
            contents = own.dataset, own.positions, own.links, own.light, own.tracks
            self.inputs[point] = distinct.setdefault(tuple(map(id, contents)), own)
        self.hashes = {path: digest for own in distinct.values() for path, digest in own.hashes.items()}

    def scope(self, points: set[Point] | None = None) -> list[str]:
        """Marks for some points, or all. Code and file contents are left out: after an edit of those, it is
        still the same sweep."""
        chosen = (point for point in self.settings if points is None or point in points)
        own = (fingerprint(point.strategy, self.settings[point], point.scenario.seed) for point in chosen)
        return [*(mark[:12] for mark in own), *map(str, self.replications)]

    def run(self, workers: Workers) -> Result:
        return self.result(self.perform(workers, measure_run))

    def perform(self, workers: Workers, measure: Measure) -> Comparison:
        """If all runs were refused, the refusal is raised."""
        code, tasks = code_fingerprint(), {}
        for point, inputs in self.inputs.items():
            files = fingerprint(inputs.hashes, within=point.scenario)
            judged = evidence.judges_skipped_scores(point.scenario), evidence.drains(point.scenario)
            for replication in self.replications:
                seed, detailed = point.scenario.seed + replication - 1, replication == 1
                key = fingerprint(measure.__name__, self.settings[point], seed, detailed, files, code, judged)
                tasks[point, replication] = Task(key, _run, inputs, (point.scenario, seed, measure, detailed))
        answers = workers.perform(tasks.values())
        runs = [Run(*whose, answers[task.key]) for whose, task in tasks.items()]
        failed, finished = partition(runs, lambda run: isinstance(run.answer, TaskFailure))
        if not finished:
            first = failed[0].answer
            raise first.refusal or RuntimeError(f"Every run failed. {failed[0].point}: {first.cause}")
        return Comparison(finished, failed, self.scenario, self.sweep)

    def result(self, comparison: Comparison) -> Result:
        """The tables, and of each strategy's chosen point the details of the first replication."""
        details = comparison.details()
        notes, others = self._notes(comparison, details)
        result = Result(
            command=self.command,
            name=self.scenario.name,
            finding="",
            tables=comparison.tables() | self._links(details) | ({"warnings": others} if len(others) else {}),
            facts={
                "strategies": list(self.scenario.strategies),
                "keys": comparison.keys,
                "conditions": comparison.conditions,
                "test_keys": comparison.test_keys(),
                "demands": comparison.least,
                "baseline": self.sweep.baseline,
                "replications": self.sweep.replications,
                "worlds": {run.point.strategy: run.answer["facts"] for run in details},
            },
            models={run.point.strategy: run.answer["model"] for run in details if run.answer["model"]},
            notes=[*comparison.notes(), *notes],
            failures=_described(comparison.failed),
            scope=self.scope({run.point for run in comparison.runs}),
        )
        _, *milder = comparison.by_conditions()
        return findings.conclude(
            result, comparison.contenders(), comparison.keys, comparison.in_doubt, *milder[-1:]
        )

    def _links(self, details: list[Run]) -> dict[str, pd.DataFrame]:
        """Those of the runs shown in detail, if they share their network."""
        first, *others = (run.point.scenario for run in details)
        if any((own.network, own.seed) != (first.network, first.seed) for own in others):
            return {}
        bare, inputs = first.model_copy(update={"data": None, "alarms": None}), self.inputs[details[0].point]
        return {"links": link_table(lay_out(bare, replace(inputs, dataset=None), first.seed))}

    def _notes(self, comparison: Comparison, details: list[Run]) -> tuple[list[str], pd.DataFrame]:
        """The notes of the runs shown in detail, and a table of any others."""
        shown = {
            run.point.strategy: [*self.inputs[run.point].notes, *map(Note.of, run.answer["notes"])]
            for run in details
        }
        others = [
            (comparison.numbers[run.point], run.replication, note)
            for run in comparison.runs
            for note in map(Note.of, run.answer["notes"])
            if note not in shown.get(run.point.strategy, ())
        ]
        table = pd.DataFrame(others, columns=["point", "replication", "note"]).astype({"point": int})
        opening = "Other runs have warnings of their own, in warnings.csv. The first"
        more = [note.about(opening) for *_, note in others[:1]]
        return [*gathered(shown), *more], comparison.labelled(table)


def _described(failed: Sequence[Run]) -> list[str]:
    """A line for each point and cause."""
    alike = bucketize(failed, lambda run: (run.point, run.answer.cause), lambda run: str(run.replication))
    return [
        f"{point}, replication{'s' if len(numbers) > 1 else ''} {', '.join(numbers)}: {cause}"
        for (point, cause), numbers in alike.items()
    ]
