"""XML within limits, and the places that KML and GPX files hold."""

import io
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.records import columns_of
from wsnmerge.tables.layout.grid import Sheet
from wsnmerge.tables.names import some
from wsnmerge.tables.unpack import MAX_DEPTH, MAX_DOCUMENT


def parse_xml(text: str, path: Path) -> Element:
    """The root element. Nothing that the file refers to is fetched or expanded."""
    if len(text) > MAX_DOCUMENT:
        raise InputError(f"XML may hold {MAX_DOCUMENT:,} bytes; this holds more. Cut it down.", path)
    if "<!ENTITY" in text:
        raise InputError("XML that declares entities is not read. Save it again without them.", path)
    events = iterparse(io.StringIO(re.sub(r"^\s*<\?xml[^>]*>", "", text)), ("start", "end"))
    depth = 0
    try:
        for event, element in events:
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise InputError(f"XML may be nested {MAX_DEPTH} levels deep; this is deeper.", path)
            root: Element = element
    except ParseError as error:
        raise InputError(
            f"This is not valid XML ({error}). Save it again.", path, error.position[0]
        ) from None
    return root


def read_places(text: str, path: Path) -> Sheet:
    """A row for each placemark of KML, or each waypoint of GPX. Its number stands in for a line."""
    root = parse_xml(text, path)
    marks = root.findall(".//{*}Placemark")
    rows = [_placemark(mark) for mark in marks]
    # A track is a walk between the nodes, but a route's points are places.
    rows += [_waypoint(point) for point in root.findall(".//{*}wpt") or root.findall(".//{*}rtept")]
    places = [row for row in rows if "latitude" in row]
    if not places:
        raise InputError("There are no points: no placemarks of KML, nor waypoints of GPX.", path)
    columns = columns_of(places, set())
    sheet = Sheet(list(columns), list(columns.values()), np.arange(len(places)) + 1, separator=",")
    if others := [row["name"] or "one without a name" for row in rows if "latitude" not in row]:
        sheet.notes.append(f"Left out what is no single point: {some(others)}.")
    return sheet


def _placemark(mark: Element) -> dict[str, str | None]:
    row = {"name": mark.findtext("{*}name")}
    row |= {data.get("name", ""): data.findtext("{*}value") for data in mark.iterfind(".//{*}Data")}
    row |= {data.get("name", ""): data.text for data in mark.iterfind(".//{*}SimpleData")}
    points = mark.findall(".//{*}Point/{*}coordinates")
    if len(points) == 1:
        row["longitude"], row["latitude"], *_ = [*(points[0].text or "").split(","), ""]
    return row


def _waypoint(point: Element) -> dict[str, str | None]:
    return {"name": point.findtext("{*}name"), "latitude": point.get("lat"), "longitude": point.get("lon")}
