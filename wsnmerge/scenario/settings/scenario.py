"""The top level of a scenario."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator

from wsnmerge.data.source import Data
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.learning.base import Learner
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.network.environment import Timing
from wsnmerge.network.messages import PORTS
from wsnmerge.scenario import plugins
from wsnmerge.scenario.settings.network_files import NetworkBlock
from wsnmerge.scenario.settings.studies import LearningCurves, Plan, Sweep
from wsnmerge.scenario.yaml_text import Document
from wsnmerge.simulation.alarm_rules import AlarmRules
from wsnmerge.simulation.health.judges import HealthRules
from wsnmerge.simulation.node import Application
from wsnmerge.simulation.world import Until, World
from wsnmerge.strategies.base import Strategy
from wsnmerge.units import Seconds

Price = Annotated[float, Field(ge=0, le=1e15)]
MAX_ROUNDS = 1_000_000
MAX_STRATEGIES = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Prices(Settings):
    """What the hardware costs, as plain numbers in any one currency."""

    node: Price = 0.0
    """One node, without its battery."""
    gateway: Price = 0.0
    """One sink."""
    cell: Price = 0.0
    """One of the `network.battery.count` cells that each node has."""

    def cost(self, world: World) -> float:
        each = self.node + world.network.battery.count * self.cell
        return len(world.field.names) * each + len(world.field.sinks) * self.gateway


def _name(name: str, whose: str = "A strategy's") -> str:
    if "." in name or name == "*":
        raise ValueError(f"{whose} name has no dots and is not *, since --set uses those. Rename it.")
    if not name.strip() or len(name) > 100 or _CONTROL.search(name):
        raise ValueError(f"{whose} name is 1 to 100 printable characters. Rename it.")
    return name


def _application_name(name: str) -> str:
    if name in (*PORTS, "health"):
        raise ValueError(f"The built-in applications are called {', '.join(PORTS)} and health. Rename yours.")
    return _name(name, "An application's")


class Scenario(Settings):
    """One deployment, its readings, and the strategies to compare on them."""

    name: str = Field("scenario", min_length=1, max_length=200)
    """The title of the results; by default, the name of the file."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Decides everything random. The same seed gives the same tables."""
    rounds: int = Field(10, ge=1, le=MAX_ROUNDS)
    """How many rounds to simulate, at most."""
    period: Seconds = Field(3600.0, ge=1e-6, le=1e9)
    """The length of a round."""
    duration: Annotated[Annotated[Seconds, Field(gt=0)] | None, OrNone] = None
    """How long to simulate, in place of `rounds`. It is rounded up to whole rounds. A year is 365.25 days."""
    timing: Timing = "continuous"
    """Under `rounds`, what is still queued at a round's end is dropped. Under `continuous` it goes on."""
    skip: Literal["none", "auto"] = "none"
    """`auto` projects the quiet stretches of a long run, and simulates the rest in full."""
    until: Annotated[Until | None, OrNone] = None
    """Stop before the last round once so many nodes have died."""
    data: Annotated[Data | None, OrNone] = None
    """Where readings come from. Only `packets` runs without."""
    network: NetworkBlock = Field(default_factory=NetworkBlock)
    """The nodes, their radios and their batteries."""
    alarms: Annotated[AlarmRules | None, OrNone] = None
    """Raise alarms on the readings, and score them against the events. `{}` takes the defaults."""
    health: Annotated[HealthRules | None, OrNone] = None
    """Nodes send heartbeats, by which the server finds faulty ones. `{}` takes the defaults."""
    learner: Learner = Field(default_factory=Tree)
    """What nodes train, unless a strategy names its own."""
    strategies: dict[Annotated[str, AfterValidator(_name)], Strategy] = Field(
        default_factory=dict, max_length=MAX_STRATEGIES
    )
    """What to compare, each under a name of your choice."""
    applications: dict[Annotated[str, AfterValidator(_application_name)], Application] = Field(
        default_factory=dict, max_length=MAX_STRATEGIES
    )
    """Further processes on every node, beside each strategy. A plugin defines their kinds."""
    prices: Annotated[Prices | None, OrNone] = None
    """What the hardware costs. With it, results have a `cost`, and sweeps choose by that."""
    sweep: Sweep | None = None
    """What `sweep` and `decay` repeat and vary."""
    plan: Plan | None = None
    """Where `plan` may put gateways."""
    learning_curves: LearningCurves | None = None
    """The experiment of `learning-curves`."""

    _document: Document | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _rounds_from_duration(self) -> Self:
        if self.duration is None:
            return self
        # 0.3 s are three rounds of 0.1 s, whatever the floats say.
        rounds = math.ceil(round(min(self.duration / self.period, 1e18), 9)) or 1
        if "rounds" in self.model_fields_set and self.rounds != rounds:
            raise ValueError(
                f"The duration is {rounds:,} rounds, but `rounds` is {self.rounds:,}. Leave one of them out, "
                "or write `duration: none`."
            )
        if rounds > MAX_ROUNDS:
            raise ValueError(
                f"The duration is {rounds:,} rounds, above the limit of {MAX_ROUNDS:,}. "
                "Write a shorter duration or a longer period."
            )
        vars(self)["rounds"] = rounds
        return self

    @model_validator(mode="after")
    def _strategies_for_alarms(self) -> Self:
        if self.alarms:
            vars(self)["strategies"] = {name: own.for_alarms() for name, own in self.strategies.items()}
        return self

    def dump(self) -> dict[str, Any]:
        # A duration stands alone, so that the resolved scenario can be run at another period.
        return {key: value for key, value in super().dump().items() if key != "rounds" or not self.duration}

    @property
    def document(self) -> Document:
        """The scenario as written."""
        return self._document or Document(self.model_dump(mode="json", exclude_unset=True), Path.cwd())

    @field_validator("strategies")
    @classmethod
    def _labels_differ(cls, strategies: dict[str, Strategy]) -> dict[str, Strategy]:
        shown = [strategy.label or name for name, strategy in strategies.items()]
        if not all(label.strip() and len(label) <= 100 and not _CONTROL.search(label) for label in shown):
            raise ValueError("A strategy's `label` is 1 to 100 printable characters.")
        if twice := [label for label in shown if shown.count(label) > 1]:
            raise ValueError(f"Two strategies would be shown as '{twice[0]}'. Give each its own `label`.")
        return strategies

    def __reduce__(self) -> tuple[Any, ...]:
        # `_blank` runs before the state is unpickled, so a worker has the plugins when it meets their kinds.
        return _blank, (plugins.loaded(),), self.__getstate__()


def _blank(theirs: tuple[plugins.Plugin, ...]) -> Scenario:
    plugins.adopt(theirs)
    return Scenario.__new__(Scenario)
