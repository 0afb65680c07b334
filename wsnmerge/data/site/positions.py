"""Where nodes stand: x and y or latitude and longitude, from a table, a map or a Cooja simulation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.globe import to_metres
from wsnmerge.data.site.points import PLACE, degrees, read_points
from wsnmerge.data.table.shaping.nodes import as_nodes
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.json_text import KEY
from wsnmerge.tables.names import key, match, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import Table, read_table
from wsnmerge.tables.times import from_numbers

NODE_NAMES = ("node", "mote", "name", "id", "station", "location", "site", "sensor", "device", "mac", "label")
_PLANE = (("x", "xpos", "posx", "easting", "east"), ("y", "ypos", "posy", "northing", "north"))
_GLOBE = (("latitude", "lat", "breite"), ("longitude", "lon", "long", "lng", "länge", "laenge"))
_METRES = {"km": 1000.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048, "in": 0.0254}
_BESIDE_AXIS = "|".join([PLACE, *_METRES, *NODE_NAMES, "gateway|sink|st|utm|map|grid|local|properties"])
_BESIDE_AXIS += r"|met(?:er|re)s|\d+\w?"
"""The words that may stand beside x and y. Others, as in `accel_x` or `lat_error`, make it no coordinate."""
_BESIDE_ANGLE = rf"{_BESIDE_AXIS}|deg\w*|dec\w*|d+|grad|wgs|[nsew]|north|south|east|west|val\w*"
_WAYS = (("n|north", "s|south"), ("e|east", "w|west"))
_HEMISPHERE = "[ns]?[ew]?|north|south|east|west"
_HEMISPHERE_NAME = (
    r".*hemi.*|hem\d?|(?:gps)?(?:lat|lon|lng).*|(?:n(?:or)?s|e(?:or)?w|northsouth|eastwest).{0,9}"
)
_NO_PLACE = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -32768, 9999, 9999.9, 99999, 999999)


@dataclass(frozen=True, eq=False)
class Positions:
    names: tuple[str, ...]
    metres: Floats
    notes: list[str] = field(default_factory=list)
    centre: tuple[float, float] | None = None
    """The latitude and longitude of x = y = 0, if the file gave those."""
    other_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """What each other column that tells the nodes apart calls them."""

    def named_like(self, nodes: Sequence[str]) -> "Positions":
        """Under the column of names that most of the readings' `nodes` are in."""

        def found(names: tuple[str, ...]) -> tuple[int, int]:
            alike = len({key(name) for name in names} & {key(node) for node in nodes})
            return sum(place >= 0 for place in match(nodes, names)), alike

        best = max(self.other_names, key=lambda column: found(self.other_names[column]), default=None)
        if best is None or found(self.other_names[best]) <= found(self.names):
            return self
        fact = f"The positions are named by '{best}', which matches the readings' nodes."
        note = Note("naming-column", fact, "`node` decides this.")
        return replace(self, names=self.other_names[best], notes=[*self.notes, note])

    def project(self, latitude: float, longitude: float) -> tuple[float, float]:
        """A place on the globe, in the metres of these nodes."""
        assert self.centre
        x, y = to_metres(np.array([[latitude, longitude]]), self.centre)[0]
        return float(x), float(y)


def read_positions(path: Path | str, format: TableFormat | None = None, node: str | None = None) -> Positions:
    """`node` is the column of names; by default, one with a name such as node, name or id."""
    table = read_table(path, format)
    if not len(table):
        raise InputError("The file has no positions.", path)
    notes, file = list(table.row_notes), table.path.name
    axes, places, on_globe = read_places(table, notes)
    others = [column for column in table.columns.values() if column not in axes]
    placed = ~np.isnan(places.sum(axis=1))
    if not placed.any():
        raise InputError("No row has both coordinates.", path)
    naming = table.column(node, "network.layout.node") if node else _naming(table, others, places[placed])
    names, rows = _name_places(table, naming, places, placed)
    left = [naming.text(row) if naming else table.place(row) for row in np.flatnonzero(~placed).tolist()]
    if left := [name or "one without a name" for name in dict.fromkeys(left) if name not in names]:
        notes.append(Note("unplaced", f"{file}: Left out for lack of coordinates: {some(left, 10)}."))
    spellings = {column.name: tuple(column.cells(rows).to_pylist()) for column in ([] if node else others)}
    aliases = {name: own for name, own in spellings.items() if len({*map(key, own)} - {""}) == len(rows)}
    places = places[rows]
    if not on_globe:
        if _like_degrees(places) and "m" not in words(axes[0].name):
            fact = f"The nodes of {file} lie within {np.ptp(places, axis=0).max():.2g} m."
            advice = "If x and y are degrees, call them longitude and latitude, in the file or by `columns`."
            notes.append(Note("small-field", fact, advice))
        return Positions(names, places, notes, None, aliases)

    unfixed = (places == 0).all(axis=1)
    if unfixed.any() and not unfixed.all() and np.abs(places[~unfixed]).max(axis=1).min() > 5:
        cause = f"'{names[np.argmax(unfixed)]}' is at latitude and longitude 0, far from the others"
        raise InputError(f"{cause}, as if it had no GPS fix. Write its position, or remove it.", path)
    if (beyond := (np.abs(places) > [90, 360]).any(axis=1)).any():
        raise InputError(f"'{names[np.argmax(beyond)]}' is not on the globe. Are the columns swapped?", path)
    if len(places) > 1 and not np.ptp(places, axis=0).any():
        raise InputError(f"By '{axes[0].name}', all nodes are at one place. Write each one's own.", path)
    # The mean direction, which also holds across the date line.
    lat, lon = np.radians(places.T)
    x, y, z = (np.cos(lat) * np.cos(lon)).mean(), (np.cos(lat) * np.sin(lon)).mean(), np.sin(lat).mean()
    centre = float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))
    fact = f"Positions are metres east and north of {centre[0]:.5f}, {centre[1]:.5f}, the nodes' centre."
    return Positions(names, to_metres(places, centre), [*notes, Note("centre", fact)], centre, aliases)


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
    axes = list(dict.fromkeys(column for column in (plane if all(plane) else globe) if column))
    if len(axes) == 2:
        places = np.column_stack([_coordinates(table, column, angle=not all(plane)) for column in axes])
        angles = np.column_stack([c.values if c and all(plane) else places[:, 0] * np.nan for c in globe])
        if (both := np.isfinite(places + angles).all(axis=1) & angles.any(axis=1)).any():
            own, true = np.hypot(*np.std([places[both], to_metres(angles[both], angles[both][0])], 1).T)
            if true > 1 and abs(own - true) > 20 + true / 20:  # More than a GPS errs.
                raise lacking(table, "x and y give other distances than the degrees do. Keep one pair")
        sides = [] if all(plane) else _hemispheres(table, axes)
        for at, ways in enumerate([] if all(plane) else _WAYS):
            places[:, at] = _signed(table, axes[at], places[:, at], sides, *ways)
        return [column for column in plane + globe + sides if column], places, not all(plane)
    for column in columns:
        if found := read_points(column, notes):
            _refuse_unread(table, column, found[0][:, 0])
            return [column], *found
    raise lacking(table, "Positions need columns x and y, or latitude and longitude, or one that holds both")


def _hemispheres(table: Table, axes: list[Column]) -> list[Column]:
    """The columns of N, S, E or W that belong to the degrees, and not to a wind or a wall."""
    columns = list(table.columns.values())
    first, last = sorted(map(columns.index, axes))
    amid = columns[max(first - 1, 0) : last + 2] if last == first + 2 else []  # As in `lat, a, lon, b`.
    near = (
        c for c in columns if c.type == "text" and (c in amid or re.fullmatch(_HEMISPHERE_NAME, c.called))
    )
    return [column for column in near if (column.matching(_HEMISPHERE) | column.missing).all()]


def _signed(table: Table, axis: Column, values: Floats, sides: list[Column], plus: str, minus: str) -> Floats:
    """Degrees are negative where another column, or else their name, says `minus`."""
    up, down = np.zeros((2, len(table)), bool)
    for column in sides:
        up, down = (
            up | column.matching(f"[ns]?(?:{plus})[ew]?"),
            down | column.matching(f"[ns]?(?:{minus})[ew]?"),
        )
    called = [any(re.fullmatch(way, word) for word in _words(axis)) for way in (plus, minus)]
    if called == [False, True] and not re.search(r"(?i)neg|minus|[(\[]-", axis.name):
        down |= ~up & ~axis.matching(r"[a-z].*|.*[a-z]")
        up |= down & (values < 0) & (values[down] > 0).any()
    table.refuse(axis, up & (values < 0), "sure coordinate", "Give it a sign or a hemisphere, not both.")
    return np.where(down, -np.abs(values), values)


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


def _like_degrees(places: Floats) -> bool:
    """A field of a few metres, far from its origin and measured to the millimetre, is more likely a map."""
    width, sizes = np.ptp(places, axis=0).max(), np.abs(places).max(axis=0)
    precise = (np.abs(places - places.round(2)) > 1e-9).mean() > 0.5
    small = width < 40 and sizes.max() <= 180 and sizes.min() <= 90 and sizes.max() > 1.2 * width
    return bool(width > 0 and (width < 1 or (small and (precise or sizes.max() > 10 * width))))


def named(names: tuple[str, ...], columns: list[Column]) -> Column | None:
    """The column called by the first of `names` that is there; failing that, one with it as a word."""
    exact = (column for name in names for column in columns if column.called == name)
    loose = (column for name in names for column in columns if name in words(column.name))
    return next(exact, None) or next(loose, None)


def _naming(table: Table, others: list[Column], places: Floats) -> Column | None:
    """The column of names. One that tells the places apart goes before, say, the site of them all."""
    count = len(np.unique(places, axis=0))
    telling = [column for column in others if 2 * len(column.texts) > count]
    if found := named(NODE_NAMES, telling) or named(NODE_NAMES, others):
        return found
    return next((c for c in others[:1] if c.name == next(iter(table.columns)) or c.type == "text"), None)


def _coordinates(table: Table, column: Column, angle: bool) -> Floats:
    if angle and (column.type != "number" or column.bare[1]):
        values = np.array([degrees(text) for text in column.texts.to_pylist()])[column.codes]
    elif angle:
        values = table.sure(column).values
    else:
        called = words(re.sub(r"(?i)(?<![a-z])in[ _]+(?=\w)", "", column.name))  # `x in cm` has no inches.
        units = [unit.lower() for unit in column.bare[1]] or [word for word in called if word in _METRES]
        values = table.sure(column).values * (_METRES.get(units[0], np.nan) if units else 1.0)
    dated = column.type == "time" or from_numbers(column.values) is not None
    _refuse_unread(table, column, np.full(len(table), np.nan) if dated else values)
    return values


def _refuse_unread(table: Table, column: Column, values: Floats) -> None:
    """An empty cell is a device without a place; anything else is a slip."""
    unread = np.isnan(values) & (column.present & ~column.absent)[column.codes]
    table.refuse(column, unread & ~column.matching(r".*\bempty"), "coordinate", "Write a number.")
    coded = np.isin(values, _NO_PLACE)
    if len(rest := values[~coded & ~np.isnan(values)]):
        coded &= np.abs(values - (rest.min() + rest.max()) / 2) > 0.75 * np.ptp(rest)
    table.refuse(column, coded, "coordinate, but a mark for none", "Empty the cell, or list it in `missing`.")


def _name_places(
    table: Table, column: Column | None, places: Floats, placed: Bools
) -> tuple[tuple[str, ...], Ints]:
    """The nodes' names and rows. One may be listed again, as in a log, but only at the same place."""
    rows = np.flatnonzero(placed)
    if column is None:
        return tuple(str(row + 1) for row in rows), rows
    codes, names = as_nodes(table, column).nodes()
    if (nameless := placed & (codes < 0)).any():
        raise table.error(int(np.argmax(nameless)), f"This node has no name in '{column.name}'. Write one.")
    _, starts, which = np.unique(codes[rows], return_index=True, return_inverse=True)
    first = rows[starts]
    if (moved := (places[rows] != places[first[which]]).any(axis=1)).any():
        row, earlier = int(rows[np.argmax(moved)]), first[which[np.argmax(moved)]]
        there = table.place(earlier)
        raise table.error(row, f"'{names[codes[row]]}' has another position in {there}. Keep one.")
    first.sort()
    return tuple(names[code] for code in codes[first]), first
