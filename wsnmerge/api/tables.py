"""Looking at a table as a scenario would read it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wsnmerge.data import inspection
from wsnmerge.data.inspection import as_csv
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.understanding import understand
from wsnmerge.errors import InputError, suggest
from wsnmerge.files import write_whole
from wsnmerge.tables.files import as_pattern
from wsnmerge.units import counted


def table_format(settings: dict[str, Any]) -> Shaping:
    if unknown := [name for name in settings if name not in Shaping.model_fields]:
        raise InputError(f"Unknown setting. {suggest(unknown[0], Shaping.model_fields)}", key=unknown[0])
    try:
        return Shaping.model_validate(settings)
    except ValidationError as failure:
        first = failure.errors()[0]
        message = first["msg"].removeprefix("Value error, ").replace("Input should be", "Write")
        raise InputError(message.removesuffix(".") + ".", key=str(first["loc"][0])) from None


def one_path(paths: Sequence[Path]) -> Path:
    """What a shell has made of a pattern, as one path."""
    return as_pattern([path.expanduser() for path in paths])


def inspect(
    table: str | PathLike[str], *, node: str | None = None, time: str | Sequence[str] = (), **settings: Any
) -> inspection.Inspection:
    """The rows, columns, roles and doubts that the reader finds. `settings` are its own, such as `dates`."""
    times = [time] if isinstance(time, str) else time
    return inspection.inspect(Path(table).expanduser(), table_format(settings), node, times)


def tidy(
    table: Path, out: Path, force: bool, node: str | None = None, time: Sequence[str] = (), **settings: Any
) -> tuple[str, list[str]]:
    """Write the table with a row for each reading. Gives what was written, and the reader's notes."""
    if out.is_dir() or ((out.exists() or out.is_symlink()) and not force):
        raise InputError("This exists already, and is left as it is. Name a new file, or write --force.", out)
    if out.suffix.lower() in (".xlsx", ".parquet", ".json", ".jsonl", ".gz", ".zip"):
        raise InputError("`tidy` writes CSV. End the name in .csv.", out)
    shaping = table_format(settings)
    found = understand(table, shaping, node, time)
    if out.exists() and any(out.samefile(file) for file in found.table.files):
        raise InputError("This is the table that is read. Name another file with --out.", out)
    content, notes = as_csv(found, shaping.zone)
    write_whole(out, content)
    timing = " and ".join(column.name for column in found.timing)
    roles = f"node: {found.node.name if found.node else 'none'}, time: {timing or 'none'}"
    return f"{counted(len(found.table), 'row')}, with {roles}", [*found.table.notes, *found.notes, *notes]
