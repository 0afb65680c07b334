"""The settings that the kinds of this folder share."""

from typing import Annotated, Literal

from pydantic import Field

from wsnmerge.kinds import OrNone, Settings
from wsnmerge.spaces.algebra.schemes import Scheme, Stream
from wsnmerge.spaces.sketch.bounded import MOST_ELEMENTS
from wsnmerge.spaces.weights.base import Weights
from wsnmerge.spaces.weights.competence import Competence
from wsnmerge.strategies.change import SendsOnChange
from wsnmerge.strategies.guards.exchange import Guarded


class Sending(Guarded, SendsOnChange):
    """Nodes send spaces, and at least the sink merges them."""


class Merging(Sending):
    """Collectors merge what passes through them."""

    scheme: Scheme = Stream()
    """How much each whole space counts at a collector: its own first, then the children's as they arrived."""
    growth: float = Field(0, ge=0, le=1)
    """A message that stands for n nodes may take `budget` times n to this power, up to 8,192 B."""
    schema_mark: bool = False
    """Each message spends 2 B on a mark of the attributes, ranges and classes, so that a node with other ones
    refuses it."""


class Pooling(Merging):
    """The messages can be footprints."""

    votes: Literal["gaussian", "student"] = "gaussian"
    """How a footprint's vote falls with distance. `student` has heavier tails, and usually does better."""
    widen: float = Field(0, ge=0, le=10)
    """The sink adds this share of each class's overall variance to its footprints. About 0.1 suits readings
    that drift away from those that were learnt."""
    missing: Literal["fill", "skip"] = "fill"
    """`fill` takes an attribute's typical value for a gap. With `skip`, a node learns and sends only the
    attributes that it has, and a reading is classified by those that it has."""
    max_elements: Annotated[Annotated[int, Field(le=MOST_ELEMENTS)] | None, OrNone] = None
    """The most elements that a node holds at once. With it, nodes work and cost as the exported C library
    does; 66 suits 232 B."""

    @property
    def follows_library(self) -> bool:
        return self.max_elements is not None


class Weighted(Settings):
    weights: Weights = Competence()
    """How much each element counts where it meets others."""
    cover: Literal["shared", "own"] = "shared"
    """Whether a node's space covers the shared ranges, or only those of its own readings as in the paper's
    Figure 3. Competence reaches everywhere either way."""
