"""The commands that give a Result, and write a results folder if asked to.

Each takes a scenario (a path, a bundled name or a dict) and `overrides` of its dotted keys. Nothing is
written unless `out` names a folder, and earlier results there are replaced only with `force`.
`progress` is called with the steps done and the steps in all.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wsnmerge import results
from wsnmerge.api.result import Result, inches
from wsnmerge.errors import InputError
from wsnmerge.results import Destination
from wsnmerge.results.files import in_use
from wsnmerge.scenario.inputs import read_inputs
from wsnmerge.scenario.load import Overrides, Source, load, located, read_document, validate
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep
from wsnmerge.studies import learning_curves as curves
from wsnmerge.studies.decay import run_decay
from wsnmerge.studies.facts import told_settings
from wsnmerge.studies.single import run_once
from wsnmerge.studies.store import Store
from wsnmerge.studies.sweep import PlannedSweep, run_sweep
from wsnmerge.studies.workers import Progress, Workers

Folder: TypeAlias = str | PathLike[str]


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
    with (
        located(settings),
        _destination("run", out, force, settings, read_inputs(settings).hashes) as destination,
    ):
        if not trace:
            return _saved(run_once(settings, progress, None, replay), settings, destination)
        if destination is None:
            raise InputError("A trace is saved in the results folder. Give `out` too.")
        with TemporaryDirectory() as scratch:
            events = Path(scratch, "trace.jsonl")
            with events.open("w", encoding="utf-8") as file:
                result = run_once(settings, progress, file, replay)
            return _saved(result, settings, destination, [events])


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
    settings = load(scenario, overrides)
    with located(settings):
        planned = PlannedSweep(settings, settings.sweep or Sweep())
        with _destination("sweep", out, force, settings, planned.hashes, planned.scope()) as destination:
            return _saved(
                run_sweep(planned, _workers(destination, jobs, scheduler, progress)), settings, destination
            )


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
    settings = load(scenario, overrides)
    with located(settings):
        inputs, scope = read_inputs(settings), curves.scope(settings)
        with _destination("learning-curves", out, force, settings, inputs.hashes, scope) as destination:
            workers = _workers(destination, jobs, scheduler, progress)
            return _saved(curves.run_curves(settings, inputs, workers), settings, destination)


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
    settings = load(scenario, overrides)
    with located(settings):
        planned = PlannedSweep(settings, settings.sweep or Sweep(replications=1))
        with _destination("decay", out, force, settings, planned.hashes, planned.scope()) as destination:
            return _saved(
                run_decay(planned, _workers(destination, jobs, scheduler, progress)), settings, destination
            )


def report(
    folder: Folder, style: str = "report", width: str | float | None = None, columns: Sequence[str] = ()
) -> Result:
    """Draw the figures and report.html of a results folder again, and give what it holds."""
    from wsnmerge.report import draw  # matplotlib is slow to import, and only a folder needs it.
    from wsnmerge.report.replay.page import add_replay

    result = draw(Path(folder).expanduser(), style, inches(width), columns)
    add_replay(result)
    return Result.of(result)


@contextmanager
def _destination(
    command: str,
    out: Folder | None,
    force: bool,
    scenario: Scenario,
    read: Iterable[str | Path],
    scope: Collection[str] = (),
) -> Iterator[Destination | None]:
    """Where to save: checked before the work begins, held during it, and drawn once the tables are safe."""
    if out is None:
        yield None
        return
    inputs = [Path(path) for path in (*read, scenario.document.file) if path is not None]
    destination = Destination(
        Path(out).expanduser(), command, force, scope, inputs, partial(_scope_of, command, scenario)
    )
    destination.check()
    with in_use(destination.folder):
        yield destination
    report(destination.folder)


def _scope_of(command: str, beside: Scenario, resolved: Path) -> Collection[str]:
    """Of an earlier study, as if its scenario stood beside the new one."""
    if command == "run":
        return ()
    earlier = validate(replace(read_document(resolved), folder=beside.document.folder))
    if command == "learning-curves":
        return curves.scope(earlier)
    sweep = earlier.sweep or (Sweep(replications=1) if command == "decay" else Sweep())
    return PlannedSweep(earlier, sweep).scope()


def _workers(
    destination: Destination | None, jobs: int | None, scheduler: str | None, progress: Progress | None
) -> Workers:
    return Workers(Store(destination.folder if destination else None), jobs, scheduler, progress)


def _saved(
    result: results.Result, scenario: Scenario, destination: Destination | None, attached: Iterable[Path] = ()
) -> Result:
    if labels := {name: own.label for name, own in scenario.strategies.items() if own.label}:
        result.use_labels(labels)
    result.facts["settings"] = told_settings(scenario, result.facts.get("keys", ()))
    if destination is not None:
        destination.save(result, attached)
    return Result.of(result)
