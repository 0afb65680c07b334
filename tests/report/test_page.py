import re
from html import escape
from itertools import combinations

import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.results import load
from wsnmerge.results.overview import figure_text

NAMES = ["<script>", "$x_1^", "=1+1", "_a/x", "a long name " * 8 + "ends"]
SMALL = {
    "rounds": 3,
    "data": {"kind": "fire", "readings_per_round": 30},
    "network": {"layout": {"kind": "grid", "count": 4}},
}


def drawings(result, **style):
    """The figures, laid out but not saved."""
    figures = {name: result.figure(name, **style) for name in result.figures()}
    for name, figure in figures.items():
        assert_nothing_overlaps_or_is_cut_off(name, figure)
    return figures


def assert_nothing_overlaps_or_is_cut_off(name, figure):
    boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
    assert all(figure.bbox.padded(2).contains(*corner) for box in boxes for corner in box.corners()), name
    assert not any(one.padded(-1).overlaps(other.padded(-1)) for one, other in combinations(boxes, 2)), name
    for axis in (axis for plot in figure.axes for axis in (plot.xaxis, plot.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
        boxes = [label.get_window_extent() for at, label in ticks if low <= at <= high and label.get_text()]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2)), name


def legend(figure):
    return {
        text.get_text(): line
        for text, line in zip(figure.legends[0].texts, figure.legends[0].get_lines(), strict=True)
    }


def test_a_run_gives_one_offline_page_in_which_names_are_text(tmp_path):
    strategies = dict(zip(NAMES, ["readings", "local", "packets", "fedavg", "sample"], strict=True))
    result = wm.run(
        {**SMALL, "name": "<b>", "strategies": strategies}, {"data.positive": "fire"}, out=tmp_path
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page
    assert all(f">{escape(name)}</td>" in page for name in NAMES)
    assert page.index(escape(result.finding)) < page.index("<table")
    assert all(source.startswith(("data:", "#")) for source in re.findall(r'(?:src|href)="([^"]*)', page))
    figures = ["trade-off", "trade-off-events", "energy", "network", "accuracy", "lifetime", "models"]
    figures += ["memory", "confusion", "precision-recall"]
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"{name}.{ending}" for name in figures for ending in ("png", "pdf", "svg")
    } | {"strategies.tex"}
    assert list(load(tmp_path).summary["strategy"]) == NAMES


def test_twelve_strategies_fit_and_each_keeps_its_own_look():
    names = [*NAMES, *"abcdefg"]
    strategies = dict.fromkeys(names, "sample") | {"$x_1^": "local", "=1+1": "packets"}
    figures = drawings(wm.run({**SMALL, "strategies": strategies}))
    everyone = legend(figures["lifetime"])
    assert list(everyone)[:4] == NAMES[:4]
    assert len({line.get_color() for line in everyone.values()}) == 12
    assert len({line.get_marker() for line in everyone.values()}) == 12
    scored = legend(figures["trade-off"])
    assert "Commonest class" in scored
    assert all(scored[name].get_color() == everyone[name].get_color() for name in ("$x_1^", *"abcdefg"))


def test_a_sweep_is_drawn_around_its_failed_points():
    vary = {
        "strategies.b.budget": ["1 B", "58 B", "900 B"],
        "learner": ["tree", {"kind": "tree", "leaves": 2}],
    }
    sweep = {"replications": 2, "vary": vary, "demands": {"accuracy": 0.1}}
    result = wm.sweep({**SMALL, "strategies": {"a": "readings", "b": "sample"}, "sweep": sweep}, jobs=1)
    assert len(result.failures) == 2
    assert {"trade-off", "by-strategies-b-budget", "by-learner", "differences"} <= set(
        figures := drawings(result, style="paper", width="3.3in")
    )
    assert {round(figure.get_figwidth(), 6) for figure in figures.values()} == {3.3}
    assert figures["by-strategies-b-budget"].axes[-1].get_xlabel() == "Message budget of b (B)"


def test_decay_is_drawn_over_the_prediction():
    strategies = {"a": {"kind": "merge", "weights": "equal", "history": "chain"}, "b": "local"}
    figures = drawings(wm.decay({**SMALL, "strategies": strategies}, jobs=1))
    predicted, measured = figures["decay"].axes[0].lines[:2]
    assert [*predicted.get_ydata(), *measured.get_ydata()] == pytest.approx([1 / 2, 1 / 4, 1 / 4] * 2)
    assert "impact-map" in figures


def test_a_run_without_models_has_no_figures_of_them():
    line = {"rounds": 1, "network": {"layout": "line"}, "strategies": dict.fromkeys("abc", "packets")}
    assert set(drawings(wm.run(line))) == {"energy", "network"}


def test_the_ring_is_around_the_point_that_costs_least_money():
    one, two = [["0 m", "0 m"]], [["25 m", "50 m"], ["75 m", "50 m"]]
    sweep = {"replications": 1, "vary": {"network.sinks": [one, two]}, "demands": {"accuracy": 0.1}}
    settings = {"prices": {"gateway": 400}, "strategies": {"a": "readings"}, "sweep": sweep}
    result = wm.sweep(SMALL | settings, {"network.channel": {"kind": "disk", "range": "200 m"}}, jobs=1)
    far, near = result.points["energy_j"]
    (ring,) = (line for line in result.figure("trade-off").axes[0].lines if line.get_fillstyle() == "none")
    assert far > near and list(ring.get_xdata()) == [far]


def test_the_story_tells_of_outages_faults_and_every_number_of_sinks(tmp_path, monkeypatch):
    monkeypatch.setattr("wsnmerge.report.page.sections", lambda result: ())
    failures = [{"kind": "scripted", "nodes": ["1"], "round": 2}, {"kind": "random", "rounds": 2}]
    sinks = [[["50 m", "50 m"]], [["25 m", "50 m"], ["75 m", "50 m"]]]
    vary = {"network.sinks": sinks, "period": ["1 h", "2 h"], "data.faults.0.round": [1, 2]}
    changes = {"network.failures": failures, "data.faults": [{"kind": "stuck", "share": 0.25}]}
    scenario = SMALL | {"strategies": {"a": "packets"}, "sweep": {"replications": 1, "vary": vary}}
    wm.sweep(scenario, changes, jobs=1, out=tmp_path)
    story = " ".join(re.sub("</?dfn>", "", (tmp_path / "report.html").read_text(encoding="utf-8")).split())
    assert "to 1 to 2 sinks" in story and "simulated for 3 rounds." in story
    assert "An outage strikes node 1 in round 2, for good." in story
    assert "nodes at random, with a chance of 1% a round, for 2 rounds." in story
    assert "“stuck” strikes 25% of the nodes." in story and "packets of 116 B" in story


def test_tables_explain_only_what_they_show_and_no_energy_is_drawn_below_zero():
    network = {
        "layout": {"kind": "random", "count": 2, "area": ["1 km", "1 km"]},
        "channel": {"kind": "disk", "range": "2 km"},
    }
    sweep = {"replications": 2, "vary": {"strategies.a.size": ["8 B", "16 B"]}}
    result = wm.sweep(
        {"rounds": 1, "network": network, "strategies": {"a": "packets"}, "sweep": sweep}, jobs=1
    )
    assert "Pareto" not in result.overview() and result.points["energy_j_low"].max() < 0
    (bars,) = result.figure("by-strategies-a-size").axes[0].collections
    assert [bar[0, 1] for bar in bars.get_segments()] == [0, 0]
    assert figure_text(pd.Series({"energy_j": -0.5, "energy_j_high": 9.5}), "energy_j") == "-0.5 ± 10 J"
