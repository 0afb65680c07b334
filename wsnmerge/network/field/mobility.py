"""Nodes that move. Where they are depends on the seed and the time alone."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated, Self, TypeAlias

import numpy as np
import pydantic

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.network.field.layouts import MAX_METRES, Placement
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds, Unit

Way: TypeAlias = Callable[[float], Floats]
"""Gives one node's position. It is asked for ever later times."""

_PLACES_KEPT, _LEGS_AT_ONCE = 1_000_000, 64
Coordinate = Annotated[float, pydantic.Field(ge=-MAX_METRES, le=MAX_METRES)]


class Mobility(Kind, family="mobility"):
    """How nodes move."""

    step: Annotated[Annotated[Seconds, pydantic.Field(ge=0.01)] | None, OrNone] = None
    """The time from one move to the next; `none` is the period."""

    @abstractmethod
    def start(self, field: Placement, seed: int) -> dict[int, Way]:
        """The ways of the nodes and sinks that move."""

    def renewal(self, field: Placement) -> float:
        """The time after which nodes stand as if they had been placed anew by chance."""
        return math.inf

    def tour(self, field: Placement) -> float:
        """The time in which they come to all kinds of places that they ever will."""
        return 10 * self.renewal(field)


class Itinerary:
    """Where nodes are at any times, in any order. They move in the same steps as their links do."""

    def __init__(self, mobility: Mobility, field: Placement, seed: int, period: float) -> None:
        self._start, self.step = partial(mobility.start, field, seed), mobility.step or period
        self._field, self._ways, self._time, self.tour = field, self._start(), 0.0, mobility.tour(field)
        self._points = lru_cache(_PLACES_KEPT // len(field.points) + 1)(self.exactly)

    def exactly(self, time: float) -> Floats:
        """The positions of the nodes and then the sinks, if they took a step at this time."""
        if time < self._time:
            self._ways = self._start()
        self._time, points = time, self._field.points.copy()
        for node, way in self._ways.items():
            points[node] = way(time)
        return points

    def points(self, time: float) -> Floats:
        return self._points(math.floor(time / self.step + 1e-9) * self.step)

    def __call__(self, nodes: Ints, times: Floats) -> Floats:
        steps, places = np.floor(times / self.step + 1e-9).astype(int), np.empty((len(nodes), 2))
        for step in np.unique(steps).tolist():
            places[steps == step] = self._points(step * self.step)[nodes[steps == step]]
        return places


class Waypoints(Mobility, kind="waypoints"):
    """Each node walks straight to a random place within the bounds of the layout, rests, and walks on."""

    speed: Annotated[float, Unit("m/s", "1.4 m/s"), pydantic.Field(gt=0, le=1000)] = 1.0
    """How fast it walks."""
    pause: Seconds = 0.0
    """How long it rests."""
    nodes: tuple[str, ...] | None = None
    """The names of those that move; by default all but the sinks."""

    def start(self, field: Placement, seed: int) -> dict[int, Way]:
        key = "network.mobility.nodes"
        moving = range(len(field.names)) if self.nodes is None else field.numbers(self.nodes, key)
        low, high = field.points.min(axis=0), field.points.max(axis=0)
        if np.hypot(*(high - low)) < 1:
            raise InputError(
                "The layout is under 1 m wide, so there is nowhere to walk.", key="network.mobility"
            )
        return {
            node: self._walk(field.points[node], low, high, random_stream(seed, "mobility", node))
            for node in moving
        }

    def renewal(self, field: Placement) -> float:
        return max(math.hypot(*np.ptp(field.points, axis=0)) / self.speed + self.pause, self.step or 0)

    def _walk(self, start: Floats, low: Floats, high: Floats, rng: np.random.Generator) -> Way:
        times, places = np.zeros(1), start[None]

        def at(time: float) -> Floats:
            nonlocal times, places
            while time > times[-1]:
                goals = rng.uniform(low, high, (_LEGS_AT_ONCE, 2))
                places = np.vstack([places[-1], np.repeat(goals, 2, axis=0)])
                spans = np.hypot(*np.diff(places, axis=0).T) / self.speed
                spans[1::2] = self.pause
                times = times[-1] + np.append(0, spans.cumsum())
            return _between(times, places, time)

        return at


class Tracks(Mobility, kind="tracks"):
    """Nodes, or sinks, go straight from each listed position to the next. Before its first time and after
    its last, a node stands there. Those that are not listed stay where the layout puts them."""

    nodes: Annotated[tuple[str, ...], pydantic.Field(min_length=1)]
    """The name in each entry."""
    times: tuple[Annotated[float, pydantic.Field(ge=0)], ...]
    """The time of each entry, as a plain number of seconds since the run began."""
    positions: tuple[tuple[Coordinate, Coordinate], ...]
    """The x and y of each entry, as plain numbers of metres."""

    @pydantic.model_validator(mode="after")
    def _same_length(self) -> Self:
        if not len(self.nodes) == len(self.times) == len(self.positions):
            raise ValueError("Give as many nodes as times and positions.")
        return self

    def start(self, field: Placement, seed: int) -> dict[int, Way]:
        numbers = field.numbers(self.nodes, "network.mobility", sinks=True)
        times, places = np.array(self.times), np.array(self.positions)
        entries: dict[int, list[int]] = {}
        for entry in np.argsort(times, kind="stable").tolist():
            entries.setdefault(numbers[entry], []).append(entry)
        return {node: partial(_between, times[own], places[own]) for node, own in entries.items()}

    def tour(self, field: Placement) -> float:
        return max(self.times)


def _between(times: Floats, places: Floats, time: float) -> Floats:
    return np.array([np.interp(time, times, axis) for axis in places.T])
