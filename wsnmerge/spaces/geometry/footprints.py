"""Footprints: where the readings behind each element were."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import Domain

LEAST_SPREAD = 0.004
"""In shares of the range. It keeps an attribute that was constant from vetoing an element."""
_PRIOR_READINGS = 2.0
"""A covariance is drawn toward the usual one, as if this many more readings had shown that."""
_PRIOR_BETWEEN = 0.1
"""The usual covariance is that within elements, plus this share of that between them."""


@dataclass(frozen=True, eq=False)
class Footprints:
    """The count, mean and covariance of the readings of each element, in the attributes' units.

    Readings beyond the ranges count as `taming` draws them in.
    """

    count: Floats
    mean: Floats
    covariance: Floats

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, which: Ints | np.ndarray) -> "Footprints":
        return Footprints(self.count[which], self.mean[which], self.covariance[which])

    def scaled(self, factor: float) -> "Footprints":
        return Footprints(self.count * factor, self.mean, self.covariance)

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Points about where the readings were, with each attribute drawn on its own."""
        chosen = random.choice(len(self), count, p=self.count / self.count.sum())
        spread = np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))
        return random.normal(self.mean[chosen], spread[chosen])

    @staticmethod
    def join(parts: Sequence["Footprints"]) -> "Footprints":
        return Footprints(
            np.concatenate([part.count for part in parts]),
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.covariance for part in parts]),
        )

    @staticmethod
    def measure(x: Floats, element: Ints, elements: int, domain: Domain) -> "Footprints":
        """The footprints of readings `x`, each in the given element or, with -1, in none."""
        covered = element >= 0
        tamed = domain.tamed(x[covered])
        return Footprints.from_tamed(*moments(tamed, element[covered], elements), domain)

    @staticmethod
    def from_tamed(count: Floats, mean: Floats, covariance: Floats, domain: Domain) -> "Footprints":
        span = domain.span
        return Footprints(count, domain.low + mean * span, covariance * np.outer(span, span))

    def tamed(self, domain: Domain) -> tuple[Floats, Floats]:
        """The means and covariances in shares of the ranges."""
        span = domain.span
        return (self.mean - domain.low) / span, self.covariance / np.outer(span, span)


def moments(x: Floats, group: Ints, groups: int) -> tuple[Floats, Floats, Floats]:
    """The count, mean and widened covariance of each group of tamed readings."""
    rows, size = x.shape
    count, mean, scatter = np.bincount(group, minlength=groups), np.zeros((groups, size)), []
    np.add.at(mean, group, x / count[group, None])
    centred, end = (x - mean[group])[group.argsort(kind="stable")], 0
    for members in count.tolist():
        own, end = centred[end : end + members], end + members
        scatter.append(own.T @ own)
    within, share = np.reshape(scatter, (groups, size, size)), count / max(rows, 1)
    apart = mean - share @ mean
    usual = within.sum(axis=0) / max(rows - groups, 1) + _PRIOR_BETWEEN * (apart.T * share) @ apart
    widened = (within + _PRIOR_READINGS * usual) / (count + _PRIOR_READINGS)[:, None, None]
    return count.astype(np.float64), mean, widened + LEAST_SPREAD**2 * np.eye(size)
