"""The deployments that `fleets.py` measures: fixed fleets, further ones, and logs replayed in time."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from wsnmerge.scenario import yaml_text

SHARED = Path(__file__).parents[2] / "shared"
NODES = 36
FIRE = {
    "rounds": 1,
    "data": {"kind": "fire", "readings_per_round": 200},
    "network": {
        "layout": {"kind": "grid", "count": NODES, "area": ["200 m", "200 m"]},
        "sink": ["100 m", "0 m"],
        "channel": {"kind": "disk", "range": "50 m"},
    },
}
FLEETS = {
    **{name: SHARED / "fleets" / name / "scenario.yaml" for name in ("intel", "room", "waveform", "weather")},
    "fire": FIRE,
}


def relabelled_fleets(folder: Path) -> dict[str, dict[str, object]]:
    """Two of those with other questions: in which third of its training values does a quantity lie?"""
    fleets = {}
    for name, fleet, quantity in (
        ("CO₂ bands", "room", "S5_CO2"),
        ("slanted", "weather", "Temp3pm - MinTemp"),
    ):
        home = SHARED / "fleets" / fleet
        scenario = yaml_text.parse((home / "scenario.yaml").read_text(encoding="utf-8"))[0]
        edges = pd.read_csv(home / "train.csv").eval(quantity).quantile([1 / 3, 2 / 3])
        scenario["network"]["layout"]["path"] = str(home / "nodes.csv")
        for key in ("path", "test"):
            table, path = pd.read_csv(home / scenario["data"][key]), folder / f"{fleet}-{key}.csv"
            table.assign(label=np.digitize(table.eval(quantity), edges)).to_csv(path, index=False)
            scenario["data"][key] = str(path)
        fleets[name] = scenario
    return fleets


def further_tables() -> dict[str, tuple[pd.DataFrame, pd.Series, bool]]:
    """Attributes, labels, and whether a node sees two classes at most rather than a stretch of the log."""
    weather = pd.read_csv(SHARED / "data/weatherAUS/weatherAUS.csv.gz").drop(columns="RISK_MM")
    cities = ["Sydney", "Melbourne", "Perth", "Brisbane", "Hobart", "Canberra", "Mildura"]
    stations = weather[weather["Location"].isin(cities)].select_dtypes("number").dropna()
    air = pd.read_csv(
        SHARED / "files/logs/AirQualityUCI.csv", sep=";", decimal=",", na_values=["-200", "-200,0"]
    )
    air = air.iloc[:, :15].drop(columns="NMHC(GT)").dropna()
    ski = pd.read_csv(
        SHARED / "files/logs/campbell_toa5_skisf.dat", skiprows=[0, 2, 3], na_values="NAN"
    ).dropna()
    office = pd.concat(map(pd.read_csv, sorted((SHARED / "data/occupancy").iterdir())), ignore_index=True)
    noaa = pd.read_csv(SHARED / "data/noaa_weather/weather.csv.gz")
    digits = load_digits(n_class=7)
    blocks = digits.images.reshape(-1, 4, 2, 4, 2).sum(axis=(2, 4)).reshape(-1, 16)
    return {
        "stations": (stations, weather.loc[stations.index, "Location"], True),
        "air-hours": (air.iloc[:, 2:], air["Time"].str[:2].astype(int) // 4, False),
        "air-months": (air.iloc[:, 2:], (air["Date"].str[3:5].astype(int) - 1) // 2, False),
        "ski-hours": (ski.iloc[:, 2:], pd.to_datetime(ski["TIMESTAMP"]).dt.hour // 4, True),
        "gases": (*gases(), True),
        "digits": (pd.DataFrame(blocks).add_prefix("block"), pd.Series(digits.target), True),
        "office": (office.iloc[:, 1:6], office["Occupancy"], False),
        "noaa": (noaa.iloc[:, :8], noaa["target"], False),
    }


def gases(rows: int = 12_000) -> tuple[pd.DataFrame, pd.Series]:
    """Made up: 16 drifting sensors that all follow the concentration of one of six gases."""
    random = np.random.default_rng(0)
    gas, age = random.integers(6, size=rows), np.linspace(0, 1, rows)[:, None]
    sensitivity = random.normal(0, 0.15, (6, 16)) + random.normal(0, 0.5, 16)
    response = random.normal(0, 0.7, (rows, 1)) * random.uniform(0.68, 0.77, (6, 16))[gas]
    noise = random.normal(0, 0.1, (rows, 2)) @ random.normal(size=(2, 16)) + random.normal(
        0, 0.06, (rows, 16)
    )
    readings = np.exp(sensitivity[gas] + response + age * random.normal(0, 0.3, 16) + noise)
    return pd.DataFrame(readings).add_prefix("sensor"), pd.Series(gas)


def further_fleets(folder: Path) -> dict[str, dict[str, object]]:
    """A scenario for each, with 36 nodes of up to 200 rows. Their tables are written to `folder`."""
    data: dict[str, object] = {"led24": {"kind": "led", "attributes": 24, "readings_per_round": 200}}
    for name, (attributes, labels, by_class) in further_tables().items():
        random, table = np.random.default_rng(0), attributes.assign(label=labels)
        test, rest = np.split(random.permutation(len(table)), [min(3000, len(table) // 4)])
        train = table.iloc[np.sort(rest[: 200 * NODES])]
        shards = 2 * NODES if by_class else NODES
        train = train.sort_values("label", kind="stable") if by_class else train
        node = random.permutation(shards)[np.arange(len(train)) * shards // len(train)] % NODES + 1
        paths = {"path": folder / f"{name}.csv", "test": folder / f"{name}-test.csv"}
        train.assign(node=node).to_csv(paths["path"], index=False)
        table.iloc[test].to_csv(paths["test"], index=False)
        columns = {"node": "node", "label": "label", "attributes": list(attributes)}
        data[name] = {"kind": "file", **{key: str(path) for key, path in paths.items()}, **columns}
    return {name: {**FIRE, "data": own} for name, own in data.items()}


_AIR_SENSORS = ("PT08.S1(CO)", "PT08.S2(NMHC)", "PT08.S3(NOx)", "PT08.S4(NO2)", "PT08.S5(O3)")
_WEATHER = ("Rainfall", "WindGustSpeed", "Humidity9am", "Humidity3pm", "Pressure9am", "Pressure3pm")
_TELOSB_LOG = {
    "node": "mote_id",
    "time": "reading",
    "time_unit": "5 s",
    "attributes": ["humidity", "temperature", "indoor"],
}


def _ahead(column: str, edge: float, ahead: str) -> dict[str, object]:
    return {"column": column, "bins": [edge], "names": ["low", "high"], "ahead": ahead}


def _replay(path: str, rounds: int, period: str, nodes: int, **data: object) -> dict[str, object]:
    side = f"{30 * nodes**0.5:.0f} m"
    return {
        "rounds": rounds,
        "period": period,
        "data": {"kind": "file", "path": str(SHARED / path), "split": "time", **data},
        "network": {
            "layout": {"kind": "grid", "count": nodes, "area": [side, side]},
            "sink": ["0 m", "0 m"],
            "channel": {"kind": "disk", "range": "45 m"},
        },
    }


LOGS = {
    "air": _replay(
        "files/logs/AirQualityUCI.csv", 54, "7 d", 4,
        missing=[-200],
        time=["Date", "Time"],
        label=_ahead("T", 18, "6 h"),
        attributes=[*_AIR_SENSORS, "T", "RH", "AH"],
    ),
    "office": _replay(
        "data/occupancy/data*.txt", 15, "1 d", 6,
        time="date",
        label="Occupancy",
        attributes=["Temperature", "Humidity", "Light", "CO2", "HumidityRatio"],
    ),
    "intel": _replay(
        "data/intel_lab/data_2004-03-04_to_08.txt.gz", 14, "8 h", 52,
        columns=["date", "time", "epoch", "mote", "temperature", "humidity", "light", "voltage"],
        node="mote",
        time=["date", "time"],
        label=_ahead("light", 200, "1 h"),
        attributes=["temperature", "humidity", "light"],
        readings_per_round=60,
    ),
    "noaa": _replay("data/noaa_weather/weather.csv.gz", 24, "730 d", 6, time_unit="1 d", label="target"),
    "weather": _replay(
        "data/weatherAUS/weatherAUS.csv.gz", 12, "91 d", 49,
        node="Location",
        label="RainTomorrow",
        attributes=[*_WEATHER, "MinTemp", "Temp3pm"],
        split={"kind": "time", "start": "2018-01-01"},
    ),
    "room": _replay(
        "data/room_occupancy/Occupancy_Estimation.csv", 5, "1 d", 6,
        time=["Date", "Time"],
        label="Room_Occupancy_Count",
    ),
    "ski": _replay(
        "files/logs/campbell_toa5_skisf.dat", 10, "7 d", 4,
        time="TIMESTAMP",
        label=_ahead("RH", 80, "6 h"),
        attributes=["AirTF_Avg", "WS_mph_Avg", "WindDir", "RH", "DP_F_Avg", "BP_inHg_Avg", "PanelTemp_F"],
    ),
    "library": _replay(
        "files/logs/ulb_tmote_R1.txt", 6, "1 h", 20,
        columns=["time", "node", "number", "inner", "voltage", "humidity", "temperature", "light", "ir"],
        node="node",
        time="time",
        label=_ahead("temperature", 21.5, "20 min"),
        attributes=["temperature", "humidity", "light", "ir"],
    ),
    "single hop": _replay(
        "data/suthaharan/singlehop.csv", 12, "30 min", 4,
        label=_ahead("humidity", 45, "10 min"),
        **_TELOSB_LOG,
    ),
    "multihop": _replay(
        "data/suthaharan/multihop.csv", 12, "30 min", 4,
        label=_ahead("temperature", 27.4, "10 min"),
        **_TELOSB_LOG,
    ),
    "fires": _replay(
        "data/algerian_fires/Algerian_forest_fires_dataset_UPDATE.csv", 8, "14 d", 2,
        node="section",
        time=["year", "month", "day"],
        label="Classes",
        attributes=["Temperature", "RH", "Ws", "Rain"],
    ),
    "logger": _replay(
        "files/logs/hobo_rh_bom.csv", 9, "4 d", 2,
        skip=2,
        columns=["number", "time", "temperature", "humidity", "off", "on", "host", "end"],
        time="time",
        label=_ahead("humidity", 68, "6 h"),
        attributes=["temperature", "humidity"],
    ),
    "links": _replay(
        "data/links/grenoble.k7.gz", 11, "4 h", 50,
        node="src",
        time="datetime",
        label={"column": "pdr", "bins": [0.995], "names": ["lossy", "clean"]},
        attributes=["channel", "mean_rssi"],
    ),
}  # fmt: skip

STATIONS_WITH_GAPS = _replay(
    "data/weatherAUS/weatherAUS.csv.gz", 1, "200 d", 49,
    node="Location",
    label="RainTomorrow",
    attributes=[*_WEATHER, "Sunshine", "Evaporation", "Cloud9am", "Cloud3pm"],
    split={"kind": "time", "start": "2014-01-01"},
)  # fmt: skip
"""Many of these stations lack some of the instruments."""
