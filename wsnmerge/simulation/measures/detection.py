"""Events against alarms: what was caught, how late or how early, how often wrongly, and why not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.special import expit

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import Criterion
from wsnmerge.data.recording import NO_EVENT, Taken
from wsnmerge.data.source import Feed
from wsnmerge.network.events import Stopped
from wsnmerge.network.network import Network
from wsnmerge.notes import Note, coded
from wsnmerge.simulation.alarm_rules import AlarmRules, alarms_at_levels
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.strategies.base import Detector, Exchange, Gauge, Predictor
from wsnmerge.strategies.rule import NO_THRESHOLD
from wsnmerge.units import DAY, counted, duration, number

WEEK = 7 * DAY
LEVELS = expit(np.arange(-12, 12.1, 0.5))
_FEW_EVENTS = 10
_SHOWN_READINGS = 500


class _Stage(IntEnum):
    """How far an event came on its way to an alarm in time. The furthest tells why it was missed."""

    NOT_SENSED, DEAD, UNREPORTED, MODEL, AFTER_THE_LEAD, HOLD_OFF, LATE, LOST = range(8)


_CAUSES = np.array(["not sensed", "dead", "lost", "model", "late", "hold-off", "late", "lost"], object)


@dataclass(slots=True)
class Alarm:
    node: int
    event: int
    """That of the reading on which it was raised."""
    taken: float
    """When that reading was."""
    raised: float
    arrived: float = math.nan
    threshold: float = math.nan
    """The rule's at that time."""


class Detection:
    def __init__(self, feed: Feed, rules: AlarmRules, network: Network, exchange: Exchange) -> None:
        self._recording, self._events, self._rules = feed.recording, feed.recording.events, rules
        self._names, self._exchange = np.array(network.field.names, object), exchange
        self._clock = network.clock
        warning, counters, count = feed.schema.warning, network.counters, len(self._events)
        self._lead = warning.lead if warning else None
        self._order = self._events.by_node if self._lead else np.arange(count)
        """The events, in an order in which those that one alarm counts for lie together."""
        self._early = int(np.searchsorted(self._events.start, rules.warm_up))
        """How many events start during the warm-up."""
        self.alarms: list[Alarm] = []
        self._counts = counters.take(false_alarms=0)
        """Those that arrived."""
        self._exposure = _Exposure(feed, network, rules.warm_up, exchange.sense_every)
        self._has_stirred = exchange.is_fixed
        """Whether any reading has had a share of the positive class."""
        self._first_classified = math.inf
        """When the first reading that any model saw was taken."""
        self._gauges: dict[int, Gauge | None] = {}
        self._stages = np.zeros(count, int)
        self._caught = np.zeros((count, len(LEVELS)), bool)
        self._false = counters.keep(np.zeros(len(LEVELS), int))
        by_node = (network.count, len(LEVELS))
        self._at_levels = np.zeros(by_node, np.int64), np.full(by_node, -np.inf), self._caught, self._false
        self._sign = Criterion(warning.when, feed.schema).groups[0][0] if warning and warning.when else None
        self._shown: list[pd.DataFrame] = []

    def uses(self, node: int, detector: Predictor, first: float) -> None:
        """A node's readings are classified by this, from the one that was taken at `first`."""
        self._gauges[node] = detector.gauge if isinstance(detector, Detector) else None
        self._first_classified = min(self._first_classified, first)

    def add(self, alarm: Alarm) -> None:
        if gauge := self._gauges.get(alarm.node):
            alarm.threshold = gauge.threshold
        if self._lead and alarm.event == NO_EVENT and alarm.raised > alarm.taken:
            raised = np.array([alarm.raised])
            first, stop = self._events.starting(np.array([alarm.node]), raised, raised + self._lead[1])
            alarm.event = int(self._order[first[0]]) if stop[0] > first[0] else NO_EVENT
        if alarm.event != NO_EVENT or alarm.taken >= self._rules.warm_up:
            self.alarms.append(alarm)

    def arrives(self, alarm: Alarm, time: float) -> None:
        if math.isnan(alarm.arrived):  # A lost acknowledgement can bring a second copy.
            alarm.arrived = time
            self._counts.false_alarms += alarm.event == NO_EVENT and alarm.taken >= self._rules.warm_up

    def _counts_for(self, node: Ints, at: Floats, event: Ints, any_lead: bool = False) -> tuple[Ints, Ints]:
        """The places in `_order` of the events that alarms would detect, if they arrived at these times."""
        if self._lead:
            return self._events.starting(node, at + (0 if any_lead else self._lead[0]), at + self._lead[1])
        return event, event + ((event >= 0) & (event < len(self._events)))

    def _met(self, node: Ints, at: Floats, event: Ints, any_lead: bool = False) -> tuple[Ints, Ints]:
        """The same as pairs of an alarm and an event."""
        first, stop = self._counts_for(node, at, event, any_lead)
        rows = np.repeat(np.arange(len(first)), stop - first)
        return rows, self._order[first[rows] + np.arange(len(rows)) - rows.searchsorted(rows)]

    def add_round(self, taken: Taken, running: Bools, classified: Bools, at_sink: bool) -> None:
        """All readings of a round, whether their nodes ran, and whether there was a model for them."""
        # A model that has met no event, and gives none a chance, cannot raise an alarm.
        has_met = (self._events.start[:1] < self._clock.start()).any()
        self._exposure.add_round(taken, classified & (has_met or self._has_stirred))
        rows, events = self._met(taken.node, taken.at, taken.event)
        stages = np.where(running[rows], _Stage.UNREPORTED if at_sink else _Stage.MODEL, _Stage.DEAD)
        np.maximum.at(self._stages, events, stages)

    def add_shares(
        self, taken: Taken, share: Floats, confirmed: Bools, arrived: Floats | None = None
    ) -> None:
        """The positive class's share on readings, each node's in their order; NaN for one not classified.

        Those `confirmed` raise an alarm but for a hold-off. `arrived` is when they reached a sink that
        classifies them.
        """
        self._has_stirred = self._has_stirred or bool((confirmed | (share > LEVELS[0])).any())
        rows, events = self._met(taken.node, taken.at, taken.event)
        seen = events if arrived is not None else events[~np.isnan(share[rows])]
        np.maximum.at(self._stages, seen, _Stage.MODEL)
        np.maximum.at(self._stages, events[confirmed[rows]], _Stage.HOLD_OFF)
        in_time = self._counts_for(taken.node, taken.at if arrived is None else arrived, taken.event)
        false = (taken.event == NO_EVENT) & (taken.at >= self._rules.warm_up)
        readings = taken.node, taken.at, share, *in_time, false
        alarms_at_levels(readings, LEVELS, self._at_levels, self._rules.confirm, self._rules.hold_off)
        self._show(taken, share)

    def _show(self, taken: Taken, share: Floats) -> None:
        """Keep the readings around the middle event, which is the same under every strategy."""
        if (event := (self._early + len(self._events)) // 2) == len(self._events):
            return
        start, node = self._events.start[event], int(self._events.node[event])
        step = self._recording.nodes / self._recording.readings_per_second
        span = max(2 * self._lead[1] if self._lead else 0, 12 * step)
        near = (taken.node == node) & (abs(taken.at - start) <= span)
        if not (own := taken[near & (taken.serial % math.ceil(2 * span / step / _SHOWN_READINGS) == 0)]):
            return
        level = self._exchange.threshold or 0.5
        table = {"event": event + 1, "time_s": own.at, "quantity": None, "threshold": level}
        table["value"] = share[near][np.isin(taken.serial[near], own.serial)]
        if gauge := self._gauges.get(node):
            table |= {"quantity": gauge.name, "threshold": gauge.threshold, "value": gauge.read(own.x)}
        if self._lead:
            table |= {"due_from_s": start - self._lead[1], "due_by_s": start - self._lead[0]}
        if sign := self._sign:
            table |= {"sign": sign.written, "reading": sign.side(own.x), "limit": sign.value}
        self._shown.append(pd.DataFrame(table))

    def report(self, record: Record) -> None:
        rows = [(a.node, a.event, a.taken, a.raised, a.arrived, a.threshold) for a in self.alarms]
        alarms = pd.DataFrame(rows, columns=["node", "event", "taken", "raised_s", "arrived_s", "threshold"])
        alarms = alarms.astype(float).astype({"node": int, "event": int})
        events, summary = self._event_table(alarms), record.summary
        record.extras.update(self._tables(events, alarms.drop(columns="taken")))
        delays, false = (events["arrived_s"] - events["start_s"]).dropna(), self._counts.false_alarms
        summary.update(
            events=len(events),
            events_detected=len(delays),
            event_recall=ratio(len(delays), len(events)),
            detection_delay_s=math.nan if self._lead else float(delays.quantile(0.5)),
            detection_delay_p95_s=math.nan if self._lead else float(delays.quantile(0.95)),
            false_alarms=false,
            false_alarms_per_week=ratio(false * WEEK, self._exposure.seconds),
            watched_days=self._exposure.seconds / DAY,
        )
        record.nodes["watched_days"] = self._exposure.seconds_by_node / DAY
        if coded(self._exchange.notes, NO_THRESHOLD):  # Such a rule is not judged.
            summary.update(event_recall=math.nan, false_alarms_per_week=math.nan, threshold=math.nan)
        else:
            record.notes.extend(self._notes(events, summary["false_alarms_per_week"]))
        if self._lead:
            summary["lead_s"] = -float(delays.quantile(0.5))
        last = next(iter(self._exchange.predictors()), None)
        if isinstance(last, Detector) and last.gauge:
            summary["threshold"] = last.gauge.threshold

    def _event_table(self, alarms: pd.DataFrame) -> pd.DataFrame:
        """With the first alarm to arrive in time, or else with the first that was raised for it."""
        node, event, taken, raised, arrived = (alarms[name].to_numpy() for name in alarms.columns[:5])
        lost, stages = np.isnan(arrived), self._stages.copy()
        rows, events = self._met(node, taken, event)
        np.maximum.at(stages, events, np.where(lost[rows], _Stage.LOST, _Stage.LATE))
        rows, events = self._met(node, taken, event, any_lead=True)
        stages[events[stages[events] == _Stage.MODEL]] = _Stage.AFTER_THE_LEAD
        first = pd.Series(raised[rows]).groupby(events).min().reindex(range(len(stages)))
        rows, events = self._met(node[~lost], arrived[~lost], event[~lost])
        caught = alarms[~lost].iloc[rows].assign(event=events).sort_values(["arrived_s", "raised_s"])
        caught = caught.drop_duplicates("event").set_index("event").reindex(first.index)
        columns = {
            "event": first.index + 1,
            "node": self._names[self._events.node],
            "start_s": self._events.start,
            "raised_s": caught["raised_s"].fillna(first),
            "arrived_s": caught["arrived_s"],
            "end_s": self._events.end,
            "missed_because": np.where(caught["arrived_s"].isna(), _CAUSES[stages], np.array(None)),
        }
        return pd.DataFrame(columns).iloc[self._early :].reset_index(drop=True)

    def _tables(self, events: pd.DataFrame, alarms: pd.DataFrame) -> dict[str, pd.DataFrame]:
        counts = (alarms["event"] == NO_EVENT) | (alarms["event"] >= self._early)
        alarms = alarms[counts].reset_index(drop=True)
        alarms["node"] = self._names[alarms["node"]]
        alarms["event"] = (alarms["event"] + 1).where(alarms["event"] != NO_EVENT).astype("Int64")
        if (origin := self._events.origin) is not None:
            for table, column in ((events, "start"), (alarms, "raised")):
                moments = np.rint(origin + table[f"{column}_s"].to_numpy()).astype("datetime64[s]")
                table[column] = [str(moment).replace("T", " ") for moment in moments]
        caught = self._caught[self._order >= self._early]
        levels = {
            "level": LEVELS,
            "event_recall": [ratio(count, len(caught)) for count in caught.sum(axis=0)],
            "false_alarms_per_week": [ratio(n * WEEK, self._exposure.seconds) for n in self._false],
        }
        tables = {"events": events, "alarms": alarms, "alarm_levels": pd.DataFrame(levels)}
        return tables | ({"one_event": pd.concat(self._shown, ignore_index=True)} if self._shown else {})

    def _notes(self, events: pd.DataFrame, rate: float) -> Iterator[Note]:
        if not len(events):
            yield Note("no-events", "No event starts in the run, so only false alarms can be judged.")
        elif len(events) < _FEW_EVENTS:
            yield Note("few-events", "With fewer than ten events, the share caught and the delay are rough.")
        causes, period = events["missed_because"].value_counts(), self._clock.period
        if set(causes.index) - {"model"}:
            listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items())
            yield Note("missed", f"Why events were missed: {listed}.")
        if math.isinf(self._first_classified):
            fact = "No reading was ever classified: there is a model only after the first round with labels."
            yield Note("no-model", fact, "A plugin needs the method `detector`, or `detect: sink`.")
        elif (rounds := int(self._first_classified // period)) * period > self._rules.warm_up:
            fact = f"For {counted(rounds, 'round')} there was no model yet, and so no alarm, true or false."
            setting = f"alarms.warm_up: {duration(rounds * period)}"
            yield Note("late-model", fact, f"To leave its events out of the scores, write `{setting}`.")
        wanted = self._exchange.false_alarms_per_week
        if wanted and rate > 2 * wanted and self._counts.false_alarms >= _FEW_EVENTS:
            fact = (
                f"The level was set for {number(wanted)} false alarms a week, but {number(rate)} came: "
                "quiet readings stray further than the sink can tell."
            )
            yield Note("rate-missed", fact, "Ask for fewer, or raise `confirm`.")


class _Exposure:
    """The time in which a false alarm could come: that after the warm-up, times the share watched."""

    def __init__(self, feed: Feed, network: Network, warm_up: float, sense_every: int) -> None:
        self._feed, self._network, self._warm_up, self._every = feed, network, warm_up, sense_every
        due, watched = np.zeros((2, network.count))
        self._counts = network.counters.take(seconds=0.0, due=due, watched=watched)
        self._was_connected = np.ones(network.count, bool)
        self._last_stop = -np.inf
        self._kept: tuple[Ints, Floats] = np.empty(0, int), np.empty(0)
        """The nodes and times of readings whose alarms would still be waiting for a route."""
        network.events.on(Stopped, self._stop)

    def _stop(self, stopped: Stopped) -> None:
        self._last_stop = stopped.time

    def add_round(self, taken: Taken, classified: Bools) -> None:
        """A reading is watched if it is `classified`, and its node has a way to a sink."""
        network, counts, recording = self._network, self._counts, self._feed.recording
        round_, period, scored = network.clock.round, recording.period, taken.at >= self._warm_up
        seconds = recording.watched(round_) - recording.watched(round_ - 1)
        part = min(max(round_ - self._warm_up / period, 0), 1)
        counts.seconds += seconds * part
        counts.due += np.bincount(taken.node[scored], minlength=network.count)
        if seconds and self._feed.coverage and (unlogged := self._feed.coverage.unlogged):
            counts.due += unlogged.between((round_ - part) * period, round_ * period) / self._every
        node = np.append(self._kept[0], taken.node[scored & classified])
        at = np.append(self._kept[1], taken.at[scored & classified])
        connected = self._connected()
        heard = connected[node] | (self._was_connected[node] & (at < self._last_stop))
        counts.watched += np.bincount(node[heard], minlength=network.count)
        kept = ~heard & (at >= round_ * period - network.settings.keep_unrouted)
        self._kept, self._was_connected = (node[kept], at[kept]), connected

    def _connected(self) -> Bools:
        network = self._network
        tree, up, count = network.tree, network.ledger.up, network.count
        reaches = [False] * count + up[count:]
        for node in tree.order:
            reaches[node] = up[node] and reaches[tree.parents[node]]
        connected = np.array(reaches[:count])
        if network.mac.star and not all(up[count:]):  # Any gateway that hears a frame passes it on.
            connected |= network.ledger.running() & (network.topology.sinks_in_reach(False) @ up[count:])
        return connected

    @property
    def seconds(self) -> float:
        """Of the whole network."""
        counts = self._counts
        return float(counts.seconds * (counts.watched.sum() / (counts.due.sum() or 1)))

    @property
    def seconds_by_node(self) -> Floats:
        counts = self._counts
        return np.asarray(counts.seconds * (counts.watched / np.maximum(counts.due, 1)))
