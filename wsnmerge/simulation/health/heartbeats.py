"""The application: nodes send heartbeats, and the server judges them beat by beat."""

import math
from collections.abc import Callable
from itertools import count
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, InstanceOf
from scipy.sparse import csr_array

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.network.environment import Story
from wsnmerge.network.network import Network
from wsnmerge.network.routing.central import Direct, Leach
from wsnmerge.network.routing.own import Routing
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.health.judges import Absence, Roaming, Stillness, Straying
from wsnmerge.simulation.node import Application, Node, Server
from wsnmerge.spaces.core.coordinates import from_codes, to_codes
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.units import Seconds
from wsnmerge.work import BYTES_A_REAL, Work

_NO_VALUE, _TOP = 255, 254
_SPREAD_STEP = 1 / 256
_CLOSES, _SPREAD, _JUDGED = 0.75, 0.2, 0.999
"""In shares of a beat: when nodes close their sums, over how long they send, and when the server judges."""


class HealthRules(Settings):
    """The server watches for silent, stuck and stray nodes, without labels."""

    heartbeat: Annotated[Annotated[Seconds, Field(ge=1)] | None, OrNone] = None
    """The time between a node's heartbeats; by default 6 h, or a twelfth of a run shorter than 3 d."""
    patience: int = Field(3, ge=1, le=1000)
    """How many heartbeats in a row must look wrong, or be missed, before a node is flagged."""

    def interval(self, duration: float) -> float:
        return self.heartbeat or min(6 * 3600, duration / 12)


class Site:
    """What is known from the deployment on. Nodes come first in each list, then the sinks."""

    def __init__(self, network: Network, attributes: int) -> None:
        settings, usable, nodes = network.settings, network.topology.usable, network.count
        self.numbers, self.positions, self.attributes = (
            network.traffic.numbers,
            network.field.positions,
            attributes,
        )
        self.rotating, self.kept = isinstance(settings.routing, Leach), settings.keep_unrouted
        self.delays = random_stream(network.seed, "heartbeats").random(nodes)
        """When in the time for sending each node sends, from 0 to 1."""
        self.sinks_up: Callable[[], Bools] = lambda: np.array(network.ledger.up[nodes:])
        """The server has a line of its own to each sink."""
        parents = np.array(network.tree.parents[:nodes])
        self.parents = np.where(parents == NO_PARENT, np.arange(nodes), parents)
        """At the start. As in a heartbeat, a node without a route is its own."""
        moving = self.moving = np.zeros(len(self.numbers), bool)
        """The nodes and sinks that move. The server does not know where to."""
        if settings.mobility:
            named = getattr(settings.mobility, "nodes", None)
            moving[slice(nodes) if named is None else network.field.numbers({*named}, "", sinks=True)] = True
        stays = (usable.senders < nodes) & ~moving[usable.senders] & ~moving[usable.receivers]
        stays &= not isinstance(settings.routing, Routing)  # A user's rule may leave any link out.
        if settings.mac.star or isinstance(settings.routing, Direct):
            stays &= usable.receivers >= nodes
        ends = usable.senders[stays], usable.receivers[stays]
        self.detours = csr_array((stays[stays], ends), shape=(nodes, len(moving)))
        """For each node, those through which the routing would lead it if its parent failed."""


class Heartbeats(Application):
    """The server records each flag under its node's name."""

    kind: ClassVar[str] = "health"

    interval: float
    start: float
    """When the first beat begins."""
    patience: int
    site: InstanceOf[Site]
    readings: Callable[[int, float], Floats]
    """What a node has read up to a time, since it was last asked, in shares of the ranges."""

    def run(self, node: Node) -> Story:
        site, number = self.site, self.site.numbers[node.name]
        last = np.full(site.attributes, np.nan)
        for beat in count(max(math.ceil((node.env.now - self.start) / self.interval - _CLOSES), 0)):
            closes = self.start + (beat + _CLOSES) * self.interval
            sends = closes + _SPREAD * self.interval * site.delays[number]
            yield node.env.timeout(max(sends - node.env.now, 0))
            x = self.readings(number, closes)
            # Whole-number sums of each value and its square, as the readings come; then a root for each.
            yield node.compute(Work(4 * x.size, 4 * len(last) * BYTES_A_REAL, real_operations=20 * len(last)))
            node.send_up(encode(site.numbers.get(node.parent or "", number), x, last))
            last = np.where(np.isnan(x[-1]), last, x[-1]) if len(x) else last

    def serve(self, server: Server) -> Story:
        site, nodes, names = self.site, len(self.site.positions), list(self.site.numbers)
        absence, stillness = Absence(nodes, self.patience), Stillness(nodes, site.attributes, self.patience)
        roaming, parents = Roaming(nodes, self.patience, site.kept / self.interval), site.parents.copy()
        # Those that move tell of other places, and late heartbeats of other times. Like is held against like.
        strayings = [Straying(site.positions, site.attributes, self.patience) for _ in range(4)]
        flagged = {flag: np.zeros(nodes, bool) for flag in ("silent", "stuck", "stray")}
        visited = site.moving.any() & (site.detours.sum(axis=1) == 0)  # Their only way is one that moves.
        for beat in count():
            yield server.env.timeout(self.start + (beat + _CLOSES) * self.interval - server.env.now)
            overdue = len(server.inbox.items)
            yield server.env.timeout(self.start + (beat + _JUDGED) * self.interval - server.env.now)
            (heard, late), readings = np.zeros((2, nodes), bool), np.zeros(nodes)
            mean, spread = np.full((2, nodes, site.attributes), np.nan)
            for place in range(len(server.inbox.items)):
                message = yield server.inbox.get()
                node = site.numbers[message.sender]
                heard[node], late[node] = True, place < overdue
                parents[node], readings[node], mean[node], spread[node] = decode(message.payload)
            alive = np.append(heard, site.sinks_up())
            waits = (parents == np.arange(nodes)) & visited
            roams = site.moving[:nodes] | site.moving[parents] | waits
            by_parent = alive[parents] & ~roams & (not site.rotating)
            silent = absence.unheard(heard, by_parent | (site.detours @ alive))
            silent = silent | absence.idle(heard, readings) | (roaming.overdue(heard) & roams)
            stuck = stillness.stuck(readings, spread)
            mean[(spread == 0) & (readings[:, None] > 2)] = np.nan  # What stands still is not for this judge.
            stray, groups = np.zeros(nodes, bool), site.moving[:nodes] + 2 * late
            for group, straying in enumerate(strayings):
                own = np.where(groups == group, 1, np.nan)[:, None]
                stray |= straying.stray(readings, own * mean, own * spread, stillness.lively)
            for flag, found in zip(flagged, (silent, stuck, stray), strict=True):
                for node in np.flatnonzero(found & ~flagged[flag]).tolist():
                    server.record(names[node], flag)
                flagged[flag] |= found
            flagged["silent"] = silent  # A node that has come back can fall silent again.


def encode(parent: int, x: Floats, before: Floats) -> bytes:
    """A heartbeat, from tamed readings and each attribute's last value before them.

    It has a byte for each attribute's mean, and one for its standard deviation, which is 0 only if it has
    not moved since `before`.
    """
    has, both = ~np.isnan(x), np.vstack([before, x])
    values = np.maximum(has.sum(axis=0), 1)
    mean = np.nansum(x, axis=0) / values
    spread = np.rint(np.sqrt(np.nansum((x - mean) ** 2, axis=0) / values) / _SPREAD_STEP)
    moved = np.fmax.reduce(both) > np.fmin.reduce(both)
    codes = (
        np.where(has.any(axis=0), to_codes(mean, _TOP), _NO_VALUE),
        np.where(moved, spread.clip(1, 255), 0),
    )
    return write_count(parent) + write_count(len(x)) + np.array(codes, np.uint8).tobytes()


def decode(payload: bytes) -> tuple[int, int, Floats, Floats]:
    """The parent, the number of readings, and each mean and spread in shares of its range, or NaN."""
    reader = Reader(payload)
    parent, readings = reader.count(), reader.count()
    mean, spread = reader.array(np.uint8, reader.remaining).reshape(2, -1)
    has = np.where(mean == _NO_VALUE, np.nan, 1)
    return parent, readings, has * from_codes(mean, _TOP), has * spread * _SPREAD_STEP
