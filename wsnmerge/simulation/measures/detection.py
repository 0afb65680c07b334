"""Events against alarms: what was caught, how late, and how often wrongly."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from wsnmerge.arrays import Floats
from wsnmerge.data.recording import NO_EVENT, Recording, Taken
from wsnmerge.simulation.alarm_rules import AlarmRules, alarms_at_levels
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.units import DAY, counted, duration, number

WEEK = 7 * DAY
LEVELS = expit(np.arange(-12, 12.1, 0.5))
_FEW_EVENTS = 10


@dataclass(slots=True)
class Alarm:
    node: int
    event: int
    """That of the reading on which it was raised."""
    taken: float
    """When that reading was."""
    raised: float
    arrived: float = math.nan


class Detection:
    totals: ClassVar[tuple[str, ...]] = ("watched", "false_alarms", "_false")

    def __init__(self, recording: Recording, rules: AlarmRules, names: tuple[str, ...]) -> None:
        self._recording, self._events, self._rules = recording, recording.events, rules
        self._names = np.array(names, object)
        self._early = int(np.searchsorted(self._events.start, rules.warm_up))
        """How many events start during the warm-up."""
        self.alarms: list[Alarm] = []
        self.watched = 0.0
        """The seconds for which readings were simulated or projected."""
        self._projected_false = 0
        by_node = (len(names), len(LEVELS))
        self._streak, self._free_at = np.zeros(by_node, np.int64), np.full(by_node, -np.inf)
        self._caught = np.zeros((len(self._events), len(LEVELS)), bool)
        self._false = np.zeros(len(LEVELS), int)

    @property
    def false_alarms(self) -> int:
        """Those that arrived, and those that `skip: auto` has added for projected rounds."""
        arrived = sum(alarm.event == NO_EVENT and not math.isnan(alarm.arrived) for alarm in self.alarms)
        return arrived + self._projected_false

    @false_alarms.setter
    def false_alarms(self, count: int) -> None:
        self._projected_false += count - self.false_alarms

    def add_round(self, round_: int) -> None:
        counted_share = min(max(round_ - self._rules.warm_up / self._recording.period, 0), 1)
        self.watched += counted_share * (
            self._recording.watched(round_) - self._recording.watched(round_ - 1)
        )

    def add(self, alarm: Alarm) -> None:
        if alarm.event >= self._early or (alarm.event == NO_EVENT and alarm.taken >= self._rules.warm_up):
            self.alarms.append(alarm)

    def add_shares(self, taken: Taken, share: Floats) -> None:
        """The positive class's share on readings, each node's in their order; NaN for one not classified."""
        state = self._streak, self._free_at, self._caught, self._false
        if len(taken) and taken.at.min() < self._rules.warm_up:
            share = np.where(taken.at < self._rules.warm_up, np.nan, share)
        readings = taken.node, taken.at, share, taken.event
        alarms_at_levels(readings, LEVELS, state, self._rules.confirm, self._rules.hold_off)

    def _alarm_table(self) -> pd.DataFrame:
        rows = [(alarm.node, alarm.event, alarm.raised, alarm.arrived) for alarm in self.alarms]
        table = pd.DataFrame(rows, columns=["node", "event", "raised_s", "arrived_s"])
        return table.astype({"node": int, "event": int, "raised_s": float, "arrived_s": float})

    def _event_table(self) -> pd.DataFrame:
        """With the alarm that arrived first, or else with the one that was raised first."""
        first = self._alarm_table().sort_values(["arrived_s", "raised_s"]).drop_duplicates("event")
        first = first.set_index("event").reindex(range(len(self._events)))
        table = pd.DataFrame(
            {
                "event": np.arange(1, len(self._events) + 1),
                "node": self._names[self._events.node],
                "start_s": self._events.start,
                "raised_s": first["raised_s"].to_numpy(),
                "arrived_s": first["arrived_s"].to_numpy(),
            }
        )
        return table.iloc[self._early :].reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        alarms, caught = self._alarm_table(), self._caught[self._early :]
        alarms["node"] = self._names[alarms["node"]]
        alarms["event"] = (alarms["event"] + 1).where(alarms["event"] != NO_EVENT).astype("Int64")
        levels = {
            "level": LEVELS,
            "event_recall": [ratio(count, len(caught)) for count in caught.sum(axis=0)],
            "false_alarms_per_week": [ratio(count * WEEK, self.watched) for count in self._false],
        }
        return {"events": self._event_table(), "alarms": alarms, "alarm_levels": pd.DataFrame(levels)}

    def summary(self) -> dict[str, float | int | None]:
        events = self._event_table()
        delays = (events["arrived_s"] - events["start_s"]).dropna()
        false = self.false_alarms
        return {
            "events": len(events),
            "events_detected": len(delays),
            "event_recall": ratio(len(delays), len(events)),
            "detection_delay_s": float(delays.quantile(0.5)),
            "detection_delay_p95_s": float(delays.quantile(0.95)),
            "false_alarms": false,
            "false_alarms_per_week": ratio(false * WEEK, self.watched),
        }

    def notes(self, first_classified: float, wanted_rate: float | None) -> list[str]:
        notes, events, period = [], self._event_table(), self._recording.period
        if not len(events):
            notes.append("No event starts in the simulated time, so only false alarms can be judged.")
        elif len(events) < _FEW_EVENTS:
            notes.append("There are fewer than ten events, so the share caught and the delay are rough.")
        if lost := int((events["raised_s"].notna() & events["arrived_s"].isna()).sum()):
            notes.append(f"For {lost:,} of the events missed, an alarm was raised but never arrived.")
        if math.isinf(first_classified):
            notes.append(
                "No reading was ever classified, for want of a model. There is one only after the first "
                "round with labels; a plugin needs the method `detector`, or `detect: sink`."
            )
        elif (rounds := int(first_classified // period)) * period > self._rules.warm_up:
            notes.append(
                f"For {counted(rounds, 'round')} there was no model yet, and so no alarm, true or false. "
                f"To leave that time out of the scores, write `alarms.warm_up: {duration(rounds * period)}`."
            )
        found = self.summary()
        rate, count = found["false_alarms_per_week"] or 0, found["false_alarms"] or 0
        if wanted_rate and rate > 2 * wanted_rate and count >= _FEW_EVENTS:
            notes.append(
                f"The level was set for {number(wanted_rate)} false alarms a week, but {number(rate)} came: "
                "quiet readings stray further than the sink can tell. Ask for fewer, or raise `confirm`."
            )
        return notes
