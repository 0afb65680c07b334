"""What a replay records, and its page in a real browser."""

import json

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from tests.report.browser import opened
from wsnmerge.spaces.mixture.mixture import flat_spaces_in

pytest_plugins = ["tests.fixtures"]

RUDE = "</script><b>$1"


def chain(folder, **settings):
    """Three nodes in a line from the sink, so that every route is known."""
    (folder / "places.csv").write_text(f"node,x,y\nnear,10,0\n{RUDE},20,0\nfar,30,0\n")
    network = {
        "layout": {"kind": "file", "path": str(folder / "places.csv")},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "12 m"},
    }
    return {
        "rounds": 2,
        "data": {"kind": "fire", "readings_per_round": 40, "test_rows": 50},
        "strategies": {"merged": {"kind": "merge", "history": "stream"}, "rows": "readings"},
        **settings,
        "network": network | settings.get("network", {}),
    }


def readings_in(space):
    return sum(part.support.sum() for part in flat_spaces_in(space))


def test_recording_changes_no_number_and_agrees_with_the_tables(tmp_path):
    lossy = {"mac": "csma", "channel": {"kind": "disk", "range": "12 m"}, "mote": "telosb"}
    for scenario in (chain(tmp_path), chain(tmp_path, network=lossy, timing="continuous")):
        result = wm.run(scenario, replay=True)
        pd.testing.assert_frame_equal(result.summary, wm.run(scenario).summary)
        for name, own in result.replay.data["strategies"].items():
            rounds = result.rounds[result.rounds["strategy"] == name]
            assert [sum(each["spent_j"]) for each in own["rounds"]] == pytest.approx(
                rounds["energy_j"], rel=1e-4
            )
            assert [each["accuracy"] for each in own["rounds"]] == rounds["accuracy"].tolist()


def test_python_has_what_a_node_received_its_own_space_and_their_merge(tmp_path, no_figures):
    result = wm.run(chain(tmp_path), replay=True, out=tmp_path / "out")
    replay = wm.load_results(tmp_path / "out").replay
    assert (replay.nodes, replay.rounds("merged")) == (["near", RUDE, "far", "sink"], [1, 2])
    middle, near, sink = (replay.at("merged", 2, node) for node in (RUDE, "near", "sink"))
    assert [(message.origin, message.bytes) for message in near.received] == [(RUDE, middle.sent[0].bytes)]
    assert near.received[0].space.to_dict() == middle.merged.to_dict()
    counts = [readings_in(space) for space in (near.own, near.received[0].space, near.merged, sink.model)]
    assert counts == pytest.approx([40, 80, 120, 240], rel=0.02)
    assert sink.model.to_dict() == wm.Space.from_dict(result.models["merged"]).to_dict()
    relay = replay.at("rows", 1, "near")
    assert [(message.origin, message.space) for message in relay.received] == [("far", None), (RUDE, None)]
    for place, words in {
        ("merge", 1, "far"): "'merged'",
        ("rows", 3, "far"): "1, 2",
        ("rows", 1, "fa"): "'far'",
    }.items():
        with pytest.raises(wm.InputError, match=words):
            replay.at(*place)
    (tmp_path / "out" / "replay.json.gz").write_bytes(replay.packed[:200])
    with pytest.raises(wm.InputError, match="damaged"):
        wm.load_results(tmp_path / "out").replay.rounds("merged")


def test_a_large_run_is_thinned_with_notes_and_keeps_its_deaths(tmp_path, monkeypatch):
    for limit, value in {"MOST_ROUNDS": 6, "MOST_NODES": 2, "MOST_STEPS": 1, "MOST_SPACES": 3}.items():
        monkeypatch.setattr(f"wsnmerge.simulation.replay.{limit}", value)
    scenario = chain(tmp_path, rounds=14, network={"battery": "0.5 mJ"}, strategies={"m": "merge"})
    result = wm.run(scenario, replay=True)
    rounds, notes = result.replay.rounds("m"), " ".join(result.notes)
    assert {1, result.summary["first_death_round"][0], result.summary["rounds_run"][0]} <= {*rounds}
    assert result.replay.nodes == ["near", RUDE, "sink"]
    for words in ("2 of 3 nodes", f"{len(rounds)} of the 14 rounds", "several hops", "spaces"):
        assert words in notes
    assert len(result.replay.data["strategies"]["m"]["spaces"]) <= 3


@pytest.mark.parametrize("detect", ["node", "sink"])
def test_alarms_are_shown_where_and_when_they_were_raised(tmp_path, detect):
    data = {"kind": "fire", "readings_per_round": 20, "test_rows": 20, "positive": "fire"}
    strategies = {"m": {"kind": "merge", "detect": detect, "threshold": 0.01}}
    result = wm.run(
        chain(tmp_path, data=data, timing="continuous", alarms={}, strategies=strategies), replay=True
    )
    rounds = result.replay.data["strategies"]["m"]["rounds"]
    marks = [
        mark for each in rounds for step in each["steps"] for mark in step["marks"] if "alarm" in mark[0]
    ]
    raised = [(result.replay.nodes[node], kind) for kind, node, _, count in marks for _ in range(count)]
    kinds = np.where(result.alarms["event"].isna(), "false alarm", "alarm")
    assert raised and sorted(raised) == sorted(zip(result.alarms["node"], kinds, strict=True))
    assert readings_in(result.replay.at("m", 2, "near").merged) == pytest.approx(60, rel=0.02)


def test_a_page_of_the_users_is_not_overwritten(command, tmp_path):
    (tmp_path / "chain.yaml").write_text(json.dumps(chain(tmp_path)))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "replay.html").write_text("mine")
    done = command("run", "chain.yaml", "--replay", "--out", "out")
    assert (done.status, "already holds replay.html" in done.err) == (2, True)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Under `rows`, the node nearest the sink runs empty in the first round."""
    folder = tmp_path_factory.mktemp("replay")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wsnmerge.report.page.sections", lambda result: ())
        return wm.run(chain(folder, network={"battery": "0.6 mJ"}), replay=True, out=folder / "out")


@pytest.fixture
def page(browser, played):
    with opened(browser, played.folder / "replay.html", 360) as page:
        yield page


def test_the_keys_step_a_message_up_the_chain(page, played):
    for node in ("far", RUDE, "near"):
        page.keyboard.press("ArrowRight")
        size = played.replay.at("merged", 1, node).sent[0].bytes
        assert f"1 message ({size} B) moved" in page.inner_text("#status")
        assert page.locator("#map .hop").count() == 1
    page.keyboard.press("ArrowRight")
    assert f"Accuracy {played.rounds['accuracy'][0]:.1%}" in page.inner_text("#status")
    for key, words in (("]", "Round 2 of 2 begins"), ("ArrowLeft", "Round 1 of 2 ends")):
        page.keyboard.press(key)
        assert words in page.inner_text("#status")
    for key, node in (("p", "far"), ("u", RUDE), ("n", "far")):
        page.keyboard.press(key)
        assert page.inner_text("#node option:checked") == node


def test_it_plays_pauses_and_stops_at_the_end(page):
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.press("Space")
    page.clock.run_for(1000)
    page.click("text='Pause'")
    page.clock.run_for(5000)
    assert "Round 1 of 2, step 2" in page.inner_text("#status")
    page.keyboard.press("Space")
    page.clock.run_for(60_000)
    assert ("Round 2 of 2 ends" in page.inner_text("#status"), page.inner_text("#play")) == (True, "Play")


def test_a_click_shows_a_nodes_spaces_at_a_phones_width(page, played):
    page.click("[data-node=near]")
    near = played.replay.at("merged", 1, "near")
    captions = page.locator("figcaption").all_inner_texts()
    assert [caption.split(",\u0020")[0] for caption in captions[:2]] == [
        f"From {RUDE}\n{near.received[0].bytes} B",
        f"Its own\n{near.own_bytes} B in memory",
    ]
    assert f"{near.sent[0].bytes} B, {len(near.merged.operands[0].values)} footprints" in captions[2]
    assert page.locator("figure svg image").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#received button")
    assert page.inner_text("#node option:checked") == RUDE


def test_a_death_is_shown(page):
    page.select_option("#strategy", label="rows")
    assert page.locator("#map .empty").count() == 0
    page.locator("#step").fill(page.get_attribute("#step", "max"))
    assert page.locator("#map .empty[data-node=near]").count() == 1
    page.click("[data-node=near]")
    assert "It has run empty. Battery: 0" in page.inner_text("#facts")
