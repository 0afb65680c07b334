"""All that the strategies of one comparison have in common."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from wsnmerge.data.source import Feed
from wsnmerge.learning.base import Learner
from wsnmerge.network.layouts import Field
from wsnmerge.network.settings import NetworkSettings

Until: TypeAlias = Literal["first-death", "half-dead", "last-death"]


@dataclass(frozen=True, eq=False)
class World:
    seed: int
    rounds: int
    period: float
    until: Until | None
    """What ends the run before `rounds` does."""
    network: NetworkSettings
    field: Field
    feed: Feed | None
    learner: Learner
