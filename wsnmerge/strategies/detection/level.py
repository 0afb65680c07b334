"""The alarm level for a wanted rate of false alarms: from draws at first, then from what really came.

Scores and levels are log-odds of the event. A *tail* has, for each step of the score, the false alarms that a
level there would have raised. Its first entry is the number of labelled readings, and tails add up.
"""

import math

import numpy as np
from scipy.special import logit

from wsnmerge.arrays import Bools, Floats
from wsnmerge.compiled import compiled
from wsnmerge.strategies.base import Detector

FARTHEST = 250.0
"""The limit of a level either way. Footprints give log-odds up to about 300."""
_HIGHEST = 30.0
"""Beyond it, a share rounds to 1."""
_TAIL_SHARE, _TAIL_ROWS = 0.01, 20
_ABOVE_TIES = 0.05
STEPS, _RANKS = 256, 10
TAIL_BYTES = 2 + _RANKS
_STEP = math.asinh(FARTHEST) / 127
_COUNT_STEPS = 2048
"""For each doubling."""
_MEMORY = 15
"""The past fades over so many wanted alarms, or rounds if those take longer."""
_CAUTION = 5
"""The level has come most of the way down when so many wanted alarms have failed to come."""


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


def step_of(score: Floats | float) -> Floats:
    return np.asarray(np.rint(127 + np.arcsinh(score) / _STEP).clip(0, STEPS - 1))


def passing(tail: Floats, level: float) -> float:
    return float(tail[max(int(step_of(level)), 1)])


def scores_of(detector: Detector, x: Floats, positive: int) -> Floats:
    """Before its level is taken off. No answer is the lowest score."""
    shares = np.nan_to_num(detector(x)).clip(1e-300)
    odds = np.log(shares[:, positive]) - np.log(np.delete(shares, positive, axis=1).sum(axis=1))
    return np.where(shares[:, positive] > 1e-300, odds + detector.log_odds, -np.inf)


def tail_of(scores: Floats, is_quiet: Bools, confirm: int, hold_off: int) -> Floats:
    """Of one node's readings in their order. An alarm takes `confirm` of them, and silences `hold_off`."""
    tail = np.maximum.accumulate(_false_alarms(step_of(scores), is_quiet, confirm, hold_off)[::-1])[::-1]
    tail[0] = len(scores)
    return tail


@compiled
def _false_alarms(steps: Floats, is_quiet: Bools, confirm: int, hold_off: int) -> Floats:
    false, streak, free_at = np.zeros(STEPS), np.zeros(STEPS, np.int64), np.zeros(STEPS, np.int64)
    for row in range(len(steps)):
        for level in range(STEPS):
            streak[level] = streak[level] + 1 if steps[row] >= level else 0
            if streak[level] >= confirm and row >= free_at[level]:
                false[level] += is_quiet[row]
                free_at[level] = row + hold_off
    return false


def _ranks(count: float) -> Floats:
    return np.asarray(np.rint(max(count, 1) ** (np.arange(_RANKS) / _RANKS)))


def encode(tail: Floats) -> bytes:
    """The count, and the scores at ranks that grow by a constant factor."""
    code = min(round(_COUNT_STEPS * math.log2(1 + tail[0])), 2**16 - 1)
    ranks = _ranks(round(2 ** (code / _COUNT_STEPS) - 1))
    return code.to_bytes(2, "little") + bytes((tail[1:] >= ranks[:, None]).sum(axis=1).tolist())


def decode(payload: bytes) -> Floats:
    """Between two ranks, the tail is taken to fall exponentially."""
    count = round(2 ** (int.from_bytes(payload[:2], "little") / _COUNT_STEPS) - 1)
    steps, first = np.unique([0, *sorted(payload[2:].ljust(_RANKS, b"\0"))], return_index=True)
    ranks = np.append(max(count, 1), _ranks(count)[::-1])[first]
    # It passes below a rank somewhere within that rank's step. Without the halves, every hop would lose.
    tail = np.exp(np.interp(np.arange(STEPS), steps + 0.5, np.log(ranks - 0.5), right=-np.inf))
    return np.asarray(np.floor(tail + 0.5 + 1e-9).clip(max=count))


class Tuner:
    """Puts the level where the wanted number of false alarms would have come so far.

    They come in bursts when the weather leaves what the model knows. So the level starts no lower than even
    odds, and comes down only as far as the alarms that failed to come allow.
    """

    def __init__(self) -> None:
        self._tail, self._wanted, self._each_round = np.zeros(STEPS), 0.0, 0.0
        self.credit = 0.0
        """The false alarms that were wanted, less those that came."""

    def add(self, tail: Floats, chance: float, level: float | None) -> None:
        """A round's tail. `level` was in force; None while the model knew no event, and scored nothing."""
        self._each_round = wanted = chance * tail[0]
        if level is not None:
            kept = math.exp(-min(wanted, 1) / _MEMORY)
            self._tail, self._wanted = kept * self._tail + tail, kept * self._wanted + wanted
            self.credit = kept * self.credit + wanted - passing(tail, level)

    def level(self, drawn: float) -> float:
        """`drawn` is the level that the sink's own draws suggest."""
        found, tail = drawn, self._tail
        caution = math.exp(-((max(self.credit + self._each_round, 0) / _CAUTION) ** 2))
        if self._wanted:
            # Models improve, so old scores overstate the danger. The credit makes up for that.
            rank = max(self._wanted + (1 - caution) * max(self.credit, 0), 1)
            met = np.flatnonzero(tail > np.append(tail[1:], 0))[::-1]
            step = np.interp(math.log(rank), np.log(tail[met]), met)
            # From the upper edge of the highest score's step to the lower edge of a crowded one.
            found = math.sinh((step - 0.5 + 1 / rank - 127) * _STEP)
        return min(max(found + caution * max(max(drawn, 0) - found, 0), -FARTHEST), FARTHEST)
