"""Paired tests between the points of a sweep, and the tables that show them."""

import math

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.api.result import report
from wsnmerge.studies.statistics import holm

SIZE, ROUTING = "strategies.sized.size", "network.routing"
SCENARIO = {
    "rounds": 1,
    "network": {"layout": {"kind": "random", "count": 8}, "channel": {"kind": "disk", "range": "90 m"}},
    "strategies": {"sized": "packets", "fixed": {"kind": "packets", "size": "30 B"}},
    "sweep": {"replications": 3, "vary": {SIZE: ["10 B", "50 B"], ROUTING: ["min-hop", "min-energy"]}},
}


def compared(baseline):
    table = wm.sweep(SCENARIO, {"sweep.baseline": baseline, "sweep.replications": 1}, jobs=1).differences
    sides = ["strategy", SIZE, ROUTING, "versus", f"versus.{SIZE}", f"versus.{ROUTING}"]
    return [" ".join(row.dropna()) for _, row in table[sides].iterrows()]


def test_holms_correction_by_hand():
    # Sorted: 0.005 * 4, 0.01 * 3, 0.03 * 2, and 0.04, which may not fall below the one before.
    found = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert found == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert list(holm(np.array([0.6, 0.7]))) == [1, 1]


def test_two_routings_are_tested_in_pairs():
    vary = {ROUTING: ["min-hop", "min-energy", "direct"]}
    scenario = SCENARIO | {"strategies": {"sized": "packets"}, "sweep": {"replications": 3, "vary": vary}}
    result = wm.sweep(scenario, {"network.channel.range": "200 m", "network.sink": ["0 m", "-40 m"]}, jobs=1)
    joules = result.runs.pivot(index="replication", columns=ROUTING, values="energy_j")
    gaps = joules["min-energy"] - joules["min-hop"]
    t = abs(gaps.mean()) / gaps.std() * math.sqrt(3)
    plain = 1 - t / math.sqrt(2 + t * t)  # Student's distribution has this form at two degrees of freedom.
    table = result.differences
    assert list(table[ROUTING]) == ["min-energy", "direct"]
    assert set(table[f"versus.{ROUTING}"]) == {"min-hop"}
    assert set(table["p_value_of"]) == {"energy_j"}
    # Every node reaches the sink, so `direct` is `min-hop`, and the smaller p is doubled.
    assert 0 < plain < 0.5
    assert list(table["p_value"]) == pytest.approx([2 * plain, 1])


def test_accuracy_is_tested_where_there_is_one_and_only_on_the_same_rows():
    scenario = {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 20, "test_rows": 50},
        "network": {"layout": {"kind": "grid", "count": 4}},
        "strategies": {"means": "averages"},
        "sweep": {"replications": 2, "vary": {"data.test_rows": [50, 60], ROUTING: ["min-hop", "etx"]}},
    }
    table = wm.sweep(scenario, jobs=1).differences
    assert list(table["data.test_rows"]) == list(table["versus.data.test_rows"]) == [50, 60]
    assert set(table["p_value_of"]) == {"accuracy"}


def test_every_point_is_set_against_the_baseline():
    assert compared({ROUTING: "min-energy"}) == [
        "sized 10 B min-hop sized 10 B min-energy",
        "sized 50 B min-hop sized 50 B min-energy",
        "fixed min-hop fixed min-energy",
    ]
    assert compared("fixed") == [
        "sized 10 B min-hop fixed min-hop",
        "sized 10 B min-energy fixed min-energy",
        "sized 50 B min-hop fixed min-hop",
        "sized 50 B min-energy fixed min-energy",
        "fixed min-energy fixed min-hop",
    ]
    rows = compared({"strategy": "sized", SIZE: "50B", ROUTING: "min-hop"})
    assert len(rows) == 5
    assert all(row.endswith(" sized 50 B min-hop") for row in rows)


@pytest.mark.parametrize(
    ("baseline", "message"),
    [("fixd", "Did you mean 'fixed'"), ({SIZE: "11 B"}, "No point has"), ({"rounds": 1}, "is not varied")],
)
def test_a_baseline_that_is_no_point_is_refused_before_any_run(baseline, message):
    with pytest.raises(wm.InputError, match=message):
        wm.sweep(SCENARIO, {"sweep.baseline": baseline}, jobs=1, progress=lambda *_: pytest.fail("It ran."))


def test_latex_has_one_table_whose_labels_say_whose_setting_varies(tmp_path, monkeypatch):
    from wsnmerge.report import page

    monkeypatch.setitem(
        page.PARTS, "sweep", (page.compared.strategy_tables, page.compared.paired_differences)
    )
    wm.sweep(SCENARIO, {"sweep.vary": {SIZE: ["10 B", "50 B"]}}, out=tmp_path, jobs=1)
    report(tmp_path, "paper", "2.5in")
    assert (tmp_path / "figures/strategies.tex").read_text().count("\\toprule") == 1
    differences = (tmp_path / "figures/paired-differences.tex").read_text()
    assert "{fixed} & {sized (size 10 B)} &" in differences
    assert "20 years" not in differences

    report(tmp_path, columns=["delivery_ratio", "energy_j"])
    assert (
        "{Strategy} & {size} & {Delivered} & {Energy} \\\\"
        in (tmp_path / "figures/strategies.tex").read_text()
    )
    with pytest.raises(wm.InputError, match="Did you mean 'energy_j'"):
        report(tmp_path, columns=["energy"])
