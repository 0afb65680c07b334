"""The commands that give a Result, and write a results folder if asked to.

Each takes a scenario (a path, a bundled name or a dict) and `overrides` of its dotted keys. Nothing is
written unless `out` names a folder, and earlier results there are replaced only with `force`.
`progress` is called with the steps done and the steps in all.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wsnmerge import results
from wsnmerge.api.result import Folder, Result, report
from wsnmerge.errors import InputError
from wsnmerge.results.folder import in_use
from wsnmerge.scenario.inputs import read_inputs
from wsnmerge.scenario.load import Overrides, Source, load, located, to_yaml
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.studies.decay import PlannedDecay
from wsnmerge.studies.facts import told_settings
from wsnmerge.studies.learning_curves import PlannedCurves
from wsnmerge.studies.single import run_once
from wsnmerge.studies.sweep import PlannedSweep
from wsnmerge.studies.workers import Progress, Store, Workers

Study: TypeAlias = type[PlannedSweep | PlannedCurves]


def run(
    scenario: Source,
    overrides: Overrides | None = None,
    *,
    out: Folder | None = None,
    force: bool = False,
    progress: Progress | None = None,
    trace: bool = False,
    replay: bool = False,
) -> Result:
    """Simulate every strategy once, in the same world.

    `trace` saves the network's events in trace.jsonl. `replay` records the result's `replay`, and saves it
    with replay.html.
    """
    settings = load(scenario, overrides)
    if trace and out is None:
        raise InputError("A trace is saved in the results folder. Give `out` too.")
    with located(settings), TemporaryDirectory() as scratch:
        events = [Path(scratch, "trace.jsonl")] if trace else []
        work = partial(run_once, settings, progress, replay, *events)
        return _carry_out(work, "run", settings, read_inputs(settings).hashes, out, force, attached=events)


def sweep(
    scenario: Source,
    overrides: Overrides | None = None,
    *,
    out: Folder | None = None,
    force: bool = False,
    progress: Progress | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Simulate every point of the `sweep` block in every replication.

    It uses `jobs` processes (by default, all cores) or the Dask cluster at `scheduler`. Runs that `out` holds
    already are not repeated. A point that fails is listed in the result's `failures`, and raises nothing.
    """
    workers = Workers(Store(out), jobs, scheduler, progress)
    return _study(PlannedSweep, load(scenario, overrides), workers, out, force)


def learning_curves(
    scenario: Source,
    overrides: Overrides | None = None,
    *,
    out: Folder | None = None,
    force: bool = False,
    progress: Progress | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Compare combining the models of batches with pooling their rows, as the `learning_curves` block says.

    Workers, finished trials in `out` and failures are treated as by `sweep`.
    """
    workers = Workers(Store(out), jobs, scheduler, progress)
    return _study(PlannedCurves, load(scenario, overrides), workers, out, force)


def decay(
    scenario: Source,
    overrides: Overrides | None = None,
    *,
    out: Folder | None = None,
    force: bool = False,
    progress: Progress | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """A sweep that also measures the impact of each round and each node, and the recovery from a drift."""
    workers = Workers(Store(out), jobs, scheduler, progress)
    return _study(PlannedDecay, load(scenario, overrides), workers, out, force)


def _study(kind: Study, scenario: Scenario, workers: Workers, out: Folder | None, force: bool) -> Result:
    with located(scenario):
        study = kind(scenario)
        work = partial(study.run, workers)
        return _carry_out(work, study.command, scenario, study.hashes, out, force, study.scope())


def _carry_out(
    work: Callable[[], results.Result],
    command: str,
    scenario: Scenario,
    hashes: dict[str, str],
    out: Folder | None,
    force: bool,
    scope: Collection[str] = (),
    attached: Iterable[Path] = (),
) -> Result:
    """The folder is checked before the work begins, held during it, and drawn once the tables are safe."""
    if out is None:
        return _described(work(), scenario, hashes)
    inputs = [Path(path) for path in (*hashes, scenario.document.file) if path]
    destination = results.Destination(Path(out).expanduser(), command, force, scope, inputs)
    destination.check()
    with in_use(destination.folder):
        destination.save(result := _described(work(), scenario, hashes), attached)
    report(destination.folder)
    return result


def _described(result: results.Result, scenario: Scenario, hashes: dict[str, str]) -> Result:
    """With what every study tells of its scenario."""
    result.scenario, result.inputs = to_yaml(scenario), hashes
    result.facts["settings"] = told_settings(scenario, result.facts.get("keys", ()))
    if labels := {name: own.label for name, own in scenario.strategies.items() if own.label}:
        result.facts["labels"] = labels  # The names in the tables stay, for programs.
        result.finding = re.sub("“(.*?)”", lambda name: f"“{labels.get(name[1], name[1])}”", result.finding)
    return Result.of(result)
