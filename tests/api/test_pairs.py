"""Every strategy, with every learner, MAC and routing, runs or is refused before it starts."""

import pytest

import wsnmerge as wm
from wsnmerge.kinds import FAMILIES
from wsnmerge.scenario.loading import load

KEYS = {"learner": "learner", "mac": "network.mac", "routing": "network.routing"}
BASE = load(
    {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 20, "test_rows": 20},
        "network": {"layout": {"kind": "line", "count": 2}, "sink": ["0 m", "0 m"]},
    }
)


def built_in(family):
    return [name for name, kind in FAMILIES[family].items() if kind.__module__.startswith("wsnmerge.")]


@pytest.mark.parametrize(("family", "kind"), [(family, kind) for family in KEYS for kind in built_in(family)])
def test_a_pair_runs_or_is_refused_at_load(family, kind):
    ran = 0
    for strategy in built_in("strategy"):
        changes = {KEYS[family]: kind, "strategies": {"s": strategy}}
        if errors := wm.check(BASE, changes).errors:
            assert all(error.key for error in errors), errors
            continue
        row = wm.run(BASE, changes).summary.iloc[0]
        assert row["energy_j"] > 0 or strategy == "local"
        assert 0 < row["accuracy"] <= 1 or strategy == "packets", strategy
        ran += 1
    assert ran >= len(built_in("strategy")) - 2
