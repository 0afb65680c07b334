"""Latitude and longitude as metres east and north of a centre, and back.

It is the azimuthal equidistant projection of a sphere: distance and bearing from the centre are true.
"""

import numpy as np

from wsnmerge.arrays import Floats

EARTH_RADIUS = 6_371_008.8


def to_metres(places: Floats, centre: tuple[float, float]) -> Floats:
    """From rows of latitude and longitude."""
    latitude, east = np.radians(places[:, 0]), np.radians(places[:, 1] - centre[1])
    middle = np.radians(centre[0])
    x = np.cos(latitude) * np.sin(east)
    y = np.cos(middle) * np.sin(latitude) - np.sin(middle) * np.cos(latitude) * np.cos(east)
    up = np.sin(middle) * np.sin(latitude) + np.cos(middle) * np.cos(latitude) * np.cos(east)
    arc = np.arctan2(np.hypot(x, y), up)
    scale: Floats = EARTH_RADIUS / np.sinc(arc / np.pi)
    return np.column_stack([x * scale, y * scale])


def to_degrees(metres: Floats, centre: tuple[float, float]) -> Floats:
    """Rows of latitude and longitude, to about a centimetre."""
    arc, middle = np.hypot(*metres.T) / EARTH_RADIUS, np.radians(centre[0])
    x, y = metres.T / EARTH_RADIUS * np.sinc(arc / np.pi)
    north = np.cos(arc) * np.sin(middle) + y * np.cos(middle)
    ahead = np.cos(arc) * np.cos(middle) - y * np.sin(middle)
    longitude = (centre[1] + np.degrees(np.arctan2(x, ahead)) + 180) % 360 - 180
    return np.column_stack([np.degrees(np.arctan2(north, np.hypot(x, ahead))), longitude]).round(7)
