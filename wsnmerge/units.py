"""Quantities in settings: written with units, held as plain SI floats (and bytes as whole numbers)."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

DAY = 86_400.0
YEAR = 365.25 * DAY

# pint evaluates arithmetic, so only names with one-digit powers are let through to it.
_FACTOR = r"[^\W\d]{1,30}(?:(?:\^|\*\*)-?\d)?"
_QUANTITY = re.compile(
    rf"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*({_FACTOR}(?:\s*[/* ]\s*{_FACTOR}){{0,4}})"
)
_DECIBELS = ("dB", "dBm")
_LARGEST = 1e18
"""Beyond anything real, and small enough that a distance to the fourth power stays finite."""


@cache
def _scale(written: str, unit: str) -> float | None:
    """How many of `unit` one `written` is; None if it is unknown or measures something else."""
    if written == unit:
        return 1.0
    if unit in _DECIBELS:
        return None
    import pint  # Slow to import, and not needed while every quantity is in its base unit.

    registry = pint.get_application_registry()  # type: ignore[no-untyped-call]
    try:
        # Root units, since pint counts a bit as dimensionless and would take nJ for nJ/bit.
        have, want = (registry.Quantity(1.0, name).to_root_units() for name in (written, unit))
        if registry.Quantity(0.0, written).to_root_units().magnitude:
            return None  # Decibels and degrees Celsius convert by more than a factor.
    except (pint.PintError, ValueError):
        return None
    return float(have.magnitude / want.magnitude) if have.units == want.units else None


def parse_quantity(value: object, unit: str, example: str) -> float:
    """A text such as "2 km" as a number of `unit`."""
    match = _QUANTITY.fullmatch(value.strip()) if isinstance(value, str) and len(value) < 200 else None
    if match is None:
        raise ValueError(f"{value!r} is not a number with a unit. Write, for example, {example}.")
    scale = _scale(match[2], unit)
    if scale is None and unit == "W" and match[2].startswith(("dB", "decibel")):
        raise ValueError(
            f"{value!r} is a signal's strength, and this is a draw in watts, such as {example}. "
            "For what a radio radiates, write its `power`."
        )
    if scale is None:
        raise ValueError(f"{value!r} cannot be converted to {unit}. Write, for example, {example}.")
    # Rounding drops the noise of the conversion, so that 50 nJ equals 5e-8 J.
    number = float(match[1]) if scale == 1 else float(f"{float(match[1]) * scale:.15g}")
    if abs(number) > _LARGEST:
        raise ValueError(f"{value!r} is too large. Write, for example, {example}.")
    return number


def unit_in(text: str) -> str:
    """The unit of a text such as "2 km"; empty if it has none."""
    return match[2] if (match := _QUANTITY.fullmatch(text.strip())) else ""


def number(value: float, digits: int = 3) -> str:
    """A few significant digits, and every digit of a large number."""
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:,.{digits}g}"


def counted(count: float, noun: str) -> str:
    return f"{(text := number(count))} {noun}{'' if text == '1' else 's'}"


def duration(seconds: float) -> str:
    """A time as a scenario would write it, in the largest unit that it is a whole number of."""
    units = {"year": YEAR, "day": DAY, "h": 3600, "min": 60}
    unit = next((unit for unit, length in units.items() if seconds % length == 0), "s")
    count = seconds / units.get(unit, 1)
    return f"{count:.12g} {unit}{'s' if unit in ('year', 'day') and count != 1 else ''}"


@dataclass(frozen=True)
class Unit:
    """Marks a number in settings as a quantity: `Annotated[float, Unit("m", "45 m")]`."""

    symbol: str
    example: str
    signed: bool = False

    def read(self, value: object) -> float:
        number = parse_quantity(value, self.symbol, self.example)
        if number < 0 and not self.signed:
            raise ValueError(f"{value!r} is negative. Write, for example, {self.example}.")
        return number

    def write(self, number: float) -> str:
        return f"{number!r}".removesuffix(".0") + f" {self.symbol}"

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_before_validator_function(
            self.read,
            handler(source),
            serialization=core_schema.plain_serializer_function_ser_schema(self.write),
        )

    def __get_pydantic_json_schema__(self, _: Any, __: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"type": "string", "examples": [self.example]}


Metres = Annotated[float, Unit("m", "45 m")]
Coordinate = Annotated[float, Unit("m", "45 m", signed=True)]
Seconds = Annotated[float, Unit("s", "10 min")]
Joules = Annotated[float, Unit("J", "100 J")]
Watts = Annotated[float, Unit("W", "62 mW")]
Volts = Annotated[float, Unit("V", "3 V")]
Bytes = Annotated[int, Unit("B", "116 B")]
Decibels = Annotated[float, Unit("dB", "55 dB")]
DecibelMilliwatts = Annotated[float, Unit("dBm", "-5 dBm", signed=True)]
