"""Which columns models see, and whether one of them gives the label away."""

from collections.abc import Collection

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.table.examples import MAX_VALUES
from wsnmerge.notes import Note
from wsnmerge.rows import Attribute
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.platforms import payload_among
from wsnmerge.tables.names import words
from wsnmerge.tables.table import FILE, Table
from wsnmerge.tables.times import from_numbers

_NAMING = {"id", "uid", "uuid", "mac", "eui", "deveui", "serial", "seq", "seqno", "epoch", "unnamed"}
_NAMES = {"", "node", "mote", "station", "device", "logger", "sensor", "record", "row", "index", "no", "nr"}
_NAMES |= {"nodeid", "moteid", "sequence", "fcnt", FILE}
_NAMES |= {"yyyy", "time", "timestamp", "date", "year", "month", "day"}
_LABELS = {"label", "labels", "class", "classes", "target", "outcome", "category", "event", "anomaly"}
_PLACES = {"lat", "latitude", "lon", "lng", "long", "longitude", "alt", "altitude", "elevation", "location"}


def is_place(column: Column) -> bool:
    return not _PLACES.isdisjoint(words(column.name))


def is_label(column: Column) -> bool:
    return not _LABELS.isdisjoint(words(column.name))


def reason_to_leave_out(column: Column, beside: Collection[str] = ()) -> str | None:
    """Why a column, `beside` others, is no attribute unless the scenario asks for it."""
    called = words(column.name)
    present = ~column.missing
    if column.type == "time" or column.elapsed_unit:
        return "a time"
    if column.called in _NAMES or (_NAMING & {*called[-1:], *called[:1]}):
        return "by its name"
    if column.name == "table" and column.type == "number":
        return "by its name"  # InfluxDB numbers the series of an export.
    if not present.any():
        return "empty"
    if (payload := payload_among(beside)) and column.name not in payload:
        return "not in the payload"
    if column.type == "text":
        many = len(column.texts) > max(MAX_VALUES, present.sum() / 2)
        return "an identifier" if many and not column.doubt else None
    if 19_500_101 <= np.nanmin(column.values) < 21e6 and from_numbers(column.values) is not None:
        return "a time"
    steps = np.diff(column.values[present])
    if len(steps) >= 10 and max((steps == 1).mean(), (steps == -1).mean()) > 0.9 and len(column.texts) > 10:
        return "a counter"
    if len(steps) and np.abs(steps).max() < 0.1 * np.nanmin(column.values) and np.nanmin(column.values) > 6e8:
        return "a time"
    return None


def default_columns(table: Table, taken: list[Column], kept: list[Column], notes: list[str]) -> list[Column]:
    """All columns but those `taken` for another role and those that look like no reading, unless `kept`."""
    free = [column for column in table.columns.values() if column not in taken]
    reasons = {each: None if each in kept else reason_to_leave_out(each, table.columns) for each in free}
    if left := [f"{column.name} ({reason})" for column, reason in reasons.items() if reason]:
        fact = f"Not used as attributes: {', '.join(left)}."
        notes.append(Note("unused-columns", fact, "`attributes` decides this."))
    return [column for column, reason in reasons.items() if reason is None]


def giveaways(sensors: tuple[Attribute, ...], x: Floats, y: Ints) -> list[str]:
    """Attributes that, alone, remove 99% of the errors of always naming the commonest class."""
    from sklearn.tree import DecisionTreeClassifier

    rows = np.flatnonzero(y >= 0)
    rows = np.random.default_rng(0).permutation(rows)[:4000]
    found = []
    for column, sensor in enumerate(sensors):
        known = rows[~np.isnan(x[rows, column])]
        values, labels = x[known, column], y[known]
        counts = np.bincount(labels, minlength=1)
        errors = len(labels) - counts.max()
        if errors < 10 or 2 * len(known) < len(rows) or 2 * np.count_nonzero(counts) > len(known):
            continue
        leaves = int(np.count_nonzero(counts)) + 1
        if sensor.values:
            leaves = min(max(len(sensor.values), 2), len(labels) // 5)
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(values[:, None], labels)
        if (tree.predict(values[:, None]) != labels).sum() <= errors / 100:
            found.append(sensor.name)
    return found
