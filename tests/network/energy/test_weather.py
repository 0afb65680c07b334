"""pvlib's own sample of a typical year, and the same hours written in the other formats."""

import json
import math
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.network.energy.sunlight import HOURS, Outlook, YearOfLight
from wsnmerge.scenario.settings.weather import Weather

pvlib = pytest.importorskip("pvlib")
GREENSBORO = Path(pvlib.__file__).parent / "data" / "723170TYA.CSV"
SKY = pd.read_csv(GREENSBORO, skiprows=1)[["GHI (W/m^2)", "DNI (W/m^2)", "DHI (W/m^2)"]].to_numpy()
GHI = SKY[:, 0]
HOUR, DAY = 3600, 86_400


def hourly(**written):
    return np.diff(Weather.model_validate({"panel": "1000 W", **written}).load().sums) / HOUR


def scenario(harvest, battery="1e9 J", sleep="1 W", **top):
    network = {
        "layout": {"kind": "line", "count": 1, "spacing": "10 m"},
        "sink": ["0 m", "0 m"],
        "mote": {"kind": "nrf52840", "sleep": sleep},
        "battery": battery,
        "harvest": {"kind": "weather", "path": str(GREENSBORO), "panel": "0.5 W"} | harvest,
    }
    return {"rounds": 365, "period": "1 d", "network": network, "strategies": {"plain": "packets"}, **top}


def epw(sky=SKY, year=1995):
    times = pd.date_range(f"{year}-01-01", periods=len(sky), freq="h")
    rows = [
        f"{time.year},{time.month},{time.day},{time.hour + 1},60,?{',0' * 7},{ghi},{dni},{dhi}{',0' * 19}"
        for time, (ghi, dni, dhi) in zip(times, sky, strict=True)
    ]
    return "\r\n".join(["LOCATION,Zürich,NC,USA,TMY3,723170,36.1,-79.95,-5.0,273", *["COMMENTS,"] * 7, *rows])


def pvgis(as_json):
    times = pd.date_range("2007-01-01", periods=HOURS, freq="h")
    rows = pd.DataFrame(np.roll(SKY, 5, axis=0), columns=["G(h)", "Gb(n)", "Gd(h)"])  # In UTC.
    rows.insert(0, "time(UTC)", [f"{2020 - time.month}{time:%m%d:%H%M}" for time in times])
    if as_json:
        outputs = {"months_selected": [], "tmy_hourly": rows.to_dict("records")}
        place = {"location": {"latitude": 36.1, "longitude": -79.95}}
        return json.dumps({"inputs": place, "outputs": outputs, "meta": {"inputs": {}}})
    head = ["Latitude (decimal degrees): 36.1", "Longitude (decimal degrees): -79.95", "Elevation (m): 273"]
    months = [f"{month},{2020 - month}" for month in range(1, 13)]
    return "\n".join([*head, "month,year", *months, rows.to_csv(index=False)])


def test_a_year_of_harvest_is_the_direct_sum():
    harvested = wm.run(scenario({})).nodes["harvested_j"][0]
    assert harvested == pytest.approx(GHI.sum() / 1000 * 0.5 * HOUR, rel=1e-9)


@pytest.mark.parametrize("text", [epw, lambda: pvgis(False), lambda: pvgis(True)], ids=["epw", "csv", "json"])
def test_every_format_gives_the_same_hours(text, tmp_path):
    padded = text().replace("273\n", "273,,,\n")  # As a spreadsheet saves it.
    (file := tmp_path / "year.txt").write_text(padded, encoding="utf-8-sig")
    assert hourly(path=file) == pytest.approx(GHI, abs=1e-6)
    assert hourly(path=file, tilt=40) == pytest.approx(hourly(path=GREENSBORO, tilt=40), abs=1e-6)


def test_a_year_that_a_spreadsheet_saved_gives_the_same_hours(tmp_path):
    site, *rows = (",".join(line.split(",")[:11]) for line in GREENSBORO.read_text().splitlines())
    german = re.sub(r"(\d\d)/(\d\d)/", r"\2.\1.", "\n".join(rows))
    for text in (
        f"Our site\n\n{site.replace('.', '#')}\n\n{german}".upper(),
        "A title\n,,\n" + epw().lower(),
    ):
        (file := tmp_path / "year.txt").write_text(
            text.replace(",", ";").replace("#", ","), encoding="utf-16"
        )
        assert hourly(path=file, tilt=40) == pytest.approx(hourly(path=GREENSBORO, tilt=40), abs=1e-6)


def test_pvgis_says_when_the_sun_was_seen(tmp_path):
    """Its EPW is in UTC whatever zone it names, and its offset counts from the end of the hour."""
    stated = "Irradiance Time Offset (h):"
    files = {
        "a.csv": pvgis(False).replace("month,year", f"{stated} 0.1\nmonth,year"),
        "a.epw": epw(np.roll(SKY, 5, axis=0)).replace("COMMENTS,", f"COMMENTS 2,{stated}-0.9", 1),
    }
    hour = 355 * 24 + 9  # At 09:06 local time on 22 December, the sun is 74.9° from the zenith, at 135°.
    ghi, dni, dhi = SKY[hour]
    east = dni * math.sin(math.radians(74.9)) * math.sin(math.radians(135)) + dhi / 2 + 0.25 * ghi / 2
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
        assert hourly(path=tmp_path / name, tilt=90, azimuth=90)[hour] == pytest.approx(east, rel=0.015)


def test_a_leap_day_is_left_out(tmp_path):
    (file := tmp_path / "year.epw").write_text(epw(np.insert(SKY, [59 * 24] * 24, 500, axis=0), 1996))
    assert hourly(path=file) == pytest.approx(GHI, abs=1e-6)


def test_the_start_and_the_losses():
    assert hourly(path=GREENSBORO, start="2031-02-01", losses=0.25) == pytest.approx(
        0.75 * np.roll(GHI, -31 * 24), abs=1e-6
    )


def test_a_tilted_panel_at_noon_by_hand():
    hour = 355 * 24 + 12  # 22 December, at 12:30, when the sun stands 59.6° from the zenith, nearly south.
    ghi, dni, dhi = SKY[hour]
    upright = dni * math.sin(math.radians(59.6)) + dhi / 2 + 0.25 * ghi / 2
    assert hourly(path=GREENSBORO, tilt=90)[hour] == pytest.approx(upright, rel=0.01)
    assert hourly(path=GREENSBORO, tilt=90, azimuth=0)[hour] == pytest.approx(dhi / 2 + 0.25 * ghi / 2)


@pytest.mark.parametrize(("latitude", "start"), [(52, "12-21"), (-52, "06-21")])
def test_a_clear_sky_in_midwinter_by_hand(latitude, start):
    day = hourly(latitude=latitude, cloudiness=0.4, start=start)[:24]
    north, tilt, half_hour = map(math.radians, (52, 23.44, 7.5))
    height = math.cos(north) * math.cos(tilt) * math.cos(half_hour) - math.sin(north) * math.sin(tilt)
    assert day[12] == pytest.approx(0.6 * 1098 * height * math.exp(-0.059 / height), rel=0.02)  # Haurwitz
    assert np.flatnonzero(day).tolist() == list(range(8, 16))
    assert hourly(latitude=latitude, cloudiness=0.4, start=start, tilt=60)[12] > day[12]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: "", "cannot be read as weather"),
        (lambda: "time,light\n1,2\n", "cannot be read as weather"),
        (lambda: "[" * 10, "cannot be read as weather"),
        (lambda: epw(SKY[:100]), "100 rows are not the 8,760 hours"),
        (lambda: epw(np.where(np.arange(HOURS)[:, None] == 36, 9999, SKY)), "first on 02 January from 12:00"),
    ],
)
def test_an_unreadable_file_says_what_to_give(content, words, tmp_path):
    (file := tmp_path / "year.csv").write_text(content())
    with pytest.raises(wm.InputError, match=words) as error:
        wm.run(scenario({"path": str(file)}))
    assert "year.csv" in str(error.value)


def test_without_pvlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pvlib", None)
    with pytest.raises(wm.InputError, match=r"pip install 'wsnmerge\[solar\]'"):
        wm.run(scenario({"panel": "0.123 W"}))


@pytest.mark.parametrize(
    ("harvest", "words"),
    [
        ({"latitude": 3}, "Leave out `latitude`"),
        ({"path": "none", "latitude": 3}, "both `latitude` and `cloudiness`"),
        ({"azimuth": 90}, "Write a `tilt`"),
        ({"start": "30-11"}, "such as 11-30"),
    ],
)
def test_settings_that_do_not_fit_are_refused(harvest, words):
    with pytest.raises(wm.InputError, match=words):
        wm.run(scenario(harvest))


def stepped(watts, capacity, draw, years):
    """The hours until a battery is empty, one at a time."""
    left = capacity
    for hour, gain in enumerate(np.tile(watts, years).tolist()):
        if left + (gain - draw) * HOUR <= 0:
            return hour + left / (draw - gain) / HOUR
        left = min(left + (gain - draw) * HOUR, capacity)
    return math.inf


@pytest.mark.parametrize(("capacity", "draw"), [(20, 1e-3), (2e5, 0.12), (3e6, 0.2), (4e6, 0.2), (3e6, 0.1)])
def test_the_outlook_is_that_of_stepping_through_the_years(capacity, draw):
    watts = np.roll(GHI, -4000) / 1000
    light = YearOfLight.model_construct(panel=1.0, shade=0.0, sums=np.cumsum([0, *watts]) * HOUR)
    outlook = Outlook(light, 0.0)
    assert outlook.life(capacity, capacity, draw, 1.0) / HOUR == pytest.approx(
        stepped(watts, capacity, draw, 8)
    )
    panel = outlook.smallest_panel(np.array([capacity] * 2), np.array([draw] * 2), np.array([1, 0.5]))
    if capacity == 20:
        assert panel == math.inf  # No panel shines at night.
    elif capacity == 2e5:
        lives = [stepped(0.5 * factor * panel * watts, capacity, draw, 3) for factor in (1, 0.99)]
        assert lives[1] < lives[0] == math.inf
    else:
        assert panel == pytest.approx(2 * draw / watts.mean(), rel=0.002)


def harvested_in_a_log(write, harvest, stamp, **data):
    """Joules in the first two hours of a log."""
    log = "time,T\n" + "".join(f"{stamp(hour)},{hour % 3}\n" for hour in range(5))
    data |= {"kind": "file", "path": str(write(log)), "attributes": ["T"], "events": {"when": "T > 1"}}
    own = scenario(harvest, rounds=2, period="1 h", data=data)
    own["network"]["harvest"] = harvest if "kind" in harvest else own["network"]["harvest"]
    return wm.run(own).nodes["harvested_j"][0]


@pytest.mark.parametrize(
    ("stamp", "data"),
    [
        (lambda hour: f"2012-07-01 {9 + hour}:30", {}),
        (lambda hour: f"2012-07-01 {9 + hour}:30", {"zone": "Asia/Tokyo"}),
        (lambda hour: f"2012-07-01T{9 + hour:02}:30:00+10:00", {}),
        (lambda hour: f"2012-07-01T{14 + hour}:30:00Z", {"zone": "UTC-5"}),
        (lambda hour: f"2012-07-01T{14 + hour}:49:48Z", {}),  # 79.95° west are 5:19:48 h.
    ],
)
def test_the_sun_starts_with_the_log(write, stamp, data):
    def by_hand(days):
        return GHI[24 * days + 9 :][:3] @ [0.5, 1, 0.5] / 1000 * 0.5 * HOUR

    assert harvested_in_a_log(write, {}, stamp, **data) == pytest.approx(by_hand(181))
    assert harvested_in_a_log(write, {"start": "02-01"}, stamp, **data) == pytest.approx(by_hand(31))


def test_half_a_sine_wave_follows_a_clock_but_no_counter(write):
    solar = {"kind": "solar", "peak": "1 W"}
    from_noon = 12 * HOUR / math.pi * math.sin(math.pi / 6)
    assert harvested_in_a_log(write, solar, lambda hour: f"{12 + hour}:00") == pytest.approx(from_noon)
    assert harvested_in_a_log(write, solar, lambda hour: 12 + hour, time="time", time_unit="1 h") == 0


@pytest.mark.parametrize("data", [{}, {"zone": "UTC"}])
def test_a_log_in_utc_needs_a_place_for_its_sun(write, data):
    def harvested(**data):
        solar = {"kind": "solar", "peak": "1 W"}
        return harvested_in_a_log(write, solar, lambda hour: f"2012-07-01T{12 + hour}:00:00Z", **data)

    with pytest.raises(wm.InputError, match=r"data\.zone.*in UTC.*sun"):
        harvested(**data)
    assert harvested(zone="UTC+0") == pytest.approx(12 * HOUR / math.pi * math.sin(math.pi / 6))
    assert harvested(zone="UTC+10") == 0


def test_the_longitude_of_the_layout_places_the_sun(write):
    log = write("time,T\n" + "".join(f"2012-07-01T0{2 + hour}:00:00Z,{hour % 3}\n" for hour in range(5)))
    data = {"kind": "file", "path": str(log), "attributes": ["T"], "events": {"when": "T > 1"}}
    own = scenario({}, rounds=2, period="1 h", data=data)
    places = write("node,lat,lon\na,-33,150\nsink,-33.0001,150\n", "places.csv")
    layout = {"kind": "file", "path": str(places)}
    own["network"] |= {"layout": layout, "harvest": {"kind": "solar", "peak": "1 W"}}
    from_noon = 12 * HOUR / math.pi * math.sin(math.pi / 6)  # 150° east are ten hours.
    assert wm.run(own).nodes["harvested_j"][0] == pytest.approx(from_noon)


def test_the_sun_starts_on_the_first_day_of_a_wildfire():
    harvested = wm.run(scenario({}, rounds=1, data={"kind": "wildfire", "first_day": 200})).nodes[
        "harvested_j"
    ]
    assert harvested[0] == pytest.approx(GHI[24 * 199 : 24 * 200].sum() / 1000 * 0.5 * HOUR)
