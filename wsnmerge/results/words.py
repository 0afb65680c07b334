"""Numbers as people read them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
import pint

from wsnmerge.units import DAY, YEAR, counted, number

LONGEST_LIFE_DAYS = 20 * YEAR / DAY
"""Cells age in about this time, whatever is drawn from them."""
AGELESS = "over 20 years"
_UNITS = {"d": DAY, "h": 3600.0, "min": 60.0}
_SYMBOLS = {"arity": "arity m", "beta": "β", "mac": "MAC"}
_KEY_WORDS = {
    "budget": "message budget",
    "channel range": "radio range",
    "faults 0 share": "share of faulty nodes",
    "layout count": "number of nodes",
    "leaves": "leaves of a tree",
    "period": "length of a round",
    "share": "share of the rows",
}


@lru_cache(maxsize=1024)
def joule_unit(joules: float) -> tuple[float, str]:
    """The size and the symbol of the unit in which an energy reads best."""
    unit = pint.Quantity(float(f"{joules:.3g}"), "J").to_compact().units
    return pint.Quantity(1.0, unit).m_as("J"), f"{unit:~}"


def quantity(value: float, unit: str, digits: int = 3) -> str:
    """Joules get an SI prefix; other units are written as they are."""
    scale, unit = joule_unit(value) if unit == "J" else (1, unit)
    return f"{number(value / scale, digits)} {unit}"


def time_unit(seconds: float) -> tuple[float, str]:
    """The length and the symbol of the unit in which a time reads best."""
    fitting = ((length, unit) for unit, length in _UNITS.items() if round(abs(seconds) / length, 2) >= 2)
    return next(fitting, (1.0, "s"))


def delay(seconds: float) -> str:
    length, unit = time_unit(seconds)
    return f"{number(seconds / length)} {unit}"


def lasting(seconds: float, digits: int = 3) -> str:
    """In the largest unit of which there are two."""
    units = {"year": YEAR, "day": DAY, "hour": 3600, "minute": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "second")
    return counted(float(f"{seconds / units.get(unit, 1):.{digits}g}"), unit)


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def money(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def setting(row: Mapping[Any, Any] | pd.Series, keys: Sequence[str], without: str = "") -> str:
    """The varied keys that apply to a row, with their values."""
    names = short_keys(keys)
    shown = (key for key in keys if key != without and pd.notna(row.get(key)))
    return ", ".join(f"{names[key]} {cell(row[key])}" for key in shown)


def cell(value: object) -> str:
    """A varied key's value."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def short_keys(keys: Sequence[str]) -> dict[str, str]:
    """For each dotted key, the shortest ending that tells it from the others."""
    parts = {key: key.removesuffix(".kind").split(".") for key in keys}
    names = {}
    for key, own in parts.items():
        others = [other for name, other in parts.items() if name != key]
        endings = (own[-length:] for length in range(1, len(own) + 1))
        unique = (end for end in endings if all(other[-len(end) :] != end for other in others))
        names[key] = ".".join(next(unique, key.split(".")))
    return names


def key_words(key: str) -> str:
    """A dotted key in words, for an axis: strategies.*.budget is the message budget."""
    parts, whose = key.removesuffix(".kind").split("."), ""
    if parts[0] == "strategies" and len(parts) > 2:
        parts, whose = parts[2:], "" if parts[1] == "*" else f" of {parts[1]}"
    elif parts[0] in ("network", "data", "learner") and len(parts) > 1:
        parts = parts[1:]
    plain = " ".join(parts).replace("_", " ")
    words = _KEY_WORDS.get(plain) or " ".join(_SYMBOLS.get(part, part) for part in plain.split())
    return (words[0].upper() if words[0].isascii() else words[0]) + words[1:] + whose
