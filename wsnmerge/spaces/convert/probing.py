"""Any classifier as a space, by asking it at many points and fitting a tree to its answers."""

from collections.abc import Callable

from wsnmerge.arrays import Floats
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.mimic import mimic
from wsnmerge.spaces.space import DecisionSpace


def probe(
    predict: Callable[[Floats], Floats],
    domain: Domain,
    classes: tuple[str, ...],
    budget: int = 256,
    near: Floats | None = None,
    probes: int | None = None,
    seed: int = 0,
) -> DecisionSpace:
    """A space of at most `budget` elements that answers nearly as `predict` does. See `mimic`."""
    tree, values, agreement, _ = mimic(predict, domain, budget, near, probes, seed)
    return DecisionSpace(domain, classes, tree, values, agreement=agreement)
