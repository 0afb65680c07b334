import numpy as np
import pytest
from pydantic import ValidationError

from wsnmerge.errors import InputError
from wsnmerge.network import NetworkSettings
from wsnmerge.scenario.settings.network_files import NetworkBlock


def place(seed=1, **network):
    return NetworkSettings.model_validate(network).place(seed)


def test_a_grid_has_a_node_at_the_centre_of_each_cell():
    field = place(layout={"kind": "grid", "count": 4, "area": ["40 m", "40 m"]})
    assert field.positions.tolist() == [[10, 10], [30, 10], [10, 30], [30, 30]]
    assert field.names == ("1", "2", "3", "4")
    assert field.sinks == {"sink": (20, 20)}


@pytest.mark.parametrize("kind", ["random", "grid", "clustered"])
@pytest.mark.parametrize("area", [(30, 500), (100, 0), (0, 0)])
def test_nodes_stay_inside_their_area(kind, area):
    positions = place(layout={"kind": kind, "count": 37, "area": [f"{side} m" for side in area]}).positions
    assert positions.shape == (37, 2)
    assert (positions >= 0).all() and (positions <= area).all()


def test_clusters_have_their_spread():
    layout = {"kind": "clustered", "count": 2000, "clusters": 2, "spread": "5 m", "area": ["9 km", "9 km"]}
    assert place(layout=layout).positions[::2].std(axis=0) == pytest.approx([5, 5], rel=0.1)


def test_a_polygon_is_filled_evenly():
    corners = [[f"{x} m", f"{y} m"] for x, y in [(0, 0), (3, 0), (3, 1), (1, 1), (1, 2), (0, 2)]]
    x, y = place(layout={"kind": "polygon", "count": 4000, "corners": corners}).positions.T
    assert not ((x > 1) & (y > 1)).any()
    assert [(x > 1).mean(), (y > 1).mean()] == pytest.approx([2 / 4, 1 / 4], abs=0.03)


def test_the_seed_decides_the_layout():
    assert np.array_equal(place(1).positions, place(1).positions)
    assert not np.array_equal(place(1).positions, place(2).positions)


def test_the_sink_may_replace_a_node():
    layout = {"kind": "points", "names": ["a", "sink", "b"], "positions": [[0, 0], [1, 2], [3, 4]]}
    assert (place(layout=layout).names, place(layout=layout).sinks) == (("a", "b"), {"sink": (1, 2)})
    assert (place(layout=layout, sink="b").names, place(layout=layout, sink="b").sinks["b"]) == (
        ("a", "sink"),
        (3, 4),
    )
    with pytest.raises(InputError, match="no node 'c'") as error:
        place(layout=layout, sink="c")
    assert error.value.key == "network.sink"


@pytest.mark.parametrize(
    ("network", "advice"),
    [
        (
            {"layout": {"kind": "points", "names": ["a", "a"], "positions": [[0, 0], [1, 1]]}},
            "listed 2 times",
        ),
        ({"layout": {"kind": "polygon", "corners": [["0 m", "0 m"]] * 3}}, "no area"),
        ({"sink": [1, 2]}, "with units"),
        ({"collectors": 2}, "a share from 0 to 1"),
        ({"battery": "0 J"}, "empty from the start"),
        ({"battery": "1e308 J"}, "too large"),
        ({"battery": "3 m"}, "100 J or 2500 mAh"),
        ({"radio": "cc2420", "mac": {"kind": "ideal", "payload": "117 B"}}, "at most 133 B"),
        (
            {"radio": {"kind": "lora", "spreading_factor": 12}, "mac": {"kind": "tdma", "payload": "52 B"}},
            "64 B",
        ),
        ({"radio": {"kind": "cc2420", "power": "5 dBm"}}, "Write it as `send`"),
        ({"mac": {"kind": "csma", "min_exponent": 6}}, "max_exponent"),
    ],
)
def test_wrong_settings_say_what_to_write(network, advice):
    with pytest.raises(ValidationError, match=advice):
        NetworkBlock.model_validate(network)


def test_settings_survive_being_written_out():
    settings = NetworkSettings.model_validate(
        {
            "channel": "log-normal",
            "radio": "lora",
            "mac": "csma",
            "routing": "leach",
            "mote": "telosb",
            "collectors": [1, 2],
            "battery": {"capacity": "2 mAh", "nodes": {3: "1 J"}},
            "harvest": "solar",
            "failures": "random",
        }
    )
    assert NetworkSettings.model_validate(settings.dump()) == settings
