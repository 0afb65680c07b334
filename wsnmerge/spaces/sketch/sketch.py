"""A sketch: the elements of a space as footprints with class counts, which is all that competence reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.domain import Domain
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.footprints import Footprints, moments
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights.competence import Competence, Student, Votes, by_known

_READINGS_A_PART = 20
"""An element with more readings is halved, since one bell fits a large cloud badly."""
_PARTS = 48
"""With many readings, halving stops at about this many parts instead."""
_GAUSSIAN = Competence()
_EVEN = 1 / 12
"""The variance of an even spread over the range, which marks an attribute that was not sent."""
NOMINAL_SPREAD = 0.3
"""Added to the spread of a 0/1 attribute, whose readings a narrow bell would describe as far too certain."""
_SMOOTHING, _STUDENT_SMOOTHING = 0.2, 0.03
"""How far a covariance is drawn toward the average one. Heavy tails do most of that job themselves."""


class Sketch(NamedTuple):
    """A row for each element, in tamed coordinates. An element's *lead* is its commonest class."""

    counts: Floats
    """The readings of each class."""
    mean: Floats
    covariance: Floats

    @staticmethod
    def measure(
        x: Floats, y: Ints, element: Ints, class_weights: Floats, nominal: Bools, halve: bool
    ) -> "Sketch":
        """The sketch of tamed readings in their elements. `nominal` marks the 0/1 attributes.

        Every class among the readings leads an element, so that pooling by lead never erases it.
        """
        classes = len(class_weights)
        most = max(_READINGS_A_PART, len(x) // _PARTS) if halve and not nominal.all() else len(x)
        part, parts = _halved(x.compress(~nominal, axis=1), element, most)
        while True:
            counts = (
                np.bincount(part * classes + y, minlength=parts * classes).reshape(-1, classes)
                * class_weights
            )
            unled: Bools = counts.sum(axis=0) > 0
            unled[_leads(counts)] = False
            if not unled.any():
                break
            found, part = np.unique(np.where(unled[y], parts + part * classes + y, part), return_inverse=True)
            parts = len(found)
        _, mean, covariance = moments(x, part, parts)
        return Sketch(counts, mean, covariance + np.diag(nominal * NOMINAL_SPREAD**2))

    @staticmethod
    def join(parts: Sequence["Sketch"], shares: Sequence[float] | None = None) -> "Sketch":
        """All their elements. With `shares`, each part's readings are scaled to its share of the total."""
        parts, counts = _completed(parts), [part.counts for part in parts]
        if shares is not None:
            total = sum(own.sum() for own in counts)
            counts = [own * (share * total / own.sum()) for own, share in zip(counts, shares, strict=True)]
        return Sketch(
            np.concatenate(counts),
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.covariance for part in parts]),
        )

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def leads(self) -> Ints:
        return _leads(self.counts)

    def take(self, which: slice | np.ndarray) -> "Sketch":
        return Sketch(self.counts[which], self.mean[which], self.covariance[which])

    def only(self, kept: Bools) -> "Sketch":
        """With some of the attributes."""
        if kept.all():
            return self
        covariance = self.covariance.compress(kept, axis=1).compress(kept, axis=2)
        return Sketch(self.counts, self.mean.compress(kept, axis=1), covariance)

    def among(self, own: Bools) -> "Sketch":
        """Among further attributes, about which it says nothing: an even spread over the range."""
        mean = np.full((self.size, len(own)), 0.5)
        covariance, columns = np.tile(np.eye(len(own)) * _EVEN, (self.size, 1, 1)), np.flatnonzero(own)
        mean[:, columns], covariance[:, columns[:, None], columns] = self.mean, self.covariance
        return Sketch(self.counts, mean, covariance)

    @property
    def variance(self) -> Floats:
        return np.diagonal(self.covariance, axis1=1, axis2=2)

    @property
    def described(self) -> Bools:
        """The attributes about which it says anything."""
        return np.asarray((self.variance != _EVEN).any(axis=0))

    def class_moments(self) -> tuple[Floats, Floats, Floats]:
        """The count of each class, and its mean and variance on each attribute."""
        count = self.counts.sum(axis=0)
        share = (self.counts / np.maximum(count, 1e-300)).T
        mean = share @ self.mean
        square = share @ (self.variance + self.mean**2)
        return count, mean, np.maximum(square - mean**2, 0)

    def values_at(self, tamed: Floats, weights: Competence = _GAUSSIAN) -> Floats:
        count = self.counts.sum(axis=1)
        votes = Votes(len(tamed), self.counts.shape[1], weights)
        votes.add(tamed, np.log(count), self.mean, self.covariance, self.counts / count[:, None])
        return votes.shares()

    def space(self, domain: Domain, classes: tuple[str, ...], weights: Competence = _GAUSSIAN) -> Mixture:
        """As a decision space under competence, with cuts drawn between the footprints."""
        count = self.counts.sum(axis=1)
        prints = Footprints.from_tamed(count, self.mean, self.covariance, domain)
        spread = np.sqrt(np.diagonal(prints.covariance, axis1=1, axis2=2))
        builder = TreeBuilder()
        unwind(_separate(builder, np.arange(self.size), prints.mean, spread))
        tree, values = builder.tree(np.empty((0, len(domain)))), self.counts / count[:, None]
        space = DecisionSpace(domain, classes, tree, values, support=count, footprints=prints)
        return Mixture([space], weights)


@dataclass(frozen=True)
class Voting:
    """How a sketch answers: its footprints are made broader than they were measured, and then vote."""

    weights: Competence = _GAUSSIAN
    widen: float = 0.0
    """The share of its classes' overall variance that is added to each footprint's."""

    def broadened(self, sketch: Sketch) -> Sketch:
        """Later readings leave narrow clouds, most of all along what did not vary while they were taken."""
        count = sketch.counts.sum(axis=1)
        average = np.average(sketch.covariance, axis=0, weights=count)
        smoothing = _STUDENT_SMOOTHING if isinstance(self.weights, Student) else _SMOOTHING
        covariance = sketch.covariance + smoothing * (average - sketch.covariance)
        if self.widen:
            variance = sketch.counts / count[:, None] @ sketch.class_moments()[2]
            covariance += self.widen * variance[:, :, None] * np.eye(variance.shape[1])
        return Sketch(sketch.counts, sketch.mean, covariance)

    def space(self, sketch: Sketch, domain: Domain, classes: tuple[str, ...]) -> Mixture:
        return self.broadened(sketch).space(domain, classes, self.weights)

    def values_at(self, sketch: Sketch, tamed: Floats) -> Floats:
        """Class shares. A point with gaps, which are NaN, is judged by its other attributes alone."""
        broad = self.broadened(sketch)

        def vote(points: Floats, known: Bools) -> Floats:
            return broad.only(known).values_at(points.compress(known, axis=1), self.weights)

        return by_known(tamed, sketch.counts.shape[1], vote)


def _leads(counts: Floats) -> Ints:
    """Of classes that are equal but for rounding, the first leads."""
    return np.asarray((counts >= (1 - 1e-6) * counts.max(axis=1, keepdims=True)).argmax(axis=1))


def _completed(parts: Sequence[Sketch]) -> Sequence[Sketch]:
    """Where one part was sent without an attribute that others have, its elements take the others' overall
    mean and variance, which favours neither a class nor a part."""
    silent = [~part.described for part in parts]
    if not any(own.any() for own in silent):
        return parts
    sums = np.zeros((3, len(silent[0])))
    for part, own in zip(parts, silent, strict=True):
        powers = np.array([np.ones_like(part.mean), part.mean, part.mean**2 + part.variance])
        sums += part.counts.sum(axis=1) @ powers * ~own
    mean, square = sums[1:] / np.maximum(sums[0], 1e-300)
    completed = []
    for part, own in zip(parts, silent, strict=True):
        gaps = np.flatnonzero(own & (sums[0] > 0))
        completed.append(Sketch(part.counts, part.mean.copy(), part.covariance.copy()))
        completed[-1].mean[:, gaps] = mean[gaps]
        completed[-1].covariance[:, gaps, gaps] = (square - mean**2)[gaps]
    return completed


def _separate(builder: TreeBuilder, elements: Ints, mean: Floats, spread: Floats) -> Steps[None]:
    """Cut at the widest gap between neighbours, in spreads, with a preference for even halves."""
    if len(elements) == 1:
        builder.leaf(int(elements[0]))
        return
    order = elements[np.argsort(mean[elements], axis=0, kind="stable")]
    centre, width = np.take_along_axis(mean, order, axis=0), np.take_along_axis(spread, order, axis=0)
    gap = np.diff(centre, axis=0) / (width[:-1] + width[1:])
    left = np.arange(1, len(elements))[:, None]
    rank, axis = np.unravel_index(((gap + 1e-9) * left * left[::-1]).argmax(), gap.shape)
    builder.cut(int(axis), centre[rank, axis] + gap[rank, axis] * width[rank, axis])
    yield _separate(builder, order[: rank + 1, axis], mean, spread)
    yield _separate(builder, order[rank + 1 :, axis], mean, spread)


def _halved(x: Floats, group: Ints, most: int) -> tuple[Ints, int]:
    """Each row's part, and their number, after halving groups across their longest direction."""
    number = {own: place for place, own in enumerate(dict.fromkeys(group.tolist()))}
    part = np.array([number[own] for own in group.tolist()], np.int64)
    return part, _halve(x, part, len(number), most, np.empty_like(part), np.empty(x.shape[::-1]), x[0].copy())


@compiled
def _halve(
    x: Floats, part: Ints, parts: int, most: int, members: Ints, centred: Floats, direction: Floats
) -> int:
    """The last three arrays are room to work in."""
    rows, size = x.shape
    current = 0
    while current < parts:
        count = 0
        for row in range(rows):
            if part[row] == current:
                members[count] = row
                count += 1
        if count <= most:
            current += 1
            continue
        widest, largest = 0, 0.0
        for i in range(size):
            centre, scatter = 0.0, 0.0
            for member in range(count):
                centre += x[members[member], i] / count
            for member in range(count):
                centred[i, member] = x[members[member], i] - centre
                scatter += centred[i, member] ** 2
            if scatter > largest:
                widest, largest = i, scatter
        # One step of the power method from the widest attribute is near enough to the principal axis.
        for i in range(size):
            direction[i] = 0.0
            for member in range(count):
                direction[i] += centred[i, member] * centred[widest, member]
        moved = 0
        for member in range(1, count):
            first, own = 0.0, 0.0
            for i in range(size):
                first += direction[i] * centred[i, 0]
                own += direction[i] * centred[i, member]
            if (own > 0) != (first > 0):
                part[members[member]] = parts
                moved += 1
        if moved:
            parts += 1
        else:
            current += 1
    return parts
