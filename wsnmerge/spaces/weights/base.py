"""Weights: the mass with which an element votes where it overlaps others."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind

if TYPE_CHECKING:
    from wsnmerge.spaces.mixture.mixture import Mixture

LEAST_MASS = 1e-100
"""Stands in for no mass, so that elements without any still decide where nothing else votes."""


class Elements(Protocol):
    """What weights may read, with a row for each element. A `DecisionSpace` has it all."""

    @property
    def domain(self) -> Domain: ...
    @property
    def values(self) -> Floats: ...
    @property
    def support(self) -> Floats | None: ...
    @property
    def lengths(self) -> Floats: ...
    @property
    def volumes(self) -> Floats: ...


class Weights(Kind, family="weights"):
    """How much each element counts in a merge."""

    geometric: ClassVar[bool] = True
    """False promises that `mass` reads neither `lengths` nor `volumes`, which spares expanding mixtures."""

    @abstractmethod
    def mass(self, elements: Elements) -> Floats:
        """The mass of each element, from that element's own row alone."""

    def values_at(self, mixture: "Mixture", points: Floats) -> Floats:
        """The vote of a mixture. Weights that vary inside an element override this."""
        return mixture.vote(points)

    @property
    def varies(self) -> bool:
        """Whether a mass varies inside its element, so that no partition holds the merge exactly."""
        return type(self).values_at is not Weights.values_at

    def masses(self, elements: Elements) -> Floats:
        """`mass`, checked and never zero."""
        mass = np.asarray(self.mass(elements), dtype=np.float64)
        if mass.shape != (len(elements.values),) or not np.all((mass >= 0) & (mass < np.inf)):
            raise InputError(f"The weights '{self.kind}' must give each element one finite mass, 0 or more.")
        return np.maximum(mass, LEAST_MASS)


class Extent(Weights, kind="extent"):
    """The paper's M: the mean length of an element over the attributes, in their own units."""

    def mass(self, elements: Elements) -> Floats:
        return np.asarray(elements.lengths.mean(axis=1))


class Relative(Weights, kind="relative"):
    """The mean length of an element in shares of each range, so that units do not matter."""

    def mass(self, elements: Elements) -> Floats:
        return np.asarray((elements.lengths / elements.domain.span).mean(axis=1))


class Inverse(Weights, kind="inverse"):
    """1 / `relative`: the smaller, more specialised element weighs more."""

    def mass(self, elements: Elements) -> Floats:
        return 1 / np.maximum(Relative().mass(elements), 1e-9)


class Equal(Weights, kind="equal"):
    """Every element weighs the same."""

    geometric = False

    def mass(self, elements: Elements) -> Floats:
        return np.ones(len(elements.values))


class Support(Weights, kind="support"):
    """The number of readings in an element."""

    geometric = False

    def mass(self, elements: Elements) -> Floats:
        if elements.support is None:
            raise InputError(
                "The weights 'support' need the number of readings in each element, which an operand lacks. "
                "Convert it with `readings=`, or choose other weights."
            )
        return elements.support


class Confidence(Weights, kind="confidence"):
    """The largest class share of an element."""

    geometric = False

    def mass(self, elements: Elements) -> Floats:
        return np.asarray(elements.values.max(axis=1))
