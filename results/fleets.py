"""Every strategy on the four fleets of ../shared, and on ten further fleets: results/fleets/."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import wsnmerge as wm
from wsnmerge.report.style import SETTINGS, WIDTH, looks

OUT = Path(__file__).parent / "fleets"
SHARED = Path(__file__).parents[2] / "shared"
FLEETS = ("intel", "room", "waveform", "weather")
SEEDS = 5
NODES = 36

STRATEGIES = {
    "readings": {"kind": "readings", "learner": {"kind": "tree", "leaves": 64}},
    "readings, forest": {"kind": "readings", "learner": "forest"},
    "sample": {"kind": "sample", "learner": "forest"},
    "averages": "averages",
    "local": "local",
    "fedavg": "fedavg",
    "theory": {"kind": "theory", "learner": "nb"},
    "forward": "forward",
    "forward, extent": {"kind": "forward", "weights": "extent"},
    "merge, extent": {"kind": "merge", "weights": "extent"},
    "merge": "merge",
    "footprints": "footprints",
}
ON_FURTHER_FLEETS = ("readings", "readings, forest", "averages", "fedavg", "merge", "footprints")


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
    data: dict[str, object] = {
        "fire": {"kind": "fire", "readings_per_round": 200},
        "led24": {"kind": "led", "attributes": 24, "readings_per_round": 200},
    }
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
    network = {
        "layout": {"kind": "grid", "count": NODES, "area": ["200 m", "200 m"]},
        "sink": ["100 m", "0 m"],
        "channel": {"kind": "disk", "range": "50 m"},
    }
    strategies = {name: STRATEGIES[name] for name in ON_FURTHER_FLEETS}
    return {
        name: {"rounds": 1, "data": own, "network": network, "strategies": strategies}
        for name, own in data.items()
    }


def measure(scenarios: dict[str, object], overrides: dict[str, object]) -> pd.DataFrame:
    """The means over the seeds, with the radio energy of `readings` over each strategy's."""
    runs = [
        wm.run(scenario, {**overrides, "seed": seed}).summary.assign(fleet=name)
        for name, scenario in scenarios.items()
        for seed in range(1, SEEDS + 1)
    ]
    groups = pd.concat(runs).groupby(["fleet", "strategy"], sort=False)
    table = groups[["accuracy", "commonest_class_rate", "radio_energy_j", "max_message_bytes"]].mean()
    table.insert(1, "accuracy_sd", groups["accuracy"].std())
    energy = table["radio_energy_j"]
    table["saving"] = energy.xs("readings", level="strategy") / energy.where(energy > 0)
    return table.reset_index()


def draw(table: pd.DataFrame) -> Figure:
    figure, look = Figure(figsize=(WIDTH, 6.2), layout="constrained"), looks(STRATEGIES)
    for axes, (fleet, rows) in zip(figure.subplots(2, 2).flat, table.groupby("fleet"), strict=True):
        for row in rows.itertuples():
            style = {"color": look[row.strategy]["color"], "label": row.strategy}
            if row.radio_energy_j > 0:
                # Hollow, since several strategies land on nearly the same spot.
                point = (1000 * row.radio_energy_j, 100 * row.accuracy)
                axes.plot(*point, look[row.strategy]["marker"], markerfacecolor="none", markersize=7, **style)
            else:
                axes.axhline(100 * row.accuracy, linestyle="--", linewidth=1, **style)
        rate = 100 * rows["commonest_class_rate"].mean()
        axes.axhline(rate, color="grey", linestyle=":", linewidth=1, label="commonest class")
        axes.set(
            xscale="log", title=fleet, xlabel="Radio energy (mJ)", ylabel="Accuracy on the test file (%)"
        )
        axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def main() -> None:
    if not SHARED.is_dir():
        print("results/fleets is left as it is: the data in ../shared is absent.", file=sys.stderr)
        return
    OUT.mkdir(exist_ok=True)
    table = measure(
        {name: SHARED / "fleets" / name / "scenario.yaml" for name in FLEETS}, {"strategies": STRATEGIES}
    )
    table.to_csv(OUT / "fleets.csv", index=False, float_format="%.4g")
    with mpl.rc_context(SETTINGS):
        draw(table).savefig(OUT / "fleets.png")
    with TemporaryDirectory() as folder:
        measure(further_fleets(Path(folder)), {}).to_csv(
            OUT / "further.csv", index=False, float_format="%.4g"
        )


if __name__ == "__main__":
    main()
