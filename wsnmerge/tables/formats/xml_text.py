"""XML within limits, and the places that KML, GPX and Cooja's files hold."""

import io
import re
from xml.etree.ElementTree import Element, iterparse

import numpy as np
from boltons.iterutils import partition

from wsnmerge.errors import InputError
from wsnmerge.tables.files import MAX_DEPTH, MAX_DOCUMENT, failing_as
from wsnmerge.tables.formats.json_text import columns_of
from wsnmerge.tables.layout.cells import Sheet
from wsnmerge.tables.names import some


def read_places(text: str) -> Sheet:
    """A row for each placemark of KML, waypoint of GPX or mote of Cooja. Its number stands in for a line."""
    if not re.search(r"<(?:\w+:)?(?:kml|gpx|simconf|mote)\b", text[:100_000]):
        raise InputError("This is XML or HTML, but not KML, GPX or a Cooja simulation. Export it as CSV.")
    root = _parse(text)
    rows = [_placemark(mark) for mark in root.iterfind(".//{*}Placemark")]
    # A track is a walk between the nodes, but a route's points are places.
    rows += [_waypoint(point) for point in root.findall(".//{*}wpt") or root.findall(".//{*}rtept")]
    # Cooja's plugins list motes too, without contents.
    rows += [_mote(mote, number) for number, mote in enumerate(filter(len, root.iterfind(".//{*}mote")), 1)]
    places, others = partition(rows, lambda row: "latitude" in row or "x_m" in row)
    if not places:
        raise InputError("There are no points: no placemarks of KML, waypoints of GPX or motes of Cooja.")
    sheet = Sheet(columns_of(places, set()), np.arange(len(places)) + 1, separator=",")
    if names := [row["name"] or "one without a name" for row in others]:
        sheet.notes.append(f"Left out what is no single point: {some(names)}.")
    return sheet


def _parse(text: str) -> Element:
    """The root element. Nothing that the file refers to is fetched or expanded."""
    if len(text) > MAX_DOCUMENT:
        raise InputError(f"XML may hold {MAX_DOCUMENT:,} bytes; this holds more. Cut it down.")
    if "<!ENTITY" in text:
        raise InputError("XML that declares entities is not read. Save it again without them.")
    depth = 0
    with failing_as("This is not valid XML ({}). Save it again."):
        for event, element in iterparse(io.StringIO(re.sub(r"^\s*<\?xml[^>]*>", "", text)), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise InputError(f"XML may be nested {MAX_DEPTH} levels deep; this is deeper.")
            root: Element = element
    return root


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


def _mote(mote: Element, number: int) -> dict[str, str | None]:
    """Older versions of Cooja write <x> and <y>, newer ones <pos x y>."""
    name, pos = mote.findtext(".//{*}id", "").strip() or str(number), mote.find(".//{*}pos")
    x, y = (mote.findtext(".//{*}" + axis) if pos is None else pos.get(axis) for axis in "xy")
    if not (x and y):
        raise InputError(f"Mote {name} needs a position.")
    return {"name": name, "x_m": x, "y_m": y}
