"""A customer's report and its replay, as Chromium shows them on a desk, on a phone and on paper."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import wsnmerge as wm
from tests.report.browser import assert_readable, opened
from wsnmerge.api.result import report as draw_again
from wsnmerge.report import page as report

NODE, STRATEGY = "<i>oak</svg>", "<b>wary</b>"
A4_TEXT_PIXELS, EIGHT_POINTS = 688, 8 * 96 / 72


@pytest.fixture(scope="module")
def frost(tmp_path_factory):
    """The oak freezes at 05:00 on 3 March, two hours after it is at 1 °C. The pond gives no such sign."""
    folder = tmp_path_factory.mktemp("frost")
    hours = pd.date_range("2024-03-01", periods=24 * 5, freq="h")
    log = pd.DataFrame({NODE: 8.0, "pond": 9.0}, index=hours.rename("time"))
    log.loc["2024-03-03 03:00":"2024-03-03 06:00", NODE] = [1, 1, -1, -2]
    log.loc["2024-03-04 02:00", "pond"] = -1
    log.melt(var_name="node", value_name="T", ignore_index=False).to_csv(folder / "log.csv")
    scenario = {
        "duration": "4 d",
        "period": "1 d",
        "data": {
            "kind": "file",
            "path": str(folder / "log.csv"),
            "node": "node",
            "events": {"when": "T < 0", "join": "2 h"},
        },
        "network": {
            "layout": {"kind": "points", "names": [NODE, "pond"], "positions": [[0, 0], [30, 0]]},
            "sink": ["0 m", "0 m"],
            "mote": "nrf52840",
            "battery": {"cell": "li-socl2-aa"},
        },
        "alarms": {"lead": ["1 h", "6 h"], "hold_off": "6 h", "warm_up": "1 d"},
        "strategies": {
            STRATEGY: {"kind": "rule", "when": "T < 2"},
            "late": {"kind": "rule", "when": "T < 0"},
        },
        "sweep": {"demands": {"event_recall": 0.9, "lifetime": "30 d"}},
    }
    return wm.run(scenario, replay=True, out=folder / "out")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    small = {"rounds": 5, "sweep.replications": 1}
    return wm.decay("demo", small, jobs=1, out=tmp_path_factory.mktemp("demo"))


@pytest.mark.parametrize("name", ["frost", "demo"])
@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (390, "screen"), (A4_TEXT_PIXELS, "print")])
def test_a_report_can_be_read(browser, request, name, width, media):
    result = request.getfixturevalue(name)
    with opened(browser, result.folder / "report.html", width) as page:
        page.emulate_media(media=media)
        assert_readable(page, EIGHT_POINTS if media == "print" else 11)
        assert page.locator(".figure svg:visible").count() == len(result.figures())
        whole = ".figure" if width == 390 else ".wide"
        cut = page.eval_on_selector_all(
            whole, "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
        )
        assert cut == 0
        assert page.locator("body b, body i, script").count() == 0
        assert page.locator("details").is_visible() == (media == "screen")


def test_the_demo_says_what_was_simulated_before_it_answers(browser, demo):
    with opened(browser, demo.folder / "report.html", 1280) as page:
        story, answer = page.inner_text("body").split("The answer")
    for words in (
        "6 battery-powered",
        "5 rounds",
        "round 3",
        "weighs the past by β = 0.5",
        "m = 4 models",
        "“fresh rows”",
    ):
        assert words in story
    assert "`" not in answer and "fixed: true" not in answer and "fixed: true" in " ".join(demo.notes)


def test_a_customer_reads_the_verdict_dates_and_names(browser, frost):
    with opened(browser, frost.folder / "report.html", 390) as page:
        assert "none meets the demands" in page.inner_text(".finding")
        assert "4 days from 2024-03-01" in page.inner_text("#experiment")
        assert re.search(r"2024-03-03 05:00\s+<i>oak</svg>\s+2 h", page.inner_text(".alarms-by-event"))
        assert STRATEGY in page.text_content("[data-name=alarm-timeline]")
        looks = "all => new Set(all.map(cell => getComputedStyle(cell).backgroundColor)).size"
        assert page.eval_on_selector_all("td.met, td.not-met", looks) == 2
        text = page.inner_text("body")
        assert "“Delivered” leave alarms out" in text
        assert "self discharge 1% a year" in text and "network.mote" not in text and "Saved as" not in text
        names = page.locator(".strategies").first.locator("td").first
        before = names.bounding_box()["x"]
        names.evaluate("cell => cell.closest('.wide').scrollTo(999, 0)")
        assert names.bounding_box()["x"] == before


def test_the_timeline_has_dates_and_no_warm_up(frost):
    first, _ = frost.figure("alarm-timeline").axes[0].get_xlim()
    assert pd.Timestamp(first, unit="D").round("D") == pd.Timestamp("2024-03-02")


def test_the_story_gives_no_value_that_a_sweep_replaces():
    strategies = {"a": {"kind": "packets", "period": "2 h"}, "b": {"kind": "packets", "period": "3 h"}}
    sweep = {"replications": 1, "vary": {"strategies.a.period": ["4 h", "6 h"]}}
    told = wm.sweep({"rounds": 12, "strategies": strategies, "sweep": sweep}, jobs=1).facts["settings"]
    assert [own.get("period") for own in told["strategies"].values()] == [None, "10800 s"]


@pytest.fixture
def replay(browser, frost):
    with opened(browser, frost.folder / "replay.html", 390) as page:
        yield page


def test_the_replay_jumps_to_a_warning_and_then_to_its_event(replay):
    assert replay.locator("#timeline button").all_inner_texts() == ["●", "✗"]
    replay.click("#next-alarm")
    assert "2024-03-03, 03:00:00" in replay.inner_text("#status")
    assert "The first alarm for event 1 arrives, 2 h before its start" in replay.inner_text("#status")
    assert "event 1 is coming" in replay.text_content("#map")
    replay.keyboard.press("e")
    assert f"05:00:00. Event 1 starts at {NODE}." in replay.inner_text("#status")
    assert replay.locator("#map circle.burning").count() == 1
    assert_readable(replay, 11)
    replay.click("#timeline .missed")
    assert "Event 2 starts at pond on 2024-03-04, 02:00:00. It is missed" in replay.inner_text("#story")


def test_keys_work_in_a_list_and_a_reload_keeps_the_place(replay):
    replay.click("#next-alarm")
    replay.keyboard.press("Space")
    assert replay.inner_text("#play") == "Pause"
    replay.keyboard.press("a")
    replay.focus("#round")
    replay.keyboard.press("]")
    replay.keyboard.press("p")
    replay.reload()
    assert "Round 4 of 4 begins" in replay.inner_text("#status")
    assert replay.inner_text("#node option:checked") == "pond"


def test_a_sink_and_the_node_beneath_it_can_each_be_tapped(replay):
    assert {NODE, "pond"} <= set(replay.locator("#map text").all_text_contents())
    for index, name in ((0, NODE), (2, "sink")):
        replay.locator("#map [data-node]").nth(index).click()
        assert replay.inner_text("#node option:checked") == name
        assert replay.locator("#facts").bounding_box()["y"] < replay.viewport_size["height"] - 100


def test_a_stored_replay_of_version_1_opens_with_its_events(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "sections", lambda result: ())
    folder = shutil.copytree(Path(__file__).parents[1] / "results/fixtures/alarms-1", tmp_path / "old")
    draw_again(folder)
    with opened(browser, folder / "replay.html", 1280) as page:
        page.keyboard.press("e")
        assert "starts at" in page.inner_text("#status")
