"""The `file` kind of data: reads the tables and gives their columns their roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import Criterion
from wsnmerge.data.series import UNTOLD, by_node_and_time, derive, derived_attributes, usual_steps
from wsnmerge.data.source import Data
from wsnmerge.data.table.attributes import default_columns, giveaways
from wsnmerge.data.table.examples import Examples, ranged
from wsnmerge.data.table.feed import TableDataset
from wsnmerge.data.table.plans import AtRandom, ByChance, ByTime
from wsnmerge.data.table.settings import MAX_CLASSES, Label, TableSettings
from wsnmerge.data.table.shaping import timeline
from wsnmerge.data.table.shaping.understanding import Understood, read_readings
from wsnmerge.errors import InputError, suggest
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import Attribute, Schema
from wsnmerge.tables.columns import Column, shared_codes
from wsnmerge.tables.files import find_files
from wsnmerge.tables.names import key, some
from wsnmerge.tables.table import Table
from wsnmerge.units import counted

_OF_EVENTS = ("quiet", "event")
_Sensors = dict[Attribute, bool]
"""The attributes in order, and whether the range or the values of each are settled."""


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
            if column.dated:
                raise InputError(f"'{column.name}' holds dates, not readings. Leave it out.", key=setting)
            if column.type == "text" and np.isnan(column.values).all() and column.present.any():
                row, text = column.first(~column.missing)
                raise table.error(row, f"`{setting}` needs numbers in '{column.name}', not '{text}'.")
            if column.type == "text" and (words := (np.isnan(column.values) & ~column.missing).sum()):
                fact = f"'{column.name}': {counted(words, 'cell')} with no number taken as missing."
                self.notes.append(Note("no-number", fact))
        return np.concatenate([column.values / (3600 if column.clock else 1) for column in columns])

    def names(self, name: str, setting: str, declared: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
        """Each row's index among the names, or -1. Only `declared` names count, if there are any."""
        known = {key(value): (index, value) for index, value in enumerate(declared)}
        codes = np.concatenate([shared_codes(*c.categories(), known) for c in self.columns(name, setting)])
        names = tuple(value for _, value in known.values())
        if declared and (unlisted := sorted(names[len(declared) :])):
            fact = f"'{name}' has values that are not listed, taken as missing: {some(unlisted)}."
            self.notes.append(Note("unlisted-values", fact))
            return np.where(codes < len(declared), codes, -1), tuple(declared)
        return codes, names


class FileData(Data, TableSettings, kind="file"):
    """Readings from a table: delimited text, xlsx, JSON, Parquet or ARFF, packed or not."""

    def files(self) -> list[Path]:
        return [*find_files(self.path), *(find_files(self.test) if self.test else [])]

    def load(self) -> TableDataset:
        return load_table(self)


def load_table(data: TableSettings) -> TableDataset:
    found = [read_readings(path, data) for path in (data.path, data.test) if path]
    parts = [each.table for each in found]
    table, notes = parts[0], [note for part in parts for note in part.row_notes]
    tables = _Tables(parts, notes)
    in_test_file = np.arange(sum(map(len, parts))) >= len(table)

    node, timing = found[0].node, found[0].timing
    if data.node and not node:
        table.column(data.node, "data.node")
    node_of, nodes = node.nodes() if node else (np.zeros(len(table), np.int64), None)
    timed = data.time_unit or any(len(column.texts) > 1 for column in timing)
    split = None if data.test else data.split or (ByTime() if timed else ByChance())
    if data.test:
        notes += _tested_on_training_rows(*parts)
    lost = (
        []
        if data.test or data.split or data.time or timed
        else timeline.guess_time(table) or timeline.lost_time(table)
    )
    if any(len(column.texts) > 1 for column in lost):
        listed = ", ".join(column.name for column in lost)
        advice = f"Write `time: [{listed}]`, with `time_unit` for a plain number; or else `time: none`."
        raise table.error(0, f"This seems to be a log, whose test rows must not be drawn at random. {advice}")
    ahead = data.label.ahead if data.label else None
    if data.derived and not isinstance(split, ByTime):
        advice = "A node needs its readings in order for this. Write `split: time`, with the `time` column."
        raise InputError(advice, key="data.derived")
    if data.zone and not (ahead or isinstance(split, ByTime)):
        notes.append(no_effect("zone", "this scenario uses no times"))
    if not node and not data.deal:
        fact = "No `node` column is named, so the rows are dealt to the nodes at random."
        notes.append(Note("dealt-at-random", fact))
    sensors, x = _attributes(tables, data, [*timing, *([node] if node else [])])
    y, labels = _labels(tables, data, data.label) if data.label else (np.zeros(len(x), np.int64), _OF_EVENTS)

    taken = known = np.full(len(y), np.nan)
    present = y
    if ahead or isinstance(split, ByTime):
        y, taken, known = _in_time(tables, found, data, y, ahead)
    node_of = np.concatenate([node_of, np.full(len(y) - len(table), -1)])
    _drop(y, (node_of < 0) & ~in_test_file, "without a node", notes)
    _drop(y, np.asarray(np.isnan(x).all(axis=1)), "without any attribute", notes)
    is_read = (present >= 0) & ((node_of >= 0) | in_test_file) & ~np.isnan(x).all(axis=1)
    if data.derived:
        sensors, x = _with_derived(data, sensors, x, is_read, node_of, taken)
    positive = _positive(data.positive, labels) if data.label else 1
    holds = np.where(is_read, present == positive, -1)
    if data.events.when:
        criterion = Criterion(data.events.when, Schema(tuple(sensors), ()), "data.events.when")
        holds = np.where(is_read, criterion.margin(x) > 0, -1)
        holds[np.isnan(x[:, criterion.columns]).any(axis=1) & (holds == 0)] = UNTOLD
        # A value that marks events must be known, though nodes may never learn from a row with it.
        sensors |= {each: True for at, each in enumerate(sensors) if each.values and at in criterion.columns}
        y = y if data.label else np.where(holds == UNTOLD, -1, holds)
    if not (y[~in_test_file] >= 0).any():
        raise InputError(" ".join(["No row can be used.", *notes]), table.path)
    for name in giveaways(tuple(sensors), x, y) if data.label else ():
        fact = f"'{name}' gives the label away: it alone tells the class of nearly every row."
        advice = "Unless a node really has it in time, leave it out of `attributes`."
        notes.append(Note("giveaway", fact, advice))

    examples = Examples(
        tuple(sensors),
        frozenset(at for at, is_set in enumerate(sensors.values()) if not is_set),
        x,
        labels,
        y,
        labels_declared=bool(data.classes or not data.label or data.label.bins),
        positive=positive,
        in_test_file=in_test_file,
        nodes=None if nodes is None else tuple(nodes),
        node_of=node_of,
        taken=taken,
        known=known,
        holds=holds,
        spells=data.events,
        now=timeline.last_known(present, node_of, taken) if ahead else None,
        clock=timeline.local_clock(timing, taken, data.zone) if isinstance(split, ByTime) else None,
    )
    limit = None if data.readings_per_round == "all" else data.readings_per_round
    return TableDataset(examples, split, data.deal or AtRandom(), limit, tuple(notes), ahead)


def _with_derived(
    data: TableSettings, sensors: _Sensors, x: Floats, is_read: Bools, node_of: Ints, taken: Floats
) -> tuple[_Sensors, Floats]:
    """As a node would have them that took all its rows. That is what test rows and events are made of."""
    rows = by_node_and_time(is_read, node_of, taken)
    node, at = node_of[rows], taken[rows]
    step = float(np.median(usual_steps(node, at))) if len(rows) else 0.0
    made = derived_attributes(data.derived, Schema(tuple(sensors), ()), step)
    columns = np.full((len(x), len(made)), np.nan)
    columns[rows] = derive([each.derived for each in made if each.derived], x[rows], node, at)
    for each, column in zip(made, columns.T, strict=True):
        if len(rows) and np.isnan(column).all():
            advice = "No reading has another that long before it. Write a multiple of the time between them."
            raise InputError(advice, key=f"data.derived.{each.name}.over")
        given = data.ranges.get(each.name, (0, 24) if data.derived[each.name] == "time-of-day" else ())
        if given and isinstance(given[0], str):
            raise InputError("This is a number. Write [low, high].", key=f"data.ranges.{each.name}")
        sensor = Attribute(each.name, derived=each.derived)
        sensors[ranged(sensor, *map(float, given)) if given else sensor] = bool(given)
    return sensors, np.hstack([x, columns])


def _drop(y: Ints, unusable: np.ndarray, why: str, notes: list[str]) -> None:
    if count := int((unusable & (y >= 0)).sum()):
        notes.append(Note("dropped-rows", f"Dropped {counted(count, 'row')} {why}."))
    y[unusable] = -1


def _attributes(tables: _Tables, data: TableSettings, taken: list[Column]) -> tuple[_Sensors, Floats]:
    table = tables.parts[0]
    label = table.column(data.label.column, "data.label") if data.label else None
    # The present value of what is to be foretold is a fair attribute.
    if label and data.label and not data.label.ahead:
        taken = [*taken, label]
    sensed = [name for name in data.ranges if name not in data.derived]
    ranges = {table.column(name, f"data.ranges.{name}"): data.ranges[name] for name in sensed}
    if data.attributes:
        sensed = [name for name in data.attributes if name not in data.derived]
        columns = list(dict.fromkeys(table.column(name, "data.attributes") for name in sensed))
    else:
        columns = default_columns(table, taken, list(ranges), tables.notes)
    if not columns:
        raise InputError("No column is left to learn from. List some in `attributes`.", key="data")
    idle = (column.name for column in ranges if column not in columns)
    tables.notes.extend(no_effect(f"ranges.{name}", "that is no attribute") for name in idle)

    sensors, x = _Sensors(), np.empty((sum(map(len, tables.parts)), len(columns)))
    for place, column in enumerate(columns):
        given, name = ranges.get(column, ()), column.name
        if isinstance(given[0], str) if given else column.type == "text":
            codes, values = tables.names(name, "data.attributes", list(map(str, given)))
            sensor, x[:, place] = Attribute(name, values=values), np.where(codes < 0, np.nan, codes)
        else:
            errors = [each.errors for each in tables.columns(name, "data.attributes")]
            sensor = Attribute(name, codes=tuple(sorted(set().union(*errors))))
            sensor = ranged(sensor, *map(float, given)) if given else sensor
            x[:, place] = tables.numbers(name, "data.attributes")
        sensors[sensor] = bool(given)
    return sensors, x


def _labels(tables: _Tables, data: TableSettings, label: Label) -> tuple[Ints, tuple[str, ...]]:
    if label.bins and data.classes:
        raise InputError("The classes are the label's bins. Name them in `label.names`.", key="data.classes")
    if label.bins:
        values = tables.numbers(label.column, "data.label")
        y, names = np.where(np.isnan(values), -1, np.digitize(values, label.bins)), label.bin_names()
    else:
        y, names = tables.names(label.column, "data.label", data.classes or ())
        column = tables.parts[0].column(label.column, "data.label")
        if not data.classes and len(names) > (50 if column.type == "number" else MAX_CLASSES):
            cause = f"'{column.name}' has {len(names):,} different values, too many for classes."
            advice = f"For a number, write `label: {{column: {label.column}, bins: [...]}}`."
            raise InputError(f"{cause} {advice}", key="data.label")
    if not label.ahead and (count := int((y < 0).sum())):
        tables.notes.append(Note("dropped-rows", f"Dropped {counted(count, 'row')} without a label."))
    return y, names


def _in_time(
    tables: _Tables, found: list[Understood], data: TableSettings, labels: Ints, ahead: float | None
) -> tuple[Ints, Floats, Floats]:
    """The labels, moved ahead if need be; when each row was read; and when its label was known."""
    parts = []
    for each, own in zip(found, np.split(labels, [len(tables.parts[0])]), strict=False):
        table, columns = each.table, each.timing
        nodes = table.column(data.node, "data.node").categories()[0] if data.node else each.owners
        taken = known = timeline.read_times(table, columns, nodes, data.time_unit, tables.notes, data.zone)
        tables.notes.extend(note for column in columns for note in column.notes)
        _drop(own, np.isnan(taken), "without a time", tables.notes)
        if ahead:
            own, known = timeline.look_ahead(own, nodes, taken, ahead)
            if not (own >= 0).any():
                cause = f"No row of {table.path.name} has a reading that much later."
                advice = "Write a multiple of the time between readings."
                raise InputError(f"{cause} {advice}", key="data.label.ahead")
            if count := int(((own < 0) & ~np.isnan(taken)).sum()):
                fact = f"Dropped {counted(count, 'row')} with no reading near the time `ahead`."
                tables.notes.append(Note("none-ahead", fact))
        parts.append((own, taken, known))
    y, taken, known = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return y, taken, known


def _positive(name: str | None, labels: tuple[str, ...]) -> int | None:
    keys = [key(label) for label in labels]
    if name is not None and key(name) not in keys:
        raise InputError(f"No row has the class '{name}'. {suggest(name, labels)}", key="data.positive")
    return None if name is None else keys.index(key(name))


def _tested_on_training_rows(readings: Table, tests: Table) -> list[str]:
    """For a `test` table that repeats more of the readings than they repeat themselves."""
    names = [name for name in readings.columns if name in tests.columns and name != "file"]
    if not names:
        return []
    own, held = _hashes(readings, names), _hashes(tests, names)
    seen = held.isin(own).to_numpy()
    # Rows of a few coarse values recur by chance, in one table as between two.
    chance = own.duplicated(keep=False).mean()
    copied = np.array_equal(np.sort(own), np.sort(held))
    if not copied and seen.mean() <= chance + 0.01 + 3 * np.sqrt(chance * (1 - chance) / len(seen)):
        return []
    fact = f"Warning: {seen.sum():,} of the {counted(len(seen), 'test row')} are also rows that nodes"
    advice = "Give `test` other rows, or write a `split` in its place."
    return [Note("test-rows-seen", f"{fact} train on, so every accuracy is too high.", advice)]


def _hashes(table: Table, names: list[str]) -> "pd.Series[int]":
    rows, columns = np.arange(len(table)), [table.columns[name] for name in names]
    own = {c.name: c.cells(np.where(c.missing, -1, rows)) if c.type == "text" else c.values for c in columns}
    return pd.util.hash_pandas_object(pa.table(own).to_pandas(), index=False)
