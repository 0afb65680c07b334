"""A strategy with a period of its own must do what it does in a scenario of that period."""

import pytest

import wsnmerge as wm

pytest_plugins = ["tests.fixtures"]

FOREST = {
    "duration": "4 d",
    "data": {"kind": "wildfire", "interval": "30 min", "fires_per_year": 400, "lasts": "3 h"},
    "network": {"layout": {"kind": "line", "count": 3, "spacing": "40 m"}, "mote": "telosb"},
}


def run(period, strategy, **more):
    return wm.run(FOREST | {"period": period, "strategies": {"tried": strategy}}, more)


@pytest.mark.parametrize("mac", ["ideal", "tdma"])
@pytest.mark.parametrize(("own", "period"), [("6 h", "2 d"), ("2 d", "6 h")])
def test_it_sends_the_same_whatever_the_rounds(mac, own, period):
    changes = {"network.mac": mac, "data.labels": {"share": 0.9}}
    alone, among = (
        run(own, "readings", **changes),
        run(period, {"kind": "readings", "period": own}, **changes),
    )
    same = ["bytes_sent", "transmissions", "delivery_ratio", "radio_energy_j"]
    assert among.summary.loc[0, same].tolist() == pytest.approx(alone.summary.loc[0, same].tolist())
    assert len(among.rounds) == (2 if period == "2 d" else 16)


def test_the_sink_keeps_its_model_between_reports():
    accuracy = run("1 d", {"kind": "readings", "period": "2 d"}).rounds["accuracy"]
    assert accuracy[0] == 0
    assert accuracy[1:].min() > 0.5


def test_rows_without_times_and_bare_packets_are_spread_over_the_waves():
    base = {"rounds": 2, "network": {"layout": {"kind": "line", "count": 1}}}
    for data, kind, factor in ((None, "packets", 4), ("fire", "readings", 1)):
        strategies = {"once": kind, "often": {"kind": kind, "period": "15 min"}}
        once, often = wm.run(base | {"data": data, "strategies": strategies}).summary["max_message_bytes"]
        assert often == pytest.approx(once * factor / 4, abs=4)


def test_readings_that_leave_sooner_raise_alarms_sooner():
    rule = {"kind": "rule", "when": "temperature > 50", "detect": "sink"}
    at_node = run("1 d", rule | {"detect": "node"}, alarms={}).alarms
    hourly = run("1 d", rule | {"period": "1 h"}, alarms={}).alarms
    assert len(at_node) > 3
    wanted = sorted((at_node["raised_s"] // 3600 + 1) * 3600)
    assert sorted(hourly["arrived_s"]) == pytest.approx(wanted, abs=5)


@pytest.mark.parametrize(
    ("strategy", "advice"),
    [
        ({"kind": "packed", "period": "5 h"}, "divide the scenario's 1 day, or be a multiple. Write 288 min"),
        ({"kind": "packed", "period": "5 d"}, "ends before the first report"),
        ({"kind": "packed", "period": "1 ms"}, "over 1,000,000 reports"),
        ({"kind": "local", "period": "1 h"}, "no effect"),
        ({"kind": "merge", "period": "1 h", "min_change": 0.1}, "`min_change`"),
    ],
)
def test_a_period_that_cannot_work_is_refused(strategy, advice):
    with pytest.raises(wm.InputError, match=advice):
        run("1 d", strategy)


@pytest.mark.parametrize("kind", ["merge", "averages"])
def test_the_cap_allows_for_the_readings_of_several_rounds(kind):
    strategies = {guard: {"kind": kind, "guard": guard, "period": "4 h"} for guard in ("none", "cap")}
    data = {"kind": "fire", "readings_per_round": 30, "test_rows": 300}
    network = {"layout": {"kind": "grid", "count": 9}}
    models = wm.run({"rounds": 4, "data": data, "network": network, "strategies": strategies}).models
    assert models["cap"] == models["none"]


def test_a_report_holds_no_reading_of_a_round_that_its_node_sat_out(own_plugins):
    class Nap(wm.Application, kind="nap"):
        def run(self, node):
            node.active = False
            yield node.env.timeout(3000)
            node.active = True

    scenario = {
        "rounds": 2,
        "data": {"kind": "fire", "readings_per_round": 30, "test_rows": 10},
        "network": {"layout": {"kind": "line", "count": 1}},
        "applications": {"nap": "nap"},
        "strategies": {"hourly": "readings", "once": {"kind": "readings", "period": "2 h"}},
    }
    hourly, once = wm.run(scenario).summary["bytes_sent"]
    assert once == hourly  # Both send the second hour's readings, and no others.


def test_a_death_after_the_last_report_is_no_projection():
    mote = {"kind": "telosb", "sense": "0 J", "sleep": "1 mW"}
    network = {"layout": {"kind": "line", "count": 1}, "mote": mote, "battery": "27 J"}
    strategies = {"it": {"kind": "packets", "period": "6 h"}}
    row = wm.run({"rounds": 11, "network": network, "strategies": strategies}).summary.iloc[0]
    assert row["first_death_days"] == pytest.approx(27_000 / 86_400, rel=1e-3)
    assert not row["first_death_projected"]
