"""How the past fades under each `history`, and how soon each strategy recovers from a drift.

A merge is linear in the values once the weights are fixed. So to measure impacts, a run's own models are sent
through the exact operators again, in the order in which they met, each with a column that marks its source.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.source import Feed
from wsnmerge.errors import InputError
from wsnmerge.network.messages import Message
from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.results.overview import split_of
from wsnmerge.results.tables import plain_table
from wsnmerge.results.words import percent
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep
from wsnmerge.simulation.events import Absorbed, Combined, RoundEnded
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.run import Simulation, simulate
from wsnmerge.simulation.world import World
from wsnmerge.spaces.algebra.impact import impacts_at, traced
from wsnmerge.spaces.algebra.schemes import MergeFunction, Scheme, Stream, Window, merge_impacts
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.base import Strategy
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.strategies.merge.exchange import SpaceExchange
from wsnmerge.studies.comparison import Comparison
from wsnmerge.studies.findings import CHEAPER, named
from wsnmerge.studies.sweep import PlannedSweep
from wsnmerge.studies.workers import Workers
from wsnmerge.units import counted, number

T = TypeVar("T")

_IMPACTS = ("impact", "impact_predicted")
MAX_AGES = 200
MAX_NODES = 1000
MAX_POINTS = 500
ROUNDS_BEFORE = 5
TOLERANCE = 0.02
"""A strategy has recovered once it is this close to its mean accuracy in the last rounds before the drift."""


class _Watch:
    """Notes what an exchange combines."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.exchange: SpaceExchange[Any] | None = None
        """The strategy's own, if its messages are spaces."""
        self.rounds: dict[int, Space | None] = {}
        """The rounds in which something reached the sink, with what it made of that."""
        self.sent: dict[Message, tuple[Any, Sequence[Message]]] = {}
        """The messages up to the first such round, each with the contribution and the messages inside."""
        self.first: Sequence[Message] = ()
        """Those of them that the sink received."""
        self.kept_since = 0
        """The last round in which the sink renewed its model."""
        self._latest: Sequence[Message] | None = None

    def attach(self, simulation: Simulation) -> None:
        own, self._sends = simulation.exchange.unwrapped, simulation.exchange.sends
        self.exchange = own if isinstance(own, SpaceExchange) else None
        simulation.events.on(Combined, self._combined)
        simulation.events.on(Absorbed, self._absorbed)
        simulation.events.on(RoundEnded, self._round_ended)

    def _combined(self, event: Combined) -> None:
        if not self.first:
            self.sent[event.message] = event.own, event.received

    def _absorbed(self, event: Absorbed) -> None:
        self._latest, self.first = event.received, self.first or event.received

    def _round_ended(self, event: RoundEnded) -> None:
        if self._latest or not self._sends:
            self.rounds[event.round] = self.exchange.newest if self.exchange else None
        if self._latest is not None:
            self.kept_since, self._latest = event.round, None

    def through_tree(self, operands: dict[int, T], scheme: Scheme, merge: MergeFunction[T]) -> T | None:
        """An operand for each node, combined as their models were on the way to the sink."""
        results: dict[Message, T | None] = {}

        def combined(own: T | None, received: Sequence[Message]) -> T | None:
            parts = (own, *map(results.get, received))
            return scheme.combine((part for part in parts if part is not None), merge)

        for message, (_, received) in self.sent.items():  # Children compose before their parents.
            results[message] = combined(operands.get(message.origin), received)
        return combined(None, self.first)


def _shares(space: Space | None, points: Floats, sources: Sequence[object]) -> Floats:
    """The mean share of each source, over the points that the space covers."""
    shares = np.empty((0, len(sources))) if space is None else impacts_at(space, sources, points)
    covered = shares[~np.isnan(shares[:, 0])]
    return covered.mean(axis=0) if len(covered) else np.full(len(sources), np.nan)


def _by_age(watch: _Watch, last: int, points: Floats) -> dict[str, Any] | None:
    if not watch.rounds or not isinstance(watch.strategy, LearningStrategy):
        return None
    strategy: Any = watch.strategy
    ages = np.arange(min(last, MAX_AGES))
    history = strategy.history or Window(size=1)
    # Without a history, a round in which nothing arrives leaves the sink without a model.
    spaces = {
        last - round_: space
        for round_, space in watch.rounds.items()
        if strategy.history or round_ == watch.kept_since
    }
    shares = dict(zip(spaces, history.impact(len(spaces)), strict=True))
    operands = [traced(space, min(age, MAX_AGES)) for age, space in spaces.items() if space is not None]
    model = history.combine(operands, watch.exchange.merge_traced) if watch.exchange and operands else None
    predicted = [shares.get(age, 0.0) for age in ages.tolist()]
    return {"age": ages, "impact": _shares(model, points, ages.tolist()), "impact_predicted": predicted}


def _by_node(watch: _Watch, count: int, points: Floats) -> dict[str, Any]:
    strategy: Any = watch.strategy
    if not watch.first or watch.exchange is None or count > MAX_NODES:
        return {}
    own = {
        message.origin: watch.exchange.space_of(model)
        for message, (model, _) in watch.sent.items()
        if model is not None
    }
    marked = {node: traced(space, node) for node, space in own.items()}
    model = watch.through_tree(marked, strategy.scheme, watch.exchange.merge_traced)
    units = {node: np.eye(1, count, node)[0] for node in own}
    predicted = watch.through_tree(units, strategy.scheme, merge_impacts)
    assert predicted is not None
    return {"impact": _shares(model, points, range(count)), "impact_predicted": predicted / predicted.sum()}


def _test_points(feed: Feed, rounds: Sequence[int]) -> Floats:
    """The test rows of the first of these rounds that has any."""
    rows = next(filter(len, map(feed.test, rounds)), feed.test(rounds[0]))
    return feed.schema.numeric(rows.x[:: math.ceil(len(rows) / MAX_POINTS) or 1])


def measure_impact(world: World, strategy: Strategy, detailed: bool) -> tuple[Record, dict[str, Any]]:
    """A run with the table `decay`, and in detail each node's impact."""
    watch = _Watch(strategy)
    record = simulate(replace(world, skip=False), strategy, watch.attach)  # Every round has its age.
    if world.feed is None or not watch.rounds:
        return record, {}
    last = len(record.rounds)
    if detailed:
        points = _test_points(world.feed, range(min(watch.rounds), last + 1))
        record = replace(record, nodes=record.nodes.assign(**_by_node(watch, len(record.nodes), points)))
    return record, {"decay": _by_age(watch, last, _test_points(world.feed, range(last, 0, -1)))}


@dataclass(frozen=True)
class Change:
    """The rounds of a drift's first change of concept."""

    begins: int
    complete: int
    lasts_until: int

    @staticmethod
    def of(scenario: Scenario) -> "Change | None":
        """None unless the run has a round before the change, and one in which it is complete."""
        if (drift := getattr(scenario.data, "drift", None)) is None:
            return None
        rounds = range(1, scenario.rounds + 1)
        east = np.linspace(0, 1, 3)
        begins = next((round_ for round_ in rounds if np.any(drift.chance(round_, east))), 1)
        complete = next((round_ for round_ in rounds if np.all(drift.chance(round_, east) == 1)), None)
        if begins == 1 or complete is None:
            return None
        undone = (round_ for round_ in rounds[complete:] if np.any(drift.chance(round_, east) < 1))
        return Change(begins, complete, next(undone, scenario.rounds + 1) - 1)

    def recovery(self, accuracy: pd.Series) -> dict[str, float]:
        """From the accuracy by round."""
        before = float(accuracy.loc[self.begins - ROUNDS_BEFORE : self.begins - 1].mean())
        after = accuracy.loc[self.complete : self.lasts_until]
        back = after.index[after >= before - TOLERANCE]
        return {
            "drift_round": self.begins,
            "accuracy_before_drift": before,
            "recovery_rounds": back[0] - self.complete if len(back) and before > 0 else math.nan,
        }


def _recoveries(comparison: Comparison) -> pd.DataFrame:
    """Judged on the mean curve, since a single replication crosses any level early by chance."""
    rows = {
        at: change.recovery(curve.set_index("round")["accuracy"])
        for at, curve in comparison.round_means.groupby("point")
        if (change := Change.of(comparison.by_number[at].scenario)) and curve["accuracy"].notna().any()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _why_impacts_differ(comparison: Comparison, decay: pd.DataFrame) -> list[Note]:
    """Wherever a measured impact is not the predicted one."""
    nodes = comparison.collected("nodes").reindex(columns=["point", *_IMPACTS])
    both = pd.concat([decay, nodes])
    gaps = (both["impact"] - both["impact_predicted"]).abs().groupby(both["point"].to_numpy()).max()
    histories = [
        getattr(comparison.by_number[at].settings, "history", None) for at in gaps.index[gaps > 1e-6]
    ]
    if not histories:
        return []
    fact = (
        f"Measured impacts are up to {number(100 * gaps.max(), 2)} points from the formula, which lets "
        "all parts of a model weigh the same. Here, a part's weight depends on its size or its readings."
    )
    scaled = any(isinstance(own, Stream) and own.beta and not own.fixed for own in histories)
    advice = "With `fixed: true`, β is the exact share of the past." if scaled else ""
    return [Note("impact", fact, advice)]


def _schemes(comparison: Comparison) -> str:
    """Whether streaming or buffering is better: by accuracy, or where that is in doubt, by memory."""
    found = dict[tuple[str, str], pd.Series]()
    for at, row in comparison.contenders().dropna(subset="accuracy").sort_values("accuracy").iterrows():
        own = comparison.by_number[at].settings
        if isinstance(own, LearningStrategy) and own.history and row.get("model_memory_bytes", 0) > 0:
            found[own.kind, own.history.kind] = row  # The best of each, among strategies that send the same.
    kinds = [kind for kind, history in found if history == "buffered" and (kind, "stream") in found]
    if not kinds:
        return ""
    rows = [found[kinds[0], "stream"], found[kinds[0], "buffered"]]
    by = "model_memory_bytes" if comparison.in_doubt(rows[0], rows[1], "accuracy") else "accuracy"
    rows.sort(key=lambda row: -row[by] if by == "accuracy" else row[by])
    best, other = (named(row, comparison.keys) for row in rows)
    scores = f"{' against '.join(percent(row['accuracy']) for row in rows)} ({split_of(pd.DataFrame(rows))})"
    less, more = (row["model_memory_bytes"] for row in rows)
    if by == "accuracy":
        saving = f" Its nodes need {less / more:.0%} as much memory for models." * bool(less < CHEAPER * more)
        return f"Of the two schemes, {best} is more accurate than {other}: {scores}.{saving}"
    if not less < CHEAPER * more:
        return f"The two schemes tie: {best} and {other} do not differ significantly in accuracy, {scores}."
    return (
        f"Of the two schemes, {best} wins on memory: a node's models take {less / more:.0%} of what they "
        f"take under {other}. Their accuracies do not differ significantly: {scores}."
    )


def _recovery(points: pd.DataFrame, keys: Sequence[str]) -> str:
    """The first and the last to recover from a drift."""
    ranked = points.dropna(subset="drift_round").sort_values(
        ["recovery_rounds", "accuracy_before_drift"], ascending=[True, False]
    )
    first, last = ranked.iloc[0], ranked.iloc[-1]
    level = f"within {100 * TOLERANCE:g} points of its earlier accuracy"
    if pd.isna(first["recovery_rounds"]):
        return f"After the drift, no strategy comes back {level}."

    def when(row: pd.Series) -> str:
        if pd.isna(rounds := row["recovery_rounds"]):
            return "not within the run"
        return f"after {counted(rounds, 'round')}" if rounds else "at once"

    slowest = f", and {named(last, keys)} {when(last)}" if len(ranked) > 1 else ""
    return f"After the drift, {named(first, keys)} is back {level} {when(first)}{slowest}."


def _fading(points: pd.DataFrame, keys: Sequence[str], decay: pd.DataFrame) -> str | None:
    """How much the newest round counts, and how far impacts are from the predicted, if any past counts."""
    ranked = points.dropna(subset="newest_impact").sort_values("newest_impact", kind="stable")
    if not (ranked["newest_impact"] < 1 - 1e-9).any():
        return None
    ends = (ranked.iloc[0], ranked.iloc[-1])[: len(ranked)]
    shares = " and ".join(f"{percent(row['newest_impact'])} under {named(row, keys)}" for row in ends)
    gap = (decay["impact"] - decay["impact_predicted"]).abs().max()
    # A difference gets a sentence of its own, with its reason.
    agreement = ", and at every age the measured impact equals the paper's prediction" if gap <= 1e-6 else ""
    between = "between " if len(ranked) > 2 else ""
    return f"The newest round's share in the sink's model is {between}{shares}{agreement}."


def _bias(nodes: pd.DataFrame, keys: Sequence[str]) -> str | None:
    """How much more the nodes next to the sink count than the farthest, where most and least so."""
    if "impact" not in nodes:
        return None
    ratios = []
    for _, own in nodes[nodes["impact"] > 0].groupby("strategy", sort=False):
        if len(by_hops := own.groupby("hops")["impact"].mean()) > 1:
            ratios.append((by_hops.iloc[0] / by_hops.iloc[-1], named(own.iloc[0], keys)))
    if not ratios:
        return None
    ratios.sort(key=lambda pair: -pair[0])
    ends = [(number(ratio), name) for ratio, name in (ratios[0], ratios[-1])[: len(ratios)]]
    factors = (f"{'just' if ratio == '1' else f'{ratio} times'} as much under {name}" for ratio, name in ends)
    return f"Against the farthest nodes, those nearest the sink count on average {' and '.join(factors)}."


def _finding(result: Result, comparison: Comparison, decay: pd.DataFrame) -> str | None:
    points, keys = comparison.contenders(), comparison.keys
    if "recovery_rounds" not in points:  # Without a drift, the study is about impacts alone.
        return _fading(points, keys, decay[decay["point"].isin(points.index)]) or _bias(result.nodes, keys)
    schemes = _schemes(comparison)
    best = "" if schemes and len(points) == 2 else result.finding
    return " ".join(filter(None, (best, schemes, _recovery(points, keys))))


class PlannedDecay(PlannedSweep):
    command = "decay"
    default = Sweep(replications=1)

    def run(self, workers: Workers) -> Result:
        if not any(hasattr(point.settings, "history") for point in self.settings):
            advice = "Add, for example, `fading: {kind: merge, history: {kind: stream, beta: 0.8}}`."
            raise InputError(f"No strategy here has a model that could decay. {advice}", key="strategies")
        comparison = self.perform(workers, measure_impact)
        measured = comparison.collected("decay").reindex(columns=["point", "age", *_IMPACTS])
        decay = comparison.means(measured, "age", _IMPACTS)
        decay = decay.drop(columns=["impact_predicted_low", "impact_predicted_high"])
        newest = decay[decay["age"] == 0].set_index("point")["impact"].rename("newest_impact")
        comparison.points = comparison.points.join(newest).join(_recoveries(comparison))
        result = self.result(comparison)
        result.tables["decay"] = plain_table(comparison.labelled(decay))
        result.facts["recovery_tolerance"] = TOLERANCE
        if not comparison.least:
            result.finding = _finding(result, comparison, decay) or result.finding
        result.notes += _why_impacts_differ(comparison, decay)
        return result
