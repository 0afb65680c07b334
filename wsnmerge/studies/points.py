"""The points of a sweep: each strategy at each combination of the varied keys that touch it."""

import re
from collections import ChainMap
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from wsnmerge.data.table.settings import TableSettings
from wsnmerge.errors import InputError, suggest
from wsnmerge.results.words import cell, setting
from wsnmerge.scenario.inputs import require_strategies
from wsnmerge.scenario.load import touched, varied
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import MAX_RUNS, Range, Sweep
from wsnmerge.scenario.yaml_text import one_line
from wsnmerge.strategies.base import Strategy

_CONDITION = re.compile(
    r"""(seed|rounds|duration|prices
    |data(?!\.(derived|attributes|sensed_by|readings_per_round|interval))
    |network\.(channel|graph|failures|mobility|battery\.(spread|self_discharge|derating)
        |harvest\.(path|start|latitude|cloudiness|daylight|shade))
    )\b""",
    re.VERBOSE,
)
"""The keys that describe the world. Of the data, only what nodes sense and how often is a choice."""


@dataclass(frozen=True, eq=False)
class Point:
    strategy: str
    cells: dict[str, str | float]
    """The value of each varied key that touches the strategy, as tables show it."""
    scenario: Scenario
    """With these values set, and with this strategy alone."""

    def __str__(self) -> str:
        values = setting(self.cells, list(self.cells))
        return f"{self.strategy} ({values})" if values else self.strategy

    @property
    def settings(self) -> Strategy:
        return self.scenario.strategies[self.strategy]

    def choice(self, conditions: Collection[str]) -> str:
        """The same for points that differ only in those keys."""
        return repr([self.strategy, *(value for key, value in self.cells.items() if key not in conditions)])


def _values(scenario: Scenario, key: str, written: list[Any] | Range) -> dict[str | float, Any]:
    """A key's values by their cells, which are all numbers or all text."""
    if isinstance(written, Range):
        try:
            for value in written.values():
                varied(scenario, {key: value})
            written = written.values()
        except InputError:
            assert isinstance(written, Range)
            written = written.values(whole=True)  # If that was not the fault, it shows again later.
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in written):
        return {value: value for value in written}
    return {one_line(value): value for value in written}


def baseline_cells(scenario: Scenario, sweep: Sweep) -> dict[str, str | float]:
    """`sweep.baseline` as tables show it."""
    cells: dict[str, str | float] = {}
    for key, value in sweep.baseline.items():
        if key == "strategy":
            known: list[str | float] = list(scenario.strategies)
        elif key in sweep.vary:
            known = list(_values(scenario, key, sweep.vary[key]))
        else:
            advice = suggest(key, ["strategy", *sweep.vary])
            raise InputError(f"'{key}' is not varied. {advice}", key="sweep.baseline")
        shown = {cell(each).replace(" ", ""): each for each in known}
        written = value if isinstance(value, float) or key == "strategy" else one_line(value)
        if (found := shown.get(cell(written).replace(" ", ""))) is None:
            advice = suggest(cell(written), map(cell, known))
            raise InputError(f"No point has the {key} '{cell(written)}'. {advice}", key="sweep.baseline")
        cells[key] = found
    return cells


def conditions(sweep: Sweep) -> list[str]:
    """The varied keys that nobody chooses. A key whose values are blocks goes by what differs among them."""

    def is_condition(key: str, values: list[Any] | Range) -> bool:
        of_world = bool(_CONDITION.match(key))
        if isinstance(values, Range) or not all(isinstance(value, dict) for value in values):
            return of_world
        inner = {name: [value.get(name) for value in values] for name in ChainMap(*values)}
        found = [
            is_condition(f"{key}.{name}", own) for name, own in inner.items() if own.count(own[0]) < len(own)
        ]
        return any(found) if of_world else set(found) == {True}

    return [key for key, values in sweep.vary.items() if is_condition(key, values)]


def _keys_by_strategy(scenario: Scenario, sweep: Sweep) -> dict[str, tuple[str, ...]]:
    reach = {key: set(touched(scenario, key)) for key in sweep.vary}
    for key, names in reach.items():
        if key.startswith("strategies.") and key.split(".")[2:] in ([], ["kind"], ["learner"]):
            # At some points these strategies may train the shared learner, though they do not as written.
            for other in (other for other in reach if other.split(".")[0] == "learner"):
                reach[other] |= names
    for key, names in reach.items():
        if not names:
            advice = "Vary a strategy's own `learner`, or remove the key."
            raise scenario.document.error(f"No strategy uses this key. {advice}", ("sweep", "vary", key))
    return {name: tuple(key for key in reach if name in reach[key]) for name in scenario.strategies}


def _check_demands(scenario: Scenario, sweep: Sweep) -> None:
    if sweep.demands.accuracy is not None and scenario.data is None:
        advice = "Accuracy needs readings. Add, for example, `data: fire`."
        raise InputError(advice, key="sweep.demands.accuracy")
    # Without a label, the classes are `quiet` and `event`.
    unlabelled = isinstance(scenario.data, TableSettings) and not scenario.data.label
    events = getattr(scenario.data, "positive", None) is not None or {"data", "data.positive"} & {*sweep.vary}
    if sweep.demands.recall is not None and not (events or unlabelled):
        raise InputError("Recall needs an event class. Set `data.positive`.", key="sweep.demands.recall")
    alarms = scenario.alarms or any(key.split(".")[0] == "alarms" for key in sweep.vary)
    for name in ("event_recall", "detection_delay", "false_alarms_per_week"):
        if getattr(sweep.demands, name) is not None and not alarms:
            raise InputError("This is a demand on alarms. Add `alarms: {}`.", key=f"sweep.demands.{name}")
    if sweep.demands.detection_delay is not None and scenario.alarms and scenario.alarms.lead:
        advice = "Warnings have no delay: they count only if they keep to `alarms.lead`. Remove this."
        raise InputError(advice, key="sweep.demands.detection_delay")


def plan(scenario: Scenario, sweep: Sweep) -> list[Point]:
    """Every point, validated, so that a wrong value is refused before anything runs."""
    require_strategies(scenario)
    _check_demands(scenario, sweep)
    keys_of = _keys_by_strategy(scenario, sweep)
    if (runs := sweep.replications * sum(map(sweep.count_points, keys_of.values()))) > MAX_RUNS:
        advice = "Write fewer values, replications or strategies."
        raise InputError(f"{runs:,} runs are above the limit of {MAX_RUNS:,}. {advice}", key="sweep")
    values = {key: _values(scenario, key, written) for key, written in sweep.vary.items()}
    baseline_cells(scenario, sweep)

    @cache
    def whole(*cells: tuple[str, str | float]) -> Scenario:
        return varied(scenario, {key: values[key][value] for key, value in cells})

    points = []
    for name, keys in keys_of.items():
        for cells in product(*([(key, value) for value in values[key]] for key in keys)):
            alone = {"strategies": {name: whole(*cells).strategies[name]}}
            points.append(Point(name, dict(cells), whole(*cells).model_copy(update=alone)))
    return points
