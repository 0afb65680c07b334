"""`plan` against hand calculations, and against trying every subset."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.studies import planning

pytest_plugins = ["tests.fixtures"]

ROW = """\
# Two gateways do. Taking the one that hears the most first, at 2.5 km, would need three.
duration: 2 d
period: 1 h

network:
  layout:
    kind: points
    names: [n0, n1, n2, n3, n4, n5]
    positions: [[0, 0], [1000, 0], [2000, 0], [3000, 0], [4000, 0], [5000, 0]]
  channel: {kind: disk, range: 1.6 km}  # From the survey.
  radio: sx1262
  mac: lorawan
  battery: {cell: li-socl2-aa}

prices: {node: 30, gateway: 400, cell: 4}
plan:
  candidates: [[1 km, 10 m], [2.5 km, 10 m], [4 km, 10 m]]

strategies:
  hourly: {kind: packets, size: 8 B, arrivals: uniform}
"""
CHANNEL = {"kind": "log-normal", "loss": "100 dB", "exponent": 2, "shadowing": "0 dB", "asymmetry": "0 dB"}


def site(nodes, candidates, channel=CHANNEL, mac="lorawan", **plan):
    """At 14 dBm and factor 12, an uplink over d metres has 56.5 dB - 20 log10(d) to spare."""
    layout = {"kind": "points", "names": [f"n{n}" for n in range(len(nodes))], "positions": nodes}
    if isinstance(candidates, list):
        candidates = [[f"{x} m", f"{y} m"] for x, y in candidates]
    return {
        "rounds": 1,
        "network": {"layout": layout, "channel": channel, "radio": "sx1262", "mac": mac},
        "plan": {"candidates": candidates, **plan},
        "strategies": {"plain": {"kind": "packets", "size": "7 B"}},
    }


def chosen(planned):
    return planned.candidates.dropna()[["x_m", "y_m"]].to_numpy().tolist()


@pytest.fixture
def no_map(monkeypatch):
    monkeypatch.setattr("wsnmerge.report.maps.margin_map", lambda *_: b"map")


def test_the_command_writes_the_scenario_with_its_gateways_and_a_map(command):
    Path("row.yaml").write_text(ROW)
    done = command("plan", "row.yaml", "--set", "duration=3 h")
    assert done.status == 0 and "No plan has fewer." in " ".join(done.out.split()) and "100.0%" in done.out
    assert "1,004" in done.out  # 6 * (30 + 4) + 2 * 400
    assert "single sink" in done.err and "nodes.csv" not in done.err and "no effect, since" not in done.err
    assert "`plan` has no effect" in command("check", "row.yaml").err
    text = Path("planned.yaml").read_text()
    assert "sinks: [[1000 m, 10 m], [4000 m, 10 m]]" in text and "duration: 3 h" in text
    assert text.startswith("# Two gateways do.") and "# From the survey." in text
    assert Path("planned.png").read_bytes().startswith(b"\x89PNG")
    assert wm.run("planned.yaml").nodes["parent"].tolist() == ["sink 1"] * 3 + ["sink 2"] * 3


@pytest.mark.parametrize("taken", ["planned.yaml", "planned.png"])
def test_nothing_is_overwritten_without_force(command, no_map, taken):
    Path("row.yaml").write_text(ROW)
    Path(taken).write_text("mine")
    done = command("plan", "row.yaml")
    assert done.status == 2 and "--force" in done.err and Path(taken).read_text() == "mine"
    assert command("plan", "row.yaml", "--force").status == 0 and Path(taken).read_text() != "mine"


def test_a_refusal_names_the_nodes_and_what_they_lack(command):
    Path("row.yaml").write_text(ROW)
    done = command("plan", "row.yaml", "--set", "plan.cover=2")
    assert done.status == 2 and "misses n0 by 900.1 m, n5 by 900.1 m." in done.err
    assert "or lower plan.cover." in done.err  # A disk has no margin.
    assert not Path("planned.yaml").exists()
    # At 10 km the uplink lacks 23.5 dB, and the margin is 10 more.
    with pytest.raises(wm.InputError, match=r"1 of 2 nodes.* n1 by 33.5 dB"):
        wm.plan(site([[10, 0], [9999, 0]], [(0, 0)], mac={"kind": "lorawan", "gateway_power": "30 dBm"}))


def test_a_node_must_also_hear_its_gateway():
    # At 100 m the uplink has 16.5 dB. A reply at 10 dBm arrives with -130 dBm, 7 above a node's floor.
    scenario = site([[100, 0]], [(0, 0)], mac={"kind": "lorawan", "gateway_power": "10 dBm"})
    with pytest.raises(wm.InputError, match=r"n0 by 3(\.1)? dB"):
        wm.plan(scenario)
    node = wm.plan(scenario, {"plan.margin": "6 dB"}).nodes.iloc[0]
    assert (node["uplink_margin_db"], node["downlink_margin_db"]) == pytest.approx((16.5, 7), abs=0.11)


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_equals_trying_every_subset(seed):
    rng, needed = np.random.default_rng(seed), 1 + seed % 2
    nodes, places = rng.integers(500, size=(8, 2)).tolist(), rng.integers(500, size=(9, 2)).tolist()
    scenario = site(
        nodes, places, cover=needed, margin="5 dB", mac={"kind": "lorawan", "gateway_power": "14 dBm"}
    )

    def covers(subset):  # The downlink decides: 14 dBm, less the loss, against -137 dBm and the margin.
        return all(
            sum(math.dist(node, each) <= 10 ** (46 / 20) for each in subset) >= needed for node in nodes
        )

    subsets = (each for size in range(1, 10) for each in itertools.combinations(places, size))
    if best := next(filter(covers, subsets), None):
        ours = chosen(wm.plan(scenario))
        assert len(ours) == len(best) and covers(ours)
    else:
        with pytest.raises(wm.InputError, match="No plan exists"):
            wm.plan(scenario)


@pytest.mark.parametrize("seed", range(20))
def test_of_equal_plans_the_hungriest_node_spends_least(seed):
    rng, needed = np.random.default_rng(seed), 1 + seed % 2
    energy = rng.integers(1, 12, size=(7, 10)).astype(float)
    reaches = energy <= np.maximum(np.sort(energy)[:, [needed - 1]], 7)
    subsets = (list(each) for size in range(1, 11) for each in itertools.combinations(range(10), size))
    valid = (each for each in subsets if reaches[:, each].sum(axis=1).min() >= needed)
    best = min((len(each), energy[:, each].min(axis=1).max()) for each in valid)
    found = planning.fewest(reaches, energy, needed, 60)
    assert (found.chosen.sum(), energy[:, found.chosen].min(axis=1).max()) == best
    assert found.at_least == best[0] and found.lives_longest


@pytest.mark.parametrize("seed", range(3))
def test_a_shadowed_site_keeps_its_margin_when_run_and_owes_nothing_to_luck(seed):
    nodes = np.random.default_rng(seed).integers(500, size=(25, 2)).tolist()
    scenario = site(nodes, {"spacing": "70 m"}, CHANNEL | {"shadowing": "4 dB", "asymmetry": "2 dB"})
    planned = wm.plan(scenario | {"seed": seed}).scenario
    for changes in ({}, {"network.channel": CHANNEL}):
        assert wm.run(planned, changes).nodes["link_margin_db"].min() >= 10


def test_the_gateway_stands_where_the_nodes_last_longest():
    planned = wm.plan(site([[0, 0], [100, 0]], [(-30, 0), (130, 0), (50, 0), (0, 90)]))
    assert chosen(planned) == [[50, 0]]


def test_a_search_that_runs_out_of_time_says_how_far_it_is_from_the_bound(monkeypatch):
    solve = planning.milp

    def cut_short(*arguments, **options):
        found = solve(*arguments, **options)
        found.update(status=1, mip_dual_bound=0.7)
        return found

    monkeypatch.setattr(planning, "milp", cut_short)
    finding = wm.plan(site([[0, 0], [900, 0]], [(10, 0), (890, 0)])).finding
    assert "no plan has fewer than 1, so 1 at most could be saved" in finding


def test_without_any_time_there_is_still_a_plan():
    reaches = np.random.default_rng(0).random((60, 40)) < 0.3
    found = planning.fewest(reaches, np.ones(reaches.shape), 2, 0)
    assert reaches[:, found.chosen].sum(axis=1).min() >= 2 and found.at_least < found.chosen.sum() < 20


def test_a_spacing_lays_a_grid_over_the_nodes():
    planned = wm.plan(site([[0, 0], [400, 200]], {"spacing": "200 m"}))
    assert planned.candidates[["x_m", "y_m"]].to_numpy().tolist() == [
        [x, y] for x in (0, 200, 400) for y in (0, 200)
    ]
    assert chosen(planned) == [[0, 0], [400, 200]]


def test_files_in_degrees_are_planned_into_another_folder(command, no_map):
    Path("nodes.csv").write_text("node,lat,lon\na,46.000,7.000\nb,46.001,7.001\nc,46.020,7.000\n")
    Path("roofs.csv").write_text("name;lat;lon\nbarn;46,0005;7,0005\nmill;46,01;7\nsilo;46,02;7,001\n")
    Path("site.yaml").write_text(
        "rounds: 1\nnetwork:\n  layout: {kind: file, path: nodes.csv}\n  sink: [0 m, 0 m]\n"
        "  channel: {kind: disk, range: 300 m}\n  radio: sx1262\n  mac: lorawan\n"
        "plan: {candidates: roofs.csv}\nstrategies: {plain: packets}\n"
        "sweep: {vary: {network.layout.path: [nodes.csv]}}\n"
    )
    done = command("plan", "site.yaml", "--out", "plans/first.yaml")
    assert done.status == 0 and "barn" in done.out and "silo" in done.out and "mill" not in done.out
    text = Path("plans/first.yaml").read_text()
    assert "{latitude: 46.0005, longitude: 7.0005}" in text and "sink:" not in text
    assert text.count("../nodes.csv") == 2 and "../roofs.csv" in text
    assert wm.run("plans/first.yaml").summary["delivery_ratio"][0] == 1


def test_the_trial_shows_that_cover_is_not_capacity():
    crowd = site([[50, 0]] * 40, [(0, 0)], mac={"kind": "lorawan", "channels": 1, "spread": "0 s"})
    assert wm.plan(crowd).trial["delivery_ratio"][0] == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"plan": None}, "Say where gateways could stand"),
        ({"plan.candidates": {"spacing": "1 mm"}}, "above the limit of 2,500"),
        ({"plan.candidates": {}}, "either a `path` or a `spacing`"),
        ({"plan.candidates": []}, "at least 1"),
        ({"plan.candidates": "roofs.csv"}, "There is no file"),
        ({"plan.candidates": ["barn"]}, "Write x and y"),
        ({"plan.candidates": [{"latitude": 46, "longitude": 7}]}, "no latitudes"),
        ({"plan.cover": 2}, "only 1 candidate"),
        ({"network.mac": "csma"}, "is for `lorawan`"),
        ({"network.channel": "disk"}, "how far a frame carries"),
        ({"network.mobility": "waypoints"}, "stand still"),
    ],
)
def test_what_cannot_be_planned_is_refused(changes, message):
    with pytest.raises(wm.InputError, match=message):
        wm.plan(site([[0, 0], [100, 100]], [(50, 50)]), changes)


def test_the_trial_lasts_until_each_strategy_has_reported():
    scenario = site([[0, 0]], [[10, 0]]) | {"rounds": 100}
    scenario["strategies"]["plain"]["period"] = "3 d"
    assert "played 72 rounds" in wm.plan(scenario).finding


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"plan.candidates": {"spacing": "1 m"}}, "3,721 candidates are above the limit"),  # 61 by 61
        ({"plan.candidates": [["9 km", "0 m"]]}, "No plan exists"),
        ({"plan.cover": 2}, "only 1 candidate"),
        ({"network.mac": "ideal"}, "is for `lorawan`"),
    ],
)
def test_check_finds_what_plan_refuses(changes, words):
    scenario = site([[0, 0], [60, 60]], [(30, 0)])
    assert not wm.check(scenario).errors
    (error,) = wm.check(scenario, changes).errors
    assert words in error.message
