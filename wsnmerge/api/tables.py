"""Looking at a table as a scenario would read it."""

from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wsnmerge.errors import InputError, suggest
from wsnmerge.tables import inspection
from wsnmerge.tables.options import TableFormat


def table_format(settings: dict[str, Any]) -> TableFormat:
    if unknown := [name for name in settings if name not in TableFormat.model_fields]:
        raise InputError(f"Unknown setting. {suggest(unknown[0], TableFormat.model_fields)}", key=unknown[0])
    try:
        return TableFormat.model_validate(settings)
    except ValidationError as failure:
        first = failure.errors()[0]
        message = first["msg"].removeprefix("Value error, ").replace("Input should be", "Write")
        raise InputError(message.removesuffix(".") + ".", key=str(first["loc"][0])) from None


def inspect(table: str | PathLike[str], **settings: Any) -> inspection.Inspection:
    """The rows, columns and doubts that the reader finds. `settings` are the reader's, such as `dates`."""
    return inspection.inspect(Path(table).expanduser(), table_format(settings))
