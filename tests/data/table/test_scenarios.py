"""Tables through the whole simulator."""

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.events import RoundEnded
from wsnmerge.simulation.run import simulate

STRATEGIES = ["readings", "sample", "averages", "local", "forward", "merge", "footprints", "fedavg", "theory"]


def scenario(path, rounds, **data):
    return {
        "rounds": rounds,
        "period": "1 h",
        "data": {"kind": "file", "path": str(path), "node": "node", "label": "label", **data},
        "network": {
            "layout": {"kind": "grid", "count": 6, "area": ["60 m", "40 m"]},
            "sink": ["0 m", "0 m"],
            "channel": {"kind": "disk", "range": "32 m"},
        },
        "strategies": {name: name for name in STRATEGIES},
    }


def awkward_rows():
    """Four hours. Node c sees one class, d has two rows, e never has `v`, and a sixth node has no rows."""
    rng, rows = np.random.default_rng(0), []
    for minute in range(0, 240, 3):
        for node in "abcde" if minute in (0, 90) else "abce":
            v, sky = rng.random() / (2 if node == "c" else 1), rng.choice(["sun", "rain", "fog", ""])
            shown = "" if node == "e" or rng.random() < 0.05 else v
            label = "wet" if node != "c" and (v > 0.5 or sky == "rain") else "dry"
            rows.append([f"2024-01-01 {minute // 60:02}:{minute % 60:02}", node, shown, 7, sky, label])
    return rows


def as_csv(rows):
    return "time,node,v,stuck,sky,label\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("split", ["time", "random", "node"])
def test_awkward_data_runs_under_every_strategy(split, write):
    result = wm.run(scenario(write(as_csv(awkward_rows())), 5, split=split, readings_per_round=20))

    accuracy = result.rounds.pivot(index="round", columns="strategy", values="accuracy")
    assert sorted(accuracy.columns) == sorted(STRATEGIES)
    assert accuracy.loc[:3].notna().all().all()  # The rows end in round 3 or 4, by the split.
    assert (accuracy.drop(columns="local").loc[2] > 0.5).all()
    assert set(result.summary["split"]) == {split}


def test_a_table_of_one_class_runs_under_every_strategy(write):
    rows = [[*row[:-1], "dry"] for row in awkward_rows()]

    summary = wm.run(scenario(write(as_csv(rows)), 1)).summary.set_index("strategy")

    assert (summary["accuracy"].drop("local") == 1).all()


class Tapped:
    """A strategy whose messages are kept, round by round."""

    detect = period = None

    def __init__(self, strategy):
        self.strategy, self.rounds = strategy, [[]]

    def deploy(self, deployment):
        exchange = self.strategy.deploy(deployment)
        compose = exchange.compose

        def keep(node, *arguments):
            self.rounds[-1].append((node, compose(node, *arguments)))
            return self.rounds[-1][-1][1]

        exchange.compose = keep
        return exchange


def messages(written):
    settings = load(written)
    world = build_world(settings, read_inputs(settings), 1)
    taps = {name: Tapped(strategy) for name, strategy in settings.strategies.items() if name != "local"}
    for tap in taps.values():
        simulate(world, tap, lambda run, tap=tap: run.events.on(RoundEnded, lambda _: tap.rounds.append([])))
    return {name: tap.rounds for name, tap in taps.items()}


RANGES = {"v": [0, 1], "stuck": [0, 10], "sky": ["sun", "rain", "fog"]}


def spoilt(rows):
    return [
        [*row[:2], -500 * index, index, "snow", "dry" if index % 3 else "wet"]
        for index, row in enumerate(rows)
    ]


@pytest.mark.parametrize("label", ["label", {"column": "v", "bins": [0.5], "ahead": "30 min"}])
def test_later_rows_change_no_message_sent_so_far(label, write):
    rows = awkward_rows()
    past = [row for row in rows if row[0] < "2024-01-01 02:00"]
    logs = [write(as_csv(rows), "a.csv"), write(as_csv(past + spoilt(rows[len(past) :])), "b.csv")]

    before, after = (
        messages(scenario(log, 3, ranges=RANGES, attributes=list(RANGES), label=label)) for log in logs
    )

    for name in before:
        assert any(payload for _, payload in before[name][1])
        assert before[name][:2] == after[name][:2]
        assert before[name][2] != after[name][2]


def test_test_rows_change_no_message(write):
    rows = awkward_rows()
    log = write(as_csv(rows))
    tests = [
        write(as_csv(rows[:50]), "a.csv"),
        write(as_csv(spoilt(rows)) + "2024-01-02,a,1,1,hail,icy\n", "b.csv"),
    ]

    before, after = (messages(scenario(log, 2, test=str(test))) for test in tests)

    assert before == after
    assert all(any(payload for _, payload in rounds[0]) for rounds in before.values())


@pytest.mark.shared
def test_weather_stations_run_from_a_scenario_alone(shared):
    folder = shared / "data/weatherAUS"
    data = {
        "kind": "file",
        "path": str(folder / "weatherAUS.csv.gz"),
        "node": "Location",
        "label": "RainTomorrow",
    }
    network = {
        "layout": {"kind": "file", "path": str(folder / "locationsAUS.csv")},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "1500 km"},
        "radio": "cc2420",
    }
    data["split"] = {"kind": "time", "start": "2015-01-01"}

    result = wm.run(
        {"rounds": 2, "period": "30 d", "data": data, "network": network, "strategies": {"all": "readings"}}
    )

    assert len(result.nodes) == 49
    assert result.summary["accuracy"][0] > 0.97
    assert any("'RISK_MM' gives the label away" in note for note in result.notes)


@pytest.mark.shared
def test_the_algerian_fires_run_from_a_scenario_alone(shared):
    path = shared / "data/algerian_fires/Algerian_forest_fires_dataset_UPDATE.csv"

    settings = scenario(path, 1, node="section", label="Classes", positive="fire")
    with pytest.raises(wm.InputError, match=r"seems to be a log.*time: \[year, month, day\]"):
        wm.run(settings)

    result = wm.run(settings, {"data.time": "none"})

    assert result.summary.set_index("strategy")["accuracy"]["readings"] > 0.9
    assert any("line 171" in note for note in result.notes)
