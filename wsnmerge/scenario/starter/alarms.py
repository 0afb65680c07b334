"""The alarms that `init` writes: an offer for a rare class, or all that `--warn` asks for."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import Criterion
from wsnmerge.data.series import Spells, silenced, usual_steps
from wsnmerge.data.table.shaping.understanding import Understood
from wsnmerge.errors import InputError
from wsnmerge.rows import Attribute, Schema
from wsnmerge.scenario.starter.guessing import PERIODS, Pace, choose_pace
from wsnmerge.simulation.alarm_rules import AlarmRules
from wsnmerge.tables.columns import Column
from wsnmerge.units import DAY, duration

RARE = 0.1
Lead = tuple[float, float]
_FEWEST_ROUNDS = 30


@dataclass(frozen=True)
class Offer:
    positive: str
    warm_up: float
    """Until the round of the first event has ended, but at most half the run."""
    rule: str | None
    """The best single threshold on the rows of the warm-up, so that it has seen no scored event."""


def alarm_offer(label: Column, columns: list[Column], taken: Floats, pace: Pace) -> Offer | None:
    codes, names = label.categories()
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    rare = int(counts.argmin())
    if counts[rare] >= RARE * counts.sum():
        return None
    rounds = pace.elapsed(taken) // pace.period
    first = float(np.min(rounds, where=(codes == rare) & (rounds >= 0), initial=np.inf))
    warm_up = min(first + 1, pace.rounds // 2)
    known = (rounds >= 0) & (rounds < warm_up) & (codes >= 0)
    readings = [column for column in columns if column.type == "number"]
    rule = _threshold(readings, known, codes == rare) if readings and known.any() else None
    return Offer(names[rare], float(warm_up * pace.period), rule)


def _threshold(columns: list[Column], rows: Bools, positive: Bools) -> str | None:
    """The one cut that parts the positive rows best from the others."""
    x = np.column_stack([column.values[rows] for column in columns])
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(x, positive[rows]).tree_
    if stump.node_count == 1 or np.isinf(level := stump.threshold[0]):  # Or it parts only the gaps.
        return None
    below, above = stump.value[1:, 0, 1]
    return f"{_in_condition(columns[stump.feature[0]].name)} {'>' if above > below else '<'} {level:.6g}"


class Watch:
    RECALL = 0.9
    """The share of the events for which thresholds are chosen."""

    def __init__(self, found: Understood, when: str, written_lead: str | None, nodes: int) -> None:
        if (taken := found.taken) is None:
            raise InputError("Alarms need the time of each reading. Name its column.", key="--time")
        lead = _checked(AlarmRules, "--lead", lead=written_lead and written_lead.strip("[]").split(",")).lead
        join = duration(lead[1] if lead else Spells().join)
        spells = _checked(Spells, "--warn", when=when, join=join)
        columns = [column for column in found.free if column.type != "time"]
        coded = [column.categories() if column.type == "text" else (column.values, ()) for column in columns]
        sensors = (Attribute(c.name, values=tuple(own[1])) for c, own in zip(columns, coded, strict=True))
        criterion = Criterion(when, Schema(tuple(sensors), ()), "--warn")
        self.columns = [found.table.sure(columns[column]) for column in criterion.columns]
        """Those that the condition names."""

        # A stray time long before the log or after it would make most rounds empty.
        pace, (early, late) = choose_pace(taken, nodes), np.nanquantile(taken, [0.02, 0.98])
        at = pace.elapsed(taken)
        rows = np.flatnonzero((at >= 0) & (taken <= 2 * late - early) & (found.owners >= 0))
        rows = rows[np.lexsort((at[rows], found.owners[rows]))]
        self._node, self._at = node, at = found.owners[rows], at[rows]
        x = np.column_stack([values[rows] for values, _ in coded]).astype(float)
        self._holds = criterion.margin(x) > 0
        self.events = spells.find(self._holds.astype(np.int64), node, at)[1]
        if not len(self.events):
            raise InputError(f"`{when}` holds on no reading. Check its number and unit.", key="--warn")
        step = float(f"{np.median(usual_steps(node, at)):.4g}")
        period = max((each for each in PERIODS if each <= max(at.max() / _FEWEST_ROUNDS, step)), default=1)
        warm_up = float(self.events.start[len(self.events) // 2] // period * period)

        self.pace = Pace(int(at.max() // period) + 1, period, pace.start)
        self.data = {"events": ({"when": when, "join": join}, "Spells this near are one event.")}
        self.alarms = {"lead": list(map(duration, lead)), "hold_off": duration(lead[1] / 2)} if lead else {}
        self.alarms["warm_up"] = duration(warm_up) if warm_up else "0 s"
        self.plain, self.learned, self.rate = when, "", 0.0
        """Two rules, and the plain one's false alarms a week, which the models are allowed too."""
        ordered = (each for group in criterion.groups for each in group if each.sign not in ("=", "!="))
        if lead and (first := next(ordered, None)):  # Warnings rest on the condition's first attribute.
            names, column = [each.name for each in columns], first.columns[0]
            sign = "<" if (first.sign[0] == "<") == (first.factors[0] > 0) else ">"
            self._follow_trend(names[column], sign, lead, step, names)
            self._warn_early(names[column], sign, lead, x[:, column], max(warm_up, period))

    def _follow_trend(self, name: str, sign: str, lead: Lead, step: float, names: list[str]) -> None:
        over = max(round(lead[1] / 2 / step), 1) * step if lead[1] < 20 * step else lead[1] / 2
        used = [each.casefold() for each in names]
        trend, hour = (f"{each}_derived" if each in used else each for each in ("trend", "hour"))
        derived: dict[str, Any] = {trend: {"change": name, "over": duration(over)}}
        derived |= {hour: "time-of-day"} if step < DAY / 2 else {}
        self.data["derived"] = derived, "Each node works these out from its own readings."
        self.learned = f"{_in_condition(name)} + {(lead[0] + step / 2) / over:.2g}*{trend} {sign} ?"

    def _warn_early(self, name: str, sign: str, lead: Lead, reading: Floats, known: float) -> None:
        """The threshold comes from the time before `known`."""
        node, at, turn = self._node, self._at, 1 if sign == "<" else -1
        early = (at < known) & ~silenced(self._holds, node, at, lead[1])
        coming, stop = self.events.starting(node, at + lead[0] + 1e-3, at + lead[1])
        before = early & (stop > coming)
        if (level := _level(turn * reading[before], coming[before])) is not None:
            self.plain = f"{_in_condition(name)} {sign} {turn * level:.6g}"
            false = early & (turn * reading < level) & np.equal(*self.events.starting(node, at, at + lead[1]))
            # About one alarm in each hold-off that holds such a reading.
            alarms = len(np.unique((node + 1j * (at // (lead[1] / 2)))[false]))
            self.rate = float(f"{alarms * 7 * DAY / known:.2g}")


def _in_condition(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)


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
    level = lowest[math.ceil(Watch.RECALL * len(lowest)) - 1]
    beyond = values[values > level]
    return float((level + beyond.min()) / 2 if len(beyond) else level)
