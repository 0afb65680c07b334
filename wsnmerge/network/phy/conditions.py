"""Links that change with time. Their state depends on the seed and the time, never on the traffic."""

import hashlib
import math
import struct
from bisect import bisect_right
from dataclasses import dataclass
from itertools import count
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.kinds import Settings
from wsnmerge.network.clock import Clock
from wsnmerge.units import Seconds

Stay = Annotated[Seconds, Field(ge=1e-3)]


class Bursts(Settings):
    """Each link is good or bad, in both directions, and stays so for a random time (Gilbert and Elliott)."""

    good: Stay = 600.0
    """The mean time for which a link stays good, and delivers as its channel says."""
    bad: Stay = 60.0
    """The mean time for which it stays bad."""
    delivery: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of those frames that a bad link still delivers."""


class Bursting:
    """The state is drawn anew at the times of a Poisson process, which gives the same two-state chain.

    So the last such time decides, and it is found by hashing the link and the stretch of time.
    """

    def __init__(self, bursts: Bursts, clock: Clock, seed: int, under: "Replaying | None") -> None:
        self.delivery, self.clock, self.seed, self.under = bursts.delivery, clock, seed, under
        self.rate, self.bad_share = 1 / bursts.good + 1 / bursts.bad, bursts.bad / (bursts.good + bursts.bad)
        self.outage = bursts.bad if bursts.delivery < 0.1 else 0.0
        """The mean time for which next to nothing crosses a link."""

    def factor(self, sender: int, receiver: int, channel: int | None = None) -> float:
        """By what to multiply a frame's usual chance at this moment. A MAC that hops gives its channel."""
        factor = self.under.factor(sender, receiver, channel) if self.under else 1.0
        return factor * self.delivery if self.is_bad(sender, receiver, self.clock.time()) else factor

    def is_bad(self, one: int, other: int, seconds: float) -> bool:
        now, ends = seconds * self.rate, sorted((one, other))
        for stretch in count(math.floor(now), -1):
            digest = hashlib.blake2b(struct.pack("<4q", self.seed, *ends, stretch)).digest()
            draws: list[float] = [(bits + 0.5) / 2**32 for bits in struct.unpack("<16I", digest)]
            time = stretch + 1.0
            for gap, state in zip(draws[::2], draws[1::2], strict=True):
                time += math.log(gap)
                if time < stretch:
                    break
                if time <= now:
                    return state < self.bad_share
        raise AssertionError


@dataclass(frozen=True, eq=False)
class Measurements:
    """A trace of delivery ratios, in the order of time. A ratio holds until the link's next one."""

    links: Ints
    """The place of each measurement's link in the channel's list of links."""
    channels: Ints
    times: Floats
    """Seconds from the first."""
    ratios: Floats
    length: float
    """The seconds after which the trace starts again."""


class Replaying:
    """`ends` has the sender and the receiver of each link, and `means` the usual chance of each."""

    def __init__(self, trace: Measurements, ends: list[tuple[int, int]], means: Floats, clock: Clock) -> None:
        self.clock, self.length, self.channel = clock, trace.length, int(trace.channels.max())
        self.series: dict[tuple[int, int, int], tuple[list[float], list[float]]] = {}
        factors = trace.ratios / np.maximum(means[trace.links], 1e-12)
        columns = (trace.links, trace.channels, trace.times, factors)
        for link, channel, time, factor in zip(*(column.tolist() for column in columns), strict=True):
            times, values = self.series.setdefault((*ends[link], channel), ([], []))
            times.append(time)
            values.append(factor)

    def factor(self, sender: int, receiver: int, channel: int | None = None) -> float:
        channel = channel or self.channel
        # A trace that lists no link in both directions is taken as symmetric.
        series = self.series.get((sender, receiver, channel)) or self.series.get((receiver, sender, channel))
        if series is None:
            return 0.0
        times, values = series
        return values[max(bisect_right(times, self.clock.time() % self.length) - 1, 0)]


Conditions: TypeAlias = Bursting | Replaying
