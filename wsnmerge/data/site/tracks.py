"""Where nodes were at which times, from a table with a row for each position."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.site.positions import NODE_NAMES, Positions, named, read_places
from wsnmerge.data.table.shaping.nodes import as_nodes
from wsnmerge.data.table.shaping.timeline import guess_time, read_times
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.names import some
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import read_table

_TIME_NAMES = ("time", "seconds", "t")


@dataclass(frozen=True, eq=False)
class TimedPlaces:
    nodes: tuple[str, ...]
    times: Floats
    """Seconds since the run began."""
    places: Floats
    on_globe: bool
    """Whether the places are latitude and longitude, and not metres."""
    notes: list[str]

    def metres(self, layout: Positions | None) -> list[tuple[float, float]]:
        if not self.on_globe:
            return [(x, y) for x, y in self.places.tolist()]
        if layout is None or layout.centre is None:
            cause = "The tracks are in latitude and longitude, so the layout must be a `file` in those too."
            raise InputError(cause, key="network.mobility")
        return [layout.project(*place) for place in self.places.tolist()]


def read_tracks(path: Path, format: TableFormat | None, node: str | None, time: str | None) -> TimedPlaces:
    table = read_table(path, format)
    notes = list(table.row_notes)
    axes, places, on_globe = read_places(table, notes)
    others = [column for column in table.columns.values() if column not in axes]
    if time:
        timing = [table.column(time, "network.mobility.time")]
    else:
        timing = guess_time(table) or [column for column in [named(_TIME_NAMES, others)] if column]
    others = [column for column in others if column not in timing]
    naming = table.column(node, "network.mobility.node") if node else named(NODE_NAMES, others)
    if naming is None or not timing:
        role, there = "time" if naming else "node", some(list(table.columns), 10)
        raise InputError(f"Name the column of each row's {role} as `{role}`: one of {there}.", table.path)
    codes, names = as_nodes(table, naming).nodes()
    times = read_times(table, timing, codes, None, notes)
    complete = (codes >= 0) & ~np.isnan(times) & ~np.isnan(places).any(axis=1)
    usable = table.having(complete, "a node, a time and a place", notes)
    times = times[usable]
    if times.min() < 0 or times.min() > 1e8 or any(column.type == "time" for column in timing):
        times = times - times.min()
        notes.append(Note("first-time", f"{table.path.name}: Its first time is the start of the run."))
    return TimedPlaces(tuple(names[code] for code in codes[usable]), times, places[usable], on_globe, notes)
