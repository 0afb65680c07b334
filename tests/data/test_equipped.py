"""Nodes that lack some of the sensors."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.scenario.inputs import lay_out, read_inputs
from wsnmerge.scenario.load import load

FIRE = {"kind": "fire", "readings_per_round": 20}


def scenario(sensors, data=FIRE, **network):
    network = {"layout": {"kind": "grid", "count": 4}, "mote": {"kind": "telosb", "sense": "1 mJ"}, **network}
    strategies = {"merged": {"kind": "merge", "missing": "skip"}}
    return {"rounds": 1, "data": data | {"sensed_by": sensors}, "network": network, "strategies": strategies}


def feed_of(written):
    loaded = load(written)
    return lay_out(loaded, read_inputs(loaded), 1).feed


NAMES = [attribute.name for attribute in feed_of(scenario(None)).schema.attributes]


@pytest.mark.parametrize("labels", [None, {"share": 0.9}], ids=["all labels", "some"])
def test_a_node_reads_and_pays_for_its_own_sensors_alone(labels):
    written = scenario({NAMES[0]: [1, 2], NAMES[1]: 0.25}, FIRE | {"labels": labels})
    feed = feed_of(written)
    has = np.array([~np.isnan(feed.readings(node, 1).x).any(axis=0) for node in range(4)])
    assert has[:, 0].tolist() == [True, True, False, False]
    assert has.sum(axis=0).tolist() == [2, 1, 4, 4]
    taken = feed.recording.taken(1)
    assert (~np.isnan(taken.x) == has[taken.node]).all()
    assert not np.isnan(feed.test(1).x).any()
    assert wm.run(written).nodes["sense_j"].tolist() == pytest.approx(20 * 1e-3 * has.sum(axis=1) / 4)


def test_a_table_s_gaps_can_say_what_a_node_lacks(tmp_path):
    rows = pd.DataFrame({"node": list("abcd") * 20, "heat": range(80), "wind": range(80, 0, -1)})
    rows = rows.assign(state=np.where(rows["heat"] > 40, "hot", "cold"))
    rows.loc[(rows["node"] == "b") | (rows["heat"] == 0), "wind"] = None
    rows.to_csv(tmp_path / "log.csv", index=False)
    data = {"kind": "file", "path": str(tmp_path / "log.csv"), "node": "node", "label": "state"}
    feed = feed_of(scenario("gaps", data | {"attributes": ["heat", "wind"]}))
    assert [feed.sensing(node) for node in range(4)] == [1, 0.5, 1, 1]


def test_what_changes_nothing_or_less_than_it_seems_is_noted():
    assert "has no effect" in " ".join(feed_of(scenario("gaps")).notes)
    priced = scenario({NAMES[0]: 0.5}, mote={"kind": "telosb", "sensors": "scd41"})
    assert "pays for all" in " ".join(feed_of(priced).notes)
    bare = feed_of(scenario({name: [1] for name in NAMES}))
    assert "only relay: 2, 3" in " ".join(bare.notes)
    assert len(bare.readings(1, 1)) == 0


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ({"tilt": 0.5}, "no attribute 'tilt'"),
        ({NAMES[0]: ["z"]}, "no node 'z'"),
        ({NAMES[0]: 2}, "a list of nodes, or a share"),
        ("all", "a list of nodes, or a share"),
    ],
)
def test_a_wrong_name_or_share_is_refused(sensors, message):
    with pytest.raises(wm.InputError, match=message):
        feed_of(scenario(sensors))
