"""What frames that are on air at the same time do to each other."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from wsnmerge.network.environment import TICKS, Environment
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import frame_success

FAINTEST_LOCK = 10 ** (-5 / 10)
"""The least ratio of signal to interference at which a radio begins to receive a frame."""


class Air:
    """Frames that overlap at a receiver are all lost there, whatever their strength. Times are ticks."""

    def __init__(self, links: Links) -> None:
        self.links, self._frames = links, 0
        self._busy_until = [-TICKS] * len(links.points)
        """When the last frame that each node hears, or sends, ends."""
        self._last_clash = [0] * len(links.points)
        """The last frame that began at each node while another was on air there."""
        # A radio cannot receive while it sends, so it is among those that its frames disturb.
        self.disturbed = links.cached_for_hearers(lambda node: [node, *links.hearers(node).tolist()])

    def start(self, sender: int, now: int, end: int) -> Any:
        """A frame goes on air. Returns what `spoils` knows it by, which here is its serial number."""
        frame = self._frames = self._frames + 1
        busy_until, last_clash = self._busy_until, self._last_clash
        for hearer in self.disturbed(sender):
            if busy_until[hearer] > now:
                last_clash[hearer] = frame
            if busy_until[hearer] < end:
                busy_until[hearer] = end
        return frame

    def spoils(self, frame: Any, receiver: int) -> bool:
        """Whether other frames kept a receiver from getting one that ends now."""
        return bool(self._last_clash[receiver] >= frame)

    def busy(self, node: int, since: int) -> bool:
        """Whether a node that has listened since then finds the channel taken."""
        return self._busy_until[node] > since

    def occupy(self, node: int, until: int) -> None:
        """A node's radio is taken up until then, although it sends nothing."""
        self._busy_until[node] = max(self._busy_until[node], until)


@dataclass(slots=True, eq=False)
class Frame:
    start: int
    end: int
    caught: dict[int, tuple[float, list[tuple["Frame", float]]]] = field(default_factory=dict)
    """For each node that keeps to it: its strength there, and the others on air with theirs."""


class Capture(Air):
    """As in ns-3's IEEE 802.15.4 model: a receiver keeps to one frame, and the rest is noise."""

    def __init__(self, links: Links, env: Environment, byte_time: float, random: Callable[[], float]) -> None:
        super().__init__(links)
        self.env, self.byte_time, self.random = env, byte_time, random
        self.strengths = links.cached_for_hearers(self._strengths)
        count = len(links.points)
        self._deaf_until = [0] * count
        self._heard: list[list[tuple[Frame, float]]] = [[] for _ in range(count)]
        self._kept: list[Frame | None] = [None] * count

    def start(self, sender: int, now: int, end: int) -> Frame:
        frame = Frame(now, end)
        self.occupy(sender, end)
        for node, strength in self.strengths(sender):
            others = [each for each in self._heard[node] if each[0].end > now]
            self._heard[node] = [*others, (frame, strength)]
            self._busy_until[node] = max(self._busy_until[node], end)
            if (kept := self._kept[node]) and kept.end > now:
                kept.caught[node][1].append((frame, strength))
            elif self._deaf_until[node] <= now and strength > FAINTEST_LOCK * sum(each[1] for each in others):
                self._kept[node], frame.caught[node] = frame, (strength, others)
        return frame

    def spoils(self, frame: Frame, receiver: int) -> bool:
        if receiver not in frame.caught:
            return True
        strength, others = frame.caught[receiver]
        edges = {frame.start, frame.end, *(time for other, _ in others for time in (other.start, other.end))}
        chance = 1.0
        for begin, end in pairwise(sorted(time for time in edges if frame.start <= time <= frame.end)):
            if noise := sum(noise for other, noise in others if other.start <= begin < other.end):
                length = (end - begin) / TICKS / self.byte_time
                chance *= _byte_survives(round(10 * math.log10(strength / noise), 1)) ** length
        return chance < 1 and self.random() >= chance

    def occupy(self, node: int, until: int) -> None:
        self._deaf_until[node] = max(self._deaf_until[node], until)
        super().occupy(node, until)
        if (kept := self._kept[node]) and kept.end > self.env.ticks:
            del kept.caught[node]
        self._kept[node] = None

    def _strengths(self, sender: int) -> list[tuple[int, float]]:
        hearers = self.links.hearers(sender)
        milliwatts = 10 ** (self.links.strength(np.array([sender]), hearers) / 10)
        return list(zip(hearers.tolist(), milliwatts.tolist(), strict=True))


@lru_cache(4096)
def _byte_survives(ratio: float) -> float:
    """The chance for one byte at a ratio of signal to interference in dB."""
    return float(frame_success(np.array(ratio), 1))
