"""The commented scenario that `init` writes for a table."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.table.arrays import Sensor
from wsnmerge.data.table.attributes import giveaways
from wsnmerge.data.table.cautions import lost_time
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.understanding import Understood, understand
from wsnmerge.errors import InputError
from wsnmerge.notes import coded
from wsnmerge.scenario.starter import guessing
from wsnmerge.scenario.starter.offer import RARE, Offer, alarm_offer, offered_lines
from wsnmerge.scenario.starter.warning import Watch, watch
from wsnmerge.scenario.starter.writing import entry, relative, written
from wsnmerge.tables.columns import Column
from wsnmerge.tables.table import Table
from wsnmerge.units import duration

SPACING = 30
ROWS_OF_A_QUICK_RUN = 50_000
USUAL_BUDGET = 232
MANY_GAPS = 0.1
MOTE_LIFE = 5 * 365 * 86_400
"""A whole mote might not outlast a longer log, and the first run would then be about dead batteries."""
_SHAPES = {
    "long": "The table has a row for each quantity. `wsnmerge tidy` shows the readings made of them.",
    "wide": "The table has a column for each node. `wsnmerge tidy` shows the readings made of them.",
}


@dataclass
class Draft:
    """The `data` block, line by line with comments, and what follows from it."""

    name: str
    lines: list[tuple[str, Any, str]] = field(default_factory=list)
    nodes: int = 1
    pace: guessing.Pace = guessing.Pace(1, 3600)  # noqa: RUF009 (it is frozen)
    guesses: list[str] = field(default_factory=list)
    has_gaps: bool = False
    notes: list[str] = field(default_factory=list)
    """What the table leaves open."""
    suits_cells: bool = True
    offer: Offer | None = None
    watch: Watch | None = None
    names: Sequence[str] = ()
    """Of the nodes, where results are read node by node."""

    def add(self, key: str, value: Any, comment: str = "") -> None:
        self.lines.append((key, value, comment))

    def text(self, budget: int) -> str:
        """`budget` is the smallest that the sweep tries."""
        across = math.ceil(math.sqrt(self.nodes))
        width, height = across * SPACING, math.ceil(self.nodes / across) * SPACING
        usual = max(budget, USUAL_BUDGET)
        layout = f"{{kind: grid, count: {self.nodes}, area: [{width} m, {height} m]}}"
        if self.names:
            places = [
                [SPACING * (n % across + 0.5), SPACING * (n // across + 0.5)] for n in range(self.nodes)
            ]
            layout = (
                f"{{kind: points, names: {written(list(self.names))},\n    positions: {written(places)}}}"
            )
        offered = offered_lines(self.offer, [key for key, *_ in self.lines])
        if self.watch:
            offered["alarms"], strategies = self.watch.alarms, self.watch.strategies(usual)
        else:
            budgets = f"[{budget} B, {2 * budget} B, {4 * budget} B]"
            best = self._best_settings(usual)
            cells = _CELLS.format(**best) if self.suits_cells else ""
            sizes = "    strategies.cells.size: [0.5, 1, 4]\n" if self.suits_cells else ""
            strategies = _COMPARED.format(
                budget=usual, budgets=budgets, cells=cells, sizes=sizes, **offered, **best
            )
        return _TEMPLATE.format(
            name=written(self.name),
            rounds=self.pace.rounds,
            period=duration(self.pace.period),
            data="".join(entry(*line) for line in self.lines),
            layout=layout,
            sink=f"[{width // 2} m, 0 m]",
            mote="telosb" if self.pace.rounds * self.pace.period < MOTE_LIFE else "none",
            strategies=strategies,
            **offered,
        )

    def _best_settings(self, budget: int) -> dict[str, str]:
        """Those of docs/findings.md. A replayed log drifts, and every sink gets the same memory for it."""
        skip = ", missing: skip" if self.has_gaps else ""
        if not any(key == "time" for key, *_ in self.lines):
            return {
                "merging": f"kind: merge, growth: 0.5, votes: student{skip}",
                "history": "",
                "about_history": "",
                "straight": "",
            }
        history = ", history: {kind: stream, beta: 0.8}"
        return {
            "merging": f"kind: merge, votes: student, widen: 0.1{skip}",
            "history": history,
            # Only a run can tell whether a straight border suits this log, so both are written.
            "straight": "  # The same with a straight border, which often holds better on later readings.\n"
            f"  straight: {{kind: merge, detector: linear{skip}, budget: {budget} B{history}}}\n",
            "about_history": "  # With this `history`, a round counts 0.8 times as much as the next.\n",
        }


_TEMPLATE = """\
# `wsnmerge run` runs this file, and `wsnmerge check` checks it. `wsnmerge list` shows every kind.
name: {name}
seed: 1
rounds: {rounds}
period: {period}
{alarms}
data:
  kind: file
{data}{positive}
network:
  # A made-up field. For real positions write {{kind: file, path: nodes.csv}}, with node, x and y.
  layout: {layout}
  sink: {sink}
  channel: {{kind: disk, range: 45 m}}
  battery: 2500 mAh
  # With `telosb`, sleeping, sensing and computing cost energy; with `none`, only the radio does.
  mote: {mote}

learner: {{kind: tree, leaves: 8}}

{strategies}"""
_CELLS = """\
  # Counts or centres are merged in whole numbers, which suits a small processor.
  cells: {{kind: cells, size: 1{history}}}
"""
_COMPARED = """\
strategies:
{about_history}  # Every row is sent, and the sink trains.
  readings: {{kind: readings, learner: forest{history}}}
  # A sample of the rows is rounded and compressed. The sink fits extra trees, or straight borders.
  packed: {{kind: packed, bits: 5, share: 0.2, by: class{history}}}
  packed-linear: {{kind: packed, bits: 4, share: 0.2, learner: logistic{history}}}
  # Each class's mean and variance is sent.
  averages: {{kind: averages{history}}}
  # Nothing is sent: each node is on its own.
  local: local
  # The borders of each node's classifier are merged on the way to the sink.
  spaces: {{kind: spaces, budget: {budget} B{history}}}
{cells}  # Where each class's readings lie is merged, as Gaussian footprints.
  merged: {{{merging}, budget: {budget} B{history}}}
{straight}{watchers}
# For `wsnmerge sweep`. With `demands: {{accuracy: 0.9}}`, it names the cheapest setting that reaches that.
sweep:
  replications: 3
  vary:
    strategies.merged.budget: {budgets}
    strategies.spaces.budget: {budgets}
{sizes}    strategies.packed.share: [0.05, 0.2, 1]
    strategies.packed-linear.share: [0.02, 0.05, 0.2]
"""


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
    made.add("path", relative(path, folder))
    found = _read(made, path, shaping, node, time, label)
    table, timing, taken = found.table, found.timing, found.taken
    if taken is not None and len(np.unique(taken[~np.isnan(taken)])) < 3 and "shape" not in found.keys:
        timing, taken = [], None
    found.taken = taken
    labels = table.column(label, "--label") if label else None
    nodes = found.node if node or (found.node and len(found.node.texts) > 1) else None
    if nodes:
        made.nodes = max(1, len(nodes.categories()[1]))
        made.add("node", nodes.name, "The column that names each row's node.")
    elif not warn:
        made.nodes = min(max(len(table) // (8 * guessing.ROWS_TO_TRAIN_ON), 2), 16)
        made.add(
            "deal", "random", "No column names the nodes, so rows are dealt out. If one does: `node: NAME`."
        )
    if warn:
        return _warning(made, found, watch(found, warn, lead, made.nodes), nodes, path)
    _add_split(made, timing, taken, table, refused="none" in time)

    free = found.free
    labels = labels or guessing.guess_label(found, free)
    left_out = {column: guessing.reason_against(column, found) for column in free if column is not labels}
    usable = [column for column, reason in left_out.items() if reason is None]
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
    _add_attributes(made, left_out, path)
    if taken is not None:
        attributes = [column for column, reason in left_out.items() if reason is None]
        _add_ranges(made, attributes, taken)
        if any(line[:2] == ("label", labels.name) for line in made.lines):
            made.offer = alarm_offer(labels, attributes, taken, made.pace)
        if made.offer:
            made.notes.append(
                f"'{made.offer.positive}' is rare. The scenario says how to raise alarms on it."
            )
    made.guesses = [f"label: {target}", *_roles(nodes, timing)]
    return made


def _warning(made: Draft, found: Understood, watched: Watch, nodes: Column | None, path: Path) -> Draft:
    made.watch, made.pace, timing = watched, watched.pace, [column.name for column in found.timing]
    made.names = nodes.categories()[1] if nodes else ()
    made.add("time", timing)
    if (start := made.pace.start) is not None:
        made.add("split", {"kind": "time", "start": str(np.datetime64(int(start), "s"))})
    reasons = {column: guessing.reason_against(column, found) for column in found.free}
    if classes := guessing.guess_label(found, found.free):
        reasons[classes] = "classes"
    _add_attributes(made, reasons | dict.fromkeys(watched.columns), path)
    made.lines += watched.data
    made.guesses = [f"events: {watched.events:,}", *_roles(nodes, found.timing)]
    return made


def _roles(nodes: Column | None, timing: list[Column]) -> list[str]:
    times = " and ".join(column.name for column in timing)
    return [f"node: {nodes.name if nodes else 'none'}", f"time: {times or 'none'}"]


def _read(
    made: Draft, path: Path, shaping: Shaping, node: str | None, time: Sequence[str], label: str | None
) -> Understood:
    """Adds the keys that say how the table is read."""
    found = understand(path, shaping, node, time, label)
    if len(found.table) < 10:
        raise InputError(f"The table has {len(found.table)} rows, too few to train and test on.", path)
    for key, value in (shaping.model_dump(mode="json", exclude_unset=True) | found.keys).items():
        made.add(key, value, _SHAPES.get(value, "") if key == "shape" else "")
    for column in found.timing:
        found.table.sure(column)
    said = [note for column in found.free for note in column.notes]
    made.notes += [*found.notes, *coded(said, "error-code"), *coded(said, "far-value")]
    return found


def _add_split(made: Draft, timing: list[Column], taken: Floats | None, table: Table, refused: bool) -> None:
    if taken is None:
        # Without a `split`, a time that was not read is refused.
        if refused or not lost_time(table):
            split = {"kind": "random", "test": 0.3}
            made.add("split", split, "Test rows are drawn at random. `node` holds nodes out.")
    else:
        made.pace = guessing.choose_pace(taken, made.nodes)
        made.add("time", [column.name for column in timing])
        start = made.pace.start
        replay = "time" if start is None else {"kind": "time", "start": str(np.datetime64(int(start), "s"))}
        made.add("split", replay, "The log replays, a `period` a round. Each round is scored on the next.")
        turns = made.nodes * made.pace.rounds
        if len(table) > 2 * turns * (most := max(ROWS_OF_A_QUICK_RUN // turns, guessing.ROWS_TO_TRAIN_ON)):
            why = "Keeps the first run short, but flatters energy, life and false alarms. Then write `all`."
            made.add("readings_per_round", most, why)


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
    sensors = tuple(Sensor(column.name) for column in readings)
    names = giveaways(sensors, np.column_stack([column.values for column in readings]), classes)
    # Where most columns tell the class, the task is simply easy.
    return [column for column in readings if column.name in names] if 3 * len(names) <= len(columns) else []


def _add_attributes(made: Draft, reasons: dict[Column, str | None], path: Path) -> None:
    names = [column.name for column, reason in reasons.items() if reason is None]
    if not names:
        raise InputError("No column is left to learn from. `wsnmerge inspect` shows how they are read.", path)
    made.has_gaps = any(column.missing.mean() > MANY_GAPS for column, reason in reasons.items() if not reason)
    left = ", ".join(f"{column.name} ({reason})" for column, reason in reasons.items() if reason)
    made.add("attributes", names, "What models see." + (f" Left out: {left}." if left else ""))


def _add_ranges(made: Draft, columns: list[Column], taken: Floats) -> None:
    """From the first period alone, since no node can know later readings when it is deployed."""
    start = np.nanmin(taken) if made.pace.start is None else made.pace.start
    first = (taken >= start) & (taken < start + made.pace.period)
    ranges = {column.name: span for column in columns if (span := guessing.first_range(column, first))}
    if ranges:
        why = (
            "What the first period saw, with room on both sides. Better, write what each sensor can measure."
        )
        made.add("ranges", ranges, why)
