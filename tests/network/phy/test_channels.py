import numpy as np
import pytest

from tests.simulation.worlds import Census, line, linked, run
from wsnmerge.errors import InputError
from wsnmerge.network import NetworkSettings


def connect(seed=1, **network):
    settings = NetworkSettings.model_validate(network)
    return settings.channel.connect(settings.place(seed), settings.radio, seed)


def test_shadowing_has_the_stated_mean_spread_and_asymmetry():
    channel = {"kind": "log-normal", "loss": "50 dB", "exponent": 3, "shadowing": "4 dB", "asymmetry": "2 dB"}
    links = connect(layout={"kind": "line", "count": 5001, "spacing": "10 m"}, channel=channel)
    near, far = np.arange(5000), np.arange(1, 5001)
    there, back = links.strength(near, far), links.strength(far, near)
    assert there.mean() == pytest.approx(-80, abs=0.2)
    assert there.std() == pytest.approx(np.hypot(4, 2), rel=0.04)
    assert (there - back).std() == pytest.approx(2 * 2**0.5, rel=0.04)
    assert abs(np.corrcoef(there[1:], there[:-1])[0, 1]) < 0.05


def test_shadowing_is_fixed_by_the_seed():
    network, ends = line(channel="log-normal"), (np.array([0, 1]), np.array([1, 2]))
    first, again, other = (connect(seed, **network).strength(*ends).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_log_normal_link_loses_frames_by_the_error_curve():
    # 95.4 dB of loss leave a ratio of 0 dB, at which ns-3 delivers 84.86% of full frames.
    channel = {"kind": "log-normal", "loss": "95.4 dB", "shadowing": "0 dB", "asymmetry": "0 dB"}
    layout = {"kind": "line", "count": 1, "spacing": "1 m"}
    record = run(Census(116), rounds=1500, layout=layout, sink=["0 m", "0 m"], channel=channel)
    assert record.summary["delivery_ratio"] == pytest.approx(0.8486, abs=0.03)


def test_a_table_is_symmetric_only_if_it_lists_no_link_both_ways():
    a, b, sink = (np.array([number]) for number in range(3))
    links = connect(**linked({("a", "sink"): 0.5, ("b", "a"): 0.8}))
    assert [links.success(*ends, 50)[0] for ends in ((sink, a), (a, b), (b, sink))] == [0.5, 0.8, 0]
    links = connect(**linked({("a", "sink"): 0.5, ("sink", "a"): 0.25, ("b", "a"): 0.8}))
    assert [links.success(*ends, 50)[0] for ends in ((sink, a), (a, b), (b, a))] == [0.25, 0, 0.8]


def test_a_table_without_the_sink_is_refused():
    with pytest.raises(InputError, match="No link touches the sink"):
        connect(**linked({("a", "b"): 1}))


def test_the_default_range_connects_distant_clusters():
    record = run(Census(), layout={"kind": "clustered", "count": 30, "area": ["5 km", "5 km"]})
    assert record.summary["delivery_ratio"] == 1
    assert "connects all nodes" in record.notes[0]


def test_the_default_range_lets_every_node_send_direct():
    record = run(Census(), **line(channel="disk", routing="direct"))
    assert record.summary["delivery_ratio"] == 1
    assert "120 m" in record.notes[0]


def test_a_field_too_large_to_count_with_is_refused():
    with pytest.raises(InputError, match="within 1,000,000,000 m"):
        run(Census(), layout={"kind": "line", "spacing": "1e15 m"})


def test_an_unreachable_sink_is_refused_with_the_range_that_would_do():
    with pytest.raises(InputError, match="range of at least 40 m") as error:
        run(Census(), **line(channel={"kind": "disk", "range": "39 m"}))
    assert error.value.key == "network.sink"


def test_nodes_that_are_cut_off_are_reported():
    record = run(Census(), **linked({("a", "sink"): 1, ("b", "c"): 1}))
    assert record.notes == ["2 of 3 nodes have no route to the sink: b, c."]
    assert record.summary["delivery_ratio"] == pytest.approx(1 / 3)
    assert record.summary["lost_no_route"] == 2
    assert record.nodes["parent"].tolist() == ["sink", "", ""]
