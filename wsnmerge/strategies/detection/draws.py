"""Readings as the sink imagines them, from the footprints or rows that have reached it."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import TAIL
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.geometry.partition import UNCOVERED
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.base import Predictor


class Evidence(NamedTuple):
    """What the sink knows of where each class's readings lie."""

    source: Sketch | Rows
    totals: Floats
    """How much each class counts."""

    def draw(self, counts: Floats, schema: Schema, rng: np.random.Generator) -> Rows:
        """So many readings of each class that occurs. Of rows, there may be fewer."""
        labels = np.flatnonzero((self.totals > 0) & (counts >= 1))
        source, y = self.source, np.repeat(labels, counts[labels].astype(np.int64))
        if isinstance(source, Rows):
            parts = [rng.permutation(np.flatnonzero(source.y == c))[: int(counts[c])] for c in labels]
            return source[np.concatenate(parts)]
        shares = source.counts[:, labels] / source.counts[:, labels].sum(axis=0)
        chosen = [rng.choice(source.size, int(counts[c]), p=p) for c, p in zip(labels, shares.T, strict=True)]
        element, domain = np.concatenate(chosen), schema.domain
        factors = np.linalg.cholesky(source.covariance + 1e-10 * np.eye(len(domain)))
        noise = rng.standard_normal((len(y), len(domain)))
        tamed = source.mean[element] + np.einsum("rij,rj->ri", factors[element], noise)
        return Rows(schema.as_taken(domain.untamed(tamed.clip(-TAIL, 1 + TAIL))), y)

    def balanced(self, count: int, schema: Schema, rng: np.random.Generator) -> Rows:
        """Equally many of each class, so that a rare one is not left out."""
        return self.draw(np.full(len(self.totals), count / (self.totals > 0).sum()), schema, rng)


def drawn(sketch: Sketch, count: int, rng: np.random.Generator) -> Rows:
    shares = (sketch.counts / sketch.counts.sum()).ravel()
    element, y = np.divmod(rng.choice(len(shares), count, p=shares), sketch.counts.shape[1])
    return Rows(rng.normal(sketch.mean[element], np.sqrt(sketch.variance[element])), y)


def probed(
    predict: Predictor, schema: Schema, count: int, rng: np.random.Generator, space: Space | None = None
) -> Rows:
    """For a model that does not tell where its readings lie: its answers around the typical reading.

    All models are asked at the same points, except that a `space` is asked within its own ranges. A little
    jitter then decides which points are nearest to each other.
    """
    domain, steps = schema.domain, np.random.default_rng(0).normal(0, 0.2, (count, len(schema.ranges)))
    low, high = domain.low, domain.high
    if space and len((tree := flat_spaces_in(space)[0].tree).normals) == 0:
        lows, highs = tree.boxes(domain)
        covered = (tree.element[tree.leaves] != UNCOVERED)[:, None]
        low, high = np.where(covered, lows, high).min(axis=0), np.where(covered, highs, low).max(axis=0)
    x = (schema.typical + steps * domain.span).clip(low, high)
    x = schema.as_taken(np.where(schema.indicators, steps, x))
    shares, at = predict(x), (schema.numeric(x) - domain.low) / domain.span
    return Rows(rng.normal(at, 1e-4), shares.argmax(axis=1))[~np.isnan(shares[:, 0])]
