"""Tables with a column for each node, or for each node and quantity."""

import re

import numpy as np
import pyarrow as pa

from wsnmerge.data.table.attributes import is_label, is_place, reason_to_leave_out
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.long import NODE
from wsnmerge.data.table.shaping.nodes import are_quantities, split_names, without_shared_path
from wsnmerge.errors import InputError
from wsnmerge.tables.columns import Column
from wsnmerge.tables.files import check_size
from wsnmerge.tables.layout.cells import TEXT
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.table import Table
from wsnmerge.units import counted

_NUMBERED_NODE = re.compile(r"(?:node|mote|station|device|logger)[ _#-]*\d+", re.IGNORECASE)
_STATISTICS = {"min", "max", "avg", "mean", "std", "sd", "tot", "sum", "hi", "high", "low", "raw"}

Spread = dict[Column, tuple[str, str]]
"""The node and the quantity of each column that belongs to one node."""


def _readings(free: list[Column]) -> list[Column]:
    numbers = (c for c in free if c.type == "number" and not (is_place(c) or is_label(c)))
    return [column for column in numbers if reason_to_leave_out(column) in (None, "empty")]


def _may_be_node(name: str) -> bool:
    return not are_quantities([name]) and _STATISTICS.isdisjoint(words(name))


def _by_name(columns: list[Column]) -> Spread:
    """The columns whose names hold a node, and a quantity that another node has too."""
    pairs = dict(zip(columns, split_names([column.name for column in columns]), strict=True))
    found = {column: pair for column, pair in pairs.items() if pair and _may_be_node(pair[0])}
    shared = [key(quantity) for _, quantity in found.values()]
    nodes = {node for node, quantity in found.values() if shared.count(key(quantity)) > 1}
    found = {column: pair for column, pair in found.items() if pair[0] in nodes}
    # In `bed 1` and `bed 2`, `bed` is no quantity.
    quantities = list({quantity for _, quantity in found.values()})
    return found if len(quantities) > 1 or are_quantities(quantities) else {}


def spread_of(table: Table, free: list[Column], shaping: Shaping) -> Spread:
    """For a table that is known to be wide."""
    columns = _readings(free)
    found = _by_name(columns)
    if 2 * len(found) <= len(columns):
        nodes = without_shared_path([column.name for column in columns])
        found = {column: (node, "value") for column, node in zip(columns, nodes, strict=True)}
    if shaping.quantity and len({quantity for _, quantity in found.values()}) == 1:
        found = {column: (node, shaping.quantity) for column, (node, _) in found.items()}
    if len(found) < 2:
        raise InputError(f"{table.path.name} has no two columns of readings to be nodes.", key="data.shape")
    return found


def is_clearly_wide(free: list[Column]) -> bool:
    """Whether the names leave no doubt, as `n1_temp`, `n1_rh`, `n2_temp` and `n2_rh` do."""
    columns = _readings(free)
    if len(columns) > 1 and all(_NUMBERED_NODE.fullmatch(column.name) for column in columns):
        return True
    found = _by_name(columns)
    nodes, quantities = ({pair[side] for pair in found.values()} for side in (0, 1))
    # `temp_2m` and `temp_max` are of one node.
    numbered = all(re.fullmatch(r"[^\W\d]+[ _#-]*\d+", node) for node in nodes)
    whole = len(columns) == len(found) == len(nodes) * len(quantities)
    return whole and numbered and len(quantities) > 1 and are_quantities(list(quantities))


def wide_hint(free: list[Column]) -> list[str]:
    """A note for a table without nodes whose columns might be some."""
    columns = _readings(free)
    found = list(_by_name(columns))
    if not found and len(columns) > 1:
        stems = {re.sub(r"\d+", "", column.name) for column in columns}
        filled = [column.values for column in columns if not column.missing.all()]
        spans = np.nanquantile(filled or [np.zeros(1)], [0.1, 0.9], axis=1).T
        middles = np.abs(spans.mean(axis=1))
        alike = middles.max() <= 3 * middles.min() or spans[:, 0].max() <= spans[:, 1].min()
        unknown = not are_quantities([column.name for column in columns]) or len(stems) == 1
        found = columns if alike and unknown and stems != {"column_"} else []
    if not found:
        return []
    names = some([column.name for column in found], 3)
    return [f"The columns {names} may each belong to a node of its own. If so, write `shape: wide`."]


def melt(table: Table, spread: Spread) -> Table:
    """A row for each node and time. Other columns are repeated for each node."""
    nodes = list(dict.fromkeys(node for node, _ in spread.values()))
    quantities = {key(quantity): quantity for _, quantity in reversed(spread.values())}
    by_pair = {(node, key(quantity)): column for column, (node, quantity) in spread.items()}
    if len(by_pair) < len(spread) or NODE in table.columns:
        raise InputError("Two columns name the same node and quantity, or one is called `node`.", table.path)
    shared = [column for column in table.columns.values() if column not in spread]
    check_size(table.path, rows=len(table) * len(nodes), columns=len(quantities) + len(shared) + 1)
    present = np.zeros((len(table), len(nodes)), bool)
    for column, (node, _) in spread.items():
        present[:, nodes.index(node)] |= column.present[column.codes]
    rows, owners = np.nonzero(present)
    cells = {column.name: column.cells(rows) for column in shared}
    cells[NODE] = pa.array(nodes, TEXT).take(owners)
    every, empty = np.arange(len(table)), pa.repeat(pa.scalar("", TEXT), len(table))
    for own in dict.fromkeys(quantity for _, quantity in by_pair):
        parts = [by_pair[node, own].cells(every) if (node, own) in by_pair else empty for node in nodes]
        name = f"{quantities[own]}_value" if quantities[own] in cells else quantities[own]
        cells[name] = pa.concat_arrays(parts).take(owners * len(table) + rows)
    note = f"The columns belong to {counted(len(nodes), 'node')}: {some(nodes, 3)}."
    if list(quantities) == ["value"]:
        note += " Their readings are called 'value'; `quantity` gives them another name."
    return table.rearranged(cells, rows, [note])
