"""The commands that help to write a scenario."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wsnmerge.cli.options import Node, Plugins, Reading, Sets, Source, Time, reader_options, reads_tables
from wsnmerge.cli.terminal import say, show, show_table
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
    **reading: Any,
) -> None:
    """Write a commented scenario for a table.

    Columns that you do not name are guessed. An existing file is never overwritten.
    """
    settings = Reading.given(reading)
    from wsnmerge.api import starting, tables

    file = out / "scenario.yaml" if out.is_dir() else out
    with reader_options():
        roles = starting.init(
            tables.one_path(files) if files else None, file, label, node, time or (), **settings
        )
    say(f"Wrote {file}" + (f", with {', '.join(roles)}." if roles else "."))
    say(f"Next: wsnmerge run {shlex.quote(str(file))}")


def check(scenario: Source, sets: Sets = None, plugins: Plugins = None) -> None:
    """List all errors of a scenario, and estimate its size."""
    from wsnmerge.api import checking
    from wsnmerge.api.scenarios import load_plugins

    load_plugins(plugins or ())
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


def list_choices(
    family: Annotated[str | None, Argument(help="Only this family, such as strategy or scenario.")] = None,
    plugins: Plugins = None,
) -> None:
    """List the bundled scenarios, and the kinds of every part."""
    from wsnmerge.api.scenarios import choices, load_plugins

    load_plugins(plugins or ())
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
    from wsnmerge.api.scenarios import json_schema, load_plugins

    load_plugins(plugins or ())
    show(json.dumps(json_schema(), indent=1))
