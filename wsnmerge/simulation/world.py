"""All that the strategies of one comparison have in common."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from wsnmerge.data.source import Feed
from wsnmerge.learning.base import Learner
from wsnmerge.network.clock import Timing
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.network.unused import unused_settings
from wsnmerge.simulation.alarm_rules import AlarmRules
from wsnmerge.strategies.base import Deployment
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
    timing: Timing = "rounds"
    alarms: AlarmRules | None = None
    skip: bool = False
    """Whether quiet rounds may be projected."""
    centre: tuple[float, float] | None = None
    """The latitude and longitude of x = y = 0, where the layout gave those."""

    @property
    def deployment(self) -> Deployment:
        """What a strategy may know of this world."""
        network, schema = self.network, self.feed.schema if self.feed else None
        frame, _ = network.mac.frame(network.radio)
        known = Deployment(self.field.names, schema, self.learner, self.seed, frame, network.loses_frames)
        if not (self.alarms and self.feed):
            return known
        return replace(
            known, alarms=True, readings_per_week=self.feed.recording.readings_per_second * 7 * DAY
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know of this world, whatever the strategy."""
        feed = self.feed.notes if self.feed else []
        if self.feed and self.network.mobility:
            feed = [*feed, "Moving changes a node's links only. Its readings are those of its first place."]
        if (
            self.feed
            and (mote := self.network.mote)
            and not mote.reading_energy()
            and "sense" not in mote.changed()
        ):
            feed = [
                *feed,
                "Readings cost nothing, since the mote has no sensor. Name one in network.mote.sensors.",
            ]
        return feed + unused_settings(self.network, self.field, self.rounds)
