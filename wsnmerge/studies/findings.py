"""The outcome of a run or a sweep in one sentence, which says no more than its tables do."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from wsnmerge.notes import Note, coded
from wsnmerge.results import Result, verdicts
from wsnmerge.results.overview import amount, main_score, most_caught_first, split_of
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, delay, money, percent, quantity, setting
from wsnmerge.scenario.settings.studies import Demands
from wsnmerge.units import DAY, counted, number

CHEAPER, CLOSE = 0.9, 0.02
"""A rival is worth naming if it spends under this share of the best one's energy, and scores this near."""

Doubt = Callable[[pd.Series, pd.Series, str], bool]
"""Whether the replications leave open which of two rows is higher in a figure."""


def named(row: pd.Series, keys: Sequence[str]) -> str:
    values = setting(row, keys)
    return f"“{row['strategy']}”" + (f" ({values})" if values else "")


def _described(row: pd.Series, keys: Sequence[str]) -> str:
    """A baseline that learns nothing is called what it is."""
    return ("the fixed rule " if row.get("detection") == "rule" else "") + named(row, keys)


def _energy(row: pd.Series) -> str:
    return quantity(row["energy_j"], "J") if row["energy_j"] > 0 else "no energy"


def _relative(row: pd.Series, other: pd.Series) -> str:
    """The energy of `row` in terms of the other's."""
    if min(row["energy_j"], other["energy_j"]) <= 0:
        return _energy(row)
    ratio = row["energy_j"] / other["energy_j"]
    if ratio < 0.2:
        return f"1/{1 / ratio:,.0f} of that energy"
    if abs(ratio - 1) < 0.005:
        return "about the same energy"
    return f"{ratio:.0%} of that energy" if ratio < 1 else f"{number(ratio)} times that energy"


def conclude(
    result: Result,
    table: pd.DataFrame,
    keys: Sequence[str] = (),
    in_doubt: Doubt | None = None,
    mildest: pd.DataFrame | None = None,
) -> Result:
    """Give a result its finding, from the rows that can be compared.

    Where conditions are varied, those are the rows under the worst, and `mildest` those at the other end.
    """
    least = result.facts.get("demands")
    result.finding = demands_met(table, keys, least) if least else trade_off(table, keys, in_doubt)
    if mildest is not None:
        result.finding = _under("the worst conditions tried", result.finding)
        result.finding += "" if least else " " + _under("the mildest", trade_off(mildest, keys, in_doubt))
    if coded(result.notes, "star"):
        result.finding += " The network is a star, so nothing is merged on the way."
    lives = result.tables.get("points", table).filter(["first_death_days", "ceiling_days"])
    if (lives > LONGEST_LIFE_DAYS).any(axis=None):
        why = "a real cell ages before such a drain empties it"
        result.notes.append(Note("ageless", f"A life of {AGELESS} is not given in days: {why}."))
    return result


def _under(conditions: str, sentence: str) -> str:
    return f"With {conditions}, {sentence[0].lower()}{sentence[1:]}"


def _life(row: pd.Series) -> str:
    if row["first_death_days"] > LONGEST_LIFE_DAYS:
        return AGELESS
    projected = "a projected " if row["first_death_projected"] > 0 else ""
    days = row["first_death_days"]
    return projected + (counted(days, "day") if days >= 1 else delay(days * DAY))


def _ran_empty(row: pd.Series) -> bool:
    """Whether the first death was simulated, and tells strategies apart, which a crash does not."""
    simulated = row["first_death_projected"] == 0 and pd.notna(row["first_death_days"])
    return simulated and row.get("first_to_die_of") not in ("crash", "no route")


def _lifetimes(table: pd.DataFrame, keys: Sequence[str], score: str) -> str:
    ranked = table.sort_values("first_death_days", ascending=False, kind="stable")
    best, worst = ranked.iloc[0], ranked.iloc[-1]
    sentence = f"Under {named(best, keys)} the first node dies after {_life(best)}"
    if len(table) > 1:
        sentence += f", and under {named(worst, keys)} after {_life(worst)}"
    if pd.notna(best[score]):
        scores = " and ".join(percent(row[score]) for row in (best, worst)[: len(table)])
        figure = score.replace("_", " ")
        sentence += f"; {figure} over all rounds, dead or alive, is {scores} ({split_of(table)})"
    return f"{sentence}."


def _without_models(table: pd.DataFrame, keys: Sequence[str]) -> str:
    if any(_ran_empty(row) for _, row in table.iterrows()):
        return _lifetimes(table.dropna(subset="first_death_days"), keys, "accuracy")
    ranked = table.sort_values("energy_j", kind="stable")
    best, worst = ranked.iloc[0], ranked.iloc[-1]
    rival = f", and {named(worst, keys)} {_relative(worst, best)}" if len(table) > 1 else ""
    lost = f" to deliver {percent(best['delivery_ratio'])}" if best["delivery_ratio"] < 1 else ""
    return f"{named(best, keys)} spends {_energy(best)}{lost}{rival}."


def _weekly(rate: float) -> str:
    if pd.isna(rate):
        return "an unknown rate of false alarms"
    return f"{counted(rate, 'false alarm')} a week" if rate else "no false alarms"


def _performance(row: pd.Series, noun: str = "") -> str:
    """What follows "catches"."""
    caught = f"{number(row['events_detected'])} of {number(row['events'])}{noun}"
    if row.get("replications", 1) > 1:
        caught = f"{row['event_recall']:.0%}" + (f" of the{noun}" if noun else "")
    figure, word = ("lead_s", "ahead") if pd.notna(row.get("lead_s")) else ("detection_delay_s", "late")
    late = f", a median of {delay(row[figure])} {word}," if row["events_detected"] else ""
    return f"{caught}{late} with {_weekly(row['false_alarms_per_week'])}"


def _alarms(table: pd.DataFrame, keys: Sequence[str]) -> str:
    """The row that catches most, beside the best of the other side: a fixed rule, or what learns."""
    unjudged = table["event_recall"].isna() & table["false_alarms_per_week"].isna()
    if (ranked := most_caught_first(table[~unjudged])).empty:
        lack = "to set a threshold" if "threshold" in table else "to learn what an event is"
        return f"No verdict: the log holds too little {lack}."
    best, rules = ranked.iloc[0], ranked["detection"] == "rule"
    rivals = ranked[rules != rules.iloc[0]]
    rivals = rivals if len(rivals) else ranked[ranked["strategy"] != best["strategy"]]
    described = partial(_described, keys=keys)
    if not best["events"]:
        rates = (
            f"{described(row)} raises {_weekly(row['false_alarms_per_week'])}"
            for _, row in ranked.iloc[:3].iterrows()
        )
        return f"No event happened; {', and '.join(rates)}."
    if not best["events_detected"]:
        return f"Every event is missed, under every strategy: {number(best['events'])} in all."
    opening = described(best)[0].upper() + described(best)[1:]
    if rivals.empty:
        return f"{opening} catches {_performance(best, ' events')}, on {_energy(best)}."
    rival, as_many = rivals.iloc[0], ranked[ranked["event_recall"] == best["event_recall"]]
    lead = "catches" if as_many["strategy"].nunique() == 1 else "is among those that catch"
    lead += " the most events"
    if rules.iloc[0] and not rules.all() and best["false_alarms_per_week"] <= rival["false_alarms_per_week"]:
        lead = "wins on events caught and false alarms"
    return (
        f"{opening} {lead}: {_performance(best)}, on {_energy(best)}; "
        f"{described(rival)} catches {_performance(rival)}, on {_relative(rival, best)}."
    )


def trade_off(table: pd.DataFrame, keys: Sequence[str] = (), in_doubt: Doubt | None = None) -> str:
    """The best row, beside the one that a reader would weigh against it."""
    return _unbeaten_persistence(table) + _best_and_rival(table, keys, in_doubt)


def _unbeaten_persistence(table: pd.DataFrame) -> str:
    """A sentence to go first, where a forecast is no better than assuming that nothing changes."""
    rows = table.dropna(subset="persistence_rate") if "persistence_rate" in table else table[:0]
    if rows.empty or (rows["accuracy"] > rows["persistence_rate"] + 1e-9).any():
        return ""
    rate = percent(rows.nlargest(1, "accuracy").iloc[0]["persistence_rate"])
    return f"No strategy beats the {rate} accuracy of “the same class as now”, which needs no network. "


def _best_and_rival(table: pd.DataFrame, keys: Sequence[str], in_doubt: Doubt | None) -> str:
    if verdicts.has_alarms(table):
        return _alarms(table, keys)
    score = main_score(table)
    ranked = table.dropna(subset=score).sort_values([score, "energy_j"], ascending=[False, True])
    if ranked.empty:
        return _without_models(table, keys)
    # Batteries cap the energy, so that only life tells rows apart.
    if ranked["half_dead_round"].notna().any():
        return _lifetimes(ranked.dropna(subset="first_death_days"), keys, score)
    best, others = ranked.iloc[0], ranked.iloc[1:]
    scored = f"{percent(best[score])} {score.replace('_', ' ')} ({split_of(ranked.iloc[:1])})"
    if score == "accuracy" and best[score] <= best["commonest_class_rate"]:
        return (
            f"No strategy beats the {percent(best['commonest_class_rate'])} of the commonest class: "
            f"{named(best, keys)} comes closest, with {scored} on {_energy(best)}."
        )
    if others.empty:
        return f"{named(best, keys)} reaches {scored} on {_energy(best)}."
    cheaper = others[others["energy_j"] < CHEAPER * best["energy_j"]]
    close = cheaper[cheaper[score] >= best[score] - CLOSE].sort_values("energy_j", kind="stable")
    spending, unlike = cheaper[cheaper["energy_j"] > 0], others[others["strategy"] != best["strategy"]]
    rival = pd.concat([close, spending, unlike, others]).iloc[0]
    lead = "scores highest"
    if (others["energy_j"] > best["energy_j"]).all():
        lead += " and spends least"
    if others.iloc[0][score] == best[score]:
        lead = "shares the highest score"
    doubt = ", not significantly less," if in_doubt and in_doubt(best, rival, score) else ""
    more, costliest, both = "", others.nlargest(1, "energy_j").iloc[0], (best, rival)
    if all(pd.notna(row["first_death_days"]) for row in both) and any(map(_ran_empty, both)):
        more = f", and its first node dies after {_life(rival)} against {_life(best)}"
    elif costliest["energy_j"] > 2 * max(best["energy_j"], rival["energy_j"]):
        more = f", and {named(costliest, keys)} {percent(costliest[score])} on {_relative(costliest, best)}"
    return (
        f"{named(best, keys)} {lead}, with {scored} on {_energy(best)}; "
        f"{named(rival, keys)} reaches {percent(rival[score])}{doubt} on {_relative(rival, best)}{more}."
    )


def least_values(demands: Demands) -> dict[str, float]:
    """The demands by the columns that they bound: from below, except for those in `verdicts.AT_MOST`."""
    days = None if demands.lifetime is None else demands.lifetime / DAY
    least = {"accuracy": demands.accuracy, "recall": demands.recall, "first_death_days": days}
    least |= {"event_recall": demands.event_recall, "detection_delay_s": demands.detection_delay}
    least["false_alarms_per_week"] = demands.false_alarms_per_week
    return {figure: value for figure, value in least.items() if value is not None}


def _wanted(figure: str, value: float) -> str:
    if figure == "first_death_days":
        return f"{counted(value, 'day')} of life"
    if figure == "detection_delay_s":
        return f"a delay within {delay(value)}"
    if figure == "false_alarms_per_week":
        return f"at most {_weekly(value)}" if value else _weekly(value)
    return f"{100 * value:g}% {'of events caught' if figure == 'event_recall' else figure}"


def _reached(row: pd.Series, figure: str) -> str:
    if figure == "event_recall":
        return f"{percent(row[figure])} of events caught"
    if figure == "detection_delay_s":
        return f"a median delay of {delay(row[figure])} ({1 - row['event_recall']:.0%} missed)"
    if figure == "false_alarms_per_week":
        return _weekly(row[figure])
    if figure == "first_death_days":
        if pd.isna(row[figure]):
            return "no death in sight" if row["first_death_projected"] else "a life that cannot be projected"
        if row["first_to_die_of"] == "no route":
            return "a node that never has a route"
        return f"{_life(row)} to the first death" + (", a crash" if row["first_to_die_of"] == "crash" else "")
    return f"{percent(row[figure])} {figure} ({split_of(row.to_frame().T)})"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(parts if len(parts) < 3 else [", ".join(parts[:-1]), parts[-1]])


def _doubt(row: pd.Series, figure: str) -> str:
    worst = row[f"{figure}_at_worst"]
    if pd.isna(worst):
        why = "with rounds skipped" if row.get("scores_projected", 0) > 0 else "from too few events"
        return f"{_reached(row, figure)}, but {why}"
    return f"{_reached(row, figure)} ({amount(figure, worst)} at worst)"


def _shortfall(row: pd.Series, least: dict[str, float]) -> str:
    """Why a row is not met."""
    each = verdicts.judge(row.to_frame().T, least).iloc[0]
    figures = list(each.index[each == row["verdict"]])
    if row["verdict"] == verdicts.IN_DOUBT:
        return f"is in doubt, with {_listed([_doubt(row, figure) for figure in figures])}"
    reasons = [_reached(row, figure) for figure in figures if pd.notna(row.get(figure))]
    return f"fails with {_listed(reasons)}" if reasons else "could not be judged on all of them"


def demands_met(points: pd.DataFrame, keys: Sequence[str], least: dict[str, float]) -> str:
    """The cheapest setting that meets the demands, or that none does."""
    wanted = _listed([_wanted(figure, value) for figure, value in least.items()])
    ranked, unbeaten = verdicts.ranked(points, least), _unbeaten_persistence(points)
    best = ranked.iloc[0]
    if not best["meets_demands"]:
        surely = " for certain" if best["verdict"] == verdicts.IN_DOUBT else ""
        return (
            f"{unbeaten}Of the settings tried, none meets the demands{surely}: {wanted}. "
            f"The nearest is {_described(best, keys)}, which {_shortfall(best, least)}."
        )
    spent = _energy(best)
    if best["energy_j"] > 0 and math.isclose(best["energy_j"], best["radio_energy_j"]):
        spent += " (radio only)"
    if "cost" in best:
        spent += f", at a cost of {money(best['cost'])}"
    sentence = (
        f"{unbeaten}The cheapest setting that reaches {wanted} is {_described(best, keys)}, with "
        f"{_listed([_reached(best, figure) for figure in least])} on {spent}."
    )
    others = [row for _, row in ranked[ranked["meets_demands"]].drop_duplicates("strategy")[1:4].iterrows()]
    if others:
        rest = [f"{named(row, keys)} on {_relative(row, best)}" for row in others[1:]]
        first = f" {named(others[0], keys)} meets them too, on {_relative(others[0], best)}"
        sentence += f"{_listed([first, *rest])}."
    expense = verdicts.expense(ranked[ranked["verdict"] != verdicts.NOT_MET])
    cheapest = ranked.loc[expense.sort_values(list(expense.columns)).index].iloc[0]
    if not cheapest["meets_demands"]:
        sentence += f" The cheaper {named(cheapest, keys)} {_shortfall(cheapest, least)}."
    return sentence
