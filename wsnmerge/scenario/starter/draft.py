"""The commented scenario that `init` writes for a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.table.attributes import giveaways
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.timeline import lost_time
from wsnmerge.data.table.shaping.understanding import Understood, understand
from wsnmerge.errors import InputError
from wsnmerge.notes import coded
from wsnmerge.rows import Attribute
from wsnmerge.scenario.starter import guessing
from wsnmerge.scenario.starter.alarms import RARE, Watch, alarm_offer
from wsnmerge.scenario.starter.rewriting import relative
from wsnmerge.scenario.starter.template import Draft
from wsnmerge.tables.columns import Column
from wsnmerge.units import duration

ROWS_OF_A_QUICK_RUN = 50_000
MANY_GAPS = 0.1
_SHAPES = {
    "long": "The table has a row for each quantity. `wsnmerge tidy` shows the readings made of them.",
    "wide": "The table has a column for each node. `wsnmerge tidy` shows the readings made of them.",
}


def draft(
    path: Path,
    folder: Path,
    shaping: Shaping,
    label: str | None,
    node: str | None,
    time: Sequence[str],
    warn: str | None = None,
    lead: str | None = None,
) -> Draft:
    """Guess what is not given. `folder` is where the scenario will be. A node or time of `none` has none."""
    made = Draft(re.sub(r"[*?]|[{.].*", "", path.name) or "scenario")
    found = understand(path, shaping, node, time, label)
    if len(found.table) < 10:
        raise InputError(f"The table has {len(found.table)} rows, too few to train and test on.", path)
    made.add("path", relative(path, folder))
    _add_format(made, found, shaping)
    labels = found.table.column(label, "--label") if label else None
    nodes = found.node if node or (found.node and len(found.node.texts) > 1) else None
    if nodes:
        made.nodes = max(1, len(nodes.categories()[1]))
        made.add("node", nodes.name, "The column that names each row's node.")
    elif not warn:
        made.nodes = min(max(len(found.table) // (8 * guessing.ROWS_TO_TRAIN_ON), 2), 16)
        why = "No column names the nodes, so rows are dealt out. If one does: `node: NAME`."
        made.add("deal", "random", why)
    if warn:
        made.names = list(nodes.nodes()[1]) if nodes else []
        task = _add_events(made, found, Watch(found, warn, lead, made.nodes), path)
    else:
        _add_split(made, found, refused="none" in time)
        task = _add_classes(made, found, labels or guessing.guess_label(found), path)
    times = " and ".join(column.name for column in found.timing) if found.taken is not None else "none"
    made.guesses = [task, f"node: {nodes.name if nodes else 'none'}", f"time: {times}"]
    return made


def _add_events(made: Draft, found: Understood, watch: Watch, path: Path) -> str:
    made.watch = watch
    _add_replay(made, found, watch.pace)
    reasons = {column: guessing.reason_against(column, found) for column in found.free}
    if classes := guessing.guess_label(found):
        reasons[classes] = "classes"
    _add_attributes(made, reasons | dict.fromkeys(watch.columns), path)
    made.data |= watch.data
    return f"events: {len(watch.events):,}"


def _add_classes(made: Draft, found: Understood, labels: Column | None, path: Path) -> str:
    left_out = {each: guessing.reason_against(each, found) for each in found.free if each is not labels}
    usable, taken = [column for column, reason in left_out.items() if reason is None], found.taken
    if labels is None and taken is not None:
        labels = _a_reading(usable, path)
        ahead = duration(guessing.choose_ahead(taken, found.owners, made.pace.period))
        question = f"The table has no classes, so as an example: will {labels.name} be high in {ahead}?"
        made.add("label", _binned(labels) | {"ahead": ahead}, question)
        target = f"whether {labels.name} is high in {ahead} (an example)"
    else:
        labels = labels or _a_reading(usable[::-1], path)
        target = labels.name
        left_out.pop(labels, None)
        classes = _add_label(made, labels)
        left_out |= dict.fromkeys(_giveaways(usable, labels, classes), "gives the label away")
    attributes = _add_attributes(made, left_out, path)
    if taken is not None:
        _add_ranges(made, attributes, made.pace.elapsed(taken))
        as_it_is = made.data["label"][0] == labels.name
        if as_it_is and (offer := alarm_offer(labels, attributes, taken, made.pace)):
            made.offer = offer
            made.notes.append(f"'{offer.positive}' is rare. The scenario says how to raise alarms on it.")
    return f"label: {target}"


def _add_format(made: Draft, found: Understood, shaping: Shaping) -> None:
    """The keys that say how the table is read."""
    for key, value in (shaping.model_dump(mode="json", exclude_unset=True) | found.keys).items():
        made.add(key, value, _SHAPES.get(value, "") if key == "shape" else "")
    for column in found.timing:
        found.table.sure(column)
    said = [note for column in found.free for note in column.notes]
    made.notes += [*found.notes, *coded(said, "error-code"), *coded(said, "far-value")]
    if (taken := found.taken) is not None and "shape" not in found.keys and pd.Series(taken).nunique() < 3:
        found.taken = None


def _add_replay(made: Draft, found: Understood, pace: guessing.Pace) -> None:
    made.pace = pace
    made.add("time", [column.name for column in found.timing])
    start = pace.start
    split = "time" if start is None else {"kind": "time", "start": str(np.datetime64(int(start), "s"))}
    made.add("split", split, "The log replays, a `period` a round. Each round is scored on the next.")


def _add_split(made: Draft, found: Understood, refused: bool) -> None:
    if found.taken is not None:
        _add_replay(made, found, guessing.choose_pace(found.taken, made.nodes))
        turns = made.nodes * made.pace.rounds
        most = max(ROWS_OF_A_QUICK_RUN // turns, guessing.ROWS_TO_TRAIN_ON)
        if len(found.table) > 2 * turns * most:
            why = "Keeps the first run short, but flatters energy, life and false alarms. Then write `all`."
            made.add("readings_per_round", most, why)
    elif refused or not lost_time(found.table):  # Without a `split`, a time that was not read is refused.
        why = "Test rows are drawn at random. `node` holds nodes out."
        made.add("split", {"kind": "random", "test": 0.3}, why)


def _a_reading(columns: list[Column], path: Path) -> Column:
    found = [column for column in columns if column.type == "number"]
    if not found:
        raise InputError("No column looks like classes or readings. Name the label with --label.", path)
    return next((column for column in found if column.distinct > 10), found[0])


def _binned(column: Column) -> dict[str, Any]:
    return {"column": column.name, "bins": [guessing.middle(column)], "names": ["low", "high"]}


def _add_label(made: Draft, column: Column) -> Any:
    """Gives each row's class, or -1."""
    if column.type == "number" and column.distinct > guessing.MOST_CLASSES:
        label = _binned(column)
        made.add("label", label, "Classes are bins of this column. Choose edges that matter to you.")
        return np.where(column.missing, -1, column.values >= label["bins"][0])
    made.add("label", column.name, "The column of classes.")
    codes, names = column.categories()
    if len(names) == 2 and (codes == 1).sum() < RARE * (codes >= 0).sum():
        made.add("positive", names[1], "The rare class is an event, so recall and precision are scored too.")
    return codes


def _giveaways(columns: list[Column], label: Column, classes: Any) -> list[Column]:
    readings = [column for column in columns if column is not label and column.type == "number"]
    if not readings or (classes < 0).all():
        return []
    sensors = tuple(Attribute(column.name) for column in readings)
    names = giveaways(sensors, np.column_stack([column.values for column in readings]), classes)
    # Where most columns tell the class, the task is simply easy.
    return [column for column in readings if column.name in names] if 3 * len(names) <= len(columns) else []


def _add_attributes(made: Draft, reasons: dict[Column, str | None], path: Path) -> list[Column]:
    """The columns against which there is no reason."""
    if not (kept := [column for column, reason in reasons.items() if reason is None]):
        raise InputError("No column is left to learn from. `wsnmerge inspect` shows how they are read.", path)
    made.has_gaps = any(column.missing.mean() > MANY_GAPS for column in kept)
    left = ", ".join(f"{column.name} ({reason})" for column, reason in reasons.items() if reason)
    about = f"What models see. Left out: {left}." if left else "What models see."
    made.add("attributes", [column.name for column in kept], about)
    return kept


def _add_ranges(made: Draft, columns: list[Column], elapsed: Floats) -> None:
    """From the first period alone, since no node can know later readings when it is deployed."""
    first = (elapsed >= 0) & (elapsed < made.pace.period)
    if ranges := {column.name: span for column in columns if (span := guessing.first_range(column, first))}:
        why = "What the first period saw, with room on both sides."
        made.add("ranges", ranges, f"{why} Better, write what each sensor can measure.")
