"""Tables with a row for each quantity: finding their columns of names and of values."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.table.attributes import is_label, is_place, reason_to_leave_out
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.nodes import (
    determines,
    guess_node,
    is_discrete,
    kind_of_node,
    named_as_nodes,
)
from wsnmerge.data.table.shaping.quantities import are_quantities, lists_quantities
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.platforms import FIELD, MEASUREMENT
from wsnmerge.tables.names import without_path, words
from wsnmerge.tables.table import Table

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
    several = [c for c in rest if len(c.texts) == 1 or len(names.texts) == 1 or not determines(c, names)]
    # What follows from the name alone, as a unit does, is no node unless it is called one.
    several = [c for c in several if kind_of_node(c) or not determines(names, c)]
    # Each node once at each time, as the rules for nodes expect.
    first = np.where(names.codes == np.bincount(names.codes).argmax(), taken, np.nan)
    found = guess_node(table, several, first)
    if found is not None and found is not names and (found in several or not determines(found, names)):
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
    if node is None or kind_of_node(node) is None or determines(names, node):
        return False
    return bool(together or (generic and _called(names, _LIKELY) and turns[same_node].mean() > 0.9))
