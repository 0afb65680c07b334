import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from tests.report.test_page import assert_nothing_overlaps_or_is_cut_off
from wsnmerge.report.maps import draw_site
from wsnmerge.report.sheet import Sheet
from wsnmerge.report.style import styled

PLACES = {"<oak>": (52.2, 4.9), "pond": (52.2004, 4.9009), "gate": (52.2009, 4.9), "hill": (52.21, 4.92)}


def deployed(tmp_path_factory, places):
    folder = tmp_path_factory.mktemp("a customer with a name so long that the line must be broken " * 2)
    rows = "".join(f"{name},{lat},{lon}\n" for name, (lat, lon) in places.items())
    (folder / "places.csv").write_text(f"node,latitude,longitude\n{rows}")
    links = "".join(f"{link}\n" for link in ("<oak>,pond,0.6", "pond,gate,1"))
    (folder / "links.csv").write_text(f"sender,receiver,ratio\n{links}")
    scenario = {
        "rounds": 200,
        "network": {
            "layout": {"kind": "file", "path": str(folder / "places.csv")},
            "channel": {"kind": "file", "path": str(folder / "links.csv")},
            "sink": "gate",
            "radio": {"kind": "nrf52840", "listen": "1 µW", "send": "1 W"},
            "mote": {
                "kind": "nrf52840",
                "sensors": [{"kind": "custom", "reading": "1 nJ", "source": "Our lab"}],
            },
            "battery": "1000 J",
        },
        "strategies": {
            "large": {"kind": "packets", "size": "108 B"},
            "small": {"kind": "packets", "size": "8 B"},
        },
        "sweep": {"demands": {"lifetime": "1100 d"}},
    }
    return wm.run(scenario, out=folder / "out")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wsnmerge.report.page.sections", lambda result: ())
        return deployed(tmp_path_factory, PLACES)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Without the hill, which can reach no sink and so would leave the network no life."""
    folder = deployed(tmp_path_factory, {name: at for name, at in PLACES.items() if name != "hill"}).folder
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_opens_with_the_demands_and_their_margins(page):
    headings = [
        "The experiment",
        "The answer",
        "The demands",
        "Notes",
        "The site",
        "The node that dies",
        "Assumptions",
    ]
    places = [page.index(f"<h2>{heading}") for heading in headings]
    assert places == sorted(places)
    # In an hour the relay sleeps for 34.13 mJ, and sends 1.6 frames of 4 mJ, or of 0.8 mJ if they are small.
    # 1,000 J then last 1,028 or 1,177 days.
    demands = page[places[2] : places[3]]
    assert "at least 3.01 years" in demands
    assert float(
        re.search(r"Not met: 2.8\d years, which is ([\d.]+) days short", demands)[1]
    ) == pytest.approx(72, abs=10)
    assert float(re.search(r"In doubt: 3.2\d years, at worst ([\d.]+) days", demands)[1]) == pytest.approx(
        0.8 * 1000 / (48e-6 + 1.2 * 1.6 * 0.8e-3 / 3600) / 86400, rel=0.02
    )


def test_the_report_names_its_sources_and_no_folder(page):
    assert "Nothing was checked on hardware" in page
    assert "Our lab" in page
    assert "The scenario sets listen, send." in page
    assert "sleep 9.48 µW" in page
    assert "places.csv" in page
    assert "customer" not in page
    assert "<oak>" not in page


def test_nodes_keep_their_places_on_the_globe(result):
    nodes = result.nodes.query("strategy == 'small'").set_index("node")
    layout = json.loads((result.folder / "layout.geojson").read_text())
    points = [each for each in layout["features"] if each["geometry"]["type"] == "Point"]
    assert {
        each["properties"]["name"]: tuple(each["geometry"]["coordinates"][::-1]) for each in points
    } == PLACES
    assert tuple(nodes.loc["hill", ["latitude", "longitude"]]) == PLACES["hill"]
    links = [each["properties"] for each in layout["features"] if each["properties"]["role"] == "link"]
    assert [(link["name"], link["parent"], link["weak"]) for link in links] == [
        ("<oak>", "pond", True),
        ("pond", "gate", False),
    ]
    assert layout["strategy"] == "small"


@pytest.mark.parametrize("style", [{}, {"style": "paper", "width": "3.3in"}])
def test_the_map_has_names_a_gateway_and_weak_links(result, style):
    figure = result.figure("site", **style)
    assert_nothing_overlaps_or_is_cut_off("site", figure)
    plot = figure.axes[0]
    # A narrow map may leave a crowded name out, but not that of the node that dies first.
    assert {text.get_text() for text in plot.texts} >= set(PLACES) - ({"<oak>"} if style else set())
    legend = [text.get_text() for text in figure.legends[0].texts]
    assert legend == ["Link", "Weak link", "Gateway", "No route", "Dies first"]
    assert np.all([label.get_text().startswith("52.2") for label in plot.get_yticklabels()[2:-1]])


def test_lorawan_assumes_its_regions_duty_cycle_and_not_the_radios():
    mac = {"kind": "lorawan", "region": "US915"}
    network = {"layout": {"kind": "grid", "count": 1}, "radio": "sx1262", "mac": mac}
    result = wm.run({"rounds": 1, "network": network, "strategies": {"a": "packets"}})
    assert "duty" not in result.facts["worlds"]["a"]["assumptions"][0][1]


def test_a_narrow_map_cuts_no_tick_and_keeps_other_scripts_as_text():
    nodes = pd.DataFrame({"node": ["a", "森"], "x_m": [-1650, 1650], "y_m": [0, 2640], "parent": "sink"})
    world = {"sinks": {"sink": [0, 0]}, "centre": [46.2, -123.1]}
    with styled("paper", 3.3):
        draw_site(nodes, world, np.array([1.0, 2.0]), "k", [], sheet := Sheet())
        sheet.settle()
        sheet.figure.savefig(svg := io.StringIO(), format="svg")
        assert_nothing_overlaps_or_is_cut_off("site", sheet.figure)
    assert ">森</text>" in svg.getvalue()


def test_the_story_names_a_failed_gateway(tmp_path):
    failures = {"kind": "scripted", "nodes": ["sink"], "round": 2}
    network = {"layout": {"kind": "grid", "count": 1}, "mote": "nrf52840", "failures": failures}
    wm.run({"rounds": 2, "network": network, "strategies": {"a": "packets"}}, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "An outage strikes the sink in round 2, for good." in page
