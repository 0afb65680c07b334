"""The alarm level for a wanted rate of false alarms. Levels are log-odds of the positive class."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import logit

from wsnmerge.arrays import Floats
from wsnmerge.strategies.base import Detector

FARTHEST = 250.0
"""The limit of a level either way. Footprints give log-odds up to about 300."""
_HIGHEST = 30.0
"""Beyond it, a share rounds to 1."""
_TAIL_SHARE, _TAIL_ROWS = 0.01, 20
_ABOVE_TIES = 0.05


def level_for(quiet: Floats, chance: float) -> float:
    """The level that a quiet reading passes with this chance, from the positive class's share on many.

    Beyond what so many readings can show, the tail of their log-odds is taken to fall exponentially.
    """
    # A tree gives most readings a share of exactly 0, and those say nothing about the tail.
    odds = np.sort(logit(quiet[quiet > 0].clip(0, 1)).clip(-FARTHEST, _HIGHEST))[::-1]
    if (passing := chance * len(quiet)) >= len(odds):
        return -FARTHEST
    tail = min(max(int(_TAIL_SHARE * len(quiet)), _TAIL_ROWS), len(odds) - 1)
    if passing >= tail:
        level = odds[int(passing)]
    else:
        level = odds[tail] + (odds[:tail] - odds[tail]).mean() * math.log(tail / passing)
    return float(min(level + _ABOVE_TIES, _HIGHEST))


def lowered(detector: Detector, label: int, log_odds: float) -> Detector:
    """With a class made less likely, so that its share is a half where its log-odds were these."""

    def predict(x: Floats) -> Floats:
        shares = detector(x).copy()
        shares[:, label] *= math.exp(-log_odds)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    return replace(detector, predict=predict, log_odds=log_odds)
