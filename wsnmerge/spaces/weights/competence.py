"""Competence: an element's vote at a point is the density of its readings there."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.footprints import Footprints
from wsnmerge.spaces.space import DecisionSpace, widened
from wsnmerge.spaces.weights.base import Elements, Weights

if TYPE_CHECKING:
    from wsnmerge.spaces.mixture.mixture import Mixture

_NUMBERS_AT_ONCE, _FOOTPRINTS_AT_ONCE = 100_000, 256
_FREEDOM = 5
_NEGLIGIBLE = -300
"""The least logarithm of a vote against the greatest: arithmetic near underflow is very slow."""


class Votes:
    """The votes of footprints at some points, added up in logarithms so that far ones do not vanish."""

    def __init__(self, points: int, classes: int, weights: "Competence") -> None:
        self._log_density = weights.log_density
        self._top = np.full((points, 1), -np.inf)
        self._sums = np.zeros((points, classes))

    def add(
        self, points: Floats, log_count: Floats, mean: Floats, covariance: Floats, values: Floats
    ) -> None:
        """Add footprints, which like the points are in tamed coordinates."""
        size = points.shape[1]
        root = np.linalg.cholesky(covariance + 1e-12 * np.eye(size))
        whitening = np.linalg.inv(root)
        centre = np.einsum("kij,kj->ki", whitening, mean)
        log_peak = log_count - np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
        # Blocks of footprints and points that fit the processor's cache.
        at_once = max(1, _NUMBERS_AT_ONCE // (size * min(len(mean), _FOOTPRINTS_AT_ONCE) or 1))
        for first, start in product(range(0, len(mean), _FOOTPRINTS_AT_ONCE), range(0, len(points), at_once)):
            some, rows = slice(first, first + _FOOTPRINTS_AT_ONCE), slice(start, start + at_once)
            offset = whitening[some] @ points[rows].T - centre[some, :, None]
            log_mass = log_peak[some] + self._log_density(np.einsum("kip,kip->pk", offset, offset), size)
            top = np.maximum(self._top[rows], log_mass.max(axis=1, keepdims=True))
            mass = np.exp(np.maximum(log_mass - top, _NEGLIGIBLE))
            self._sums[rows] = self._sums[rows] * np.exp(self._top[rows] - top) + mass @ values[some]
            self._top[rows] = top

    def shares(self) -> Floats:
        """NaN where nothing has voted."""
        total = self._sums.sum(axis=1, keepdims=True)
        return np.asarray(self._sums / np.where(total > 0, total, np.nan))


def by_known(points: Floats, classes: int, vote: Callable[[Floats, Bools], Floats]) -> Floats:
    """Asks `vote` about each group of points that have the same gaps, and tells it what they do have."""
    known = ~np.isnan(points)
    if (known == known[:1]).all():
        return vote(points, np.asarray(known.all(axis=0)))
    values = np.empty((len(points), classes))
    patterns, pattern_of = np.unique(known, axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        rows = pattern_of.ravel() == index
        values[rows] = vote(points[rows], pattern)
    return values


class Competence(Weights, kind="competence"):
    """The number of an element's readings, times their Gaussian density at the point. It reaches past the
    element's border, so every element votes everywhere, and most where it has seen most."""

    geometric = False

    def log_density(self, distances: Floats, attributes: int) -> Floats:
        """At these squared Mahalanobis distances, against the peak of a Gaussian."""
        return -distances / 2

    def mass(self, elements: Elements) -> Floats:
        raise InputError(
            "Competence varies inside an element, so this merge has no exact partition. Give a `budget`, or "
            "choose other weights."
        )

    def values_at(self, mixture: "Mixture", points: Floats) -> Floats:
        return by_known(points, len(mixture.classes), partial(self._vote, mixture))

    def _vote(self, mixture: "Mixture", points: Floats, known: Bools) -> Floats:
        """By the footprints' densities over the `known` attributes alone."""
        votes, whole = Votes(len(points), len(mixture.classes), self), mixture.domain
        for space, factor in mixture.parts(lambda part: _footprints(part).count.sum()):
            domain, seen = space.domain, _footprints(space).count * factor > 0
            prints = _footprints(space)[seen]
            own, (mean, covariance) = known[whole.columns(domain)], prints.tamed(domain)
            tamed = domain.tamed(whole.select(points, domain))
            if not own.all():
                tamed, mean, covariance = tamed[:, own], mean[:, own], covariance[:, own][:, :, own]
            # Densities are compared over the mixture's ranges, and are even along an attribute not known.
            scale = np.log(whole.span[whole.columns(domain)] / domain.span)[own].sum()
            votes.add(
                tamed,
                np.log(prints.count * factor) + scale - own.sum() / 2 * np.log(2 * np.pi),
                mean,
                covariance,
                widened(space.values[seen], space.classes, mixture.classes),
            )
        return votes.shares()


class Student(Competence, kind="student"):
    """Competence with Student's density of 5 degrees of freedom. Its tails are heavy, so far from all
    readings the large elements decide, rather than whichever happens to be stretched that way."""

    def log_density(self, distances: Floats, attributes: int) -> Floats:
        power = (_FREEDOM + attributes) / 2
        peak = math.lgamma(power) - math.lgamma(_FREEDOM / 2) - attributes / 2 * math.log(_FREEDOM / 2)
        return peak - power * np.log1p(distances / _FREEDOM)


def _footprints(space: DecisionSpace) -> Footprints:
    if space.footprints is None:
        raise InputError(
            "The weights 'competence' need footprints, which an operand lacks. Convert it with `readings=`, "
            "or choose other weights."
        )
    return space.footprints
