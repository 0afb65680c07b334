"""The commands that work on files, without a scenario."""

import json
import re
import shlex
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wsnmerge.cli.options import Command, Force, Plugins, option, out_option, takes
from wsnmerge.cli.terminal import say, show, show_table
from wsnmerge.errors import InputError

Tables = Annotated[list[Path], Argument(metavar="FILE...", help="A table, a folder, or logs/*.csv.")]
_MERGING = {
    "operator": option("NAME", "merge (the default), restrict, merge-then-restrict or restrict-then-merge."),
    "scheme": option("YAML", "A scheme, such as chain, or a tree such as [[0, 1], 2]."),
    "weights": option("NAME", "By default the paper's, extent."),
    "beta": option("SHARE", "What earlier models keep at each merge.", float),
    "conjectured": option("SHARE", "How much a conjectured element counts beside a guaranteed one.", float),
    "by": option("NAME", "Take the mean (the default), least or greatest value."),
    "ranges": option("NAME=LOW:HIGH", "An attribute's range, for rules.", list[str], "--range"),
    "class_property": option("NAME", "The GeoJSON property of the class; may be repeated.", list[str]),
    "budget": option("N", "The most elements; the result is approximate.", int, min=1),
}
_EXPORTING = {
    "strategy": option("NAME", "Whose model, if there are several."),
    "node": option("NAME", "Whose model, where each node has its own."),
    "budget": option("BYTES", "The most flash for the model's tables, such as 4kB."),
    "library": option("", "Write a node's C library, not a model.", bool, "--library"),
}
_DRAFTING = {
    "label": option("COLUMN", "The classes, or a number to bin."),
    "warn": option("CONDITION", 'Raise alarms on events such as "T < 0".'),
    "lead": option("FROM,TO", "Warn so long before them, such as 1h,6h."),
}
_READING = {
    "node": option("COLUMN", "Each row's node; or none."),
    "time": option("COLUMN", "The time, twice for date and time; or none.", list[str]),
    "columns": option("A,B,...", "Names for the columns, in order."),
    "separator": option("CHAR", "Between cells; or tab, or spaces."),
    "decimal": option("CHAR", "The decimal mark: . or ,"),
    "encoding": option("NAME", "The text encoding, such as cp1250."),
    "skip": option("N", "The lines above the header.", int),
    "missing": option("MARK", "A further mark of a missing value.", list[str]),
    "codes": option("ACTION", "Error codes such as -9999: missing or keep."),
    "dates": option("ORDER", "day-first, month-first or year-first."),
    "ragged": option("ACTION", "For damaged rows: drop, pad or refuse."),
    "sheet": option("NAME", "The sheet of a workbook."),
    "shape": option("NAME", "long: a row a quantity; wide: a column a node; or tidy."),
    "quantity": option("NAME", "Long: the column of names. Wide: a name."),
    "value": option("COLUMN", "Long: the column of values."),
    "within": option("TIME", "Long: the most between rows of a reading."),
    "carry": option("TIME", "Long: how long a value holds."),
    "zone": option("NAME", "Of local times, such as Europe/Berlin."),
}
"""The table reader's settings, each for what a file leaves open."""
_KEYS = "|".join(_READING)


def _reads_tables(command: Command) -> Command:
    """Splits --columns, and lets the reader's errors speak of options."""

    @wraps(command)
    def reading(**given: Any) -> None:
        if "columns" in given:
            given["columns"] = [name.strip() for name in given["columns"].split(",")]
        try:
            command(**given)
        except InputError as error:
            error.message = _as_options(error.message)
            error.key = error.key and re.sub(rf"^(?:data\.)?({_KEYS})$", r"--\1", error.key)
            raise

    return reading


def _as_options(advice: str) -> str:
    """The reader's advice names keys of a scenario; without one, they are options."""

    def options(found: re.Match[str]) -> str:
        values = re.findall(r'"[^"]*"|[^, ]+', found[2]) if found[2] else [found[3] or ""]
        return "`" + " ".join(f"--{found[1]} {value}".strip() for value in values) + "`"

    return re.sub(rf"`({_KEYS})(?:: (?:\[([^`]*)\]|([^`]*)))?`", options, advice)


@takes(_MERGING)
def merge(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="Saved spaces, rules, PMML or GeoJSON, oldest first.")
    ],
    out: Annotated[Path, out_option("FILE", "Ends in .json, .geojson, .txt, .png, .pdf or .svg.")],
    force: Force = False,
    plugins: Plugins = None,
    **options: Any,
) -> None:
    """Merge or restrict classifiers and maps."""
    from wsnmerge.api.algebra import merge_files

    say(merge_files(models, out, force=force, **options))


def paper(
    out: Annotated[Path, out_option("DIR", "For the table and the pictures.")] = Path("out/paper"),
    force: Force = False,
) -> None:
    """Work through the examples of Giabbanelli and Peters (2015)."""
    from wsnmerge.api.paper import paper

    table, assumed = paper(out.expanduser(), force)
    rows = [
        [source, quantity, f"{stated:.4g}", f"{ours:.4g}", "yes" if agrees else "NO"]
        for source, quantity, stated, ours, agrees, _ in table.to_numpy()
    ]
    show_table(["in the paper", "quantity", "paper", "ours", "agrees"], rows, labels=2)
    show("\nThe examples follow the paper's text. We assumed:")
    for sentence in assumed:
        show(f"- {sentence}")
    show(f"\n{table['agrees'].sum()} of {len(table)} figures agree, within the paper's rounding.")
    say(f"Wrote {out}.")


@takes(_READING)
@_reads_tables
def inspect(
    files: Tables,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    **settings: Any,
) -> None:
    """Show how a table is understood.

    The options are also keys of a scenario's `data` block.
    """
    from wsnmerge.api import tables

    found = tables.inspect(tables.one_path(files), **settings)
    for note in found.notes:
        say(f"Note: {note}")
    if as_json:
        show(json.dumps(found.as_dict(), indent=1))
        return
    rows = []
    for each in found.columns:
        mean = "" if each.mean is None else f"{each.mean:.6g}"
        rows.append([each.name, each.type, f"{each.missing:,}", mean, each.span, each.role])
    show_table(["column", "type", "missing", "mean", "values", "role"], rows)
    show(f"\n{found.rows:,} rows")
    show(f"shape: {found.shape}, node: {found.node or 'none'}, time: {' and '.join(found.time) or 'none'}")


@takes(_READING)
@_reads_tables
def tidy(
    files: Tables,
    out: Annotated[Path, out_option("FILE", "The new CSV file.")],
    force: Force = False,
    **settings: Any,
) -> None:
    """Write a table as it is understood: time, node, and a column for each quantity.

    Columns that you do not name are guessed.
    """
    from wsnmerge.api import tables

    written, notes = tables.tidy(tables.one_path(files), out, force, **settings)
    for note in notes:
        say(f"Note: {_as_options(note)}")
    say(f"Wrote {out}: {written}.")


@takes(_DRAFTING | _READING)
@_reads_tables
def init(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[TABLE]...", help="Your readings; without them, an example is written."),
    ] = None,
    out: Annotated[Path, out_option("FILE", "The new file.")] = Path("scenario.yaml"),
    **settings: Any,
) -> None:
    """Write a commented scenario for a table.

    Columns that you do not name are guessed. An existing file is never overwritten.
    """
    from wsnmerge.api import starting, tables

    file = out / "scenario.yaml" if out.is_dir() else out
    table = tables.one_path(files) if files else None
    roles = starting.init(table, file, **settings)
    say(f"Wrote {file}" + (f", with {', '.join(roles)}." if roles else "."))
    say(f"Next: wsnmerge run {shlex.quote(str(file))}")


@takes(_EXPORTING)
def export(
    out: Annotated[Path, out_option("NAME.h", "The header; with --library, a folder.")],
    source: Annotated[
        Path | None, Argument(metavar="RESULTS", help="A run's results folder, or a saved space.")
    ] = None,
    force: Force = False,
    plugins: Plugins = None,
    **options: Any,
) -> None:
    """Write a model, or a node's work, as C for a device."""
    from wsnmerge.api.exporting import export

    show(export(source, out, force=force, **options).text)
