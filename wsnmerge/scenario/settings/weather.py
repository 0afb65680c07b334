"""The harvest `weather`: a typical year from a file, or from a clear sky. pvlib tilts it."""

import re
from contextlib import suppress
from datetime import UTC, date, timedelta, timezone, tzinfo
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from wsnmerge.data.table.shaping.timeline import read_times, time_columns
from wsnmerge.errors import InputError
from wsnmerge.kinds import InputFile, OrNone
from wsnmerge.network.energy.sunlight import HOUR, HOURS, Harvest, YearOfLight
from wsnmerge.scenario.settings.network_files import unread
from wsnmerge.tables.files import as_text, read_bytes
from wsnmerge.tables.layout.delimited import split
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import read_table
from wsnmerge.units import Watts

RATED_AT = 1000.0
"""The irradiance, in W/m², at which a panel gives its rating."""
BRIGHTEST = 2000.0
"""Above any real irradiance. EPW writes 9999 for a missing one."""
PLAIN_YEAR = 1990
FORMATS = "a typical year of hourly rows, as TMY3 (CSV), EPW or PVGIS (CSV, JSON or EPW)"
_SITE, _NUMBER = ("latitude", "longitude"), r"-?\d+(?:[.,]\d+)?"


def _month_and_day(written: object) -> str:
    with suppress(ValueError):
        if match := re.fullmatch(r"(?:\d{4}-)?(\d\d?)-(\d\d?)", str(written).strip()):
            return date(PLAIN_YEAR, *map(int, match.groups())).strftime("%m-%d")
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
    losses: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share that every node loses, to its charger, to dirt, or to a canopy."""
    start: Annotated[Annotated[str, BeforeValidator(_month_and_day)] | None, OrNone] = None
    """The month and day on which the run starts; by default that of the readings, or else 01-01."""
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
        sky, latitude, longitude = _read(self.path) if self.path else self._clear_sky(pvlib)
        irradiance = sky["ghi"]
        if self.tilt:
            sun = pvlib.solarposition.get_solarposition(sky.index, latitude, longitude)
            facing = 180 * (latitude >= 0) if self.azimuth is None else self.azimuth
            irradiance = pvlib.irradiance.get_total_irradiance(
                self.tilt, facing, sun["apparent_zenith"], sun["azimuth"], sky["dni"], sky["ghi"], sky["dhi"]
            )["poa_global"]
        watts = irradiance.to_numpy() / RATED_AT * self.panel * (1 - self.losses)
        # PVGIS writes UTC, where the others write local time.
        ahead = round(longitude / 15) if sky.index.tz is UTC else 0
        start = self.start or "01-01"
        first = 24 * (date.fromisoformat(f"{PLAIN_YEAR}-{start}").timetuple().tm_yday - 1) - ahead
        sums = np.concatenate([[0], np.cumsum(np.roll(watts, -first)) * HOUR])
        source = f"The typical year in {self.path.name}" if self.path else "A clear sky, without dark weeks"
        source += f": {irradiance.mean():.0f} W/m² on the panel, on average."
        written = {key: value for key, value in self.dump().items() if key != "path"} | {"start": start}
        kept = self.model_dump(include={"restart", "shade", "start"})
        kept["longitude"] = longitude if self.path else None
        return YearOfLight.model_construct(
            **kept, panel=self.panel, written=written, source=source, sums=sums
        )

    def _clear_sky(self, pvlib: Any) -> tuple[Any, float, float]:
        assert self.latitude is not None and self.cloudiness is not None
        times = _hours(UTC) + pd.Timedelta(minutes=30)
        zenith = pvlib.solarposition.get_solarposition(times, self.latitude, 0)["apparent_zenith"]
        ghi = pvlib.clearsky.haurwitz(zenith)["ghi"] * (1 - self.cloudiness)
        return pvlib.irradiance.erbs(ghi, zenith, times).assign(ghi=ghi), self.latitude, 0.0

    offered: ClassVar[Any] = unread


def _pvlib() -> Any:
    with suppress(ImportError):
        return import_module("pvlib")
    raise InputError("The harvest `weather` needs pvlib. Install it: pip install 'wsnmerge[solar]'")


def _hours(zone: tzinfo) -> pd.DatetimeIndex:
    return pd.date_range(f"{PLAIN_YEAR}-01-01", periods=HOURS, freq="h", tz=zone)


def _read(path: Path) -> tuple[Any, float, float]:
    """Each hour's irradiances, at the moments for which they hold; the latitude and the longitude."""
    content = read_bytes(path)
    try:
        text = as_text(content)[:20_000].lower()
        sky, latitude, longitude, hours_east = _parse(path, text)
        zone = UTC if hours_east is None else timezone(timedelta(hours=hours_east), "local")
    except (ValueError, LookupError, TypeError, StopIteration) as error:
        cause = f" ({error.message})" if isinstance(error, InputError) else ""
        advice = f"This cannot be read as weather{cause}. Give {FORMATS}, as it was downloaded."
        raise InputError(advice, path) from None
    moment = pd.Timedelta(minutes=30)
    if offset := re.search(rf"irradiance.time.offset[^\d-]{{0,9}}({_NUMBER})", text):
        # PVGIS writes UTC even into an EPW, and says how long after a row's time the satellite looked.
        # An EPW's rows bear the end of their hour.
        moment, zone = pd.Timedelta(hours=_number(offset[1]) + (hours_east is not None)), UTC
    # The months come from different years, so the rows are placed by their dates without the year.
    hours = _hours(zone)
    sky = sky.set_axis(_stamps(sky.index)).drop(range(22900, 22924), errors="ignore")
    if sorted(sky.index) != list(_stamps(hours)):
        advice = f"Its {len(sky):,} rows are not the {HOURS:,} hours of a year, each once. Give {FORMATS}."
        raise InputError(advice, path)
    sky = sky.sort_index().set_axis(hours)
    if len(gaps := sky.index[~((sky > -10) & (sky < BRIGHTEST)).all(axis=1)]):
        advice = f"The irradiance is missing in {len(gaps):,} hours, first on {gaps[0]:%d %B from %H}:00."
        raise InputError(f"{advice} Fill them in, or give another file.", path)
    return sky.clip(lower=0).set_axis(hours + moment), latitude, longitude


def _stamps(times: Any) -> Any:
    """Month, day and hour as one number: 22923 is the last hour of 29 February."""
    return times.month * 10_000 + times.day * 100 + times.hour


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _parse(path: Path, text: str) -> tuple[Any, float, float, float | None]:
    """The rows, each at the start of its hour; latitude, longitude and zone. `text` is how the file begins.

    Not pvlib's readers, which take no file that a spreadsheet has saved.
    """
    grid = split(text, None)
    top = {int(grid.lines[row]): grid.row(row) for row in np.flatnonzero(grid.filled())[:100]}
    epw = next((cells for cells in top.values() if cells[0] == "location" and len(cells) > 8), None)
    begins = re.compile(r"\d{4}" if epw else r"date \(mm.*|time ?\(utc\)").fullmatch
    first = next((line for line, cells in top.items() if any(map(begins, cells[:1] if epw else cells))), 1)
    table = read_table(path, TableFormat(skip=first - 1, ragged="pad"))
    if epw:
        latitude, longitude, zone = map(_number, epw[6:9])
        timing = [table.columns[f"column_{place}"] for place in (1, 2, 3, 4)]
        names, ending = ["column_14", "column_15", "column_16"], HOUR
    elif table.find("ghi"):
        sites = (cells[3:6] for cells in top.values() if cells[6:])
        site = next(cells for cells in sites if all(re.fullmatch(_NUMBER, cell) for cell in cells))
        zone, latitude, longitude = map(_number, site)
        timing, names, ending = time_columns(table), ["ghi", "dni", "dhi"], HOUR
    else:
        latitude, longitude = (_number(re.findall(rf"{name}[^\d\n-]*({_NUMBER})", text)[0]) for name in _SITE)
        timing, names, ending = time_columns(table), ["G(h)", "Gb(n)", "Gd(h)"], 0
    starts = read_times(table, timing, np.zeros(len(table), np.int64), None, []) - ending
    light = np.column_stack([table.sure(table.column(name, "")).values for name in names])
    sky = pd.DataFrame(light, pd.to_datetime(starts, unit="s"), ["ghi", "dni", "dhi"])
    return sky[sky.index.notna()], latitude, longitude, zone if ending else None
