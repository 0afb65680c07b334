"""The commands that run, check and plan scenarios, and that tell what those may hold."""

import json
import re
import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wsnmerge.cli.options import Command, Force, Plugins, option, out_option, takes
from wsnmerge.cli.terminal import progress, say, show, show_prose, show_table
from wsnmerge.errors import InputError, suggest

Source = Annotated[str, Argument(metavar="SCENARIO", help="A YAML file, or a bundled scenario such as fire.")]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting: --set 'strategies.*.budget=116 B'."),
]
_RECORDING = {
    "trace": option("", "Also save every network event, as JSON Lines.", bool, "--trace"),
    "replay": option("", "Also write replay.html, which plays the run in a browser.", bool, "--replay"),
}
_WORKERS = {
    "jobs": option("N", "Processes to use; by default one a core.", int, "--jobs", "-j", min=1),
    "scheduler": option("ADDRESS", "Run on the Dask cluster at this address."),
}
_DRAWING = {
    "style": option("NAME", "report; paper, which honours your matplotlibrc; or a matplotlib style."),
    "width": option("LENGTH", "Of every figure, such as 3.3in, 8.4cm or 240pt."),
    "columns": option("NAMES", "Those of summary.csv that tables show, such as accuracy,energy_j."),
}


def _study(command: str, about: str, own_options: dict[str, Any]) -> Command:
    """A command that simulates, and writes a results folder."""

    @takes(own_options)
    def study(
        source: Source,
        out: Annotated[Path | None, out_option("DIR", "The results folder; by default out/NAME.")] = None,
        sets: Sets = None,
        force: Force = False,
        plugins: Plugins = None,
        **options: Any,
    ) -> None:
        from wsnmerge.api import scenarios

        scenario = scenarios.load(source, sets)  # A wrong one is refused before the slow imports.

        from wsnmerge.api import studies

        perform = getattr(studies, command.replace("-", "_"))
        stem = re.sub(r"\W+", "-", scenario.name).strip("-")[:50] or "scenario"
        stem += "" if command == "run" else f"-{command}"
        with progress(f"{command} {scenario.name}") as update:
            for number in count(1):
                folder = out or Path("out", stem if number == 1 else f"{stem}-{number}")
                # A study refuses a taken folder before it starts, and accepts one that it can resume.
                try:
                    result = perform(scenario, out=folder, force=force, progress=update, **options)
                    break
                except InputError as error:
                    if out or error.file != folder or not folder.exists():
                        raise
        _present(result)

    study.__name__, study.__doc__ = command, about
    return study


run = _study("run", "Compare a scenario's strategies in one simulation each.", _RECORDING)
sweep = _study(
    "sweep",
    "Vary settings, with replications and intervals.\n\n"
    "A sweep that was stopped or extended does only what is missing.",
    _WORKERS,
)
decay = _study("decay", "Measure how a model's impact fades with its age.", _WORKERS)
learning_curves = _study("learning-curves", "Compare combining models with pooling data.", _WORKERS)


@takes(_DRAWING)
def report(folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")], **look: str) -> None:
    """Redraw a folder's figures and report, without simulating."""
    from wsnmerge.api.result import report

    columns = look.pop("columns", "").replace(",", " ").split()
    _present(report(folder, columns=columns, **look))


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


def check(scenario: Source, sets: Sets = None, plugins: Plugins = None) -> None:
    """List all errors of a scenario, and estimate its size."""
    from wsnmerge.api import checking

    verdict = checking.check(scenario, sets)
    for error in verdict.errors:
        say(f"Error: {error}")
    if verdict.errors:
        raise Exit(2)
    for note in dict.fromkeys(verdict.notes):
        say(f"Note: {note}")
    show(f"{scenario} is valid.")
    for name, text in verdict.size.items():
        show(f"  {name + ':':<10} {text}")


def plan(
    scenario: Source,
    out: Annotated[Path, out_option("FILE", "The new file.")] = Path("planned.yaml"),
    sets: Sets = None,
    force: Force = False,
    plugins: Plugins = None,
) -> None:
    """Choose the fewest LoRaWAN gateways that cover every node.

    Writes the scenario with those gateways and a map of margins, and reports a short trial.
    """
    from wsnmerge.api import planning

    planned = planning.plan(scenario, sets, out=out, force=force)
    for note in planned.notes:
        say(f"Note: {note}")
    for table in planned.overview():
        show_table(list(table.columns), table.to_numpy().tolist())
        show()
    show_prose(planned.finding)
    say(f"\nScenario: {out}\nMap:      {out.with_suffix('.png')}")
    say(f"Next: wsnmerge run {shlex.quote(str(out))}")


def list_choices(
    family: Annotated[str | None, Argument(help="Only this family, such as strategy or scenario.")] = None,
    plugins: Plugins = None,
) -> None:
    """List the bundled scenarios, and the kinds of every part."""
    from wsnmerge.api.scenarios import choices

    families = choices()
    if family is not None and family not in families:
        raise InputError(f"There is no family '{family}'. {suggest(family, families)}")
    width = max(len(kind) for kinds in families.values() for kind in kinds)
    for index, name in enumerate([family] if family else families):
        if index:
            show()
        show_table([name, ""], [(kind.ljust(width), about) for kind, about in families[name].items()])


def schema(plugins: Plugins = None) -> None:
    """Print a JSON Schema of scenarios, for completion in editors."""
    from wsnmerge.api.scenarios import json_schema

    show(json.dumps(json_schema(), indent=1))
