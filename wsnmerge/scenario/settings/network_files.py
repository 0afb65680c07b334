"""The parts of a `network` block that come from outside. They are resolved, so the network sees none."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, NoReturn, Self
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import pydantic
from pydantic import BeforeValidator

from wsnmerge.data.globe import to_metres
from wsnmerge.data.site.links import Measured, read_links, read_trace
from wsnmerge.data.site.positions import Positions, TimedPlaces, read_positions, read_tracks
from wsnmerge.errors import InputError
from wsnmerge.kinds import InputFile, OrNone, Settings, or_say
from wsnmerge.network.field.layouts import MAX_NODES, Grid, Layout, Place, Points, refuse_several, several
from wsnmerge.network.field.mobility import Mobility, Tracks
from wsnmerge.network.phy.channels import Channel, MeasuredLinks, ReplayedLinks
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.notes import no_effect
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import match, natural
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import Metres

MOST_BYTES = 50_000_000


def unread(self: object, *arguments: Any, **named: Any) -> NoReturn:
    """Stands for what a family demands of a kind that only names a file."""
    raise TypeError("build_world replaces this part by what its file holds.")


class FileLayout(Layout, TableFormat, kind="file"):
    """Positions in metres or degrees from a table, GeoJSON, KML, GPX or Cooja's `.csc`."""

    path: InputFile
    """The file, with a row for each node."""
    node: str | None = None
    """The column of the nodes' names; by default, the one that matches the readings, or is called so."""

    place: ClassVar[Any] = unread

    def load(self) -> Positions:
        return read_positions(self.path, self, self.node)


class LinkedLayout(Layout, kind="from-links"):
    """The nodes that a `file` channel names, on a grid. It is the default beside that channel."""

    area: tuple[Metres, Metres] = (100.0, 100.0)
    """The width and height of the grid."""

    place: ClassVar[Any] = unread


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

    connect: ClassVar[Any] = unread

    def load(self) -> Measured:
        return (read_trace if self.replay else read_links)(self.path, self)


class FileMobility(Mobility, TableFormat, kind="file"):
    """`tracks` from a table, in metres, or in degrees beside a `file` layout in degrees."""

    path: InputFile
    """The file, with a row for each position: node, time and coordinates."""
    node: str | None = None
    """The column of the nodes' names; by default, one called node, name, id or the like."""
    time: str | None = None
    """The column of dates, or of seconds since the run began; by default, one that looks like it."""

    start: ClassVar[Any] = unread

    def load(self) -> TimedPlaces:
        return read_tracks(self.path, self, self.node, self.time)


class Location(Settings):
    """A place on the Earth, beside a `file` layout in latitude and longitude."""

    latitude: float = pydantic.Field(ge=-90, le=90)
    """Degrees north."""
    longitude: float = pydantic.Field(ge=-180, le=360)
    """Degrees east."""


def in_metres(place: Any, centre: tuple[float, float] | None, key: str) -> Any:
    """A `Location` projected around the nodes' `centre`; other places as they are. `key` is its setting."""
    if not isinstance(place, Location):
        return place
    if centre is None:
        fact = "The nodes have no latitudes and longitudes, which only a `file` layout can give."
        raise InputError(f"{fact} Write x and y, such as [50 m, 0 m].", key=key)
    return tuple(to_metres(np.array([[place.latitude, place.longitude]]), centre)[0].tolist())


def _in_degrees(value: Any) -> Any:
    return Location.model_validate(value) if isinstance(value, dict) and value.keys() != {"x", "y"} else value


IN_DEGREES = BeforeValidator(_in_degrees)
"""Last among a place's validators, so that a wrong latitude gets an error of its own."""
PLACE_FORMS = "x and y with units, such as [50 m, 0 m]; or {latitude: 49.3, longitude: -123.1}"
_AS_SINK = or_say(f"{PLACE_FORMS}; or a node's name. Several sinks are a list of these under `sinks`")
_Sink = Annotated[Place | Location, _AS_SINK, IN_DEGREES]


class NetworkBlock(NetworkSettings):
    """The nodes, their hardware and their protocols."""

    sink: Annotated[_Sink | None, OrNone, BeforeValidator(refuse_several)] = None  # type: ignore[assignment]
    """Its x and y, its latitude and longitude, or the name of the node that it replaces. By default a node
    named `sink`, or else the middle of the field."""
    sinks: Annotated[tuple[_Sink, ...], BeforeValidator(several)] = ()  # type: ignore[assignment]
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
        graph = graph if isinstance(graph, nx.Graph) else read_graphml(graph, info.context)
        return value | {"graph": None} | spelt_out(graph, names_sinks=bool(value.keys() & {"sink", "sinks"}))

    @pydantic.model_validator(mode="after")
    def _has_links(self) -> "NetworkBlock":
        if isinstance(self.layout, LinkedLayout) and not isinstance(self.channel, FileChannel):
            raise ValueError("The layout `from-links` needs `channel: {kind: file, path: ...}`.")
        return self

    def resolved(
        self, positions: Positions | None, links: Measured | None, tracks: TimedPlaces | None, light: Any
    ) -> Self:
        """With what its files hold in their place."""
        layout = _points(positions.names, positions.metres) if positions else self.layout
        layout, channel = _linked(self, layout, links) if links else (layout, self.channel)
        centre, mobility = positions.centre if positions else None, self.mobility
        if mobility and tracks:
            mobility = Tracks.model_construct(
                step=mobility.step,
                nodes=_as_in(layout, sorted(set(tracks.nodes)), tracks.nodes),
                times=tuple(tracks.times.tolist()),
                positions=tuple(map(tuple, tracks.metres(centre).tolist())),
            )
        sink = in_metres(self.sink, centre, "network.sink")
        sinks = tuple(in_metres(each, centre, f"network.sinks.{at}") for at, each in enumerate(self.sinks))
        parts = {"layout": layout, "channel": channel, "mobility": mobility, "harvest": light or self.harvest}
        return self.model_copy(update=parts | {"sink": sink, "sinks": sinks})


def _linked(network: NetworkSettings, layout: Layout, read: Measured) -> tuple[Layout, MeasuredLinks]:
    """The layout, and what a `file` channel has read: the links' means, and a trace on the MAC's channels."""
    channel, hopped = network.channel, network.mac.frequencies()
    assert isinstance(channel, FileChannel)
    if channel.channel is not None and hopped:
        advice = "This MAC hops over its own channels. Leave this out."
        raise InputError(advice, key="network.channel.channel")
    rows = read.on(hopped if channel.channel is None else (channel.channel,)) if channel.replay else read.rows
    links = rows.groupby(["sender", "receiver"])
    means = links["ratio"].mean().reset_index()
    ends = sorted({*means["sender"], *means["receiver"]}, key=lambda name: (natural(name), name))
    if isinstance(layout, LinkedLayout):
        grid = Grid.model_construct(count=len(ends), area=layout.area)
        layout = _points(ends, grid.place(random_stream(0, "layout"))[1])
    measured = MeasuredLinks.model_construct(
        bursts=channel.bursts,
        senders=_as_in(layout, ends, means["sender"]),
        receivers=_as_in(layout, ends, means["receiver"]),
        ratios=tuple(means["ratio"]),
    )
    if not channel.replay:
        return layout, measured
    trace = rows.assign(link=links.ngroup())
    return layout, ReplayedLinks.model_construct(**dict(measured), trace=trace, length=read.length)


def _as_in(layout: Layout, names: list[str], entries: Iterable[str]) -> tuple[str, ...]:
    """Each entry, which is one of `names`, as the layout spells it."""
    nodes = layout.place(random_stream(0, "layout"))[0]
    spelt = {name: nodes[at] for name, at in zip(names, match(names, nodes), strict=True) if at >= 0}
    return tuple(spelt.get(name, name) for name in entries)


def _points(names: Any, metres: Any) -> Points:
    if len(names) > MAX_NODES:
        advice = f"{len(names):,} nodes are above the limit of {MAX_NODES:,}. List fewer."
        raise InputError(advice, key="network.layout")
    return Points.model_construct(names=tuple(names), positions=tuple(map(tuple, metres.tolist())))


def read_graphml(written: object, context: Any) -> "nx.Graph[Any]":
    try:
        path = pydantic.TypeAdapter(InputFile).validate_python(written, context=context)
    except pydantic.ValidationError:
        raise ValueError(f"`graph` is {written!r}. Write the path of a GraphML file that exists.") from None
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
