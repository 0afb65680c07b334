"""The commands that help to write a scenario."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wsnmerge.cli.options import Node, Plugins, Sets, Source, Time, reads_tables
from wsnmerge.cli.terminal import say, show, show_prose, show_table
from wsnmerge.errors import InputError, suggest


@reads_tables
def init(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[TABLE]...", help="Your readings; without them, an example is written."),
    ] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The new file.")] = Path("scenario.yaml"),
    label: Annotated[str | None, Option(metavar="COLUMN", help="The classes, or a number to bin.")] = None,
    node: Node = None,
    time: Time = None,
    warn: Annotated[
        str | None, Option(metavar="CONDITION", help='Raise alarms on events such as "T < 0".')
    ] = None,
    lead: Annotated[
        str | None, Option(metavar="FROM,TO", help="Warn so long before them, such as 1h,6h.")
    ] = None,
    **settings: Any,
) -> None:
    """Write a commented scenario for a table.

    Columns that you do not name are guessed. An existing file is never overwritten.
    """
    from wsnmerge.api import starting, tables

    file = out / "scenario.yaml" if out.is_dir() else out
    table = tables.one_path(files) if files else None
    roles = starting.init(table, file, label, node, time or (), warn, lead, **settings)
    say(f"Wrote {file}" + (f", with {', '.join(roles)}." if roles else "."))
    say(f"Next: wsnmerge run {shlex.quote(str(file))}")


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
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The new file.")] = Path("planned.yaml"),
    sets: Sets = None,
    force: Annotated[bool, Option("--force", help="Overwrite the file and its map.")] = False,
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
