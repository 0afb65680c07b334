"""Decision spaces: a partition of the attributes, and a row of class shares for each element."""

from abc import ABC
from dataclasses import dataclass

from wsnmerge.arrays import Floats
from wsnmerge.spaces.cut_tree import CutTree
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.footprints import Footprints


class Space(ABC):
    """A decision space, or a mixture of them."""

    domain: Domain
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class DecisionSpace(Space):
    domain: Domain
    classes: tuple[str, ...]
    partition: CutTree
    values: Floats
    """A row of class shares for each element."""
    mass: Floats | None = None
    """The masses that a stream has added up; None where they come from the elements."""
    support: Floats | None = None
    """The number of readings in each element, where known."""
    footprints: Footprints | None = None
