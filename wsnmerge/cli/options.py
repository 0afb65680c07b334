"""The arguments that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wsnmerge.errors import InputError


def _load(files: list[Path] | None) -> None:
    from wsnmerge.api.scenarios import load_plugins

    load_plugins(files or ())


Source = Annotated[
    str, Argument(metavar="SCENARIO", help="A YAML file, or the name of a bundled scenario, such as fire.")
]
Out = Annotated[
    Path | None, Option("--out", "-o", metavar="DIR", help="The results folder; by default out/NAME.")
]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting: --set 'strategies.*.budget=116 B'."),
]
Force = Annotated[bool, Option("--force", help="Overwrite earlier results.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", callback=_load, help="A Python file that defines your own kinds."),
]
"""A command that takes this finds the plugins loaded, those of installed packages too."""
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, metavar="N", help="Processes to use; by default one a core.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Node = Annotated[str | None, Option(metavar="COLUMN", help="Each row's node; or none.")]
Time = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="The time, twice for date and time; or none.")
]
Tables = Annotated[
    list[Path], Argument(metavar="FILE...", help="A table, a folder, or a pattern such as logs/*.csv.")
]


def _setting(metavar: str, about: str, kind: Any = str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=about)]


_READING = {
    "columns": _setting("A,B,...", "Names for the columns, in order."),
    "separator": _setting("CHAR", "Between cells; or tab, or spaces."),
    "decimal": _setting("CHAR", "The decimal mark: . or ,"),
    "encoding": _setting("NAME", "The text encoding, such as cp1250."),
    "skip": _setting("N", "The lines above the header.", int),
    "missing": _setting("MARK", "A further mark of a missing value.", list[str]),
    "codes": _setting("ACTION", "Error codes such as -9999: missing or keep."),
    "dates": _setting("ORDER", "day-first, month-first or year-first."),
    "ragged": _setting("ACTION", "For damaged rows: drop, pad or refuse."),
    "sheet": _setting("NAME", "The sheet of a workbook."),
    "shape": _setting("NAME", "long: a row a quantity; wide: a column a node; or tidy."),
    "quantity": _setting("NAME", "Long: the column of names. Wide: a name."),
    "value": _setting("COLUMN", "Long: the column of values."),
    "within": _setting("TIME", "Long: the most between rows of a reading."),
    "carry": _setting("TIME", "Long: how long a value holds."),
    "zone": _setting("NAME", "Of local times, such as Europe/Berlin."),
}
"""The table reader's settings, each for what a file leaves open."""
_KEYS = "|".join(["node", "time", *_READING])


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the reader's options. It takes those that were given as `**settings`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        if given["columns"]:
            given["columns"] = [name.strip() for name in given["columns"].split(",")]
        try:
            command(**{name: value for name, value in given.items() if value is not None})
        except InputError as error:
            error.message = as_options(error.message)
            error.key = error.key and re.sub(rf"^(?:data\.)?({_KEYS})$", r"--\1", error.key)
            raise

    *own, _ = signature(command).parameters.values()
    added = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _READING)
    with_options.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ |= _READING
    return with_options


def as_options(advice: str) -> str:
    """The reader's advice names keys of a scenario; without one, they are options."""

    def options(found: re.Match[str]) -> str:
        values = re.findall(r'"[^"]*"|[^, ]+', found[2]) if found[2] else [found[3] or ""]
        return "`" + " ".join(f"--{found[1]} {value}".strip() for value in values) + "`"

    return re.sub(rf"`({_KEYS})(?:: (?:\[([^`]*)\]|([^`]*)))?`", options, advice)
