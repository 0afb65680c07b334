"""Tables as text for people, for the terminal and the report."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.results import words
from wsnmerge.results.verdicts import has_alarms, with_verdicts
from wsnmerge.units import DAY, YEAR, counted, number

MAX_ROWS = 60

Format = Callable[[float, float], str]
"""From a mean and half its interval (NaN without one) to text."""


def _spread(half: float) -> str:
    return f" ± {number(float(f'{half:.2g}'))}" if half > 0 else ""


def _energy(mean: float, half: float) -> str:
    scale, unit = words.joule_unit(half if half > abs(mean) else mean)
    return f"{number(mean / scale)}{_spread(round(half / scale, 3))} {unit}"


def _share(mean: float, half: float) -> str:
    return f"{100 * mean:.1f}" + (f" ± {100 * half:.1f}%" if half >= 0.0005 else "%")


def _plain(mean: float, half: float) -> str:
    return number(round(mean, 6)) + _spread(round(half, 3))


def _time(mean: float, half: float) -> str:
    length, unit = words.time_unit(mean)
    return f"{_plain(mean / length, half / length)} {unit}"


def _bytes(mean: float, _: float) -> str:
    return f"{mean:,.0f} B"


FIGURES: dict[str, tuple[str, Format]] = {
    "event_recall": ("Events caught", _share),
    "detection_delay_s": ("Median delay", _time),
    "lead_s": ("Median lead", _time),
    "false_alarms_per_week": ("False alarms a week", _plain),
    "threshold": ("Threshold", lambda mean, half: number(mean, 5) + _spread(half)),
    "energy_j": ("Energy", _energy),
    "cost": ("Cost", lambda mean, _: words.money(mean)),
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
_OF_TEST_ROWS = {"accuracy", "recall", "precision", "false_alarms_per_node_day"}
"""These judge a model on rows that nobody took, and give way to what the alarms really did."""
_OF_DECAY = ["model_memory_bytes", "sink_memory_bytes"]
"""Memory matters most where schemes are compared, and has a figure everywhere."""
_NOT_OF_DECAY = ["max_message_bytes", "delivery_ratio", "pareto"]
_WITHOUT_A_MODEL = {"commonest_class_rate": "Commonest class", "persistence_rate": "Same class as now"}


def most_caught_first(table: pd.DataFrame) -> pd.DataFrame:
    """Among equals, the fewest false alarms, shortest delay and least energy."""
    order = ["event_recall", "false_alarms_per_week", "detection_delay_s", "energy_j"]
    return table.sort_values(order, ascending=[False, True, True, True], kind="stable")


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


def _heading(figure: str, table: pd.DataFrame) -> str:
    name = FIGURES[figure][0] if figure in FIGURES else figure.replace("_", " ").capitalize()
    return f"{name} ({split_of(table)})" if figure == "accuracy" and split_of(table) else name


def life_text(days: float) -> str:
    if not days <= words.LONGEST_LIFE_DAYS:
        return words.AGELESS
    if (years := days * DAY / YEAR) >= 2:
        return counted(years, "year")
    return counted(days, "day") if days >= 1 else words.delay(days * DAY)


def amount(figure: str, value: float) -> str:
    """A value of a figure on which there can be a demand."""
    if figure == "first_death_days":
        return life_text(value)
    if figure == "detection_delay_s":
        return words.delay(value)
    return number(value) if figure == "false_alarms_per_week" else words.percent(value)


def figure_text(row: pd.Series, figure: str) -> str:
    """One figure of a row, with its interval if it has one."""
    if pd.isna(row[figure]):
        return "not yet" if figure == "recovery_rounds" and pd.notna(row["drift_round"]) else "–"
    if isinstance(row[figure], str | bool):
        return str(row[figure])
    if figure.endswith("p_value"):
        return f"{row[figure]:.3f}" if row[figure] >= 0.001 else "< 0.001"
    if figure.endswith("_days") and abs(row[figure]) > words.LONGEST_LIFE_DAYS:
        return "–" if "versus" in row else words.AGELESS  # No such difference is real.
    shown = FIGURES[figure][1] if figure in FIGURES else _plain
    text = shown(row[figure], row.get(f"{figure}_high", float("nan")) - row[figure])
    return f"~{text}" if figure == "first_death_days" and row.get("first_death_projected", 0) > 0 else text


def readable(
    table: pd.DataFrame, keys: Sequence[str], split_from: pd.DataFrame, chosen: Sequence[str] = ()
) -> pd.DataFrame:
    """The rows of a table of strategies or points, in the `chosen` columns or else in all that apply."""
    rows = [row for _, row in table.iterrows()]
    columns = {"Strategy": list(table["strategy"])}
    if len(keys) > 2 and table[list(keys)].notna().sum(axis=1).max() < 2:  # Most cells would be empty.
        columns["Setting"] = [words.setting(row, keys) for row in rows]
    else:
        for key, name in words.short_keys(keys).items():
            columns[name] = ["" if pd.isna(value) else words.cell(value) for value in table[key]]
    for name in chosen:
        columns[_heading(name, split_from)] = [figure_text(row, name) for row in rows]
    return pd.DataFrame(columns if chosen else columns | _usual_columns(table, rows, split_from))


def _usual_columns(table: pd.DataFrame, rows: list[pd.Series], split_from: pd.DataFrame) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    radio_only = "radio_energy_j" in table and np.allclose(table["radio_energy_j"], table["energy_j"], atol=0)
    shown = set(table.dropna(axis=1, how="all").columns) - ({"radio_energy_j"} if radio_only else set())
    if "false_alarms_per_week" in table:
        shown -= _OF_TEST_ROWS
    for figure in FIGURES:
        if figure in shown:
            texts = [figure_text(row, figure) for row in rows]
            # A life that counts the radio alone can be centuries, and must not pass for a mote's.
            marks = ["radio only"] * (radio_only and figure == "first_death_days")
            if figure == "first_death_days" and any(row.get("first_death_projected", 0) > 0 for row in rows):
                marks.append("~" * any(text.startswith("~") for text in texts) + "projected")
            columns[_heading(figure, split_from) + f" ({', '.join(marks)})" * bool(marks)] = texts
        if figure == "event_recall" and has_alarms(table):
            measured = table[["event_recall", "false_alarms_per_week"]].notna().any(axis=1)
            judged = table["events"].where(measured)
            columns["Missed"] = list(map(_out_of, judged - table["events_detected"], judged))
    if "persistence_rate" in table:
        for figure, name in _WITHOUT_A_MODEL.items():
            columns[name] = ["–" if pd.isna(rate) else f"{rate:.1%}" for rate in table[figure]]
    if "live_nodes" in table and (table["live_nodes"] < table["node_count"]).any():
        columns["Live nodes at the end"] = list(map(_out_of, table["live_nodes"], table["node_count"]))
    if "round_accuracy_p5" in table and not has_alarms(table):
        spans = zip(table["round_accuracy_p5"], table["round_accuracy_p95"], strict=True)
        texts = ["–" if pd.isna(low) else f"{100 * low:.0f} to {high:.0%}" for low, high in spans]
        columns["Accuracy in 9 rounds of 10"] = texts
    if "test_set" in table:
        columns["Test set"] = list(map(str, table["test_set"]))
    if "pareto" in table and table["pareto"].any():
        columns["Pareto"] = ["yes" if value else "" for value in table["pareto"]]
    if "verdict" in table:
        columns["Demands"] = list(table["verdict"])
    return columns


def _out_of(part: float, whole: float) -> str:
    return "–" if pd.isna(whole) else f"{number(part)} of {number(whole)}"


def overview(
    tables: Mapping[str, pd.DataFrame], facts: Mapping[str, Any], chosen: Sequence[str] = ()
) -> pd.DataFrame:
    """Every point of a sweep, or each strategy's chosen one where there are too many to read."""
    if "curves" in tables:
        return errors_overview(tables, facts["batches"])
    few = "points" in tables and len(tables["points"]) <= MAX_ROWS
    table = with_verdicts(tables["points" if few else "summary"], facts.get("demands", {}))
    if not chosen:
        table = table.drop(columns=_NOT_OF_DECAY if "decay" in tables else _OF_DECAY, errors="ignore")
    return readable(table, facts.get("keys", ()), table, [name for name in chosen if name in table])


def method_names(batches: Sequence[float]) -> dict[str, str]:
    return {
        "half": "Half the data" if len(batches) == 2 and batches[0] == batches[1] else "One batch (mean)",
        "data": "Data combination",
        "theory": "Theory combination",
        "oracle": "Oracle",
        "merge": "Merged spaces",
        "vote": "Plain vote",
        "confidence": "Most confident",
    }


def plus_minus(mean: float, error: float, sign: str = "") -> str:
    """Shares as percentages or points."""
    return f"{100 * mean:{sign}.1f}" + ("" if pd.isna(error) else f" ± {100 * error:.1f}")


def errors_overview(tables: Mapping[str, pd.DataFrame], batches: Sequence[float]) -> pd.DataFrame:
    """A row for each size, and a column for each method."""
    curves, gaps = tables["curves"], tables["gaps"]
    texts = curves.assign(text=list(map(plus_minus, curves["error"], curves["standard_error"])))
    wide = texts.pivot(index="size", columns="method", values="text").fillna("–")
    columns = {"Rows": [f"{size:,}" for size in wide.index]}
    for method, name in method_names(batches).items():
        if method in wide:
            columns[f"{name}, error %"] = list(wide[method])
    return pd.DataFrame({**columns, "Theory against data": list(gaps[gaps["method"] == "theory"]["verdict"])})
