"""Models whose votes are the softmax of scores on tamed columns: linear ones, and bells."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import TAIL
from wsnmerge.firmware.form import LARGEST, ONE, Columns, Form, Sizes
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import counted, widened
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.strategies.detection.detectors import FEATURE_SPAN

GAIN_BITS = 24
KNOT_STEP = ONE // 32
KNOTS = np.rint(ONE * np.sinh(4 * np.arange(97) / 32) / 4).astype(np.int64)
"""How far beyond its range a reading lies, for each `KNOT_STEP` that it lies beyond it when tamed."""
DOUBLING = 4096
"""In the whole numbers of logarithms."""
FAINT = 16 * DOUBLING
"""A vote that lies this far below the greatest does not count."""
FREEDOM = 5
FREEDOM_DISTANCE = round(DOUBLING * FREEDOM / (2 * math.log(2)))
LOG2_TABLE = np.rint(32768 * np.log2(1 + np.arange(33) / 32)).astype(np.int64)
_TO_DOUBLINGS = math.sqrt(math.log2(math.e) / 2)
_ROW_ROOM = 32_000
_FARTHEST = 1 << 30
_NUMBERS_AT_ONCE = 2_000_000


class _Scores(Form):
    tames = True

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.gain = np.rint(ONE * 2**GAIN_BITS / (columns.domain.span * columns.scale)).astype(np.int64)

    def _tamed_wholes(self, wholes: Ints) -> Ints:
        apart = wholes - self.columns.whole(self.columns.domain.low)
        share = np.sign(apart) * ((np.abs(apart) * self.gain + (1 << GAIN_BITS - 1)) >> GAIN_BITS)
        beyond = np.maximum(np.maximum(-share, share - ONE), 0).clip(max=KNOTS[-1] - 1)
        knot = np.searchsorted(KNOTS, beyond, side="right") - 1
        drawn_in = knot * KNOT_STEP + (beyond - KNOTS[knot]) * KNOT_STEP // (KNOTS[knot + 1] - KNOTS[knot])
        return np.asarray(share.clip(0, ONE) + np.sign(share) * drawn_in)


class Linear(_Scores):
    template = "linear"
    code_bytes = Sizes(3300, 1150)

    def __init__(self, columns: Columns, weights: Floats) -> None:
        super().__init__(columns)
        self.weights = weights
        """In doublings: for each class, one for each tamed column and then the intercept."""
        self.whole_weights = np.rint(ONE * weights).clip(-LARGEST, LARGEST).astype(np.int64)
        """In 4096ths, so that a score has 24 bits behind the point."""
        self.description = f"a linear model of {weights.size:,} weights"
        self.table_bytes = Sizes(4 * weights.size, 4 * weights.size)

    @staticmethod
    def of(saved: Floats, columns: Columns) -> "Linear":
        slopes = FEATURE_SPAN * saved[:-1]
        return Linear(columns, np.vstack([slopes, saved[-1] - slopes.sum(axis=0) / 2]).T / math.log(2))

    def lowered(self, log_odds: float) -> "Linear":
        weights = self.weights.copy()
        weights[self.columns.schema.positive, -1] -= log_odds / math.log(2)
        return Linear(self.columns, weights)

    def votes(self, x: Floats) -> Floats:
        scores = self.columns.domain.tamed(x) @ self.weights[:, :-1].T + self.weights[:, -1]
        return np.asarray(softmax(scores * math.log(2), axis=1))

    def whole_votes(self, x: Ints) -> Ints:
        scores = self._tamed_wholes(x) @ self.whole_weights[:, :-1].T + ONE * self.whole_weights[:, -1]
        below = scores.max(axis=1, keepdims=True) - scores
        return _faded(np.minimum(below + 4095 >> 12, FAINT + 1))


class Bells(_Scores):
    template = "bells"
    code_bytes = Sizes(3850, 1350)

    def __init__(self, columns: Columns, sketch: Sketch, weights: Competence, known: Bools | bool) -> None:
        super().__init__(columns)
        self.sketch, self.weights, self.student = sketch, weights, isinstance(weights, Student)
        self.known = np.broadcast_to(known, sketch.mean.shape)
        """The columns that each bell describes. It is even along the others."""
        self.power = FREEDOM + self.known.sum(axis=1)
        """Twice the power by which Student's density falls."""
        self.shares = sketch.counts / sketch.counts.sum(axis=1, keepdims=True)
        root = np.linalg.cholesky(sketch.covariance + 1e-12 * np.eye(size := len(columns)))
        self.whitening = np.tril(np.linalg.inv(root)) * self.known[:, :, None] * _TO_DOUBLINGS
        """Its product with the distance from the mean, squared, is the doublings that a Gaussian loses."""
        self.description = f"{sketch.size:,} bells ({'Student' if self.student else 'Gaussian'})"
        numbers = size * (size + 3) // 2 + sketch.counts.shape[1]
        whole = -(-(4 + 2 * numbers + size + self.student) // 4) * 4
        self.table_bytes = Sizes(sketch.size * 4 * (1 + numbers + self.student), sketch.size * whole)

    @staticmethod
    def of(mixture: Mixture, columns: Columns) -> "Bells":
        assert isinstance(mixture.weights, Competence)
        whole, sketches, known = columns.domain, [], []
        mixture.values_at(whole.low[None])  # It explains an operand without footprints.
        for space, factor in mixture.parts(counted):
            assert space.footprints is not None
            own, prints = whole.columns(space.domain), space.footprints.scaled(factor)
            seen, order = prints.count > 0, np.argsort(own)
            mean, covariance = prints.tamed(replace(space.domain, low=whole.low[own], high=whole.high[own]))
            counts = prints.count[:, None] * widened(space.values, space.classes, mixture.classes)
            has = np.isin(np.arange(len(whole)), own)
            sketches.append(
                Sketch(counts, mean[:, order], covariance[:, order][:, :, order]).take(seen).among(has)
            )
            known.append(np.tile(has, (seen.sum(), 1)))
        sketch = Sketch(*(np.concatenate(field) for field in zip(*sketches, strict=True)))
        return Bells(columns, sketch, mixture.weights, np.concatenate(known))

    def within(self, budget: int) -> "Bells":
        """Pooled until its tables fit so many bytes, or each class has one bell."""
        most = budget * self.sketch.size // max(self.table_bytes)
        if most >= self.sketch.size:
            return self
        return Bells(self.columns, pooled(self.sketch, most)[0], self.weights, known=True)

    def lowered(self, log_odds: float) -> "Bells":
        counts = self.sketch.counts.copy()
        counts[:, self.columns.schema.positive] *= math.exp(-log_odds)
        return Bells(self.columns, self.sketch._replace(counts=counts), self.weights, self.known)

    def surest(self, near: Floats) -> Floats:
        return np.vstack([super().surest(near), self.votes(self.columns.domain.untamed(self.sketch.mean))])

    @cached_property
    def peak(self) -> Floats:
        """The vote at the mean, in doublings below the greatest."""
        diagonal = np.diagonal(self.whitening, axis1=1, axis2=2) / _TO_DOUBLINGS
        at_mean = [
            self.weights.log_density(np.zeros(1), size)[0] - size / 2 * math.log(2 * math.pi)
            for size in self.known.sum(axis=1).tolist()
        ]
        peak = np.log(self.sketch.counts.sum(axis=1)) + np.log(np.where(self.known, diagonal, 1)).sum(axis=1)
        return np.asarray((peak + at_mean - (peak + at_mean).max()) / math.log(2))

    @cached_property
    def _wholes(self) -> list[Ints]:
        """Peaks, means, whitenings, shares and shifts. A row of a whitening adds up to 15 bits at
        most, so that no sum overflows."""
        rows = self.whitening * DOUBLING / ONE
        total = np.maximum(np.abs(rows).sum(axis=2), 1e-9)
        shift = np.floor(np.log2(_ROW_ROOM / total)).clip(0, 24)
        scaled = rows * np.minimum(2**shift, _ROW_ROOM / total)[:, :, None]
        # The Student's distance is offset by a constant, whose logarithm goes into the peak.
        peak = self.peak + self.student * self.power / 2 * math.log2(FREEDOM_DISTANCE)
        mean = ONE * self.sketch.mean.clip(-TAIL, 1 + TAIL)
        fields = DOUBLING * peak, mean, scaled, 32768 * self.shares, shift
        return [np.rint(each).astype(np.int64) for each in fields]

    def rows(self, wholes: bool) -> list[tuple[object, ...]]:
        """The initialiser of each bell."""
        i, j = np.tril_indices(len(self.columns))
        if wholes:
            peak, mean, whitening, shares, shift = self._wholes
            fields: list[np.ndarray] = [peak, mean, whitening[:, i, j], shares, shift, self.power]
        else:
            fields = [self.peak, self.sketch.mean, self.whitening[:, i, j], self.shares, self.power / 2]
        return list(zip(*(each.tolist() for each in fields[: None if self.student else -1]), strict=True))

    def _blocks(self, x: np.ndarray) -> list[np.ndarray]:
        return np.array_split(x, 1 + len(x) * self.sketch.mean.size // _NUMBERS_AT_ONCE)

    def votes(self, x: Floats) -> Floats:
        votes = []
        for block in self._blocks(self.columns.domain.tamed(x)):
            far = ((self.whitening @ (block.T - self.sketch.mean[:, :, None])) ** 2).sum(axis=1).T
            lost = self.power / 2 * np.log2(1 + far * 2 * math.log(2) / FREEDOM) if self.student else far
            votes.append(softmax((self.peak - lost) * math.log(2), axis=1) @ self.shares)
        return np.concatenate(votes)

    def whole_votes(self, x: Ints) -> Ints:
        peak, mean, whitening, shares, shift = self._wholes
        votes = []
        for block in self._blocks(self._tamed_wholes(x)):
            sums = (whitening.astype(float) @ (block.T - mean[:, :, None])).astype(np.int64)
            distance = np.abs(sums) >> shift[:, :, None]
            squares = np.where(distance < 65536, distance**2 >> 12, (distance >> 4).clip(max=65535) ** 2 >> 4)
            far = np.minimum(squares.sum(axis=1).T, _FARTHEST)
            score = peak - (self.power * (_log2(far + FREEDOM_DISTANCE) >> 2) >> 3 if self.student else far)
            votes.append(_added(score, shares))
        return np.concatenate(votes)


def _log2(x: Ints) -> Ints:
    """With 16 bits behind the point."""
    exponent = np.frexp(x)[1].astype(np.int64) - 1
    fraction = (x << 31 - exponent) >> 15 & 65535
    low, high = LOG2_TABLE[fraction >> 11], LOG2_TABLE[(fraction >> 11) + 1]
    return np.asarray(65536 * exponent + 2 * low + ((high - low) * (fraction & 2047) >> 10))


def _added(score: Ints, shares: Ints) -> Ints:
    """Votes are kept in units of the greatest so far, rounded up to a whole doubling."""
    tops = np.maximum.accumulate(-(-score // DOUBLING), axis=1)
    votes = np.zeros((len(score), shares.shape[1]), np.int64)
    for k, own in enumerate(shares):
        votes >>= (tops[:, k] - tops[:, max(k - 1, 0)]).clip(max=63)[:, None]
        votes += _faded(DOUBLING * tops[:, k] - score[:, k])[:, None] * own >> 15
    return votes


def _faded(below: Ints) -> Ints:
    """2¹⁵ times a half to the power of so many 4096ths."""
    doublings, fraction = np.divmod(below, DOUBLING)
    slope = 22660 - (fraction * (7577 - (1301 * fraction >> 12)) >> 12)
    return np.where(below > FAINT, 0, (32768 - (fraction * slope >> 12)) >> doublings.clip(0, 31))
