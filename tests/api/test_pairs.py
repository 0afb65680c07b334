"""Every strategy, with every learner, MAC and routing, runs or is refused before it starts."""

import pytest

import wsnmerge as wm
from wsnmerge.kinds import FAMILIES
from wsnmerge.scenario.load import load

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
    strategies = {name: name for name in built_in("strategy")}
    for error in wm.check(BASE, {KEYS[family]: kind, "strategies": strategies}).errors:
        assert error.key.startswith("strategies."), error
        del strategies[error.key.split(".")[1]]
    summary = wm.run(BASE, {KEYS[family]: kind, "strategies": strategies}).summary.set_index("strategy")
    assert len(summary) >= len(built_in("strategy")) - 2
    assert (summary["energy_j"].drop("local") > 0).all()
    assert (summary["accuracy"].drop("packets") > 0).all()
