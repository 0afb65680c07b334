"""How the air treats a frame, on each link and from time to time."""

import hashlib
import math
import struct
from abc import abstractmethod
from bisect import bisect_right
from itertools import count
from typing import Annotated, Any, Self, TypeAlias

import networkx as nx
import numpy as np
import pydantic
from pydantic import Field
from scipy.spatial import KDTree
from scipy.special import ndtri

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Kind, OrNone, Settings
from wsnmerge.network.environment import Environment
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import LoRa, Radio
from wsnmerge.notes import Note
from wsnmerge.seeds import SPLITMIX_STEP, random_stream, splitmix
from wsnmerge.units import Decibels, Metres, Seconds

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

    def __init__(self, bursts: Bursts, env: Environment, seed: int, under: "Replaying | None") -> None:
        self.bursts, self.env, self.seed, self.under = bursts, env, seed, under
        self.rate, self.bad_share = 1 / bursts.good + 1 / bursts.bad, bursts.bad / (bursts.good + bursts.bad)

    def factor(self, sender: int, receiver: int, channel: int | None = None) -> float:
        """By what to multiply a frame's usual chance at this moment. A MAC that hops gives its channel."""
        factor = self.under.factor(sender, receiver, channel) if self.under else 1.0
        return factor * self.bursts.delivery if self.is_bad(sender, receiver, self.env.now) else factor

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


class Replaying:
    """A measured ratio holds until the link's next one."""

    def __init__(self, links: "ReplayedLinks", field: Placement, env: Environment) -> None:
        self.env, self.length, self.channel = env, links.length, int(links.trace["channel"].max())
        self.series: dict[tuple[int, int, int], tuple[list[float], list[float]]] = {}
        number = field.number_of.get
        ends = [(number(a, -1), number(b, -1)) for a, b in zip(links.senders, links.receivers, strict=True)]
        for link, channel, time, ratio in links.trace[["link", "channel", "time", "ratio"]].itertuples(False):
            times, factors = self.series.setdefault((*ends[link], channel), ([], []))
            times.append(time)
            factors.append(ratio / max(links.ratios[link], 1e-12))

    def factor(self, sender: int, receiver: int, channel: int | None = None) -> float:
        channel = channel or self.channel
        # A trace that lists no link in both directions is taken as symmetric.
        series = self.series.get((sender, receiver, channel)) or self.series.get((receiver, sender, channel))
        if series is None:
            return 0.0
        times, values = series
        return values[max(bisect_right(times, self.env.now % self.length) - 1, 0)]


Conditions: TypeAlias = Bursting | Replaying
Share = Annotated[float, pydantic.Field(ge=0, le=1)]


class Channel(Kind, family="channel"):
    """How the air treats a frame."""

    bursts: Annotated[Bursts | None, OrNone] = None
    """Spells in which a link is bad. Without them, each frame is lost or not on its own."""

    @abstractmethod
    def connect(self, field: Placement, radio: Radio, seed: int) -> Links: ...

    def conditions(self, field: Placement, env: Environment, seed: int) -> Conditions | None:
        """How the links change with time, if they do."""
        return Bursting(self.bursts, env, seed, None) if self.bursts else None


class Disk(Channel, kind="disk"):
    """Every frame arrives within a range, and none beyond it."""

    range: Annotated[Metres | None, OrNone] = None
    """How far a frame carries; `none` takes a range that just connects all nodes."""
    interference: Annotated[Metres | None, OrNone] = None
    """How far a frame makes the channel busy and spoils others; `none` is the range."""

    @pydantic.model_validator(mode="after")
    def _interferes_at_least_in_range(self) -> Self:
        if self.interference is not None and not (self.range is not None and self.range <= self.interference):
            raise ValueError("Write a `range` too, which is no longer than `interference`.")
        return self

    def connect(self, field: Placement, radio: Radio, seed: int) -> Links:
        if self.range is not None:
            return _DiskLinks(field, self.range, self.interference)
        return self.reaching(field, _connecting_range(field))

    @staticmethod
    def reaching(field: Placement, reach: int) -> Links:
        links, fact = _DiskLinks(field, reach), f"No radio range is given, so it is {reach} m"
        advice = "`network.channel.range` decides this."
        links.notes.append(Note("default-range", f"{fact}, which connects all nodes.", advice))
        return links


def _connecting_range(field: Placement) -> int:
    """From the longest way to a nearest neighbour, it grows by tenths until each node is joined to a sink."""
    reach = math.ceil(max(KDTree(field.points).query(field.points, 2)[0][:, 1].max(), 1))
    groups = np.minimum(np.arange(len(field.points)), len(field.names))
    while True:
        # What a shorter range has joined counts as one node, which keeps the graph small.
        one, other = (groups[ends] for ends in _DiskLinks(field, reach).pairs())
        joins = np.unique(np.minimum(one, other) * len(groups) + np.maximum(one, other))
        edges = np.column_stack(np.divmod(joins, len(groups))).tolist()
        joined = np.arange(len(groups))
        for component in nx.connected_components(nx.from_edgelist(edges)):
            joined[list(component)] = max(component)
        groups = joined[groups]
        if (groups == len(field.names)).all():
            return reach
        reach = math.ceil(1.1 * reach)


class _DiskLinks(Links):
    def __init__(self, field: Placement, range_: float, interference: float | None = None) -> None:
        super().__init__(field, interference or range_)
        self.range = range_ * (1 + 1e-9)

    def success(self, senders: Ints, receivers: Ints, size: int) -> Floats:
        return (self.distance(senders, receivers) <= self.range).astype(float)

    def audible(self, senders: Ints, receivers: Ints) -> Bools:
        return self.distance(senders, receivers) <= self.reach

    def chance(self, sender: int, receiver: int, size: int) -> float:
        return float(self.span(sender, receiver) <= self.range)


class LogNormal(Channel, kind="log-normal"):
    """Path loss with shadowing that is fixed for each link. The radio's error curve decides each frame."""

    loss: Decibels = 55.0
    """The loss at 1 m."""
    exponent: Annotated[float, pydantic.Field(ge=1, le=10)] = 2.4
    """The loss grows by ten times this many dB for each tenfold distance."""
    shadowing: Decibels = 4.0
    """The standard deviation of the loss that both directions of a link share."""
    asymmetry: Decibels = 1.0
    """The standard deviation of the further loss of each direction."""

    def connect(self, field: Placement, radio: Radio, seed: int) -> Links:
        return _ShadowedLinks(field, self, radio, seed)


class _ShadowedLinks(Links):
    has_signals = True

    def __init__(self, field: Placement, channel: LogNormal, radio: Radio, seed: int) -> None:
        self.channel, self.radio = channel, radio
        gain = radio.sink_gain()
        self.gains = gain * (np.arange(len(field.points)) >= len(field.names))
        self.salts = random_stream(seed, "shadowing").integers(2**63, size=2, dtype=np.uint64)
        self.keys = np.arange(len(field.points))
        """What each one's shadowing is drawn from."""
        if isinstance(radio, LoRa):  # A gateway's goes with its place, so that `plan` can foresee it.
            x, y = (field.points[len(field.names) :] + 0.0).view(np.uint64).T
            self.keys[len(field.names) :] = 2**31 + (splitmix(splitmix(x) + y) >> 33)
        # A signal is audible from where the shortest frames begin to get through.
        signals = radio.sensitivity + np.arange(-40, 40, 0.1)
        self.faintest = signals[np.argmax(radio.success(signals, radio.frame()[2]) > 0.01)]
        margin = radio.power - channel.loss - self.faintest + gain
        luck = 4 * math.hypot(channel.shadowing, channel.asymmetry)
        super().__init__(field, 10 ** min((margin + luck) / (10 * channel.exponent), 9))

    def strength(self, senders: Ints, receivers: Ints) -> Floats:
        channel, distance = self.channel, self.distance(senders, receivers)
        loss = channel.loss + 10 * channel.exponent * np.log10(np.maximum(distance, 1))
        senders, receivers = self.keys[senders], self.keys[receivers]
        low, high = np.minimum(senders, receivers), np.maximum(senders, receivers)
        loss += channel.shadowing * _normal(low, high, self.salts[0])
        loss += channel.asymmetry * _normal(senders, receivers, self.salts[1])
        return np.where(distance <= self.reach, self.radio.power - loss, -np.inf)

    def success(self, senders: Ints, receivers: Ints, size: int) -> Floats:
        signal = self.strength(senders, receivers) + self.gains[receivers]
        heard = signal >= self.faintest
        chances = np.zeros(len(signal))
        chances[heard] = self.radio.success(signal[heard], size)
        return chances

    def audible(self, senders: Ints, receivers: Ints) -> Bools:
        return self.margin(senders, receivers) >= 0

    def margin(self, senders: Ints, receivers: Ints) -> Floats:
        return np.asarray(self.strength(senders, receivers) + self.gains[receivers] - self.faintest)


def _normal(first: Ints, second: Ints, salt: np.uint64) -> Floats:
    """A standard normal draw for each pair, by the SplitMix64 hash, so that none needs to be stored."""
    bits = splitmix(((first.astype(np.uint64) << 32) + second.astype(np.uint64)) * SPLITMIX_STEP + salt)
    return np.asarray(ndtri(((bits >> 12) + 0.5) / 2**52))


class MeasuredLinks(Channel, kind="links"):
    """Measured delivery ratios. A link that is not listed does not exist, except that a table which lists
    no link in both directions is taken as symmetric."""

    senders: Annotated[tuple[str, ...], pydantic.Field(min_length=1)]
    """The node at the start of each link."""
    receivers: tuple[str, ...]
    """The node at the end of each link."""
    ratios: tuple[Share, ...]
    """The share of frames that arrive on each link, whatever their size. Repeats are averaged."""

    @pydantic.model_validator(mode="after")
    def _same_length(self) -> Self:
        if not len(self.senders) == len(self.receivers) == len(self.ratios):
            raise ValueError("Give as many senders as receivers and ratios.")
        return self

    def connect(self, field: Placement, radio: Radio, seed: int) -> Links:
        numbers = field.number_of
        listed = dict.fromkeys(self.senders + self.receivers)
        if sink := next((name for name in field.sinks if name not in listed), None):
            raise InputError(
                f"No link touches the sink, '{sink}'. Write as {field.sink_key} the name of the "
                f"node that is the sink. {suggest(sink, listed)}",
                key=field.sink_key,
            )
        senders, receivers = (
            np.array([numbers.get(name, -1) for name in names]) for names in (self.senders, self.receivers)
        )
        keep = (senders >= 0) & (receivers >= 0) & (senders != receivers)
        links = _TableLinks(field, senders[keep], receivers[keep], np.array(self.ratios)[keep])
        if strangers := [name for name in listed if name not in numbers]:
            fact = f"The links of {len(strangers)} nodes that the layout lacks, such as '{strangers[0]}'"
            links.notes.append(Note("unplaced-links", f"{fact}, are left out."))
        return links


class ReplayedLinks(MeasuredLinks):
    """What a `file` channel with `replay` becomes: `ratios` are the means, which routing goes by."""

    trace: Any
    """A table in the order of `time`, with each measurement's `link` by its place, `channel` and `ratio`."""
    length: float
    """The seconds after which the trace starts again."""

    def conditions(self, field: Placement, env: Environment, seed: int) -> Conditions:
        replaying = Replaying(self, field, env)
        return Bursting(self.bursts, env, seed, replaying) if self.bursts else replaying


class _TableLinks(Links):
    def __init__(self, field: Placement, senders: Ints, receivers: Ints, ratios: Floats) -> None:
        super().__init__(field, math.inf)
        self.count = len(field.points)
        keys, back = senders * self.count + receivers, receivers * self.count + senders
        if not np.isin(keys, back).any():
            keys, ratios = np.concatenate([keys, back]), np.tile(ratios, 2)
        # A last key beyond all pairs ends every search.
        self.keys, link = np.unique(np.append(keys, self.count**2), return_inverse=True)
        self.ratios = np.bincount(link, np.append(ratios, 0)) / np.bincount(link)

    def success(self, senders: Ints, receivers: Ints, size: int) -> Floats:
        keys = senders * self.count + receivers
        found = np.searchsorted(self.keys, keys)
        return np.where(self.keys[found] == keys, self.ratios[found], 0.0)

    def audible(self, senders: Ints, receivers: Ints) -> Bools:
        return self.success(senders, receivers, 0) > 0

    def nearby(self, node: int) -> Ints:
        return np.arange(self.count)

    def pairs(self) -> tuple[Ints, Ints]:
        return np.divmod(self.keys[:-1], self.count)
