"""The harvest `weather`: a typical year from a file, or from a clear sky. pvlib reads and tilts it."""

import io
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import InputFile, OrNone
from wsnmerge.network.energy.power import Harvest
from wsnmerge.network.energy.sunlight import HOUR, HOURS, YearOfLight
from wsnmerge.tables.unpack import as_text, read_bytes
from wsnmerge.units import Watts

RATED_AT = 1000.0
"""The irradiance, in W/m², at which a panel gives its rating."""
BRIGHTEST = 2000.0
"""Above any real irradiance. EPW writes 9999 for a missing one."""
PLAIN_YEAR = 1990
FORMATS = "a typical year of hourly rows, as TMY3 (CSV), EPW or PVGIS (CSV, JSON or EPW)"

Share = Annotated[float, Field(ge=0, le=1)]


def _month_and_day(written: object) -> str:
    if match := re.fullmatch(r"(?:\d{4}-)?(\d\d?)-(\d\d?)", str(written).strip()):
        try:
            return date(PLAIN_YEAR, *map(int, match.groups())).strftime("%m-%d")
        except ValueError:
            pass
    raise ValueError(f"'{written}' is no day of a typical year. Write the month and the day, such as 11-30.")


class Weather(Harvest, kind="weather"):
    """A panel in the light of a typical year, which repeats. It needs the extra `solar`."""

    path: Annotated[InputFile | None, OrNone] = None
    """A typical year: TMY3, EPW or PVGIS. Without it, write `latitude` and `cloudiness`."""
    panel: Annotated[Watts, Field(gt=0)]
    """The panel's rating at 1,000 W/m²."""
    tilt: Annotated[float, Field(ge=0, le=90)] = 0.0
    """The panel's angle from the horizontal, in degrees."""
    azimuth: Annotated[Annotated[float, Field(ge=0, le=360)] | None, OrNone] = None
    """The direction that a tilted panel faces, in degrees clockwise from north; `none` is the equator."""
    shade: Share = 0.0
    """Each node loses a fixed share of the light, drawn uniformly from 0 to this."""
    losses: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share that every node loses, to its charger, to dirt, or to a canopy."""
    start: Annotated[str, BeforeValidator(_month_and_day)] = "01-01"
    """The month and day on which the run starts, at local midnight."""
    latitude: Annotated[Annotated[float, Field(ge=-90, le=90)] | None, OrNone] = None
    """Degrees north, for the light of a clear sky."""
    cloudiness: Annotated[Annotated[float, Field(ge=0, lt=1)] | None, OrNone] = None
    """The share of the clear sky's light that clouds take, on every day alike."""

    @model_validator(mode="after")
    def _a_file_or_a_sky(self) -> Self:
        sky = [self.latitude is not None, self.cloudiness is not None]
        if self.path and any(sky):
            raise ValueError("The file has its own place and clouds. Leave out `latitude` and `cloudiness`.")
        if not self.path and not all(sky):
            raise ValueError(
                "Write the `path` of a typical year, or else both `latitude` and `cloudiness`, "
                "such as {kind: weather, panel: 0.5 W, latitude: 52, cloudiness: 0.5}."
            )
        if self.azimuth is not None and not self.tilt:
            raise ValueError("A flat panel faces no direction. Write a `tilt`, or leave out `azimuth`.")
        return self

    def files(self) -> list[Path]:
        return [self.path] if self.path else []

    def load(self) -> YearOfLight:
        pvlib = _pvlib()
        sky, latitude, longitude = _read(pvlib, self.path) if self.path else self._clear_sky(pvlib)
        irradiance = sky["ghi"]
        if self.tilt:
            sun = pvlib.solarposition.get_solarposition(sky.index, latitude, longitude)
            facing = 180 * (latitude >= 0) if self.azimuth is None else self.azimuth
            irradiance = pvlib.irradiance.get_total_irradiance(
                self.tilt, facing, sun["apparent_zenith"], sun["azimuth"], sky["dni"], sky["ghi"], sky["dhi"]
            )["poa_global"]
        watts = irradiance.to_numpy() / RATED_AT * self.panel * (1 - self.losses)
        # PVGIS writes UTC, where the others write local time.
        ahead = round(longitude / 15) if str(sky.index.tz) == "UTC" else 0
        first = 24 * (date.fromisoformat(f"{PLAIN_YEAR}-{self.start}").timetuple().tm_yday - 1) - ahead
        sums = np.concatenate([[0], np.cumsum(np.roll(watts, -first)) * HOUR])
        source = f"The typical year in {self.path.name}" if self.path else "A clear sky, without dark weeks"
        source += f": {irradiance.mean():.0f} W/m² on the panel, on average."
        written = {key: value for key, value in self.dump().items() if key != "path"}
        kept = self.model_dump(include={"restart", "shade"})
        return YearOfLight.model_construct(
            **kept, panel=self.panel, written=written, source=source, sums=sums
        )

    def _clear_sky(self, pvlib: Any) -> tuple[Any, float, float]:
        assert self.latitude is not None and self.cloudiness is not None
        times = _mid_hours("UTC")
        zenith = pvlib.solarposition.get_solarposition(times, self.latitude, 0)["apparent_zenith"]
        ghi = pvlib.clearsky.haurwitz(zenith)["ghi"] * (1 - self.cloudiness)
        return pvlib.irradiance.erbs(ghi, zenith, times).assign(ghi=ghi), self.latitude, 0.0

    def energy(self, start: float, end: float, count: int, seed: int) -> Floats:
        raise TypeError("build_world turns this harvest into a year of light.")

    def mean_power(self, count: int, seed: int) -> Floats:
        raise TypeError("build_world turns this harvest into a year of light.")


def _pvlib() -> Any:
    try:
        import pvlib
    except ImportError:
        raise InputError(
            "The harvest `weather` needs pvlib. Install it: pip install 'wsnmerge[solar]'"
        ) from None
    return pvlib


def _mid_hours(zone: Any) -> pd.DatetimeIndex:
    return pd.date_range(f"{PLAIN_YEAR}-01-01 00:30", periods=HOURS, freq="h", tz=zone)


def _read(pvlib: Any, path: Path) -> tuple[Any, float, float]:
    """The irradiances at the middle of each hour of the year, the latitude and the longitude."""
    # A spreadsheet fills short lines up with commas.
    text = "\n".join(line.rstrip(",") for line in as_text(read_bytes(path), path).lstrip().split("\n"))
    try:
        rows, site = _parse(pvlib.iotools, text)
        sky = rows[["ghi", "dni", "dhi"]].astype(float)
        latitude, longitude = float(site["latitude"]), float(site["longitude"])
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        advice = f"This cannot be read as weather. Give {FORMATS}, as it was downloaded."
        raise InputError(advice, path) from None
    # The months come from different years, so the rows are placed by their dates without the year.
    hours = _mid_hours(sky.index.tz)
    sky = sky.set_axis(_stamps(sky.index)).drop(range(22900, 22924), errors="ignore")
    if sorted(sky.index) != list(_stamps(hours)):
        advice = f"Its {len(sky):,} rows are not the {HOURS:,} hours of a year, each once. Give {FORMATS}."
        raise InputError(advice, path)
    sky = sky.sort_index().set_axis(hours)
    if len(gaps := sky.index[~((sky > -10) & (sky < BRIGHTEST)).all(axis=1)]):
        advice = f"The irradiance is missing in {len(gaps):,} hours, first on {gaps[0]:%d %B from %H}:00."
        raise InputError(f"{advice} Fill them in, or give another file.", path)
    return sky.clip(lower=0), latitude, longitude


def _stamps(times: Any) -> Any:
    """Month, day and hour as one number: 22923 is the last hour of 29 February."""
    return times.month * 10_000 + times.day * 100 + times.hour


def _parse(iotools: Any, text: str) -> tuple[Any, dict[str, Any]]:
    """The rows, each at the start of its hour, and the site."""
    if text.startswith("LOCATION"):
        return iotools.read_epw(io.StringIO(text))  # type: ignore[no-any-return]
    if text.startswith("{"):
        rows, about = iotools.read_pvgis_tmy(io.StringIO(text), "json")
        return rows, about["inputs"]["location"]
    if text.startswith("Latitude"):
        rows, about = iotools.read_pvgis_tmy(io.BytesIO(text.encode()), "csv")
        return rows, about["inputs"]
    rows, site = iotools.read_tmy3(io.StringIO(text), coerce_year=PLAIN_YEAR)
    return rows.set_axis(rows.index - pd.Timedelta(hours=1)), site
