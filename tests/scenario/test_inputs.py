import math
import pickle

import pytest

import wsnmerge as wm
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.csv").write_text("node,x,y\na,40,0\nb,80,0\nc,120,0\n")


def scenario(**network):
    return load({"rounds": 1, "network": network, "strategies": {"p": {"kind": "packets", "size": "200 B"}}})


def world(**network):
    settings = scenario(**network)
    return build_world(settings, read_inputs(settings), 1)


LINE = {"kind": "file", "path": "line.csv"}


def test_three_nodes_from_a_file_spend_what_a_hand_calculation_says():
    settings = scenario(layout=LINE, sink=["0 m", "0 m"], channel={"kind": "disk", "range": "50 m"})
    # 234 B on air, sent six times over 40 m, and received by a battery node three times.
    assert wm.run(settings).summary["radio_energy_j"][0] == pytest.approx(1872 * (6 * 66e-9 + 3 * 50e-9))


def test_a_world_is_built_without_the_files(tmp_path):
    settings = scenario(layout=LINE)
    sent = pickle.dumps((settings, read_inputs(settings)))
    (tmp_path / "line.csv").unlink()
    assert build_world(*pickle.loads(sent), 1).field.names == ("a", "b", "c")


def test_a_file_is_read_once_until_it_changes(tmp_path):
    first = read_inputs(scenario(layout=LINE))
    assert read_inputs(scenario(layout=LINE, battery="1 J")).positions is first.positions
    (tmp_path / "line.csv").write_text("node,x,y\nd,40,0\n")
    second = read_inputs(scenario(layout=LINE))
    assert second.positions.names == ("d",)
    assert second.hashes != first.hashes


def test_a_sink_in_degrees_is_projected_with_the_nodes(tmp_path):
    (tmp_path / "globe.csv").write_text("name,lat,lon\na,50.001,8\nb,50.002,8\n")
    field = world(layout={"kind": "file", "path": "globe.csv"}, sink={"latitude": 50, "longitude": 8}).field
    assert math.dist(field.sinks["sink"], field.positions[0]) == pytest.approx(111.2, abs=0.2)
    with pytest.raises(wm.InputError, match="x and y"):
        world(layout=LINE, sink={"latitude": 50, "longitude": 8})


def test_measured_links_route_the_layouts_nodes_however_they_are_spelt(tmp_path):
    (tmp_path / "links.csv").write_text("from,to,pdr\nB,C,1\nC,A,1\n")
    nodes = wm.run(scenario(layout=LINE, sink="a", channel={"kind": "file", "path": "links.csv"})).nodes
    assert dict(zip(nodes["node"], nodes["parent"], strict=True)) == {"b": "c", "c": "a"}


def test_links_alone_give_the_nodes(tmp_path):
    (tmp_path / "links.csv").write_text("from,to,pdr\nm10,m2,1\nm2,sink,1\n")
    assert world(channel={"kind": "file", "path": "links.csv"}).field.names == ("m2", "m10")
