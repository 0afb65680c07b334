"""Running every point of a sweep in every replication."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.scenario.inputs import Inputs, lay_out, read_inputs
from wsnmerge.scenario.load import located, to_yaml
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.sweep import Sweep
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Strategy
from wsnmerge.studies import evidence, findings
from wsnmerge.studies.comparison import Comparison, Run
from wsnmerge.studies.execution.store import code_fingerprint, fingerprint
from wsnmerge.studies.execution.tasks import Task, TaskFailure
from wsnmerge.studies.execution.workers import Workers
from wsnmerge.studies.points import Point, plan, portable_fingerprint
from wsnmerge.studies.single import gathered, link_table, world_facts
from wsnmerge.studies.worlds import marks

Measure: TypeAlias = Callable[[World, Strategy, bool, Callable[[Record], Record]], dict[str, Any]]
"""Simulates one run and gives its answer, in detail or not. The last argument completes the record."""


def answer_of(record: Record, world: World, detailed: bool) -> dict[str, Any]:
    """A run as the store keeps it. Tables are lists by column."""
    answer = {
        "summary": record.summary,
        "rounds": record.rounds.to_dict("list"),
        "notes": [Note.of(note).parts for note in (*world.notes, *record.notes)],
        "world": marks(world),
    }
    if detailed:
        answer |= {name: table.to_dict("list") for name, table in record.details.items()}
        answer["extras"] = list(record.extras)
        answer |= {"model": record.model, "facts": world_facts(world)}
    return answer


def measure_run(
    world: World, strategy: Strategy, detailed: bool, complete: Callable[[Record], Record]
) -> dict[str, Any]:
    return answer_of(complete(simulate(world, strategy)), world, detailed)


def _run(inputs: Inputs, scenario: Scenario, seed: int, measure: Measure, detailed: bool) -> dict[str, Any]:
    (strategy,) = scenario.strategies.values()
    with located(scenario):
        world = evidence.world_to_judge(scenario, inputs, seed)
        answer = measure(
            world, strategy, detailed, partial(evidence.with_life, scenario, inputs, world, strategy)
        )
    answer["summary"] |= evidence.hardware(scenario, world)
    return answer


def _read(points: list[Point]) -> dict[Point, Inputs | TaskFailure]:
    """Each point's inputs. Points that read the same get the same object, which workers are sent once."""
    distinct: dict[tuple[int, ...], Inputs] = {}
    read: dict[Point, Inputs | TaskFailure] = {}
    for point in points:
        try:
            own = read_inputs(point.scenario)
            read[point] = distinct.setdefault(
                tuple(map(id, (own.dataset, own.positions, own.links, own.light, own.tracks))), own
            )
        except InputError as error:
            read[point] = TaskFailure.of(error)
    return read


@dataclass(frozen=True)
class PlannedSweep:
    """A sweep with its points validated and its files read."""

    scenario: Scenario
    sweep: Sweep
    settings: dict[Point, str]
    inputs: dict[Point, Inputs | TaskFailure]

    @staticmethod
    def of(scenario: Scenario, sweep: Sweep) -> "PlannedSweep":
        points = plan(scenario, sweep)
        settings = {point: point.settings_fingerprint() for point in points}
        return PlannedSweep(scenario, sweep, settings, _read(points))

    @property
    def hashes(self) -> dict[str, str]:
        read = (inputs for inputs in self.inputs.values() if not isinstance(inputs, TaskFailure))
        return {path: digest for inputs in read for path, digest in inputs.hashes.items()}

    def scope(self, points: set[Point] | None = None) -> list[str]:
        """Marks for some points, or all. Code and file contents are left out: after an edit of those, it is
        still the same sweep."""
        chosen = (point for point in self.settings if points is None or point in points)
        marks = [
            fingerprint(point.strategy, self.settings[point], point.scenario.seed)[:12] for point in chosen
        ]
        return [*marks, *map(str, range(1, self.sweep.replications + 1))]

    def _tasks(self, measure: Measure) -> Iterator[tuple[Point, int, Task | TaskFailure]]:
        code = code_fingerprint()
        for point, inputs in self.inputs.items():
            if not isinstance(inputs, TaskFailure):
                files = portable_fingerprint(point.scenario, inputs.hashes)
            judged = evidence.judges_skipped_scores(point.scenario), evidence.drains(point.scenario)
            for replication in range(1, self.sweep.replications + 1):
                if isinstance(inputs, TaskFailure):
                    yield point, replication, inputs
                    continue
                seed, detailed = point.scenario.seed + replication - 1, replication == 1
                key = fingerprint(measure.__name__, self.settings[point], seed, detailed, files, code, judged)
                yield point, replication, Task(key, _run, inputs, (point.scenario, seed, measure, detailed))

    def perform(self, workers: Workers, measure: Measure = measure_run) -> tuple[list[Run], list[Run]]:
        """The runs that finished, and those that failed. If all were refused, the refusal is raised."""
        tasks = list(self._tasks(measure))
        answers = workers.perform(task for *_, task in tasks if isinstance(task, Task))
        runs = [
            Run(point, replication, answers[task.key] if isinstance(task, Task) else task)
            for point, replication, task in tasks
        ]
        failed = [run for run in runs if isinstance(run.answer, TaskFailure)]
        if len(failed) == len(runs):
            first = failed[0]
            raise first.answer.refusal or RuntimeError(
                f"Every run failed. {first.point}: {first.answer.cause}"
            )
        return [run for run in runs if not isinstance(run.answer, TaskFailure)], failed

    def result(
        self, command: str, comparison: Comparison, failed: list[Run], **tables: pd.DataFrame
    ) -> Result:
        """The tables, and of each strategy's chosen point the details of the first replication."""
        keys, least, compared = comparison.keys, comparison.least, comparison.compared()
        details = comparison.details()
        notes, others = self._notes(comparison, details)
        if len(others):
            tables["warnings"] = others
        if least:
            finding = findings.demands_met(compared, keys, least)
        else:
            finding = findings.trade_off(compared, keys, comparison.in_doubt)
        return Result(
            command=command,
            name=self.scenario.name,
            finding=finding + findings.star(notes),
            tables=tables | comparison.tables() | self._links(details),
            facts={
                "strategies": list(self.scenario.strategies),
                "keys": keys,
                "test_keys": comparison.test_keys(),
                "demands": least,
                "baseline": self.sweep.baseline,
                "replications": self.sweep.replications,
                "worlds": {run.point.strategy: run.answer["facts"] for run in details},
            },
            models={run.point.strategy: run.answer["model"] for run in details if run.answer["model"]},
            notes=[*comparison.notes(), *notes, *findings.life_notes(comparison.points)],
            failures=_described(failed),
            scenario=to_yaml(self.scenario),
            inputs=self.hashes,
            scope=self.scope({run.point for run in comparison.runs}),
        )

    def _links(self, details: list[Run]) -> dict[str, pd.DataFrame]:
        """Those of the runs shown in detail, if they share their network."""
        point = details[0].point
        sites = [
            (run.point.scenario.network, run.point.scenario.seed + run.replication - 1) for run in details
        ]
        if any(site != sites[0] for site in sites) or not isinstance(inputs := self.inputs[point], Inputs):
            return {}
        bare = point.scenario.model_copy(update={"data": None, "alarms": None})
        return {"links": link_table(lay_out(bare, replace(inputs, dataset=None), sites[0][1]))}

    def _notes(self, comparison: Comparison, details: list[Run]) -> tuple[list[str], pd.DataFrame]:
        """The notes of the runs shown in detail, and a table of any others."""
        shown = {
            run.point.strategy: [*inputs.notes, *map(Note.of, run.answer["notes"])]
            for run in details
            if isinstance(inputs := self.inputs[run.point], Inputs)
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


def _described(failed: list[Run]) -> list[str]:
    """A line for each point and cause."""
    replications: dict[tuple[Point, str], list[int]] = {}
    for run in failed:
        replications.setdefault((run.point, run.answer.cause), []).append(run.replication)
    return [
        f"{point}, replication{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}: {cause}"
        for (point, cause), numbers in replications.items()
    ]


def run_sweep(planned: PlannedSweep, workers: Workers) -> Result:
    finished, failed = planned.perform(workers)
    return planned.result("sweep", Comparison(finished, planned.scenario, planned.sweep), failed)
