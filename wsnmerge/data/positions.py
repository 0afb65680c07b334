"""Where nodes stand: x and y, latitude and longitude, or a Cooja simulation."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import Table, read_table
from wsnmerge.tables.unpack import as_text, read_bytes

EARTH_RADIUS = 6_371_008.8
_NODE = ("node", "mote", "name", "id", "station", "location", "site", "sensor", "device", "mac", "label")
_PLANE = (("x", "xpos", "posx", "easting", "east"), ("y", "ypos", "posy", "northing", "north"))
_GLOBE = (("latitude", "lat", "breite"), ("longitude", "lon", "long", "lng", "länge"))
_METRES = {"km": 1000.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_ANGLE = re.compile(
    r"([nsew])?\s*(-)?([\d.]+)\s*[°º: ]?\s*"
    r"(?:([\d.]+)\s*['′’: ]?\s*(?:([\d.]+)\s*(?:[\"″”]|'')?)?)?\s*([nsew])?"
)


@dataclass(frozen=True, eq=False)
class Positions:
    names: tuple[str, ...]
    metres: Floats
    notes: list[str] = field(default_factory=list)
    centre: tuple[float, float] | None = None
    """The latitude and longitude of x = y = 0, if the file gave those."""

    def project(self, latitude: float, longitude: float) -> tuple[float, float]:
        """A place on the globe, in the metres of these nodes."""
        if self.centre is None:
            raise InputError(
                "The nodes' positions are x and y, so write the sink's as [0 m, 0 m].", key="network.sink"
            )
        x, y = _flatten(np.array([[latitude, longitude]]), self.centre)[0]
        return float(x), float(y)


def read_positions(path: Path | str, format: TableFormat | None = None, node: str | None = None) -> Positions:
    """`node` is the column of names; by default, one with a name such as node, name or id."""
    path = Path(path)
    if re.search(r"\.(csc|xml)(\.|$)", path.name.lower()):
        return _read_cooja(path)
    table = read_table(path, format)
    if not len(table):
        raise InputError("The file has no positions.", path)
    notes = list(table.row_notes)
    plane, globe = ([named(table, names) for names in axes] for axes in (_PLANE, _GLOBE))
    columns = list(table.columns.values())
    if all(name.startswith("column_") for name in table.columns) and len(columns) in (2, 3):
        plane = list(columns[-2:])
        notes = [note for note in notes if "no header" not in note]
        notes.append(
            f"{path.name} has no header, and is read as {'node, ' * (len(columns) - 2)}x, y in metres."
        )
    axes = [column for column in (plane if all(plane) else globe) if column]
    if len(axes) < 2:
        raise InputError(
            f"Positions need columns x and y, or latitude and longitude; there are "
            f"{some(list(table.columns), 10)}. `columns` gives them other names.",
            path,
        )
    others = [column for column in columns if column not in plane + globe]
    places = np.column_stack([_coordinates(table, column, angle=not all(plane)) for column in axes])
    naming = table.column(node, "network.layout.node") if node else _naming(table, others, places)
    names, places = _name_places(table, naming, places)
    if all(plane):
        if 0 < (width := np.ptp(places, axis=0).max()) < 1:
            notes.append(
                f"The nodes of {path.name} lie within {width:.2g} m. If x and y are degrees, call them "
                "longitude and latitude, in the file or by `columns`."
            )
        return Positions(names, places, notes)

    unfixed = (places == 0).all(axis=1)
    if unfixed.any() and not unfixed.all() and np.abs(places[~unfixed]).max(axis=1).min() > 5:
        raise InputError(
            f"'{names[np.argmax(unfixed)]}' is at latitude and longitude 0, far from the others, as if it "
            "had no GPS fix. Write its position, or remove it.",
            path,
        )
    if (beyond := (np.abs(places) > [90, 360]).any(axis=1)).any():
        raise InputError(f"'{names[np.argmax(beyond)]}' is not on the globe. Are the columns swapped?", path)
    latitude, longitude = np.radians(places.T)
    # The mean direction, which also holds across the date line.
    x, y = (np.cos(latitude) * np.cos(longitude)).mean(), (np.cos(latitude) * np.sin(longitude)).mean()
    centre = (
        float(np.degrees(np.arctan2(np.sin(latitude).mean(), np.hypot(x, y)))),
        float(np.degrees(np.arctan2(y, x))),
    )
    notes.append(
        f"Positions are metres east and north of {centre[0]:.5f}, {centre[1]:.5f}, the nodes' centre."
    )
    return Positions(names, _flatten(places, centre), notes, centre)


def named(table: Table, names: tuple[str, ...], among: list[Column] | None = None) -> Column | None:
    """The column called by the first of `names` that is there; failing that, one with it as a word."""
    columns = list(table.columns.values()) if among is None else among
    exact = (column for name in names for column in columns if column.called == name)
    loose = (column for name in names for column in columns if name in words(column.name))
    return next(exact, None) or next(loose, None)


def _naming(table: Table, others: list[Column], places: Floats) -> Column | None:
    """The column of names. One that tells the places apart goes before, say, the site of them all."""
    count = len(np.unique(places, axis=0))
    telling = [column for column in others if 2 * len(column.texts) > count]
    if found := named(table, _NODE, telling) or named(table, _NODE, others):
        return found
    first = next(iter(table.columns.values()))
    return others[0] if others and (others[0] is first or others[0].type == "text") else None


def _coordinates(table: Table, column: Column, angle: bool) -> Floats:
    table.sure(column)
    written = column.texts.to_pylist()
    if angle and (column.type != "number" or column.bare[1]):
        values = np.array([_degrees(text) for text in written])[column.codes]
    elif angle:
        values = column.values
    else:
        units = [unit.lower() for unit in column.bare[1]] or [w for w in words(column.name) if w in _METRES]
        values = column.values * (_METRES.get(units[0], np.nan) if units else 1.0)
    if column.type == "time" or np.isnan(values).any():
        row = int(np.argmax(np.isnan(values)))
        raise table.error(row, f"'{column.text(row)}' in '{column.name}' is no coordinate. Write a number.")
    return values


def _degrees(text: str) -> float:
    """36.07 S, or 36°04'08"S."""
    found = _ANGLE.fullmatch(text.lower().replace(",", ".")) if len(text) < 40 else None
    if found is None:
        return np.nan
    before, minus, *parts, after = found.groups()
    try:
        size = sum(float(part or 0) / 60**place for place, part in enumerate(parts))
    except ValueError:
        return np.nan
    return -size if minus or (before or after) in ("s", "w") else size


def _name_places(table: Table, column: Column | None, places: Floats) -> tuple[tuple[str, ...], Floats]:
    """A node may be listed again, as in a log that repeats its position, but only at the same place."""
    if column is None:
        return tuple(str(number) for number in range(1, len(places) + 1)), places
    codes, names = column.categories()
    if (codes < 0).any():
        raise table.error(int(np.argmax(codes < 0)), f"This node has no name in '{column.name}'. Write one.")
    first = np.unique(codes, return_index=True)[1]
    if (moved := (places != places[first[codes]]).any(axis=1)).any():
        row = int(np.argmax(moved))
        raise table.error(
            row, f"'{names[codes[row]]}' has another position in {table.place(first[codes[row]])}. Keep one."
        )
    first.sort()
    return tuple(names[code] for code in codes[first]), places[first]


def _flatten(degrees: Floats, centre: tuple[float, float]) -> Floats:
    """The azimuthal equidistant projection of a sphere: distance and bearing from the centre are true."""
    latitude, east = np.radians(degrees[:, 0]), np.radians(degrees[:, 1] - centre[1])
    middle = np.radians(centre[0])
    x = np.cos(latitude) * np.sin(east)
    y = np.cos(middle) * np.sin(latitude) - np.sin(middle) * np.cos(latitude) * np.cos(east)
    up = np.sin(middle) * np.sin(latitude) + np.cos(middle) * np.cos(latitude) * np.cos(east)
    arc = np.arctan2(np.hypot(x, y), up)
    scale: Floats = EARTH_RADIUS / np.sinc(arc / np.pi)
    return np.column_stack([x * scale, y * scale])


def _read_cooja(path: Path) -> Positions:
    text = as_text(read_bytes(path), path).lstrip()
    if "<!ENTITY" in text:
        raise InputError("A Cooja simulation declares no XML entities. Save it again from Cooja.", path)
    try:
        root = ElementTree.fromstring(re.sub(r"^<\?xml[^>]*>", "", text))
    except ElementTree.ParseError as error:
        raise InputError(
            f"This is not valid XML ({error}). Save it again from Cooja.", path, error.position[0]
        ) from None
    # Older versions write <x> and <y>, newer ones <pos x y>. Plugins list motes too, without contents.
    motes = [mote for mote in root.iterfind(".//{*}mote") if len(mote)]
    names, places = dict[str, str](), []
    for number, mote in enumerate(motes, 1):
        name = mote.findtext(".//{*}id", "").strip() or str(number)
        position = mote.find(".//{*}pos")
        written = [
            mote.findtext(f".//{{*}}{axis}") if position is None else position.get(axis) for axis in "xy"
        ]
        try:
            places.append([float(text or "") for text in written])
        except ValueError:
            places.append([np.nan, np.nan])
        if not np.isfinite(places[-1]).all() or key(name) in names:
            raise InputError(f"Mote {name} needs a position, and an ID of its own.", path)
        names[key(name)] = name
    if not motes:
        raise InputError("The file has no motes. Give a simulation saved by Cooja.", path)
    return Positions(tuple(names.values()), np.array(places))
