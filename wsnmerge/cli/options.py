"""The arguments that several commands share."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


class Reading:
    """The table reader's settings, each for what a file leaves open."""

    Columns = Annotated[str | None, Option(metavar="A,B,...", help="Names for the columns, in order.")]
    Separator = Annotated[str | None, Option(metavar="CHAR", help="Between cells; or tab, or spaces.")]
    Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")]
    Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as cp1250.")]
    Skip = Annotated[int | None, Option(metavar="N", help="The lines above the header.")]
    Missing = Annotated[list[str] | None, Option(metavar="MARK", help="A further mark of a missing value.")]
    Codes = Annotated[
        str | None, Option(metavar="ACTION", help="Error codes such as -9999: missing or keep.")
    ]
    Dates = Annotated[str | None, Option(metavar="ORDER", help="day-first, month-first or year-first.")]
    Ragged = Annotated[str | None, Option(metavar="ACTION", help="For damaged rows: drop, pad or refuse.")]
    Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
    Shape = Annotated[
        str | None, Option(metavar="NAME", help="long: a row a quantity; wide: a column a node; or tidy.")
    ]
    Quantity = Annotated[str | None, Option(metavar="NAME", help="Long: the column of names. Wide: a name.")]
    Value = Annotated[str | None, Option(metavar="COLUMN", help="Long: the column of values.")]
    Within = Annotated[str | None, Option(metavar="TIME", help="Long: the most between rows of a reading.")]
    Carry = Annotated[str | None, Option(metavar="TIME", help="Long: how long a value holds.")]
    Zone = Annotated[str | None, Option(metavar="NAME", help="Of local times, such as Europe/Berlin.")]

    @staticmethod
    def given(reading: dict[str, Any]) -> dict[str, Any]:
        """The options that were given, as a scenario would write them."""
        given = dict(reading)
        if given["columns"]:
            given["columns"] = [name.strip() for name in given["columns"].split(",")]
        return {name: value for name, value in given.items() if value is not None}


_READING = {
    name.lower(): option for name, option in vars(Reading).items() if name.istitle() and name.isalpha()
}
_KEYS = "|".join(["node", "time", *_READING])


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the reader's options, which it takes as `**reading`."""
    *own, _ = signature(command).parameters.values()
    added = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _READING)
    command.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ |= _READING
    return command


def as_options(advice: str) -> str:
    """The reader's advice names keys of a scenario; without one, they are options."""

    def options(found: re.Match[str]) -> str:
        values = re.findall(r'"[^"]*"|[^, ]+', found[2]) if found[2] else [found[3] or ""]
        return "`" + " ".join(f"--{found[1]} {value}".strip() for value in values) + "`"

    return re.sub(rf"`({_KEYS})(?:: (?:\[([^`]*)\]|([^`]*)))?`", options, advice)


@contextmanager
def reader_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.message = as_options(error.message)
        error.key = error.key and re.sub(rf"^(?:data\.)?({_KEYS})$", r"--\1", error.key)
        raise
