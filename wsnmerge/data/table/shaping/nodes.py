"""Which column names each row's node."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.table.attributes import is_label
from wsnmerge.data.table.shaping.quantities import lists_quantities
from wsnmerge.tables.columns import Column, marks_of
from wsnmerge.tables.layout.cells import matches
from wsnmerge.tables.names import key, without_path
from wsnmerge.tables.table import FILE, ORIGIN, SECTION, SHEET, Table

_KIND = "node|mote|stations?|stn|location|site|dev(?:ice)?|logger|sensors?|room|host|entity|thing|asset"
_NODE = re.compile(
    rf"(?:end|friendly)?({_KIND}|probe|serial|instance|standort|gerät|messstelle)"
    r"(?:id|uid|name|no|nr|number|code|address|eui|sn)?|eui|mac(?:address)?"
)


def kind_of_node(column: Column) -> str | None:
    """`station` for `Station No`; None for a name that is not a node's."""
    found = _NODE.fullmatch(column.called) or _NODE.fullmatch("".join(without_path(column.name)))
    return (found[1] or "address").removesuffix("ice") if found else None


def as_nodes(table: Table, column: Column) -> Column:
    """Among names, NA is one too, unless `missing` lists it. The new column takes the old one's place."""
    names = column.absent & matches(column.texts, "(?-i:NA|Na|na|Nan|Nat)")
    listed = {"na", "nan", "nat"} & set(map(key, marks_of(column.name, table.format)))
    if names.any() and not listed and (column.type == "text" or column.absent.all()):
        column = table.columns[column.name] = replace(column, type="text", absent=column.absent & ~names)
    return column


def is_discrete(column: Column, most: int) -> bool:
    """Whether a column holds a few names or whole numbers."""
    whole = column.type == "number" and not np.nansum(column.values % 1)
    return (column.type == "text" or whole) and column.missing.mean() < 0.5 and 2 <= column.distinct <= most


def determines(column: Column, other: Column) -> bool:
    """Whether rows that agree in one column agree in the other."""
    seen = np.zeros(len(column.texts) + 1, np.int64)
    seen[column.groups] = other.groups
    return bool((seen[column.groups] == other.groups).all())


def named_as_nodes(table: Table, free: list[Column]) -> list[Column]:
    """The columns that are called as nodes are, and hold several. `node` and `mote` come first."""
    found = []
    for column in filter(kind_of_node, free):
        # Addresses such as 1.10, or of 18 digits, differ as names and not as numbers.
        address = column.called not in ("sensor", "room", "probe") and column.missing.mean() < 0.5
        address = address and column.type != "time" and len(column.texts) <= len(table) // 20 + 1
        if is_discrete(column, len(table) // 2) or (address and len(column.categories()[1]) > 1):
            found.append(column)
    return sorted(found, key=lambda column: kind_of_node(column) not in ("node", "mote"))


def guess_node(table: Table, free: list[Column], taken: Floats | None) -> Column | None:
    """By its name; else by the file, sheet or section; else by what it holds. `taken` are the rows' times."""
    free = [column for column in free if column.name != FILE or table.files == [table.path]]
    named, parts = named_as_nodes(table, free), _parts(table, taken)
    if candidates := named + parts:
        best = candidates[0]
        for other in candidates[1:]:
            if determines(other, best) and _is_better(other, best, taken):
                best = other
        return best
    if (sections := table.find(SECTION)) and is_discrete(sections, len(table) // 2):
        return sections
    taking_turns = (column for column in free if taken is not None and _takes_turns(column, taken))
    alone = (c for c in filter(kind_of_node, free) if len(c.texts) == 1 and not c.absent.any())
    return next(taking_turns, None) or next(alone, None)


def _parts(table: Table, taken: Floats | None) -> list[Column]:
    """The sheet and the file, where they may be nodes and not days or quantities."""
    parts = []
    if table.joins_sheets and (taken is None or _running(table.columns[SHEET], taken) > 1.2 * _span(taken)):
        parts.append(table.columns[SHEET])
    if len(table.files) > 1 and FILE in table.columns and (origin := table.find(ORIGIN)):
        file = table.columns[FILE]
        parts.append(file if determines(file, origin) and determines(origin, file) else origin)
    return [part for part in parts if 1 < len(part.texts) < len(table) and not lists_quantities(part)]


def _is_better(finer: Column, best: Column, taken: Floats | None) -> bool:
    if determines(best, finer):
        # `location` says more than `location_id`.
        return kind_of_node(finer) == kind_of_node(best) and finer.type == "text" and best.type != "text"
    # The devices of a site run side by side; the files of a device follow one another.
    side_by_side = taken is not None and _running(finer, taken) > 1.2 * _running(best, taken)
    return side_by_side and kind_of_node(best) not in ("node", "mote")


def _span(taken: Floats) -> float:
    return float(np.nanmax(taken) - np.nanmin(taken))


def _running(column: Column, taken: Floats) -> float:
    """The time from the first to the last row of each value, summed."""
    groups = pd.Series(taken).groupby(column.codes)
    return float((groups.max() - groups.min()).sum())


def _takes_turns(column: Column, taken: Floats) -> bool:
    """Nodes report side by side, each at its own steady pace. Classes come in runs, or at random."""
    unnamed = re.fullmatch(r"column_\d+", column.name) is not None
    if is_label(column) or not is_discrete(column, min(10_000, len(taken) // 4)):
        return False
    if column.type == "text" and lists_quantities(column):
        return False
    order = np.argsort(taken, kind="stable")
    codes, times = column.codes[order], taken[order]
    counts = np.bincount(codes)
    if unnamed and len(counts) <= len(codes) // 20 and (np.diff(codes) != 0).mean() > 0.9:
        return bool(counts.max() < 3 * np.median(counts))
    steps = pd.Series(times).groupby(codes).diff().dropna()
    low, high = steps.quantile([0.25, 0.75])
    steady = low > 0.7 * high and (steps == 0).mean() < 0.02
    if column.type == "number" and not unnamed:
        # An hour of the day recurs steadily too, but only nodes share their times.
        return bool(steady and (np.diff(times) == 0).mean() > 0.4)
    return bool(steady and low * len(times) > 1.4 * _span(taken))
