"""The commands that simulate, and write a results folder."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wsnmerge.cli.options import Force, Jobs, Out, Plugins, Scheduler, Sets, Source
from wsnmerge.cli.terminal import progress, say, show, show_prose, show_table
from wsnmerge.errors import InputError

Trace = Annotated[bool, Option("--trace", help="Also save every network event, as JSON Lines.")]
Replay = Annotated[bool, Option("--replay", help="Also write replay.html, which plays the run in a browser.")]


def run(
    scenario: Source,
    out: Out = None,
    sets: Sets = None,
    force: Force = False,
    plugins: Plugins = None,
    trace: Trace = False,
    replay: Replay = False,
) -> None:
    """Compare a scenario's strategies in one simulation each."""
    _study("run", scenario, out, sets, force, trace=trace, replay=replay)


def _with_workers(command: str, about: str) -> Callable[..., None]:
    def study(
        scenario: Source,
        out: Out = None,
        sets: Sets = None,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
        force: Force = False,
        plugins: Plugins = None,
    ) -> None:
        _study(command, scenario, out, sets, force, jobs=jobs, scheduler=scheduler)

    study.__name__, study.__doc__ = command, about
    return study


sweep = _with_workers(
    "sweep",
    "Vary settings, with replications and intervals.\n\n"
    "A sweep that was stopped or extended does only what is missing.",
)
decay = _with_workers("decay", "Measure how a model's impact fades with its age.")
learning_curves = _with_workers("learning-curves", "Compare combining models with pooling data.")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    style: Annotated[
        str,
        Option(metavar="NAME", help="report; paper, which honours your matplotlibrc; or a matplotlib style."),
    ] = "report",
    width: Annotated[
        str | None, Option(metavar="LENGTH", help="Of every figure, such as 3.3in, 8.4cm or 240pt.")
    ] = None,
    columns: Annotated[
        str, Option(metavar="NAMES", help="Those of summary.csv that tables show, such as accuracy,energy_j.")
    ] = "",
) -> None:
    """Redraw a folder's figures and report, without simulating."""
    from wsnmerge.api import studies

    _present(studies.report(folder, style, width, columns.replace(",", " ").split()))


def _study(
    command: str, source: str, out: Path | None, sets: list[str] | None, force: bool, **options: Any
) -> None:
    from wsnmerge.api.scenarios import load

    scenario = load(source, sets)

    from wsnmerge.api import studies

    study = getattr(studies, command.replace("-", "_"))
    stem = re.sub(r"\W+", "-", scenario.name).strip("-")[:50] or "scenario"
    stem += "" if command == "run" else f"-{command}"
    with progress(f"{command} {scenario.name}") as update:
        for number in count(1):
            folder = out or Path("out", stem if number == 1 else f"{stem}-{number}")
            # A study refuses a taken folder before it starts, and accepts one that it can resume.
            try:
                result = study(scenario, out=folder, force=force, progress=update, **options)
                break
            except InputError as error:
                if out or error.file != folder or not folder.exists():
                    raise
    _present(result)


def _present(result: Any) -> None:
    for note in result.notes:
        say(f"Note: {note}")
    table = result.overview()
    labels = 2 if "Setting" in table else 1 + len(result.facts.get("keys", ()))
    show_table(list(table.columns), table.to_numpy().tolist(), labels)
    show()
    show_prose(result.finding)
    for failure in result.failures:
        say(f"Failed: {failure}")
    say(f"\nTables:  {result.folder}\nReport:  {result.folder / 'report.html'}")
    if result.replay:
        say(f"Replay:  {result.folder / 'replay.html'}")
    say(f"Figures: {result.folder / 'figures'}")
    if result.failures:
        raise Exit(1)
