"""The top level of a scenario."""

from pathlib import Path
from typing import Annotated, Any
from unicodedata import category

from pydantic import AfterValidator, Field, PrivateAttr

from wsnmerge.data.source import Data
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.learning.base import Learner
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.scenario import plugins
from wsnmerge.scenario.limits import MAX_ROUNDS, MAX_STRATEGIES
from wsnmerge.scenario.settings.learning_curves import LearningCurves
from wsnmerge.scenario.settings.network_files import Network
from wsnmerge.scenario.settings.sweep import Sweep
from wsnmerge.scenario.text.document import Document
from wsnmerge.simulation.world import Until
from wsnmerge.strategies.base import Strategy
from wsnmerge.units import Seconds


def _strategy_name(name: str) -> str:
    if "." in name or name == "*":
        raise ValueError("A strategy's name has no dots and is not *, since --set uses those. Rename it.")
    if not name.strip() or len(name) > 100 or any(category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError("A strategy's name is 1 to 100 printable characters. Rename it.")
    return name


class Scenario(Settings):
    """One deployment, its readings, and the strategies to compare on them."""

    name: str = Field("scenario", min_length=1, max_length=200)
    """The title of the results; by default, the name of the file."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Decides everything random. The same seed gives the same tables."""
    rounds: int = Field(10, ge=1, le=MAX_ROUNDS)
    """How many rounds to simulate, at most."""
    period: Seconds = Field(3600.0, gt=0, le=1e9)
    """The length of a round."""
    until: Annotated[Until | None, OrNone] = None
    """Stop before the last round once so many nodes have died."""
    data: Annotated[Data | None, OrNone] = None
    """Where readings come from. Only `packets` runs without."""
    network: Network = Field(default_factory=Network)
    """The nodes, their radios and their batteries."""
    learner: Learner = Field(default_factory=Tree)
    """What nodes train, unless a strategy names its own."""
    strategies: dict[Annotated[str, AfterValidator(_strategy_name)], Strategy] = Field(
        default_factory=dict, max_length=MAX_STRATEGIES
    )
    """What to compare, each under a name of your choice."""
    sweep: Sweep | None = None
    """What `sweep` and `decay` repeat and vary."""
    learning_curves: LearningCurves | None = None
    """The experiment of `learning-curves`."""

    _document: Document | None = PrivateAttr(None)

    @property
    def document(self) -> Document:
        """The scenario as written."""
        return self._document or Document(self.model_dump(mode="json", exclude_unset=True), Path.cwd())

    def trains_shared_learner(self, name: str) -> bool:
        """Whether the strategy's results depend on `learner`, be it only by its class weights."""
        if self.strategies[name].kind in ("averages", "fedavg", "packed") and not self.learner.weighs_classes:
            return False
        return self.takes_class_weights(name)

    def takes_class_weights(self, name: str) -> bool:
        strategy = self.strategies[name]
        return strategy.kind != "packets" and not getattr(strategy, "learner", None)

    def __reduce__(self) -> tuple[Any, ...]:
        # Arguments are unpickled before the state, so a worker has the plugins before it meets their kinds.
        return _blank, (plugins.Luggage(),), self.__getstate__()


def _blank(_: object) -> Scenario:
    return Scenario.__new__(Scenario)
