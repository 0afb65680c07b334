"""Readings as the sink imagines them, from the footprints or rows that have reached it."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.coordinates import TAIL
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.sketch.sketch import Sketch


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
        element, domain = np.concatenate(chosen), Domain.of(schema.ranges)
        factors = np.linalg.cholesky(source.covariance + 1e-10 * np.eye(len(domain)))
        noise = rng.standard_normal((len(y), len(domain)))
        tamed = source.mean[element] + np.einsum("rij,rj->ri", factors[element], noise)
        return Rows(schema.as_taken(domain.untamed(tamed.clip(-TAIL, 1 + TAIL))), y)

    def balanced(self, count: int, schema: Schema, rng: np.random.Generator) -> Rows:
        """Equally many of each class, so that a rare one is not left out."""
        return self.draw(np.full(len(self.totals), count / (self.totals > 0).sum()), schema, rng)
