"""Tables with a row for each quantity: finding their names and values, and making readings of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.attributes import is_label, is_place, reason_to_leave_out
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.devices import PART
from wsnmerge.data.table.shaping.nodes import (
    are_quantities,
    guess_node,
    is_discrete,
    kind_of_node,
    lists_quantities,
    named_as_nodes,
    split_names,
    without_shared_path,
)
from wsnmerge.data.table.shaping.timeline import read_times
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.files import check_size
from wsnmerge.tables.formats.platforms import FIELD, MEASUREMENT
from wsnmerge.tables.layout.cells import TEXT, Texts, joined, matches
from wsnmerge.tables.names import some, without_path, words
from wsnmerge.tables.table import Table
from wsnmerge.units import DAY, counted, duration

MAX_NAMES = 100_000
UNITS = ("unit", "units", "uom", "unitofmeasure", "unitofmeasurement", "einheit")
_VALUES = (
    *("value", "val", "wert", "messwert", "valor", "valeur", "valore", "reading", "measurement"),
    *("samplemeasurement", "state", "result", "dblv", "payload", "measurementvalue", "datavalue"),
)
_SURE = {"field", "variable", "parameter", "param", "quantity", "metric", "measurand", "pollutant"}
_SURE |= {"messgröße", "measurementid", "element"}
_LIKELY = {"measurement", "measure", "key", "name", "type", "channel", "property", "attribute", "sensor"}
_LIKELY |= {"tag", "topic", "series", "signal", "item", "entity"}
NODE = "node"
WITHIN = 60.0
CARRY = DAY


@dataclass(frozen=True)
class Long:
    names: Column
    values: Column
    node: Column | None


def find_long(
    table: Table, free: list[Column], taken: Floats, node: Column | None, shaping: Shaping
) -> Long | None:
    """None if the table has another shape. `free` are the columns without a role, and `taken` the times."""
    values = table.column(shaping.value, "data.value") if shaping.value else _values(free)
    if values is None:
        return None
    texts = [column for column in free if column is not values and _may_name(column)]
    if any(column.name == FIELD and len(column.texts) > 1 for column in texts):
        texts = [column for column in texts if column.name != MEASUREMENT]
    # A name such as `temperature` says more than a column called `type`, and several names more than one.
    texts.sort(key=lambda each: (len(each.texts) < 2, not lists_quantities(each), not _called(each, _SURE)))
    for names in [table.column(shaping.quantity, "data.quantity")] if shaping.quantity else texts:
        rest = [c for c in free if c not in (names, values) and c.called not in UNITS and c.name != FIELD]
        long = Long(names, values, node or _owner(table, rest, names, taken))
        if shaping.quantity or _is_long(long, taken, asked=shaping.shape == "long"):
            return long
    return None


def is_sure(long: Long) -> bool:
    """Whether names show it, and not only the pattern of the rows."""
    return _last_name(long.values) in _VALUES or _called(long.names, _SURE) or lists_quantities(long.names)


def _last_name(column: Column) -> str:
    return "".join(without_path(column.name.partition("(")[0]))


def _values(free: list[Column]) -> Column | None:
    """The column that is called so and holds numbers; else the only one of readings."""
    called = {_last_name(column): column for column in reversed(free) if not np.isnan(column.values).all()}
    named = [called[name] for name in _VALUES if name in called and called[name].type != "time"]
    # Beside several readings, `state` is a class.
    readings = [c for c in free if c.type == "number" and len(c.texts) > 1 and not reason_to_leave_out(c)]
    readings = [column for column in readings if not is_place(column)]
    if named and (_last_name(named[0]) != "state" or set(readings) <= {named[0]}):
        return named[0]
    return readings[0] if len(readings) == 1 and not are_quantities([readings[0].name]) else None


def _may_name(column: Column) -> bool:
    if column.called in UNITS or is_label(column):
        return False
    coded = _called(column, {"type", "channel", "key"}) or column.called == "id"
    named = column.type == "text" or _called(column, _SURE) or (coded and is_discrete(column, 50))
    usable = len(column.texts) <= min(MAX_NAMES, len(column.codes) // 2 + 1) and column.missing.mean() < 0.5
    no_node = kind_of_node(column) in (None, "sensor", "entity", "probe")
    return column.name == FIELD or (named and usable and no_node)


def _called(column: Column, names: set[str]) -> bool:
    return not names.isdisjoint(words(column.name))


def _owner(table: Table, rest: list[Column], names: Column, taken: Floats) -> Column | None:
    """The node. A column with a value for each quantity, such as OpenAQ's `sensors_id`, names a sensor."""
    several = [c for c in rest if len(c.texts) == 1 or len(names.texts) == 1 or not c.determines(names)]
    # What follows from the name alone, as a unit does, is no node unless it is called one.
    several = [c for c in several if kind_of_node(c) or not names.determines(c)]
    # Each node once at each time, as the rules for nodes expect.
    first = np.where(names.codes == np.bincount(names.codes).argmax(), taken, np.nan)
    found = guess_node(table, several, first)
    if found is not None and found is not names and (found in several or not found.determines(names)):
        return found
    # Where each node measures one thing, it has more values than there are quantities.
    single = (column for column in named_as_nodes(table, rest) if len(column.texts) > len(names.texts))
    return next((column for column in single if not lists_quantities(column)), None)


def _is_long(long: Long, taken: Floats, asked: bool) -> bool:
    names, node = long.names, long.node
    if len(names.texts) == 1:
        return _called(names, _SURE) and _last_name(long.values) in _VALUES
    owners = node.codes if node else np.zeros(len(taken), np.int64)
    order = np.lexsort((taken, owners))
    steps, turns = np.diff(taken[order]), np.diff(names.codes[order]) != 0
    same_node = np.diff(owners[order]) == 0
    # A class such as `rain` or `wind` never shares its time and node with another.
    together = (turns & (steps == 0))[same_node].sum() > 0.2 * same_node.sum()
    generic = _last_name(long.values) in _VALUES
    if _called(names, _SURE) or lists_quantities(names):
        return bool(asked or together or (generic and _called(names, _SURE | _LIKELY)))
    if asked or (names.called == "entityid" and generic and (node is None or len(node.texts) < 2)):
        return True
    # Names that say nothing count only beside a sure node, and if several nodes have each of them.
    if node is None or kind_of_node(node) is None or names.determines(node):
        return False
    return bool(together or (generic and _called(names, _LIKELY) and turns[same_node].mean() > 0.9))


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
    frame = pd.DataFrame({"node": nodes, "quantity": quantities, "time": taken, "value": values.codes})
    frame = frame.iloc[table.having(usable, "a time, a node and a quantity", notes)]
    rows, opens = _into_readings(frame, shaping.within, notes)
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
        cells[f"{name}_value" if name in cells else name] = _cells(values, units, source[shown])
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
    quantities = _in_order(codes, [pair and pair[1] for pair in pairs])
    return np.append(owners, -1)[codes], list(found), *quantities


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


def _in_order(codes: Ints, names: Sequence[str | None]) -> tuple[Ints, list[str]]:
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


def _into_readings(rows: pd.DataFrame, within: float | None, notes: list[str]) -> tuple[Ints, Bools]:
    """The numbers of the rows that are no copies, reading by reading; and which of them begin one."""
    if (copies := rows.duplicated()).any():
        notes.append(f"Dropped copies of {counted(copies.sum(), 'row')}.")
    rows = rows[~copies].sort_values("time", kind="stable")
    steps = rows.groupby(["node", "quantity"])["time"].diff()
    if again := int((steps == 0).sum()):
        fact = f"A quantity has another value at the same time and node in {counted(again, 'row')}."
        notes.append(Note("same-time", fact, "Both are kept. If they are of two nodes, write `node`."))
    if within is None:
        usual = steps.where(steps > 0).groupby([rows["node"], rows["quantity"]]).median()
        within = float(np.fmin(WITHIN, usual.min() / 3))
    rows["turn"] = rows.groupby(["node", "quantity", "time"]).cumcount() if again else 0
    rows = rows.sort_values(["node", "turn", "time", "quantity"])
    gaps = rows.groupby(["node", "turn"])["time"].diff().fillna(np.inf)
    rows["run"] = (gaps > within).cumsum()
    # A run of rows that has a quantity twice is no one reading, so each of its times stands alone.
    twice = rows.duplicated(["run", "quantity"]).groupby(rows["run"]).transform("any")
    opens = gaps > np.where(twice, 0, within)
    if (gaps[~opens] > 0).any():
        fact = f"Quantities logged up to {duration(float(f'{within:.3g}'))} apart are one reading."
        notes.append(Note("within", fact, "It has the time of the first. `within` decides this."))
    return rows.index.to_numpy(), opens.to_numpy()


def _describing(others: list[Column], long: Long, rows: Ints, firsts: Ints, notes: list[str]) -> list[Column]:
    """The columns that say something of a whole reading, and not of one quantity."""
    steady = (c for c in others if c.called not in UNITS and (c.groups[rows] == c.groups[firsts]).all())
    kept = [column for column in steady if len(column.texts) == 1 or not long.names.determines(column)]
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


def _cells(values: Column, units: Column | None, source: Ints) -> Texts:
    """A quantity's cells. Where its unit changes, each cell says its own, so that none is mixed up."""
    gone = matches(values.texts, "unavailable|unknown")  # Home Assistant's words for no value.
    source = np.where(gone[values.codes[source]], -1, source)
    if units is None or len(np.setdiff1d(units.codes[source[source >= 0]], np.flatnonzero(units.absent))) < 2:
        return values.cells(source)
    return joined(values.cells(source), units.cells(np.where(np.isnan(values.values[source]), -1, source)))
