"""The one rule from a model's shares to its answer, for scores, alarms and exports alike."""

import numpy as np

from wsnmerge.arrays import Floats, Ints

NO_ANSWER = -1
REACHED = 0.9999995
"""Of a threshold. A leaf's share of 1 in 5 reaches 0.2 however either is rounded, in a mote's floats too."""


def answers(shares: Floats, positive: int | None, threshold: float | None) -> Ints:
    """The likeliest class of each row, and the first of equals. A row with a NaN has `NO_ANSWER`.

    With a threshold, the positive class is the answer from that share on, and never below it.
    """
    answered = ~np.isnan(shares @ np.ones(shares.shape[1]))
    if threshold is not None:
        shares = shares.copy()
        shares[:, positive] = np.where(shares[:, positive] >= REACHED * threshold, np.inf, -np.inf)
    return np.where(answered, shares.argmax(axis=1), NO_ANSWER)
