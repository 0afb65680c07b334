"""Sinks that fail, under every MAC and routing."""

import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, events, run

MACS = {
    "ideal": {"mac": "ideal"},
    "tdma": {"mac": "tdma"},
    "csma": {"mac": {"kind": "csma", "idle_listening": 1}},
    "lpl": {"mac": "lpl"},
    "tsch": {"mac": "tsch"},
    "lorawan": {"mac": {"kind": "lorawan", "channels": 8}, "radio": "sx1262"},
}
ROUTINGS = ["min-hop", "etx", "min-energy", "energy-aware", "direct", "leach"]
PAIRS = [
    *((mac, "direct" if mac == "lorawan" else "min-hop") for mac in MACS),
    *(("csma", routing) for routing in ROUTINGS[1:]),
    *((mac, "rpl") for mac in ("ideal", "csma", "lpl", "tsch")),
]


def site(mac="ideal", routing="direct", sinks=(0,), reach=60, **failure):
    return {
        "layout": {"kind": "line", "count": 3, "spacing": "10 m"},
        "sinks": [[f"{x} m", "0 m"] for x in sinks],
        "channel": {"kind": "disk", "range": f"{reach} m"},
        "radio": "cc2420",
        "battery": {"capacity": "10 kJ"},
        "routing": routing,
        "failures": {"kind": "scripted", "nodes": ["sink 1" if sinks[1:] else "sink"], **failure}
        if failure
        else None,
        **MACS[mac],
    }


def delivered(trace=None, **network):
    record = run(Census(8, back=8), 8, 1800.0, trace=trace, timing="continuous", **network)
    if trace:
        check_balances(record, trace)
    return record, record.rounds["delivery_ratio"].tolist()


@pytest.mark.parametrize(("mac", "routing"), PAIRS)
def test_an_outage_of_the_only_sink_for_half_the_run_halves_delivery(mac, routing):
    trace = []
    _, rounds = delivered(trace, **site(mac, routing, round=2, rounds=4))
    # Routes are repaired in round 6.
    assert rounds[:5] == [1, 0, 0, 0, 0] and set(rounds[6:]) == {1}
    acts = events(trace, "compose", "sink") + events(trace, "send", "sink")
    assert not [each for each in acts if 2 <= each["round"] <= 5]
    assert [each["round"] for kind in ("crash", "recover") for each in events(trace, kind, "sink")] == [2, 6]


@pytest.mark.parametrize(("mac", "routing"), PAIRS)
def test_nodes_fall_back_on_a_second_sink(mac, routing):
    trace = []
    _, rounds = delivered(trace, **site(mac, routing, (0, 55), round=5))
    assert rounds[5:] == [1, 1, 1]  # In round 5, routes may be under repair.
    assert mac not in ("ideal", "lorawan") or routing == "rpl" or rounds[4] == 1


def test_a_given_tree_has_no_other_way():
    routing = {"kind": "given", "parents": {"1": "sink 1", "2": "1", "3": "sink 2"}}
    assert delivered(**site("ideal", routing, (0, 55), round=5))[1] == pytest.approx([1] * 4 + [1 / 3] * 4)


def test_lorawan_nodes_cannot_tell_and_send_in_vain():
    summaries = [run(Census(8), 8, 600.0, **site("lorawan", **down)).summary for down in ({}, {"round": 5})]
    assert summaries[1]["delivery_ratio"] == 0.5 and summaries[1]["lost_no_route"] == 12
    assert summaries[1]["energy_j"] == pytest.approx(summaries[0]["energy_j"])


@pytest.mark.parametrize("mac", ["ideal", "lorawan"])
def test_skipping_follows_an_outage(mac):
    network = site(mac, round=101, rounds=200)
    result = wm.run({"rounds": 400, "skip": "auto", "network": network, "strategies": {"plain": "packets"}})
    assert result.summary["rounds_projected"][0] > 200
    assert result.summary["delivery_ratio"][0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("routing", "sinks", "only"),
    [
        ("direct", (0, 40), ["sink 1", "", "sink 2"]),
        ("etx", (0, 40), [""] * 3),
        ("etx", (0, 90), ["sink 1"] * 3),
    ],
)
def test_the_nodes_that_depend_on_one_sink_are_named(routing, sinks, only):
    record = run(Census(8), **site("ideal", routing, sinks, reach=21))
    assert record.nodes["only_sink"].tolist() == only
    assert any("depend on a single sink" in note for note in record.notes) == any(only)


def test_a_wrong_name_is_refused_with_the_right_one():
    with pytest.raises(wm.InputError, match=r"Did you mean 'sink [12]'"):
        run(
            Census(8),
            **site(sinks=(0, 40)) | {"failures": {"kind": "scripted", "nodes": ["sink"], "round": 2}},
        )


def test_the_replay_keeps_a_sink_down():
    scenario = {"rounds": 3, "network": site(round=2), "strategies": {"plain": "packets"}}
    rounds = wm.run(scenario, replay=True).replay.data["strategies"]["plain"]["rounds"]
    assert [each["down"] for each in rounds] == [[], [], [[3, "crash"]]]
