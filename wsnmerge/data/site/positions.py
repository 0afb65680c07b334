"""Where nodes stand, or were at which times: from a table, a map or a Cooja simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.globe import to_metres
from wsnmerge.data.site.places import NODE_NAMES, named, read_places
from wsnmerge.data.table.shaping.timeline import guess_time, read_times
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import key, match, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import Table, read_table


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


def _like_degrees(places: Floats) -> bool:
    """A field of a few metres, far from its origin and measured to the millimetre, is more likely a map."""
    width, sizes = np.ptp(places, axis=0).max(), np.abs(places).max(axis=0)
    precise = (np.abs(places - places.round(2)) > 1e-9).mean() > 0.5
    small = width < 40 and sizes.max() <= 180 and sizes.min() <= 90 and sizes.max() > 1.2 * width
    return bool(width > 0 and (width < 1 or (small and (precise or sizes.max() > 10 * width))))


def _naming(table: Table, others: list[Column], places: Floats) -> Column | None:
    """The column of names. One that tells the places apart goes before, say, the site of them all."""
    count = len(np.unique(places, axis=0))
    telling = [column for column in others if 2 * len(column.texts) > count]
    if found := named(NODE_NAMES, telling) or named(NODE_NAMES, others):
        return found
    return next((c for c in others[:1] if c.name == next(iter(table.columns)) or c.type == "text"), None)


def _name_places(
    table: Table, column: Column | None, places: Floats, placed: Bools
) -> tuple[tuple[str, ...], Ints]:
    """The nodes' names and rows. One may be listed again, as in a log, but only at the same place."""
    rows = np.flatnonzero(placed)
    if column is None:
        return tuple(str(row + 1) for row in rows), rows
    codes, names = table.as_nodes(column).nodes()
    if (nameless := placed & (codes < 0)).any():
        raise table.error(int(np.argmax(nameless)), f"This node has no name in '{column.name}'. Write one.")
    _, starts, which = np.unique(codes[rows], return_index=True, return_inverse=True)
    first = rows[starts]
    if (moved := (places[rows] != places[first[which]]).any(axis=1)).any():
        row, there = int(rows[moved][0]), table.place(first[which[moved][0]])
        raise table.error(row, f"'{names[codes[row]]}' has another position in {there}. Keep one.")
    first.sort()
    return tuple(names[code] for code in codes[first]), first


@dataclass(frozen=True, eq=False)
class TimedPlaces:
    nodes: tuple[str, ...]
    times: Floats
    """Seconds since the run began."""
    places: Floats
    on_globe: bool
    """Whether the places are latitude and longitude, and not metres."""
    notes: list[str]

    def metres(self, centre: tuple[float, float] | None) -> Floats:
        """`centre` is that of the layout."""
        if self.on_globe and centre is None:
            cause = "The tracks are in latitude and longitude, so the layout must be a `file` in those too."
            raise InputError(cause, key="network.mobility")
        return to_metres(self.places, centre) if self.on_globe and centre else self.places


def read_tracks(path: Path, format: TableFormat | None, node: str | None, time: str | None) -> TimedPlaces:
    table = read_table(path, format)
    notes = list(table.row_notes)
    axes, places, on_globe = read_places(table, notes)
    others = [column for column in table.columns.values() if column not in axes]
    if time:
        timing = [table.column(time, "network.mobility.time")]
    else:
        timing = guess_time(table) or list(filter(None, [named(("time", "seconds", "t"), others)]))
    others = [column for column in others if column not in timing]
    naming = table.column(node, "network.mobility.node") if node else named(NODE_NAMES, others)
    if naming is None or not timing:
        role, there = "time" if naming else "node", some(list(table.columns), 10)
        raise InputError(f"Name the column of each row's {role} as `{role}`: one of {there}.", table.path)
    codes, names = table.as_nodes(naming).nodes()
    times = read_times(table, timing, codes, None, notes)
    complete = (codes >= 0) & ~np.isnan(times) & ~np.isnan(places).any(axis=1)
    usable = table.having(complete, "a node, a time and a place", notes)
    times = times[usable]
    if times.min() < 0 or times.min() > 1e8 or any(column.type == "time" for column in timing):
        times = times - times.min()
        notes.append(Note("first-time", f"{table.path.name}: Its first time is the start of the run."))
    return TimedPlaces(tuple(names[code] for code in codes[usable]), times, places[usable], on_globe, notes)
