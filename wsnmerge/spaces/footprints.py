"""Footprints: where the readings behind each element were."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.spaces.domain import Domain


@dataclass(frozen=True, eq=False)
class Footprints:
    """The count, mean and covariance of the readings of each element."""

    count: Floats
    mean: Floats
    covariance: Floats

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, which: Ints | np.ndarray) -> "Footprints":
        return Footprints(self.count[which], self.mean[which], self.covariance[which])

    def scaled(self, factor: float) -> "Footprints":
        return Footprints(self.count * factor, self.mean, self.covariance)

    @staticmethod
    def join(parts: Sequence["Footprints"]) -> "Footprints":
        return Footprints(
            np.concatenate([part.count for part in parts]),
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.covariance for part in parts]),
        )

    @staticmethod
    def measure(x: Floats, element: Ints, elements: int, domain: Domain) -> "Footprints":
        """The footprints of readings `x` in their elements (-1 for none)."""
        count = np.bincount(element[element >= 0], minlength=elements).astype(float)
        mean = np.zeros((elements, x.shape[1]))
        covariance = np.tile(np.diag((0.002 * (domain.high - domain.low)) ** 2), (elements, 1, 1))
        for row in np.flatnonzero(count):
            own = x[element == row]
            mean[row] = own.mean(axis=0)
            covariance[row] += (own - mean[row]).T @ (own - mean[row]) / len(own)
            covariance[row] += np.diag(x.var(axis=0)) / (1 + len(own))
        return Footprints(count, mean, covariance)
