"""Both coordinates of a place in one cell: `POINT (7.3 46.2)`, or `46.2, 7.3`."""

import re
from contextlib import suppress

import numpy as np
import shapely

from wsnmerge.arrays import Floats
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.layout.cells import matches
from wsnmerge.tables.names import words

PLACE = r"pos(?:ition)?s?|co+rd\w*|loc(?:ation)?|geo\w*|gps|point|place|standort|lat\w*|lo?ng?\w*|xy"
"""Words for a place, in the name of a column."""
_GEOMETRY = r"(?:srid=\d+;)?point ?[zm]* ?(?:\(.*\)|empty)|0[01]0[01]0000[0-9a-f]{34,}"
"""Well-known text, or the hexadecimal that PostGIS exports."""
_ANGLE = re.compile(
    r"([nsew])?\s*(-)?([\d.]+)\s*[°º: ]?\s*"
    r"(?:([\d.]+)\s*['′’: ]?\s*(?:([\d.]+)\s*(?:[\"″”]|'')?)?)?\s*([nsew])?"
)


def degrees(text: str) -> float:
    """36.07 S, or 36°04'08"S; NaN for other texts."""
    if len(text) < 40 and (found := _ANGLE.fullmatch(text.lower().replace(",", "."))):
        before, minus, *parts, after = found.groups()
        with suppress(ValueError):
            size = sum(float(part or 0) / 60**place for place, part in enumerate(parts))
            return -size if minus or (before or after) in ("s", "w") else size
    return np.nan


def read_points(column: Column, notes: list[str]) -> tuple[Floats, bool] | None:
    """Each row's place, or NaN, and whether that is on the globe. None if the column holds no places."""
    texts = column.texts.to_pylist() if column.type == "text" else []
    geometric = matches(column.texts, _GEOMETRY).any()
    places = np.array([(_point if geometric else _pair)(text) for text in texts]).reshape(-1, 2)
    if not (read := ~np.isnan(places).any(axis=1)).any():
        return None
    first, second = np.abs(places[read]).max(axis=0)
    # Two numbers may be anything, unless the name says so or they are as precise as degrees are.
    precise = max(first, second) <= 180 and column.matching(r".*\d[.,]\d{3}.*\d[.,]\d{3}.*|.*[nsew°].*").any()
    named = any(re.fullmatch(PLACE, word) for word in words(column.name))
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
        if len(parts) in (2, 3) and not np.isnan(pair := (degrees(parts[0]), degrees(parts[1]))).any():
            return pair
    return np.nan, np.nan
