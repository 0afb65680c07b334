"""From a row for each quantity to a row for each reading."""

import numpy as np
import pandas as pd
import pyarrow as pa

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.arrays import rank_within
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.devices import PART
from wsnmerge.data.table.shaping.long import UNITS, Long
from wsnmerge.data.table.shaping.nodes import determines
from wsnmerge.data.table.shaping.quantities import are_quantities, split_names, without_shared_path
from wsnmerge.data.table.shaping.timeline import read_times
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.files import check_size
from wsnmerge.tables.formats.platforms import MEASUREMENT
from wsnmerge.tables.layout.cells import TEXT, Texts, joined, matches
from wsnmerge.tables.names import some
from wsnmerge.tables.table import Table
from wsnmerge.units import DAY, counted, duration

NODE = "node"
WITHIN = 60.0
CARRY = DAY


def pivot(
    table: Table, long: Long, timing: list[Column], unit: float | None, shaping: Shaping
) -> tuple[Table, str | None]:
    """The new table, and the name of its column of nodes."""
    naming, values = long.names, long.values
    notes = [f"Each row holds one quantity: '{naming.name}' names it, and '{values.name}' has its value."]
    nodes, node_names, quantities, names = _series(long, notes)
    taken = read_times(table, timing, nodes * len(names) + quantities, unit, [], shaping.zone)
    others = [c for c in table.columns.values() if c not in (naming, values, long.node, *timing)]
    quantities, names = _told_apart(nodes, taken, quantities, names, others, notes)

    usable = (quantities >= 0) & (nodes >= 0) & ~np.isnan(taken)
    rows = table.having(usable, "a time, a node and a quantity", notes)
    rows = rows[np.lexsort((taken[rows], quantities[rows], nodes[rows]))]
    rows, turns, step = _without_copies(rows, nodes * len(names) + quantities, taken, values, notes)
    order = np.lexsort((taken[rows], turns, nodes[rows]))
    rows, turns = rows[order], turns[order]
    within = min(WITHIN, step / 3) if shaping.within is None else shaping.within
    groups = nodes[rows] * (turns.max() + 1) + turns
    opens = _opens_reading(groups, taken[rows], quantities[rows], within, notes)
    reading, first = np.cumsum(opens) - 1, rows[opens]
    check_size(table.path, rows=len(first), columns=len(names))

    shown = np.lexsort((nodes[first], taken[first]))
    cells = {column.name: column.cells(first[shown]) for column in timing}
    node = long.node.name if long.node else NODE if node_names else None
    if node:
        cells[node] = pa.array(node_names, TEXT).take(nodes[first[shown]])
    for column in _describing(others, long, rows, first[reading], notes):
        cells[column.name] = column.cells(first[shown])
    units = next((column for column in others if column.called in UNITS), None)
    carried, longest = [], CARRY if shaping.carry is None else shaping.carry
    for quantity, name in enumerate(names):
        source = np.full(len(first), -1)
        own = quantities[rows] == quantity
        source[reading[own]] = rows[own]
        if (source < 0).any() and (shaping.carry is not None or _on_change(long, rows[own], nodes)):
            before, source = source, _carry(source, nodes[first], taken[first], longest)
            carried += [name] * bool((before != source).any())
        cells[f"{name}_value" if name in cells else name] = _values(values, units, source[shown])
    if carried:
        span = duration(longest)
        fact = f"Where a reading lacks {some(carried)}, the last value is carried forward for up to {span}."
        notes.append(Note("carry", fact, "`carry` decides this."))
    return table.rearranged(cells, first[shown], notes), node


def _series(long: Long, notes: list[str]) -> tuple[Ints, list[str], Ints, list[str]]:
    """Each row's node, the nodes' names, each row's quantity, and the quantities' names."""
    codes, names = long.names.categories()
    pairs = None if long.node and len(long.node.texts) > 1 else _node_and_quantity(long, names)
    if pairs is None:
        owners, owner_names = long.node.categories() if long.node else (np.zeros(len(codes), np.int64), [])
        return owners, owner_names, *_in_order(codes, without_shared_path(names))
    owners, found = pd.factorize(np.array([pair[0] if pair else None for pair in pairs], object))
    notes.append(f"'{long.names.name}' also names the node: {some(list(found), 3)}.")
    if left := [name for name, pair in zip(names, pairs, strict=True) if pair is None]:
        notes.append(f"These name no node: {some(left)}.")
    codes, row_owners = np.where(np.append(owners, -1)[codes] < 0, -1, codes), np.append(owners, -1)[codes]
    return row_owners, list(found), *_in_order(codes, [pair[1] if pair else "" for pair in pairs])


def _node_and_quantity(long: Long, names: list[str]) -> list[tuple[str, str] | None] | None:
    plain = iter(split_names([name for name in names if PART not in name.partition(".")[2]]))
    parts = (name.partition(".")[2].partition(PART) for name in names)
    pairs = [(entity, part) if mark else next(plain) for entity, mark, part in parts]
    found = [pair for pair in pairs if pair]
    nodes, quantities = ({pair[side] for pair in found} for side in (0, 1))
    if 2 * len(found) <= len(names):
        return None
    if long.names.called in ("entityid", "topic"):
        return pairs if len(quantities) < len(found) or are_quantities(list(quantities)) else None
    # `air_temperature` and `soil_temperature` are no two nodes, nor are paths such as 3303/0/5700.
    alike = len(nodes) > 1 and len(found) > 0.6 * len(nodes) * len(quantities)
    measured = any(are_quantities([node]) for node in nodes) or not any(map(str.isalpha, "".join(names)))
    return pairs if alike and not measured else None


def _in_order(codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    """Equal names become one, in the order in which the file first has them."""
    numbers, distinct = pd.factorize(np.array([*names, None], object)[codes])
    return numbers, list(distinct)


def _told_apart(
    nodes: Ints, taken: Floats, quantities: Ints, names: list[str], others: list[Column], notes: list[str]
) -> tuple[Ints, list[str]]:
    """Where a quantity has two values at a time, as at two depths, what differs joins its name."""
    keys = pd.DataFrame({"series": nodes * len(names) + quantities, "time": taken})
    repeats = keys.duplicated().mean()
    for column in others:
        few = 1 < len(column.texts) <= 32 and column.type != "time" and column.name not in ("table", "file")
        splits = few and repeats > 0.05 and keys.assign(by=column.codes).duplicated().mean() < repeats / 10
        # The temperatures of `air` and of `soil` are two quantities, even at different times.
        if not (splits or column.name == MEASUREMENT):
            continue
        several = pd.Series(column.codes).groupby([quantities, nodes]).nunique().groupby(level=0).max() > 1
        if several.any():
            notes.append(f"A node has a quantity several times, so '{column.name}' is part of its name.")
            parts = column.texts.to_pylist()
            full = [f"{name} {end}" if several[n] else name for n, name in enumerate(names) for end in parts]
            return _in_order(np.where(quantities < 0, -1, quantities * len(parts) + column.codes), full)
    return quantities, names


def _without_copies(
    rows: Ints, series: Ints, taken: Floats, values: Column, notes: list[str]
) -> tuple[Ints, Ints, float]:
    """Of rows sorted by series and time: those that are no copies, and how many before each have its time.

    Also the usual time between the rows of the quickest series.
    """
    steps = np.where(np.diff(series[rows]) == 0, np.diff(taken[rows]), np.nan)
    usual = pd.Series(steps).where(steps > 0).groupby(series[rows[1:]]).median()
    copies = np.append(False, (steps == 0) & (np.diff(values.codes[rows]) == 0))
    again = np.append(False, steps == 0)[~copies]
    if copies.any():
        notes.append(f"Dropped copies of {counted(copies.sum(), 'row')}.")
    if again.any():
        fact = f"A quantity has another value at the same time and node in {counted(again.sum(), 'row')}."
        notes.append(Note("same-time", fact, "Both are kept. If they are of two nodes, write `node`."))
    turns = rank_within(np.cumsum(~again))[0]
    return rows[~copies], turns, usual.fillna(np.inf).to_numpy().min(initial=np.inf)


def _opens_reading(groups: Ints, taken: Floats, quantities: Ints, within: float, notes: list[str]) -> Bools:
    """Which rows, sorted by group and time, begin a reading."""
    steps = np.append(np.inf, np.where(np.diff(groups) == 0, np.diff(taken), np.inf))
    opens: Bools = steps > within
    # A run of rows that has a quantity twice is no one reading, so each of its times stands alone.
    runs = np.cumsum(opens)
    twice = pd.DataFrame({"run": runs, "quantity": quantities}).duplicated().to_numpy()
    opens |= np.isin(runs, runs[twice]) & (steps > 0)
    if (steps[~opens] > 0).any():
        fact = f"Quantities logged up to {duration(float(f'{within:.3g}'))} apart are one reading."
        notes.append(Note("within", fact, "It has the time of the first. `within` decides this."))
    return opens


def _describing(others: list[Column], long: Long, rows: Ints, firsts: Ints, notes: list[str]) -> list[Column]:
    """The columns that say something of a whole reading, and not of one quantity."""
    steady = (c for c in others if c.called not in UNITS and (c.groups[rows] == c.groups[firsts]).all())
    kept = [column for column in steady if len(column.texts) == 1 or not determines(long.names, column)]
    if left := [column.name for column in others if column not in kept]:
        notes.append(f"Left out, as they describe single quantities: {some(left, 10)}.")
    return kept


def _on_change(long: Long, rows: Ints, nodes: Ints) -> bool:
    """Whether a quantity is logged only when it changes: it is coarse, and yet never repeats."""
    if long.names.called == "entityid":  # Home Assistant records nothing else.
        return True
    same_node = np.diff(nodes[rows]) == 0
    if same_node.sum() < 5 or (np.diff(long.values.codes[rows]) == 0)[same_node].mean() > 0.01:
        return False
    changes = np.abs(np.diff(long.values.values[rows]))[same_node]
    smallest = changes < 1.5 * np.fmin.reduce(changes[changes > 0], initial=np.inf)
    return bool(np.isnan(changes).all() or smallest.sum() >= max(5, len(changes) / 20))


def _carry(source: Ints, nodes: Ints, taken: Floats, longest: float) -> Ints:
    last = np.maximum.accumulate(np.where(source >= 0, np.arange(len(source)), 0))
    age = taken - taken[last]
    fresh = (nodes[last] == nodes) & (age >= 0) & (age <= longest)
    return np.where(fresh, source[last], -1)


def _values(values: Column, units: Column | None, source: Ints) -> Texts:
    """A quantity's cells. Where its unit changes, each cell says its own, so that none is mixed up."""
    gone = matches(values.texts, "unavailable|unknown")  # Home Assistant's words for no value.
    source = np.where(gone[values.codes[source]], -1, source)
    if units is None or len(np.setdiff1d(units.codes[source[source >= 0]], np.flatnonzero(units.absent))) < 2:
        return values.cells(source)
    return joined(values.cells(source), units.cells(np.where(np.isnan(values.values[source]), -1, source)))
