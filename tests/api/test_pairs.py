"""Every strategy works with every learner, MAC and routing, on a task that is too easy to get wrong."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.kinds import FAMILIES
from wsnmerge.scenario.load import load

KEYS = {"learner": "learner", "mac": "network.mac", "routing": "network.routing"}
NEEDS = {
    "given": {"network.routing.parents": {"1": "sink", "2": "1"}},
    "lorawan": {"network.radio": "sx1262", "network.routing": "direct", "timing": "continuous"},
    "lpl": {"network.radio": "cc2420", "timing": "continuous"},
    "rpl": {"network.radio": "cc2420", "network.mac": "lpl", "timing": "continuous"},
    "tsch": {"network.radio": "cc2420", "timing": "continuous"},
}
"""The settings without which a kind is refused."""
ASLEEP = ("csma", "tdma", "lorawan")
"""MACs under which neighbours cannot reach each other at any time, as gossip needs."""
CAUSES = ["send_j", "receive_j", "listen_j", "sleep_j", "sense_j", "compute_j"]


def built_in(family):
    return [name for name, kind in FAMILIES[family].items() if kind.__module__.startswith("wsnmerge.")]


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """Two classes of equal size, ten spreads apart, so that a constant answer scores 50%."""
    hot = np.arange(240) % 2
    rows = pd.DataFrame(np.random.default_rng(0).normal(10 * hot[:, None], 1, (240, 2)), columns=["a", "b"])
    path = tmp_path_factory.mktemp("pairs") / "rows.csv"
    rows.assign(state=np.where(hot, "hot", "cold")).to_csv(path, index=False)
    return {
        "rounds": 2,
        "data": {"kind": "file", "path": str(path), "label": "state"},
        "network": {"layout": {"kind": "line", "count": 2}, "sink": ["0 m", "0 m"]},
        "strategies": {name: name for name in built_in("strategy") if name != "rule"},  # It needs alarms.
    }


@pytest.mark.parametrize(("family", "kind"), [(family, kind) for family in KEYS for kind in built_in(family)])
def test_every_strategy_learns_delivers_and_pays(scenario, family, kind):
    changes = {KEYS[family]: kind, **NEEDS.get(kind, {})}
    if kind in ASLEEP:
        with pytest.raises(wm.InputError, match="gossip"):
            wm.run(scenario, changes | {"strategies": {"gossip": "gossip"}})
        changes["strategies"] = {name: name for name in scenario["strategies"] if name != "gossip"}
    result = wm.run(load(scenario, changes))
    summary, last = (
        result.summary.set_index("strategy"),
        result.rounds.query("round == 2").set_index("strategy"),
    )
    assert last["accuracy"].drop("packets").min() >= 0.95
    assert summary["commonest_class_rate"].max() < 0.65
    assert (last["delivery_ratio"].drop(["local", "gossip"], errors="ignore") == 1).all()

    senders = summary.drop("local")
    assert summary.loc["local", "bytes_sent"] == 0
    assert (senders["bytes_sent"] > 2 * senders["max_message_bytes"]).all()
    assert summary.loc["averages", "radio_energy_j"] < summary.loc["readings", "radio_energy_j"]
    by_cause = result.nodes.groupby("strategy", sort=False)[CAUSES].sum().sum(axis=1)
    assert list(by_cause) == pytest.approx(list(summary["energy_j"]))
