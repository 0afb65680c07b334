"""What `init --warn` writes: the events, derived attributes, alarms and strategies for a condition."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import Comparison, Criterion
from wsnmerge.data.recording import Events
from wsnmerge.data.series.events import Spells, silenced, usual_steps
from wsnmerge.data.table.shaping.understanding import Understood
from wsnmerge.errors import InputError
from wsnmerge.rows import Attribute, Schema
from wsnmerge.scenario.starter.guessing import PERIODS, Pace, choose_pace
from wsnmerge.scenario.starter.writing import written
from wsnmerge.simulation.alarm_rules import AlarmRules
from wsnmerge.tables.columns import Column
from wsnmerge.units import DAY, duration

_FEWEST_ROUNDS, _WANTED = 30, 0.9
_ALARMS = """
# Rules and models learn during the `warm_up`, which holds the first half of the events and is not scored.
# With a `lead`, an alarm counts only if it arrives that long before its event.
alarms: {}
"""
_STRATEGIES = """\
strategies:
  # A fixed threshold. For a warning, it is chosen on the warm-up.
  plain: {{kind: rule, when: {plain}}}
  # Nodes' models are merged on the way to the sink, which sends a logistic rule down.
  merged: {{kind: merge, detector: linear, budget: {budget} B{level}}}
  # The readings travel instead, and the sink makes that rule of them.
  packed: {{kind: packed, detector: linear, detect: node{level}}}
"""
_LEARNED = """\
  # Where the reading is heading. The network learns `?`, for this share of the events.
  learned: {{kind: rule, when: {}, event_recall: {}}}

# For `wsnmerge sweep`.
sweep:
  vary:
    strategies.learned.event_recall: [0.8, 0.9, 0.95]
"""


@dataclass
class Watch:
    columns: list[Column]
    """Those that the condition names."""
    pace: Pace
    data: list[tuple[str, Any, str]]
    alarms: str
    events: int
    plain: str
    learned: str | None = None
    rate: float = 0.0
    """The plain rule's false alarms a week, which the models are allowed too."""

    def strategies(self, budget: int) -> str:
        level = f", false_alarms_per_week: {float(f'{self.rate:.2g}'):g}" if self.rate else ""
        text = _STRATEGIES.format(plain=written(self.plain), budget=budget, level=level)
        return text + (_LEARNED.format(written(self.learned), _WANTED) if self.learned else "")


@dataclass
class _Log:
    """The readings, sorted by node and time, and their events."""

    names: list[str]
    x: Floats
    node: Ints
    at: Floats
    holds: Bools
    events: Events
    step: float


def watch(found: Understood, when: str, written_lead: str | None, nodes: int) -> Watch:
    if (taken := found.taken) is None:
        raise InputError("Alarms need the time of each reading. Name its column.", key="--time")
    lead = _checked(AlarmRules, "--lead", lead=written_lead and written_lead.strip("[]").split(",")).lead
    join = duration(lead[1] if lead else Spells().join)
    spells = _checked(Spells, "--warn", when=when, join=join)
    columns = [column for column in found.free if column.type != "time"]
    coded = [column.categories() if column.type == "text" else (column.values, ()) for column in columns]
    sensors = (Attribute(c.name, values=tuple(own[1])) for c, own in zip(columns, coded, strict=True))
    criterion = Criterion(when, Schema(tuple(sensors), ()), "--warn")
    named = [found.table.sure(columns[column]) for column in criterion.columns]

    # A stray time long before the log or after it would make most rounds empty.
    start, (early, late) = choose_pace(taken, nodes).start, np.nanquantile(taken, [0.02, 0.98])
    at = taken - (np.nanmin(taken) if start is None else start)
    rows = np.flatnonzero((at >= 0) & (taken <= 2 * late - early) & (found.owners >= 0))
    rows = rows[np.lexsort((at[rows], found.owners[rows]))]
    x, node, at = np.column_stack([own[0][rows] for own in coded]).astype(float), found.owners[rows], at[rows]
    events = spells.find((holds := criterion.margin(x) > 0).astype(np.int64), node, at)[1]
    if not len(events):
        raise InputError(f"`{when}` holds on no reading. Check its number and unit.", key="--warn")
    step = float(f"{np.median(usual_steps(node, at)[node]):.4g}")
    period = max((each for each in PERIODS if each <= max(at.max() / _FEWEST_ROUNDS, step)), default=1)
    warm_up = float(events.start[len(events) // 2] // period * period)

    settings = {"lead": list(map(duration, lead)), "hold_off": duration(lead[1] / 2)} if lead else {}
    made = Watch(
        named,
        Pace(int(at.max() // period) + 1, period, start),
        [("events", {"when": when, "join": join}, "Spells this near are one event.")],
        _ALARMS.format(written(settings | {"warm_up": duration(warm_up) if warm_up else "0 s"})),
        len(events),
        when,
    )
    ordered = (each for group in criterion.groups for each in group if each.sign not in ("=", "!="))
    if lead and (first := next(ordered, None)):
        log = _Log([column.name for column in columns], x, node, at, holds, events, step)
        _add_warnings(made, log, first, lead, max(warm_up, period))
    return made


def _add_warnings(made: Watch, log: _Log, first: Comparison, lead: tuple[float, float], known: float) -> None:
    """Rules on the condition's first attribute. Their numbers come from the time before `known`."""
    name, reading, node, at = log.names[first.columns[0]], log.x[:, first.columns[0]], log.node, log.at
    sign, turn = ("<", 1) if (first.sign[0] == "<") == (first.factors[0] > 0) else (">", -1)
    quoted = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
    over = max(round(lead[1] / 2 / log.step), 1) * log.step if lead[1] < 20 * log.step else lead[1] / 2
    used = [each.casefold() for each in log.names]
    trend, hour = (f"{each}_derived" if each in used else each for each in ("trend", "hour"))
    derived: dict[str, Any] = {trend: {"change": name, "over": duration(over)}}
    derived |= {hour: "time-of-day"} if log.step < DAY / 2 else {}
    made.data.append(("derived", derived, "Each node works these out from its own readings."))
    made.learned = f"{quoted} + {(lead[0] + log.step / 2) / over:.2g}*{trend} {sign} ?"

    early = (at < known) & ~silenced(log.holds, node, at, lead[1])
    coming, stop = log.events.starting(node, at + lead[0] + 1e-3, at + lead[1])
    before = early & (stop > coming)
    if (level := _level(turn * reading[before], coming[before])) is not None:
        made.plain = f"{quoted} {sign} {turn * level:.6g}"
        false = early & (turn * reading < level) & np.equal(*log.events.starting(node, at, at + lead[1]))
        # About one alarm in each hold-off that holds such a reading.
        made.rate = len(np.unique((node + 1j * (at // (lead[1] / 2)))[false])) * 7 * DAY / known


def _checked(settings: Any, option: str, **values: Any) -> Any:
    try:
        return settings(**values)
    except ValidationError as error:
        fault = error.errors()[0].get("ctx", {}).get("error", "Write two times, such as 1h,6h.")
        raise InputError(str(fault), key=option) from None


def _level(values: Floats, events: Ints) -> float | None:
    """The threshold that some reading is below before nine events in ten."""
    lowest = np.full(events.max(initial=0) + 1, np.inf)
    np.fmin.at(lowest, events, values)
    if not len(lowest := np.sort(lowest[np.isfinite(lowest)])):
        return None
    level = lowest[math.ceil(_WANTED * len(lowest)) - 1]
    beyond = values[values > level]
    return float((level + beyond.min()) / 2 if len(beyond) else level)
