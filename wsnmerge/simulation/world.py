"""All that the strategies of one comparison have in common."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from wsnmerge.data.faults import Faulty
from wsnmerge.data.source import Feed
from wsnmerge.kinds import changed
from wsnmerge.learning.base import Learner
from wsnmerge.network.environment import Timing
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.notes import Note
from wsnmerge.simulation.alarm_rules import AlarmRules
from wsnmerge.simulation.health.judges import HealthRules
from wsnmerge.simulation.node import Application
from wsnmerge.strategies.base import Deployment, Strategy
from wsnmerge.units import DAY

Until: TypeAlias = Literal["first-death", "half-dead", "last-death"]


@dataclass(frozen=True, eq=False)
class World:
    seed: int
    rounds: int
    period: float
    until: Until | None
    """What ends the run before `rounds` does."""
    network: NetworkSettings
    field: Placement
    feed: Feed | None
    learner: Learner
    timing: Timing = "continuous"
    alarms: AlarmRules | None = None
    skip: bool = False
    """Whether quiet rounds may be projected."""
    centre: tuple[float, float] | None = None
    """The latitude and longitude of x = y = 0, where the layout gave those."""
    applications: Mapping[str, Application] = dataclasses.field(default_factory=dict)
    health: HealthRules | None = None

    @property
    def faulty(self) -> Faulty | None:
        return self.feed.faulty if self.feed else None

    @property
    def deployment(self) -> Deployment:
        """What a strategy may know of this world."""
        network, feed = self.network, self.feed
        frame, _ = network.mac.frame(network.radio)
        known = Deployment(self.field.names, None, self.learner, self.seed, frame, network.loses_frames)
        if feed is None:
            return known
        tampered = bool(self.faulty and self.faulty.tampers)
        known = replace(known, schema=feed.schema, most_readings=feed.most_readings, tampered=tampered)
        if any(each.derived for each in feed.schema.attributes):
            known = replace(known, step=feed.recording.step)
        if rules := self.alarms:
            weekly = feed.recording.readings_per_second * 7 * DAY
            known = replace(known, alarms=True, readings_per_week=weekly, period=self.period)
            known = replace(known, confirm=rules.confirm, hold_off=rules.hold_off)
        return known

    def deployment_for(self, strategy: Strategy) -> Deployment:
        """A report that covers several rounds holds the readings of them all."""
        known, rounds = self.deployment, max(round((strategy.period or 0) / self.period), 1)
        return replace(known, most_readings=rounds * known.most_readings)

    @property
    def paced_health(self) -> HealthRules | None:
        """With this run's time between heartbeats, for a shorter or longer run that stands for it."""
        health, duration = self.health, self.rounds * self.period
        return health and health.model_copy(update={"heartbeat": health.interval(duration)})

    @property
    def notes(self) -> list[str]:
        """What the user should know of this world, whatever the strategy."""
        feed = self.feed.notes if self.feed else []
        mote = self.network.mote
        if self.feed and mote and not mote.reading_energy() and not changed(mote, ["sense"]):
            free = "Readings cost nothing, since the mote has no sensor."
            feed = [*feed, Note("no-sensor", free, "Name one in network.mote.sensors.")]
        return [*feed, *self.network.unused(self.field, self.rounds)]
