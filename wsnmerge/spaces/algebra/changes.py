"""Where the predictions of a sequence of spaces changed (the paper's section 7.1)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.spaces.algebra.operators import checked
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.partition import UNCOVERED
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes


@dataclass(frozen=True)
class Changes:
    spaces: tuple[DecisionSpace, ...]
    """Each space restricted to where all of them cover, and cut into the same elements."""

    @property
    def values(self) -> Floats:
        """The class shares by space, element and class: a time series of fixed size."""
        return np.array([space.values for space in self.spaces])

    @property
    def changed(self) -> Bools:
        """For each step from one space to the next, and each element, whether its likeliest class changed."""
        return np.asarray(np.diff(self.values.argmax(axis=2), axis=0) != 0)

    @property
    def share_changed(self) -> Floats:
        """For each step, the share of the common volume in which the likeliest class changed."""
        volumes = self.spaces[0].volumes
        return np.asarray(self.changed @ volumes / (volumes.sum() or np.nan))

    def where(self, step: int | None = None) -> DecisionSpace:
        """A space of the classes `same` and `changed`, for one step or for any, to print or plot."""
        changed = self.changed.any(axis=0) if step is None else self.changed[step]
        first = self.spaces[0]
        compared = self.spaces if step is None else (self.spaces[:-1][step], self.spaces[1:][step])
        tagged = any(space.tagged for space in compared)
        sure = np.all([space.tags for space in compared], axis=0) if tagged else None
        values = np.eye(2)[changed * 1]
        return DecisionSpace(first.domain, ("same", "changed"), first.partition, values, guaranteed=sure)


def changes(spaces: Iterable[Space]) -> Changes:
    """A sequence of spaces, oldest first, restricted to their common overlay."""
    flat = [space.expand() for space in checked(spaces)]
    domain, classes = Domain.union([space.domain for space in flat]), united_classes(flat)
    partition = flat[0].partition.embedded(flat[0].domain, domain)
    sources: Ints = np.arange(len(flat[0].values))[None]
    for space in flat[1:]:
        overlay, first, second = partition.overlay(space.partition.embedded(space.domain, domain), domain)
        common = (first != UNCOVERED) & (second != UNCOVERED)
        partition = overlay.relabelled(np.where(common, common.cumsum() - 1, UNCOVERED))
        sources = np.vstack([sources[:, first[common]], second[common]])
    parts = []
    for space, own in zip(flat, sources, strict=True):
        values, tags = space.widened(classes).values[own], space.tags[own] if space.tagged else None
        parts.append(DecisionSpace(domain, classes, partition, values, guaranteed=tags, fuzzy=space.fuzzy))
    return Changes(tuple(parts))
