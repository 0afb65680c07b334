"""From the `file` settings to a dataset: reads the tables and gives their columns their roles."""

import re
from dataclasses import dataclass, replace

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.table.arrays import Examples, Sensor, last_known
from wsnmerge.data.table.attributes import default_columns, giveaways
from wsnmerge.data.table.cautions import lost_time, tested_on_training_rows
from wsnmerge.data.table.dealing import AtRandom
from wsnmerge.data.table.feed import TableDataset
from wsnmerge.data.table.settings import MAX_CLASSES, TableSettings
from wsnmerge.data.table.shaping.timeline import look_ahead, read_times
from wsnmerge.data.table.shaping.understanding import Understood, read_readings
from wsnmerge.data.table.splits import ByChance, ByTime
from wsnmerge.errors import InputError, suggest
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import key, some
from wsnmerge.tables.table import Table
from wsnmerge.units import counted


@dataclass(frozen=True)
class _Tables:
    """The table of readings, and below it that of test rows, if there is one."""

    parts: list[Table]
    notes: list[str]

    def columns(self, name: str, setting: str) -> list[Column]:
        columns = [table.sure(table.column(name, setting)) for table in self.parts]
        self.notes.extend(note for column in columns for note in column.notes if note not in self.notes)
        return columns

    def numbers(self, name: str, setting: str) -> Floats:
        columns = self.columns(name, setting)
        for table, column in zip(self.parts, columns, strict=True):
            if column.type == "time" and not column.clock:
                raise InputError(f"'{column.name}' holds dates, not readings. Leave it out.", key=setting)
            if column.type == "text" and np.isnan(column.values).all() and column.present.any():
                row = int(np.argmax(~column.missing))
                text = column.text(row)
                raise table.error(row, f"`{setting}` needs numbers in '{column.name}', not '{text}'.")
            if column.type == "text" and (words := (np.isnan(column.values) & ~column.missing).sum()):
                self.notes.append(
                    f"'{column.name}': {counted(words, 'cell')} with no number taken as missing."
                )
        return np.concatenate([column.values / (3600 if column.clock else 1) for column in columns])

    def names(
        self, name: str, setting: str, declared: tuple[str, ...] | None
    ) -> tuple[Ints, tuple[str, ...]]:
        """Each row's index among the names, or -1. Only `declared` names count, if there are any."""
        known = {key(value): (index, value) for index, value in enumerate(declared or ())}
        parts, unlisted = [], set[str]()
        for column in self.columns(name, setting):
            codes, values = column.categories()
            if declared is None:
                for value in values:
                    known.setdefault(key(value), (len(known), value))
            unlisted.update(value for value in values if key(value) not in known)
            parts.append(np.array([*(known.get(key(value), (-1,))[0] for value in values), -1])[codes])
        if unlisted:
            self.notes.append(
                f"'{name}' has values that are not listed, taken as missing: {some(sorted(unlisted))}."
            )
        return np.concatenate(parts), tuple(value for _, value in known.values())


def load_table(data: TableSettings) -> TableDataset:
    found = [read_readings(path, data) for path in (data.path, data.test) if path]
    parts = [each.table for each in found]
    for part in parts:
        if not len(part):
            raise InputError(" ".join(["The table has no rows.", *part.row_notes]), part.path)
    table, notes = parts[0], [note for part in parts for note in part.row_notes]
    tables = _Tables(parts, notes)
    in_test_file = np.arange(sum(map(len, parts))) >= len(table)

    node, timing = found[0].node, found[0].timing
    if data.node and not node:
        table.column(data.node, "data.node")
    node_of, nodes = node.categories() if node else (np.zeros(len(table), np.int64), None)
    timed = data.time_unit or any(len(column.texts) > 1 for column in timing)
    split = None if data.test else data.split or (ByTime() if timed else ByChance())
    if data.test:
        notes += tested_on_training_rows(*parts)
    elif not (data.split or timed):
        notes += lost_time(table)
    if data.zone and not (data.label.ahead or isinstance(split, ByTime)):
        notes.append("`zone` has no effect, since this scenario uses no times.")
    if not node and not data.deal:
        notes.append("No `node` column is named, so the rows are dealt to the nodes at random.")
    sensors, x = _attributes(tables, data, [*timing, *([node] if node else [])])
    y, labels = _labels(tables, data)

    taken = known = np.full(len(y), np.nan)
    present = y
    if data.label.ahead or isinstance(split, ByTime):
        y, taken, known = _in_time(tables, found, data, y)
    node_of = np.concatenate([node_of, np.full(len(y) - len(table), -1)])
    _drop(y, (node_of < 0) & ~in_test_file, "without a node", notes)
    _drop(y, np.asarray(np.isnan(x).all(axis=1)), "without any attribute", notes)
    if not (y[~in_test_file] >= 0).any():
        raise InputError(" ".join(["No row can be used.", *notes]), table.path)
    for name in giveaways(sensors, x, y):
        notes.append(
            f"'{name}' gives the label away: it alone tells the class of nearly every row. Unless a node "
            "really has it in time, leave it out of `attributes`."
        )

    declared = bool(data.classes or data.label.bins)
    positive = _positive(data.positive, labels)
    names = None if nodes is None else tuple(nodes)
    examples = Examples(sensors, x, labels, y, declared, positive, in_test_file, names, node_of, taken, known)
    if data.label.ahead:
        examples = replace(examples, now=last_known(present, node_of, taken))
    limit = None if data.readings_per_round == "all" else data.readings_per_round
    return TableDataset(examples, split, data.deal or AtRandom(), limit, tuple(notes))


def _drop(y: Ints, unusable: np.ndarray, why: str, notes: list[str]) -> None:
    if count := int((unusable & (y >= 0)).sum()):
        notes.append(f"Dropped {counted(count, 'row')} {why}.")
    y[unusable] = -1


def _attributes(
    tables: _Tables, data: TableSettings, taken: list[Column]
) -> tuple[tuple[Sensor, ...], Floats]:
    table = tables.parts[0]
    label = table.column(data.label.column, "data.label")
    ranges = {table.column(name, f"data.ranges.{name}"): given for name, given in data.ranges.items()}
    if data.attributes:
        columns = list(dict.fromkeys(table.column(name, "data.attributes") for name in data.attributes))
    else:
        # The present value of what is to be foretold is a fair attribute.
        columns = default_columns(
            table, taken if data.label.ahead else [*taken, label], list(ranges), tables.notes
        )
    if not columns:
        raise InputError("No column is left to learn from. List some in `attributes`.", key="data")
    if idle := [column.name for column in ranges if column not in columns]:
        tables.notes.append(f"`ranges` has no effect on what is no attribute: {some(idle)}.")

    sensors, x = [], np.empty((sum(map(len, tables.parts)), len(columns)))
    for place, column in enumerate(columns):
        given = ranges.get(column)
        if given is None and column.type != "text":
            sensor = Sensor(column.name)
        elif given is not None and not isinstance(given[0], str):
            sensor = Sensor(column.name, range=(given[0], float(given[1])))
        else:
            codes, values = tables.names(
                column.name, "data.attributes", tuple(map(str, given)) if given else None
            )
            sensors.append(Sensor(column.name, values, declared=given is not None))
            x[:, place] = np.where(codes < 0, np.nan, codes)
            continue
        sensors.append(sensor)
        x[:, place] = tables.numbers(column.name, "data.attributes")
    return tuple(sensors), x


def _labels(tables: _Tables, data: TableSettings) -> tuple[Ints, tuple[str, ...]]:
    label = data.label
    if label.bins:
        if data.classes:
            raise InputError(
                "The classes are the label's bins. Name them in `label.names`.", key="data.classes"
            )
        values = tables.numbers(label.column, "data.label")
        y, names = np.where(np.isnan(values), -1, np.digitize(values, label.bins)), label.bin_names()
    else:
        y, names = tables.names(label.column, "data.label", data.classes)
        column = tables.parts[0].column(label.column, "data.label")
        if not data.classes and len(names) > (50 if column.type == "number" else MAX_CLASSES):
            raise InputError(
                f"'{column.name}' has {len(names):,} different values, too many for classes. For a number, "
                f"write `label: {{column: {label.column}, bins: [...]}}`.",
                key="data.label",
            )
        tables.notes.extend(_near_twins(names))
    if not label.ahead and (count := int((y < 0).sum())):
        tables.notes.append(f"Dropped {counted(count, 'row')} without a label.")
    return y, names


def _near_twins(names: tuple[str, ...]) -> list[str]:
    letters = [re.sub(r"[ _.!]|(?<=\w)-(?=\w)", "", key(name)) for name in names]
    twins = [
        name for name, own in zip(names, letters, strict=True) if own.isalpha() and letters.count(own) > 1
    ]
    return (
        [f"These count as different classes: {some(twins)}. Mend the file if they are one."] if twins else []
    )


def _in_time(
    tables: _Tables, found: list[Understood], data: TableSettings, labels: Ints
) -> tuple[Ints, Floats, Floats]:
    """The labels, moved ahead if need be; when each row was read; and when its label was known."""
    parts = []
    for each, own in zip(found, np.split(labels, [len(tables.parts[0])]), strict=False):
        table, columns = each.table, each.timing
        nodes = table.column(data.node, "data.node").categories()[0] if data.node else each.owners
        taken = known = read_times(table, columns, nodes, data.time_unit, tables.notes, data.zone)
        tables.notes.extend(note for column in columns for note in column.notes)
        _drop(own, np.isnan(taken), "without a time", tables.notes)
        if data.label.ahead:
            own, known = look_ahead(own, nodes, taken, data.label.ahead)
            if not (own >= 0).any():
                raise InputError(
                    f"No row of {table.path.name} has a reading that much later. Write a multiple of the "
                    "time between readings.",
                    key="data.label.ahead",
                )
            if count := int(((own < 0) & ~np.isnan(taken)).sum()):
                tables.notes.append(f"Dropped {counted(count, 'row')} with no reading near the time `ahead`.")
        parts.append((own, taken, known))
    y, taken, known = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return y, taken, known


def _positive(name: str | None, labels: tuple[str, ...]) -> int | None:
    keys = [key(label) for label in labels]
    if name is not None and key(name) not in keys:
        raise InputError(f"No row has the class '{name}'. {suggest(name, labels)}", key="data.positive")
    return None if name is None else keys.index(key(name))
