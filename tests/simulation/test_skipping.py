"""Runs that skip, against the same runs in full."""

from functools import cache

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.worlds import events, line, tracing
from wsnmerge.network import NetworkSettings
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.spaces.algebra.schemes import Scheme, merge_impacts
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.packets import Packets

SUN = {"kind": "solar", "peak": "0.6 mW", "shade": 0.5}
LOSSY = {"kind": "log-normal", "exponent": 2.8, "shadowing": "2 dB"}
FIRES = {"kind": "wildfire", "interval": "20 min", "fires_per_year": 30, "test_rows": 50}
WATCH = {"timing": "continuous", "period": "6 h", "alarms": {"confirm": 1}}


def scenario(strategy="packets", rounds=800, network=(), **top):
    nodes = {
        "layout": {"kind": "grid", "count": 4, "area": ["60 m", "60 m"]},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "32 m"},
        "radio": "cc2420",
        "mote": "nrf52840",
        "battery": {"capacity": "20 J", "spread": 0.3},
    }
    return {"rounds": rounds, "network": nodes | dict(network), "strategies": {"it": strategy}, **top}


BULKY = {"kind": "packets", "size": "1 kB"}
SCENARIOS = {
    "relays die first": scenario(BULKY, network={"mac": "tdma"}),
    "lossy csma": scenario(
        {"kind": "packets", "size": "50 B"},
        network={"mac": {"kind": "csma", "spread": "50 ms", "pause": "5 ms"}, "channel": LOSSY},
    ),
    "crashes": scenario(
        BULKY,
        network={
            "mac": {"kind": "tdma"},
            "routing": {"kind": "etx", "repair": "1 d"},
            "failures": [{"kind": "random", "chance": 0.001, "rounds": 60}],
        },
    ),
    "sun and restarts": scenario(
        network={
            "mote": {"kind": "cc2652", "sleep": "0.2 mW"},
            "harvest": SUN | {"restart": 0.5},
            "battery": {"capacity": "100 J", "self_discharge": 2},
        }
    ),
    "winter": scenario(
        rounds=1000,
        period="6 h",
        timing="continuous",
        network={
            "mote": {"kind": "stm32wl", "sleep": "0.3 mW"},
            "harvest": {
                "kind": "weather",
                "panel": "5 mW",
                "latitude": 55,
                "cloudiness": 0.4,
                "start": "09-01",
            },
            "battery": {
                "cell": {"kind": "li-ion-18650", "capacity": "800 J"},
                "spread": 0.2,
            },
        },
    ),
    "drift": scenario(
        {"kind": "averages", "history": {"kind": "stream", "beta": 0.8}},
        rounds=350,
        data={
            "kind": "fire",
            "readings_per_round": 20,
            "test_rows": 100,
            "drift": {"kind": "abrupt", "round": 100},
        },
        network={"mote": "telosb", "battery": {"capacity": "25 J", "spread": 0.2}},
    ),
    "sending on change": scenario(
        {"kind": "averages", "min_change": 0.9},
        rounds=450,
        data={"kind": "fire", "readings_per_round": 80, "test_rows": 20},
        network={"max_silence": 5, "radio": "lora", "battery": "15 J"},
    ),
    "a rule watches": scenario(
        {"kind": "rule", "when": "smoke > 60"},
        rounds=450,
        data=FIRES,
        network={"battery": {"capacity": "75 J", "spread": 0.3}},
        **WATCH,
    ),
    "nodes learn fires": scenario(
        {"kind": "averages", "history": {"kind": "stream", "beta": 0.9}},
        rounds=400,
        data=FIRES | {"labels": {"delay": "1 d"}},
        network={"battery": {"capacity": "80 J", "spread": 0.1}},
        **WATCH,
    ),
    "the sink watches in the sun": scenario(
        {"kind": "readings", "history": {"kind": "window", "size": 12}},
        rounds=500,
        data=FIRES | {"fires_per_year": 20},
        network={"harvest": SUN | {"peak": "15 µW"}, "battery": {"capacity": "60 J", "spread": 0.2}},
        **WATCH,
    ),
}


@cache
def both(name):
    if name == "winter":
        pytest.importorskip("pvlib")
    return wm.run(SCENARIOS[name]), wm.run(SCENARIOS[name] | {"skip": "auto"})


@pytest.mark.parametrize("name", SCENARIOS)
def test_skipping_gives_the_lives_and_the_events_of_a_full_run(name):
    full, short = both(name)
    whole, summary, nodes = full.summary.iloc[0], short.summary.iloc[0], short.nodes
    assert summary["rounds_projected"] == short.rounds["projected"].sum() > 0.3 * whole["rounds_run"]
    assert full.nodes["death_round"].notna().any()
    assert nodes["life_days"].tolist() == pytest.approx(full.nodes["life_days"].tolist(), rel=0.02)
    for column in ("energy_j", "delivery_ratio", "duty_cycle", "days_without_power", "lowest_charge"):
        assert summary.get(column, 0) == pytest.approx(
            whole.get(column, 0), rel=0.02, abs=1e-8, nan_ok=True
        ), column
    assert summary["accuracy"] == pytest.approx(whole["accuracy"], abs=0.03, nan_ok=True)
    assert summary["messages"] == pytest.approx(whole["messages"], rel=0.03)
    if "events" in whole:
        assert whole["events_detected"] > 0
        assert short.events["arrived_s"].tolist() == pytest.approx(
            full.events["arrived_s"].tolist(), abs=1, nan_ok=True
        )
        assert whole["false_alarms_per_week"] <= summary["false_alarms_per_week_at_most"] * (1 + 1e-9)
    if whole.get("detection") == "rule":
        assert summary["false_alarms"] == whole["false_alarms"] > 0


@pytest.mark.parametrize("name", SCENARIOS)
def test_projected_rounds_keep_the_books(name):
    short = both(name)[1]
    nodes, summary = short.nodes, short.summary.iloc[0]
    lost = nodes["battery_j"] + nodes["harvested_j"] - nodes["remaining_j"]
    assert nodes["energy_j"].tolist() == pytest.approx(lost.tolist())
    assert short.rounds["round"].tolist() == list(range(1, SCENARIOS[name]["rounds"] + 1))
    assert short.rounds["energy_j"].sum() == pytest.approx(summary["energy_j"])
    assert summary["messages"] == summary["messages_delivered"] + summary.filter(like="lost_").sum()
    assert short.rounds.query("projected")["accuracy"].isna().all()
    assert any("are estimates" in note for note in short.notes)


@pytest.mark.parametrize("aim", [{"event_recall": 0.7}, {"false_alarms_per_week": 0.2}])
def test_a_learned_threshold_is_scored_from_the_round_in_which_a_full_run_sets_it(aim):
    rule, data = {"kind": "rule", "when": "smoke > ?", **aim}, FIRES | {"fires_per_year": 20}
    written = scenario(rule, 220, {"battery": "1 kJ"}, data=data, **WATCH)
    full, short = (wm.run(written, {"skip": skip}).summary.iloc[0] for skip in ("none", "auto"))
    assert 0.2 < full["accuracy"] < 0.8  # The rounds without a threshold count as wrong.
    assert short["accuracy"] == pytest.approx(full["accuracy"], abs=0.01)
    assert short["rounds_projected"] > 50


def test_shelf_life_by_hand():
    network = {
        "layout": {"kind": "line", "count": 1, "spacing": "10 m"},
        "sink": ["0 m", "0 m"],
        "mote": {"kind": "nrf52840", "sleep": "10 µW"},
        "battery": {"capacity": "1000 J", "self_discharge": 0.2},
    }
    packets = {"plain": {"kind": "packets", "size": "10 B"}}
    result = wm.run({"duration": "3 years", "skip": "auto", "network": network, "strategies": packets})
    # A year takes 315.6 J asleep and 200 J by self-discharge, and the radio adds 0.1 J.
    assert result.summary["first_death_days"][0] == pytest.approx(365.25 * 1000 / 515.67, rel=1e-3)
    assert result.nodes["self_discharge_j"][0] == pytest.approx(1000 * 200 / 515.67, rel=1e-3)
    assert result.summary["rounds_projected"][0] > 0.98 * 3 * 8766


def test_routes_that_keep_changing_are_simulated_in_full():
    result = wm.run(scenario(rounds=60, network={"routing": "energy-aware"}, skip="auto"))
    assert result.summary["rounds_projected"][0] == 0
    assert any("projected no round" in note for note in result.notes)


@pytest.mark.parametrize("history", [{"kind": "stream", "beta": 0.9}, "chain", "window", "stream"])
def test_a_history_fades_over_projected_rounds_as_over_simulated_ones(history):
    fire, calm = np.eye(2)
    played, skipped = (Memory(Scheme.choose(history), merge_impacts) for _ in range(2))
    for result in [fire] + [calm] * 4:
        played.update(result), skipped.update(result)
    skipped.repeat(4, 30)
    for _ in range(30):
        played.update(calm)
    assert skipped.update(None) == pytest.approx(played.update(None))


def test_no_leap_begins_while_a_message_is_under_way():
    # 100 full frames take 0.4256 s, so about four rounds of a second in ten end with one on air.
    packets = Packets.choose({"kind": "packets", "size": f"{100 * 116} B", "arrivals": "uniform"})
    settings = NetworkSettings.model_validate(
        line(1, battery="100 kJ", mote={"kind": "telosb", "sleep": "5 W"})
    )
    trace, world = [], World(1, 3000, 1.0, None, settings, settings.place(1), None, None, skip=True)
    assert simulate(world, packets, tracing(trace)).summary["rounds_projected"] > 1000
    journeys = zip(events(trace, "compose"), events(trace, "deliver"), strict=False)
    assert max(end["time_s"] - start["time_s"] for start, end in journeys) < 2 * 0.4256
