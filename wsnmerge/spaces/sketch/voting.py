"""How a sketch answers: its footprints are made broader than they were measured, and then vote."""

from dataclasses import dataclass, field

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.domain import Domain
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.weights.competence import Competence, Student, by_known

_SMOOTHING, _STUDENT_SMOOTHING = 0.2, 0.03
"""How far a covariance is drawn toward the average one. Heavy tails do most of that job themselves."""


@dataclass(frozen=True)
class Voting:
    weights: Competence = field(default_factory=Competence)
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
