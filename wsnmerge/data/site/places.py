"""The coordinates in a table: in two columns, or in one cell such as `POINT (7.3 46.2)` or `46.2, 7.3`."""

import re
from contextlib import suppress

import numpy as np
import shapely

from wsnmerge.arrays import Floats
from wsnmerge.data.globe import to_metres
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.json_text import KEY
from wsnmerge.tables.layout.cells import matches
from wsnmerge.tables.names import some, words
from wsnmerge.tables.table import Table
from wsnmerge.tables.times import from_numbers

_PLACE = r"pos(?:ition)?s?|co+rd\w*|loc(?:ation)?|geo\w*|gps|point|place|standort|lat\w*|lo?ng?\w*|xy"
"""Words for a place, in the name of a column."""
_GEOMETRY = r"(?:srid=\d+;)?point ?[zm]* ?(?:\(.*\)|empty)|0[01]0[01]0000[0-9a-f]{34,}"
"""Well-known text, or the hexadecimal that PostGIS exports."""
_ANGLE = re.compile(
    r"([nsew])?\s*(-)?([\d.]+)\s*[°º: ]?\s*"
    r"(?:([\d.]+)\s*['′’: ]?\s*(?:([\d.]+)\s*(?:[\"″”]|'')?)?)?\s*([nsew])?"
)
NODE_NAMES = ("node", "mote", "name", "id", "station", "location", "site", "sensor", "device", "mac", "label")
_PLANE = (("x", "xpos", "posx", "easting", "east"), ("y", "ypos", "posy", "northing", "north"))
_GLOBE = (("latitude", "lat", "breite"), ("longitude", "lon", "long", "lng", "länge", "laenge"))
_METRES = {"km": 1000.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048, "in": 0.0254}
_BESIDE_AXIS = "|".join([_PLACE, *_METRES, *NODE_NAMES, "gateway|sink|st|utm|map|grid|local|properties"])
_BESIDE_AXIS += r"|met(?:er|re)s|\d+\w?"
"""The words that may stand beside x and y. Others, as in `accel_x` or `lat_error`, make it no coordinate."""
_BESIDE_ANGLE = rf"{_BESIDE_AXIS}|deg\w*|dec\w*|d+|grad|wgs|[nsew]|north|south|east|west|val\w*"
_WAYS = (("n|north", "s|south"), ("e|east", "w|west"))
_HEMISPHERE = "[ns]?[ew]?|north|south|east|west"
_HEMISPHERE_NAME = r".*hemi.*|hem\d?|(?:gps)?l(?:at|o?n).*|(?:n(?:or)?s|e(?:or)?w).{0,9}|northsouth|eastwest"
_NO_PLACE = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -32768, 9999, 9999.9, 99999, 999999)


def _degrees(text: str) -> float:
    """36.07 S, or 36°04'08"S; NaN for other texts."""
    if len(text) < 40 and (found := _ANGLE.fullmatch(text.lower().replace(",", "."))):
        before, minus, *parts, after = found.groups()
        with suppress(ValueError):
            size = sum(float(part or 0) / 60**place for place, part in enumerate(parts))
            return -size if minus or (before or after) in ("s", "w") else size
    return np.nan


def _read_points(column: Column, notes: list[str]) -> tuple[Floats, bool] | None:
    """Each row's place, or NaN, and whether that is on the globe. None if the column holds no places."""
    texts = column.texts.to_pylist() if column.type == "text" else []
    geometric = matches(column.texts, _GEOMETRY).any()
    places = np.array([(_point if geometric else _pair)(text) for text in texts]).reshape(-1, 2)
    if not (read := ~np.isnan(places).any(axis=1)).any():
        return None
    first, second = np.abs(places[read]).max(axis=0)
    # Two numbers may be anything, unless the name says so or they are as precise as degrees are.
    precise = max(first, second) <= 180 and column.matching(r".*\d[.,]\d{3}.*\d[.,]\d{3}.*|.*[nsew°].*").any()
    named = any(re.fullmatch(_PLACE, word) for word in words(column.name))
    if not (geometric or ((precise or named) and 2 * read.sum() > column.present.sum())):
        return None
    if max(first, second) > 180 or min(first, second) > 90 or "xy" in column.called:
        notes.append(Note("axes", f"'{column.name}' is read as x and y in metres."))
        return places[column.codes], False
    # GIS formats and JSON's lists put east first; people write north first.
    listed = column.called.endswith("coordinates") and texts[int(np.argmax(read))].startswith("[")
    stated = listed or re.search("(lon|lng|long)(gitude)?lat", column.called)
    east_first = geometric or first > 90 or (stated and second <= 90)
    if not geometric:
        order = "longitude, then latitude" if east_first else "latitude, then longitude"
        advice = "A name such as lon_lat, or xy, decides this."
        notes.append(Note("axes", f"'{column.name}' is read as {order}.", advice))
    return places[column.codes][:, ::-1] if east_first else places[column.codes], True


def _point(text: str) -> tuple[float, float]:
    with suppress(shapely.errors.ShapelyError):
        if re.fullmatch(_GEOMETRY, text, re.IGNORECASE):
            point = shapely.from_wkb(text) if text[0] == "0" else shapely.from_wkt(text.rpartition(";")[2])
            if point.geom_type == "Point" and not point.is_empty and np.isfinite(point.coords).all():
                return point.x, point.y
    return np.nan, np.nan


def _pair(text: str) -> tuple[float, float]:
    text = text.removeprefix("geo:").strip("()[] ")
    # The first mark that cuts it in two or three, since a comma or a blank may also stand inside a number.
    for mark in (r"\s*[;/]\s*", r",\s+", r"(?<=[nsNS])[ ,]+", r"\s+", ","):
        parts = re.split(mark, text)
        if len(parts) in (2, 3) and not np.isnan(pair := (_degrees(parts[0]), _degrees(parts[1]))).any():
            return pair
    return np.nan, np.nan


def read_places(table: Table, notes: list[str]) -> tuple[list[Column], Floats, bool]:
    """The columns of coordinates; each row's place, or NaN; and whether that is latitude and longitude."""
    columns = list(table.columns.values())
    plane = [_axis(columns, names) for names in _PLANE]
    globe = [_axis([c for c in columns if not _is_size(c)], names, angle=True) for names in _GLOBE]
    if all(globe) and any(column and column.type == "text" for column in plane):
        plane = [None, None]
    if all(name.startswith("column_") or name == KEY for name in table.columns) and len(columns) in (2, 3):
        plane = list(columns[-2:])
        notes[:] = [note for note in notes if Note.of(note).code != "no-header"]
        order = "node, x, y" if len(columns) == 3 else "x, y"
        notes.append(Note("axes", f"{table.path.name} has no header, and is read as {order} in metres."))
    axes = list(dict.fromkeys(filter(None, plane + globe)))
    if len({*plane} - {None}) == 2:
        places = np.column_stack([_metres(table, column) for column in axes[:2]])
        angles = np.column_stack([column.values if column else places[:, 0] * np.nan for column in globe])
        if (both := np.isfinite(places + angles).all(axis=1) & angles.any(axis=1)).any():
            own, true = np.hypot(*np.std([places[both], to_metres(angles[both], angles[both][0])], 1).T)
            if true > 1 and abs(own - true) > 20 + true / 20:  # More than a GPS errs.
                raise lacking(table, "x and y give other distances than the degrees do. Keep one pair")
        return axes, places, False
    if len(pair := list(dict.fromkeys(filter(None, globe)))) == 2:
        sides = _hemispheres(table, pair)
        degrees = [_angles(table, pair[at], pair[1 - at], sides, ways) for at, ways in enumerate(_WAYS)]
        return axes + sides, np.column_stack(degrees), True
    for column in columns:
        if found := _read_points(column, notes):
            _checked(table, column, found[0][:, 0])
            return [column], *found
    raise lacking(table, "Positions need columns x and y, or latitude and longitude, or one that holds both")


def _metres(table: Table, column: Column) -> Floats:
    called = words(re.sub(r"(?i)(?<![a-z])in[ _]+(?=\w)", "", column.name))  # `x in cm` has no inches.
    units = [unit.lower() for unit in column.units] or [word for word in called if word in _METRES]
    scale = _METRES.get(units[0], np.nan) if units else 1.0
    return _checked(table, column, table.sure(column).values * scale)


def _angles(table: Table, axis: Column, other: Column, sides: list[Column], ways: tuple[str, str]) -> Floats:
    """They are negative where a column of `sides` says the second of the `ways`; or else their name does, by
    a word that the `other` axis lacks."""
    if axis.type == "number" and not axis.units:
        values = table.sure(axis).values
    else:
        values = np.array([_degrees(text) for text in axis.texts.to_pylist()])[axis.codes]
    up, down = said = np.zeros((2, len(table)), bool)
    for column in sides:
        said |= [column.matching(f"[ns]?(?:{way})[ew]?") for way in ways]
    called = [any(re.fullmatch(way, word) for word in {*_words(axis)} - {*_words(other)}) for way in ways]
    if called == [False, True] and not re.search(r"(?i)neg|minus|[(\[]-", axis.name):
        down |= ~up & ~axis.matching(r"[a-z].*|.*[a-z]")
        up |= down & (values < 0) & (values[down] > 0).any()
    contrary = up & ((_checked(table, axis, values) < 0) | down)
    table.refuse(axis, contrary, "sure coordinate", "Give it a sign or a hemisphere, and only one.")
    return np.where(down, -np.abs(values), values)


def _hemispheres(table: Table, axes: list[Column]) -> list[Column]:
    """The columns of N, S, E or W that belong to the degrees, and not to a wind, a wall or a name."""
    columns = list(table.columns.values())
    first, last = sorted(map(columns.index, axes))
    amid = set()
    if last == first + 2 and (between := columns[first + 1]).type == "text":
        # As in `lat, a, lon, b`, or in `a, lat, b, lon`.
        trailing = between.matching("|".join(_WAYS[axes.index(columns[first])])).any()
        amid = {between, *(columns[last + 1 :][:1] if trailing else columns[:first][-1:])}
        amid -= {named(NODE_NAMES, columns)}
    near = (column for column in columns if column in amid or re.fullmatch(_HEMISPHERE_NAME, column.called))
    sides = [column for column in near if (column.matching(_HEMISPHERE) & ~column.missing).any()]
    for side in sides:
        table.refuse(side, ~(side.matching(_HEMISPHERE) | side.missing), "hemisphere", "Write N, S, E or W.")
    return sides


def _words(column: Column) -> list[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPS)", " ", column.name))


def lacking(table: Table, needed: str) -> InputError:
    there = some(list(table.columns), 10)
    return InputError(f"{needed}; there are {there}. `columns` gives them other names.", table.path)


def _axis(columns: list[Column], names: tuple[str, ...], angle: bool = False) -> Column | None:
    """The column of one coordinate. A device's own goes before its gateway's, and numbers before text."""
    ranks = {}
    for column in columns:
        parts = _words(column)
        others = [] if column.called in names else [part for part in parts if part not in names]
        odd = [part for part in others if not re.fullmatch(_BESIDE_ANGLE if angle else _BESIDE_AXIS, part)]
        if len(others) < len(parts) and (not odd or (angle and (names[0] in parts or parts[-1] not in odd))):
            of_gateway = not {"gateway", "gw", "rx", "hotspot"}.isdisjoint(others)
            ranks[column] = of_gateway, column.type == "text", parts[-1] in odd, len(others)
    return min(ranks, key=ranks.__getitem__, default=None)


def _is_size(column: Column) -> bool:
    """`Länge` and `Breite` are also a room's, unless the name or the cells show degrees."""
    bare = re.search("breite|l(ä|ae)nge", column.called) and not re.search("(?i)geo|gps|grad|°", column.name)
    unit = _METRES.keys() & words(column.name)
    return bool(bare and (unit or not column.matching(r".*(?:[.,]\d{4}|[nsew°]).*").any()))


def named(names: tuple[str, ...], columns: list[Column]) -> Column | None:
    """The column called by the first of `names` that is there; failing that, one with it as a word."""
    exact = (column for name in names for column in columns if column.called == name)
    loose = (column for name in names for column in columns if name in words(column.name))
    return next(exact, None) or next(loose, None)


def _checked(table: Table, column: Column, values: Floats) -> Floats:
    """An empty cell is a device without a place; anything else that gave no value is a slip."""
    dated = column.type == "time" or from_numbers(column.values) is not None
    unread = (np.isnan(values) | dated) & (column.present & ~column.absent)[column.codes]
    table.refuse(column, unread & ~column.matching(r".*\bempty"), "coordinate", "Write a number.")
    coded = np.isin(values, _NO_PLACE)
    if len(rest := values[~coded & ~np.isnan(values)]):
        coded &= np.abs(values - (rest.min() + rest.max()) / 2) > 0.75 * np.ptp(rest)
    table.refuse(column, coded, "coordinate, but a mark for none", "Empty the cell, or list it in `missing`.")
    return values
