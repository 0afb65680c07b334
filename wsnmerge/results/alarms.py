"""Alarm results as people read them. Missed events always stand beside a delay."""

import pandas as pd

from wsnmerge.units import DAY, counted, number

AT_MOST = ("detection_delay_s", "false_alarms_per_week")
"""The figures on which a demand is an upper bound."""
OF_EVENTS = ("event_recall", *AT_MOST, "detection_delay_p95_s", "lead_s", "threshold")
"""The figures that a run may lack if it met no event, or caught none."""
_UNITS = {"d": DAY, "h": 3600.0, "min": 60.0}


def has_alarms(table: pd.DataFrame) -> bool:
    return "events" in table and bool(table["events"].notna().any())


def time_unit(seconds: float) -> tuple[float, str]:
    """The length and the symbol of the unit in which a time reads best."""
    fitting = ((length, unit) for unit, length in _UNITS.items() if round(abs(seconds) / length, 2) >= 2)
    return next(fitting, (1.0, "s"))


def delay(seconds: float) -> str:
    length, unit = time_unit(seconds)
    return f"{number(seconds / length)} {unit}"


def weekly(rate: float) -> str:
    if pd.isna(rate):
        return "an unknown rate of false alarms"
    return f"{counted(rate, 'false alarm')} a week" if rate else "no false alarms"


def performance(row: pd.Series, noun: str = "") -> str:
    """What follows "catches"."""
    caught = f"{number(row['events_detected'])} of {number(row['events'])}{noun}"
    if row.get("replications", 1) > 1:
        caught = f"{row['event_recall']:.0%}" + (f" of the{noun}" if noun else "")
    figure, word = ("lead_s", "ahead") if pd.notna(row.get("lead_s")) else ("detection_delay_s", "late")
    late = f", a median of {delay(row[figure])} {word}," if row["events_detected"] else ""
    return f"{caught}{late} with {weekly(row['false_alarms_per_week'])}"


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Most events caught first; then fewest false alarms, shortest delay and least energy."""
    order = ["event_recall", "false_alarms_per_week", "detection_delay_s", "energy_j"]
    return table.sort_values(order, ascending=[False, True, True, True], kind="stable")
