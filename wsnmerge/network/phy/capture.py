"""Interference as in ns-3's IEEE 802.15.4 model: a receiver keeps to one frame, and the rest is noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np

from wsnmerge.network.clock import Clock, Instant
from wsnmerge.network.phy.air import Air
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import frame_success

FAINTEST_LOCK = 10 ** (-5 / 10)
"""The least ratio of signal to interference at which a radio begins to receive a frame."""


@dataclass(slots=True, eq=False)
class Frame:
    start: Instant
    airtime: float
    caught: dict[int, tuple[float, list[tuple["Frame", float]]]] = field(default_factory=dict)
    """For each node that keeps to it: its strength there, and the others on air with theirs."""


class Capture(Air[Frame]):
    def __init__(self, links: Links, clock: Clock, byte_time: float, random: Callable[[], float]) -> None:
        self.links, self.clock, self.byte_time, self.random = links, clock, byte_time, random
        self.strengths = links.cached_for_hearers(self._strengths)
        self._clear()
        clock.on_border(self._shift)

    def start(self, sender: int, airtime: float) -> Frame:
        frame, end = Frame(self.clock.instant(), airtime), self.clock.now + airtime
        self.occupy(sender, end)
        for node, strength in self.strengths(sender):
            others = [each for each in self._heard[node] if self._lasts(each[0])]
            self._heard[node] = [*others, (frame, strength)]
            self._busy_until[node] = max(self._busy_until[node], end)
            if (kept := self._kept[node]) and self._lasts(kept):
                kept.caught[node][1].append((frame, strength))
            elif self._deaf_until[node] <= self.clock.now and strength > FAINTEST_LOCK * sum(
                noise for _, noise in others
            ):
                self._kept[node], frame.caught[node] = frame, (strength, others)
        return frame

    def spoils(self, frame: Frame, receiver: int) -> bool:
        if receiver not in frame.caught:
            return True
        strength, others = frame.caught[receiver]
        lead = self.clock.since(frame.start)
        spans = [(lead - self.clock.since(other.start), other.airtime, noise) for other, noise in others]
        edges = {
            0.0,
            frame.airtime,
            *(time for start, length, _ in spans for time in (start, start + length)),
        }
        chance = 1.0
        for begin, end in pairwise(sorted(time for time in edges if 0 <= time <= frame.airtime)):
            middle = (begin + end) / 2
            if noise := sum(noise for start, length, noise in spans if start < middle < start + length):
                chance *= _byte_survives(round(10 * math.log10(strength / noise), 1)) ** (
                    (end - begin) / self.byte_time
                )
        return chance < 1 and self.random() >= chance

    def busy(self, node: int, since: float) -> bool:
        return self._busy_until[node] > since

    def occupy(self, node: int, until: float) -> None:
        self._deaf_until[node] = max(self._deaf_until[node], until)
        self._busy_until[node] = max(self._busy_until[node], until)
        if (kept := self._kept[node]) and self._lasts(kept):
            del kept.caught[node]
        self._kept[node] = None

    def _lasts(self, frame: Frame) -> bool:
        """Whether it is still on air. Times that differ by a rounding error are the same moment."""
        return self.clock.since(frame.start) < frame.airtime - self.byte_time / 1000

    def _strengths(self, sender: int) -> list[tuple[int, float]]:
        hearers = self.links.hearers(sender)
        milliwatts = 10 ** (self.links.strength(np.array([sender]), hearers) / 10)
        return list(zip(hearers.tolist(), milliwatts.tolist(), strict=True))

    def _clear(self) -> None:
        count = len(self.links.points)
        self._busy_until, self._deaf_until = [-1.0] * count, [-1.0] * count
        self._heard: list[list[tuple[Frame, float]]] = [[] for _ in range(count)]
        self._kept: list[Frame | None] = [None] * count

    def _shift(self, seconds: float) -> None:
        if self.clock.continuous:
            self._busy_until = [time - seconds for time in self._busy_until]
            self._deaf_until = [time - seconds for time in self._deaf_until]
        else:
            self._clear()


@lru_cache(4096)
def _byte_survives(ratio: float) -> float:
    """The chance for one byte at a ratio of signal to interference in dB."""
    return float(frame_success(np.array(ratio), 1))
