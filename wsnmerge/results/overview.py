"""Tables as text for people, for the terminal and the report."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.results.alarms import has_alarms, time_unit
from wsnmerge.results.curves import errors_overview
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, cell, joule_unit, short_keys
from wsnmerge.units import number

MAX_ROWS = 60

Format = Callable[[float, float], str]
"""From a mean and half its interval (NaN without one) to text."""


def _spread(half: float) -> str:
    return f" ± {number(float(f'{half:.2g}'))}" if half > 0 else ""


def _energy(mean: float, half: float) -> str:
    scale, unit = joule_unit(mean)
    return f"{number(mean / scale)}{_spread(round(half / scale, 3))} {unit}"


def _share(mean: float, half: float) -> str:
    return f"{100 * mean:.1f}" + (f" ± {100 * half:.1f}%" if half >= 0.0005 else "%")


def _plain(mean: float, half: float) -> str:
    return number(mean) + _spread(round(half, 3))


def _time(mean: float, half: float) -> str:
    length, unit = time_unit(mean)
    return f"{_plain(mean / length, half / length)} {unit}"


def _bytes(mean: float, _: float) -> str:
    return f"{mean:,.0f} B"


FIGURES: dict[str, tuple[str, Format]] = {
    "event_recall": ("Events caught", _share),
    "detection_delay_s": ("Median delay", _time),
    "false_alarms_per_week": ("False alarms a week", _plain),
    "energy_j": ("Energy", _energy),
    "first_death_days": ("Days to first death", _plain),
    "ceiling_days": ("Days if silent", _plain),
    "accuracy": ("Accuracy", _share),
    "recall": ("Recall", _share),
    "precision": ("Precision", _share),
    "average_precision": ("Average precision", _share),
    "false_alarms_per_node_day": ("False alarms a node-day", _plain),
    "newest_impact": ("Newest round's impact", _share),
    "accuracy_before_drift": ("Accuracy before the drift", _share),
    "recovery_rounds": ("Rounds to recover", _plain),
    "model_memory_bytes": ("Models at a node", _bytes),
    "sink_memory_bytes": ("Memory at the sink", _bytes),
    "radio_energy_j": ("Radio energy", _energy),
    "max_message_bytes": ("Largest message", _bytes),
    "delivery_ratio": ("Delivered", _share),
}
"""The columns that people see first, with their headings."""
_OF_TEST_ROWS = ("accuracy", "recall", "precision", "false_alarms_per_node_day")
"""These judge a model on rows that nobody took, and give way to what the alarms really did."""
_WITHOUT_A_MODEL = {"commonest_class_rate": "Commonest class", "persistence_rate": "Same class as now"}


def main_score(table: pd.DataFrame) -> str:
    """Accuracy, or for events, where accuracy misleads, average precision; with alarms, events caught."""
    if "event_recall" in table and table["event_recall"].notna().any():
        return "event_recall"
    events = "average_precision" in table and table["average_precision"].notna().any()
    return "average_precision" if events else "accuracy"


def split_of(table: pd.DataFrame) -> str:
    """How test rows were kept apart, to stand beside an accuracy."""
    splits = table["split"].dropna().unique() if "split" in table else ()
    return f"split: {' or '.join(splits)}" if len(splits) else ""


def heading(figure: str, table: pd.DataFrame) -> str:
    name = FIGURES[figure][0]
    return f"{name} ({split_of(table)})" if figure == "accuracy" and split_of(table) else name


def figure_text(row: pd.Series, figure: str) -> str:
    """One figure of a row, with its interval if it has one."""
    if pd.isna(row[figure]):
        return "not yet" if figure == "recovery_rounds" and pd.notna(row["drift_round"]) else "–"
    if figure.endswith("_days") and abs(row[figure]) > LONGEST_LIFE_DAYS:
        return AGELESS + " less" * bool(row[figure] < 0)  # Only a difference is negative.
    text = FIGURES[figure][1](row[figure], row.get(f"{figure}_high", float("nan")) - row[figure])
    return f"~{text}" if figure == "first_death_days" and row.get("first_death_projected", 0) > 0 else text


def readable(table: pd.DataFrame, keys: Sequence[str], split_from: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table of strategies or points, in the columns that apply."""
    rows = [row for _, row in table.iterrows()]
    columns = {name.capitalize(): list(table[name]) for name in ("strategy", "versus") if name in table}
    for key, name in short_keys(keys).items():
        columns[name] = ["" if pd.isna(value) else cell(value) for value in table[key]]
    radio_only = "radio_energy_j" in table and np.allclose(table["radio_energy_j"], table["energy_j"], atol=0)
    for figure in FIGURES:
        if (
            figure in table
            and table[figure].notna().any()
            and not (radio_only and figure == "radio_energy_j")
            and not (figure in _OF_TEST_ROWS and "false_alarms_per_week" in table)
        ):
            texts = [figure_text(row, figure) for row in rows]
            # A life that counts the radio alone can be centuries, and must not pass for a mote's.
            marks = ["radio only"] * (radio_only and figure == "first_death_days")
            if figure == "first_death_days" and any(row.get("first_death_projected", 0) > 0 for row in rows):
                marks.append("~" * any(text.startswith("~") for text in texts) + "projected")
            columns[heading(figure, split_from) + f" ({', '.join(marks)})" * bool(marks)] = texts
        if figure == "event_recall" and has_alarms(table):
            missed = zip(table["events"] - table["events_detected"], table["events"], strict=True)
            columns["Missed"] = [
                f"{number(few)} of {number(all_)}" if all_ >= 0 else "–" for few, all_ in missed
            ]
    if "persistence_rate" in table:
        for figure, name in _WITHOUT_A_MODEL.items():
            columns[name] = ["–" if pd.isna(rate) else f"{rate:.1%}" for rate in table[figure]]
    if "live_nodes" in table and (table["live_nodes"] < table["node_count"]).any():
        columns["Live nodes at the end"] = [
            f"{number(row['live_nodes'])} of {number(row['node_count'])}" for row in rows
        ]
    if "round_accuracy_p5" in table and not has_alarms(table):
        spans = zip(table["round_accuracy_p5"], table["round_accuracy_p95"], strict=True)
        texts = ["–" if pd.isna(low) else f"{100 * low:.0f} to {high:.0%}" for low, high in spans]
        columns["Accuracy in 9 rounds of 10"] = texts
    if "test_set" in table:
        columns["Test set"] = list(map(str, table["test_set"]))
    for flag, name in (("pareto", "Pareto"), ("meets_demands", "Meets demands")):
        if flag in table:
            columns[name] = ["yes" if value else "" for value in table[flag]]
    return pd.DataFrame(columns)


def overview(tables: Mapping[str, pd.DataFrame], facts: Mapping[str, Any]) -> pd.DataFrame:
    """Every point of a sweep, or each strategy's chosen one where there are too many to read."""
    if "curves" in tables:
        return errors_overview(tables, facts["batches"])
    table = tables["summary"]
    if "points" in tables and len(tables["points"]) <= MAX_ROWS:
        table = tables["points"]
    if "decay" in tables:
        table = table.drop(columns=["max_message_bytes", "delivery_ratio", "pareto"])
    else:  # Memory matters most where schemes are compared, and has a figure everywhere.
        table = table.drop(columns=["model_memory_bytes", "sink_memory_bytes"], errors="ignore")
    return readable(table, facts.get("keys", ()), table)
