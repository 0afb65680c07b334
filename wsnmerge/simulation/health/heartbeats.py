"""The application: nodes send heartbeats, and the server judges them beat by beat."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, InstanceOf
from scipy.sparse import csr_array

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.network.environment import Story
from wsnmerge.simulation.application import Application
from wsnmerge.simulation.health.judges import Absence, Roaming, Stillness, Straying
from wsnmerge.simulation.health.message import Heartbeat
from wsnmerge.simulation.node import Node, Server
from wsnmerge.units import Seconds
from wsnmerge.work import BYTES_A_REAL, Work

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


@dataclass(frozen=True, eq=False)
class Site:
    """What is known from the deployment on. Nodes come first in each list, then the sinks."""

    numbers: dict[str, int]
    positions: Floats
    attributes: int
    parents: Ints
    """Each node's first parent. As in a heartbeat, one without a route is its own."""
    detours: csr_array
    """For each node, those through which the routing would lead it if its parent failed."""
    moving: Bools
    """The nodes and sinks that move. The server does not know where to."""
    rotating: bool
    """Whether a parent serves for one round only."""
    kept: float
    """For how long a message waits for a route."""
    delays: Floats
    """When in the time for sending each node sends, from 0 to 1."""
    sinks_up: Callable[[], Bools]
    """The server has a line of its own to each sink."""
    readings: Callable[[int, float], Floats]
    """What a node has read up to a time, since it was last asked, in shares of the ranges."""


class Heartbeats(Application):
    """The server records each flag under its node's name."""

    kind: ClassVar[str] = "health"

    interval: float
    start: float
    """When the first beat begins."""
    patience: int
    site: InstanceOf[Site]

    def run(self, node: Node) -> Story:
        site, number = self.site, self.site.numbers[node.name]
        last = np.full(site.attributes, np.nan)
        for beat in count(max(math.ceil((node.env.now - self.start) / self.interval - _CLOSES), 0)):
            closes = self.start + (beat + _CLOSES) * self.interval
            sends = closes + _SPREAD * self.interval * site.delays[number]
            yield node.env.timeout(max(sends - node.env.now, 0))
            x = site.readings(number, closes)
            # Whole-number sums of each value and its square, as the readings come; then a root for each.
            yield node.compute(Work(4 * x.size, 4 * len(last) * BYTES_A_REAL, real_operations=20 * len(last)))
            heartbeat = Heartbeat.of(site.numbers.get(node.parent or "", number), x, last)
            last = np.where(np.isnan(x[-1]), last, x[-1]) if len(x) else last
            node.send_up(heartbeat.encode())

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
                parents[node], readings[node], mean[node], spread[node] = Heartbeat.decode(message.payload)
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
