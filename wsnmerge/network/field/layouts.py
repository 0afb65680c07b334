"""Where the nodes and the sinks stand, and what they are called."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
import pydantic

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Kind
from wsnmerge.units import Coordinate, Metres

MAX_NODES, MAX_SINKS = 100_000, 100
MAX_METRES = 1e9

Point = tuple[Coordinate, Coordinate]
Place: TypeAlias = Point | str
"""A position, or the name of the node that a sink replaces."""
Count = Annotated[int, pydantic.Field(ge=1, le=MAX_NODES)]
Placed = tuple[tuple[str, ...], Floats]


@dataclass(frozen=True, eq=False)
class Placement:
    """The nodes and the sinks. Nodes are numbered from 0, and the sinks follow the last of them."""

    names: tuple[str, ...]
    positions: Floats
    """A row of x and y in metres for each node."""
    sinks: dict[str, tuple[float, float]]
    """The x and y of each sink, by its name."""
    sink_key: str = "network.sink"
    """The setting that placed the sinks, for errors."""

    def __post_init__(self) -> None:
        for key, metres in (("network.layout", self.positions), (self.sink_key, [*self.sinks.values()])):
            if not np.abs(metres).max() <= MAX_METRES:
                raise InputError(f"Write positions within {MAX_METRES:,.0f} m of the origin.", key=key)

    @cached_property
    def points(self) -> Floats:
        """The positions of the nodes, then those of the sinks."""
        return np.vstack([self.positions, *self.sinks.values()])

    @cached_property
    def number_of(self) -> dict[str, int]:
        """Of each node and sink, by its name."""
        return {name: number for number, name in enumerate((*self.names, *self.sinks))}

    @cached_property
    def sink_distances(self) -> Floats:
        """How far each node is from the nearest sink."""
        return np.asarray(np.min([np.hypot(*(self.positions - sink).T) for sink in self.sinks.values()], 0))

    def numbers(self, names: Iterable[str], key: str, sinks: bool = False) -> list[int]:
        """The numbers of the nodes that the setting `key` names, among which may be `sinks`."""
        known = self.number_of if sinks else {name: self.number_of[name] for name in self.names}
        try:
            return [known[name] for name in names]
        except KeyError as error:
            name = error.args[0]
            raise InputError(f"There is no node '{name}'. {suggest(name, known)}", key=key) from None


class Layout(Kind, family="layout"):
    """Where the nodes stand."""

    @abstractmethod
    def place(self, rng: np.random.Generator) -> Placed:
        """The names of the nodes, and a row of x and y in metres for each."""


def _numbered(positions: Floats) -> Placed:
    return tuple(str(number + 1) for number in range(len(positions))), positions


class _Rectangle(Layout):
    count: Count = 20
    """The number of nodes, which are named 1, 2, ..."""
    area: tuple[Metres, Metres] = (100.0, 100.0)
    """The width and height of the field, whose corner is the origin."""


class Random(_Rectangle, kind="random"):
    """Nodes scattered uniformly over a rectangle."""

    def place(self, rng: np.random.Generator) -> Placed:
        return _numbered(rng.random((self.count, 2)) * self.area)


class Grid(_Rectangle, kind="grid"):
    """Nodes at the centres of near-square cells, filled row by row."""

    def place(self, rng: np.random.Generator) -> Placed:
        width, height = self.area
        columns = math.ceil(math.sqrt(self.count * width / height)) if height else self.count
        columns = min(max(columns, 1), self.count)
        rows = math.ceil(self.count / columns)
        row, column = np.divmod(np.arange(self.count), columns)
        return _numbered(np.column_stack([(column + 0.5) * width / columns, (row + 0.5) * height / rows]))


class Clustered(_Rectangle, kind="clustered"):
    """Groups of equal size, scattered normally around random centres."""

    clusters: Count = 4
    """The number of groups."""
    spread: Metres = 10.0
    """The standard deviation of a node's x and y around its centre."""

    def place(self, rng: np.random.Generator) -> Placed:
        centres = rng.random((self.clusters, 2)) * self.area
        spots = rng.normal(centres[np.arange(self.count) % self.clusters], self.spread)
        # Strays are mirrored back in; clipping would pile them on the border.
        return _numbered(np.clip(self.area - np.abs(self.area - np.abs(spots)), 0, None))


class Line(Layout, kind="line"):
    """Nodes along the x axis, the first one `spacing` from the origin."""

    count: Count = 20
    """The number of nodes, which are named 1, 2, ..."""
    spacing: Metres = 30.0
    """The distance between neighbours."""

    def place(self, rng: np.random.Generator) -> Placed:
        return _numbered(np.outer(np.arange(1, self.count + 1), [self.spacing, 0.0]))


class Polygon(Layout, kind="polygon"):
    """Nodes scattered uniformly inside a polygon."""

    count: Count = 20
    """The number of nodes, which are named 1, 2, ..."""
    corners: Annotated[tuple[Point, ...], pydantic.Field(min_length=3)]
    """The x and y of each corner, in order around the outline."""

    @pydantic.field_validator("corners")
    @classmethod
    def _simple(cls, corners: tuple[Point, ...]) -> tuple[Point, ...]:
        import shapely

        if not shapely.Polygon(corners).is_valid:
            raise ValueError("The outline crosses itself or has no area. List the corners in order.")
        return corners

    def place(self, rng: np.random.Generator) -> Placed:
        import shapely

        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shapely.Polygon(self.corners)))
        areas = shapely.area(triangles)
        chosen = rng.choice(len(triangles), self.count, p=areas / areas.sum())
        corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[chosen, :3]
        return _numbered(np.einsum("nc,ncx->nx", rng.dirichlet(np.ones(3), self.count), corners))


class Points(Layout, kind="points"):
    """Nodes at listed positions."""

    names: Annotated[tuple[str, ...], pydantic.Field(min_length=1, max_length=MAX_NODES)]
    """The name of each node."""
    positions: tuple[tuple[float, float], ...]
    """The x and y of each node, as plain numbers of metres."""

    @pydantic.model_validator(mode="after")
    def _one_position_each(self) -> Self:
        if len(self.names) != len(self.positions):
            raise ValueError(f"There are {len(self.names)} names but {len(self.positions)} positions.")
        name, times = Counter(self.names).most_common(1)[0]
        if times > 1:
            raise ValueError(f"The node '{name}' is listed {times} times. Give each node its own name.")
        return self

    def place(self, rng: np.random.Generator) -> Placed:
        return self.names, np.array(self.positions, dtype=float)


def refuse_several(value: Any) -> Any:
    """Under `sink`, a list is the x and y of one sink. Two texts may be meant as that, or as names."""
    if isinstance(value, list | tuple) and any(isinstance(each, list | tuple | dict) for each in value):
        raise ValueError("This is a list of sinks, and `sink` takes one. Write the list as `sinks`.")
    if isinstance(value, list | tuple) and len(value) > 2:
        raise ValueError("A position is x and y alone. For several sinks, write the list as `sinks`.")
    return value


def several(value: Any) -> Any:
    """Check the outer form of `sinks`."""
    if value is None or value == "none":
        return ()
    try:
        is_one = bool(pydantic.TypeAdapter(Point).validate_python(value))
    except pydantic.ValidationError:
        is_one = not isinstance(value, list | tuple)
    if is_one:
        raise ValueError(
            "Write a list with an item for each sink, such as [[0 m, 0 m], [90 m, 0 m]] or [north, south]. "
            "For one sink, `sink` will do."
        )
    if len(value) > MAX_SINKS:
        raise ValueError(f"{len(value):,} sinks are above the limit of {MAX_SINKS}. List fewer.")
    return value


def with_sinks(names: tuple[str, ...], positions: Floats, places: Sequence[Place], key: str) -> Placement:
    """The field with a sink at each place. `key` is the setting that gave them."""
    if not places and "sink" in names:
        places = ["sink"]
    elif not places:
        x, y = (positions.min(axis=0) + positions.max(axis=0)) / 2
        places = [(float(x), float(y))]
    numbers = {name: number for number, name in enumerate(names)}
    replaced = Counter(place for place in places if isinstance(place, str))
    for name, times in replaced.items():
        if name not in numbers:
            advice = f"{suggest(name, names)} For a position write, for example, [50 m, 0 m]."
            raise InputError(f"There is no node '{name}'. {advice}", key=key)
        if times > 1:
            raise InputError(f"The node '{name}' is listed {times} times. List each sink once.", key=key)
    if len(replaced) == len(names):
        subject = "The sink is the only node" if len(names) == 1 else "Every node is a sink"
        raise InputError(f"{subject}. Add others to the layout.", key="network.layout")
    sinks = {}
    for number, place in enumerate(places, 1):
        if isinstance(place, str):
            x, y = positions[numbers[place]]
            sinks[place] = float(x), float(y)
        else:
            name = "sink" if len(places) == 1 else f"sink {number}"
            while name in numbers:
                name = f"the {name}"
            sinks[name] = place
    others = tuple(name for name in names if name not in replaced)
    return Placement(others, np.delete(positions, [numbers[name] for name in replaced], axis=0), sinks, key)
