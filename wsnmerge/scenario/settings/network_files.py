"""The parts of a `network` block that come from outside. `inputs` resolves them, so the network sees none."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import pydantic
from pydantic import BeforeValidator

from wsnmerge.errors import InputError
from wsnmerge.kinds import InputFile, OrNone, Settings
from wsnmerge.network.field.layouts import Grid, Layout, Place, Placed, Placement, refuse_several, several
from wsnmerge.network.field.mobility import Mobility, Whereabouts
from wsnmerge.network.phy.channels import Channel
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.notes import no_effect
from wsnmerge.seeds import random_stream
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import Metres

if TYPE_CHECKING:
    from wsnmerge.data.site.positions import Positions
MOST_BYTES = 50_000_000


class FileLayout(Layout, TableFormat, kind="file"):
    """Positions in metres or degrees from a table, GeoJSON, KML, GPX or Cooja's `.csc`."""

    path: InputFile
    """The file, with a row for each node."""
    node: str | None = None
    """The column of the nodes' names; by default, the one that matches the readings, or is called so."""

    def load(self) -> Any:
        from wsnmerge.data.site.positions import read_positions  # pandas and Arrow are slow to import.

        return read_positions(self.path, self, self.node)

    def place(self, rng: np.random.Generator) -> Placed:
        raise TypeError("build_world turns this layout into points.")


class LinkedLayout(Layout, kind="from-links"):
    """The nodes that a `file` channel names, on a grid. It is the default beside that channel."""

    area: tuple[Metres, Metres] = (100.0, 100.0)
    """The width and height of the grid."""

    def place(self, rng: np.random.Generator) -> Placed:
        raise TypeError("build_world turns this layout into points.")


class FileChannel(Channel, TableFormat, kind="file"):
    """Measured delivery ratios from a table of links, or from a K7 trace."""

    path: InputFile
    """The file, with a row for each link: sender, receiver and delivery ratio."""
    replay: bool = False
    """Whether each link follows a K7 trace by time and channel, in place of keeping to its mean."""
    channel: Annotated[int | None, OrNone] = None
    """With `replay`, the radio channel of a MAC that does not hop; `none` is the trace's highest."""

    @pydantic.model_validator(mode="after")
    def _a_channel_is_replayed(self) -> "FileChannel":
        if self.channel is not None and not self.replay:
            raise ValueError(no_effect("channel", "only `replay: true` uses it"))
        return self

    def load(self) -> Any:
        from wsnmerge.data.site.links import read_links, read_trace

        return (read_trace if self.replay else read_links)(self.path, self)

    def connect(self, field: Placement, radio: Radio, seed: int) -> Links:
        raise TypeError("build_world turns this channel into measured links.")


class FileMobility(Mobility, TableFormat, kind="file"):
    """`tracks` from a table, in metres, or in degrees beside a `file` layout in degrees."""

    path: InputFile
    """The file, with a row for each position: node, time and coordinates."""
    node: str | None = None
    """The column of the nodes' names; by default, one called node, name, id or the like."""
    time: str | None = None
    """The column of dates, or of seconds since the run began; by default, one that looks like it."""

    def load(self) -> Any:
        from wsnmerge.data.site.positions import read_tracks

        return read_tracks(self.path, self, self.node, self.time)

    def start(self, field: Placement, seed: int) -> Whereabouts:
        raise TypeError("build_world turns this mobility into tracks.")


class Location(Settings):
    """A place on the Earth, beside a `file` layout in latitude and longitude."""

    latitude: float = pydantic.Field(ge=-90, le=90)
    """Degrees north."""
    longitude: float = pydantic.Field(ge=-180, le=360)
    """Degrees east."""


def _sink(value: Any, handler: pydantic.ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, dict) and value.keys() != {"x", "y"}:
        return Location.model_validate(value)
    try:
        return handler(value)
    except pydantic.ValidationError:
        raise ValueError(
            "Write x and y with units, such as [50 m, 0 m]; or a node's name; "
            "or {latitude: 49.3, longitude: -123.1}. Several sinks are a list of these under `sinks`."
        ) from None


_AS_WRITTEN = pydantic.WrapValidator(_sink)


class NetworkBlock(NetworkSettings):
    """The nodes, their hardware and their protocols."""

    sink: Annotated[Place | Location | None, _AS_WRITTEN, OrNone, BeforeValidator(refuse_several)] = None  # type: ignore[assignment]
    """Its x and y, its latitude and longitude, or the name of the node that it replaces. By default a node
    named `sink`, or else the middle of the field."""
    sinks: Annotated[tuple[Annotated[Place | Location, _AS_WRITTEN], ...], BeforeValidator(several)] = ()  # type: ignore[assignment]
    """Several sinks, each written like `sink`. They feed one server."""
    graph: Annotated[InputFile | None, OrNone] = None
    """A GraphML file, or in Python a networkx graph, in place of `layout` and `channel`. Nodes may have `pos`
    (or `x` and `y`) in metres and `sink`, and edges their `delivery` from 0 to 1."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _links_name_the_nodes(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        if not isinstance(value, dict):
            return value
        if (graph := value.get("graph")) is None or graph == "none":
            from_file = isinstance(channel := value.get("channel"), dict) and channel.get("kind") == "file"
            return {"layout": "from-links", **value} if from_file else value
        if both := value.keys() & {"layout", "channel"}:
            raise ValueError(f"`graph` stands in place of `{min(both)}`. Leave one of them out.")
        if not isinstance(graph, nx.Graph):
            try:
                path = pydantic.TypeAdapter(InputFile).validate_python(graph, context=info.context)
            except pydantic.ValidationError:
                raise ValueError(
                    f"`graph` is {graph!r}. Write the path of a GraphML file that exists."
                ) from None
            graph = read_graphml(path)
        return value | {"graph": None} | spelt_out(graph, names_sinks=bool(value.keys() & {"sink", "sinks"}))

    @pydantic.model_validator(mode="after")
    def _has_links(self) -> "NetworkBlock":
        if isinstance(self.layout, LinkedLayout) and not isinstance(self.channel, FileChannel):
            raise ValueError("The layout `from-links` needs `channel: {kind: file, path: ...}`.")
        return self

    def sinks_in_metres(self, positions: "Positions | None") -> dict[str, Any]:
        """`sink` and `sinks`, with each latitude and longitude projected as those of the nodes were."""

        def placed(place: Place | Location | None, key: str) -> Place | None:
            if not isinstance(place, Location):
                return place
            if positions is None or positions.centre is None:
                cause = "Only a `file` layout has" if positions is None else "The layout's file has no"
                raise InputError(
                    f"{cause} latitudes and longitudes. Write x and y, such as [50 m, 0 m].", key=key
                )
            return positions.project(place.latitude, place.longitude)

        sinks = tuple(placed(place, f"network.sinks.{index}") for index, place in enumerate(self.sinks))
        return {"sink": placed(self.sink, "network.sink"), "sinks": sinks}


def read_graphml(path: Path) -> "nx.Graph[Any]":
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path.name} is above the limit of {MOST_BYTES:,} bytes for a graph.")
    try:
        graph: nx.Graph[Any] = nx.read_graphml(path)
    except (OSError, EOFError, LookupError, ParseError, ValueError, nx.NetworkXError) as error:
        raise ValueError(f"{path.name} cannot be read as GraphML: {error}.") from None
    # networkx leaves the defaults that a file declares to its reader.
    for part, parts in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, own in parts:
            own.update(graph.graph.get(f"{part}_default", {}) | own)
    return graph


def spelt_out(graph: "nx.Graph[Any]", names_sinks: bool) -> dict[str, Any]:
    """The settings of `network` that say the same. `names_sinks` is whether the scenario has its own."""
    names = [str(node) for node in graph]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Two nodes of the graph are called '{twice[0]}'.")
    links = [(str(one), str(other), _delivery(one, other, own)) for one, other, own in graph.edges(data=True)]
    if not links:
        raise ValueError("The graph has no edges. Add one for each link.")
    if not graph.is_directed():
        links += [(other, one, delivery) for one, other, delivery in links]
    marked = {str(node): str(own.get("sink")).lower() for node, own in graph.nodes(data=True)}
    sinks = [name for name, mark in marked.items() if mark in ("true", "1", "1.0")]
    if not (sinks or names_sinks or "sink" in names):
        advice = "Give a node the attribute `sink`, or write its name as network.sink."
        raise ValueError(f"The graph has no sink. {advice}")
    senders, receivers, ratios = map(list, zip(*links, strict=True))
    return {
        "layout": {"kind": "points", "names": names, "positions": _positions(graph)},
        "channel": {"kind": "links", "senders": senders, "receivers": receivers, "ratios": ratios},
        **({"sinks": sinks} if sinks and not names_sinks else {}),
    }


def _delivery(one: object, other: object, own: dict[str, Any]) -> float:
    (share,) = _numbers([own.get("delivery", 1)])
    if not 0 <= share <= 1:
        raise ValueError(f"The `delivery` from '{one}' to '{other}' is {own['delivery']!r}. Write 0 to 1.")
    return share


def _positions(graph: "nx.Graph[Any]") -> list[list[float]]:
    """GraphML holds no pairs, so there a position is `x` and `y`, or a text."""
    given = {
        node: own.get("pos", (own.get("x"), own.get("y")))
        for node, own in graph.nodes(data=True)
        if own.keys() & {"pos", "x", "y"}
    }
    if not given and not any("distance" in own for *_, own in graph.edges(data=True)):
        positions: list[list[float]] = Grid(count=len(graph)).place(random_stream(0, "layout"))[1].tolist()
        return positions
    positions = []
    for node in graph:
        pos = given.get(node, ())
        numbers = _numbers(re.split(r"[,\s]+", pos.strip("()[] ")) if isinstance(pos, str) else pos)
        if len(numbers) != 2 or not all(map(math.isfinite, numbers)):
            raise ValueError(f"The graph's node '{node}' needs a position in metres: `pos`, or `x` and `y`.")
        positions.append(numbers)
    return positions


def _numbers(values: Any) -> list[float]:
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError):
        return [math.nan]
