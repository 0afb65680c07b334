"""The figures of alarms show what the tables hold."""

import pytest

import wsnmerge as wm


def watched(fires):
    return wm.run(
        {
            "timing": "continuous",
            "rounds": 4,
            "period": "1 d",
            "data": {"kind": "wildfire", "fires_per_year": fires},
            "network": {"layout": {"kind": "grid", "count": 4}},
            "alarms": {},
            "strategies": {"wary": {"kind": "rule", "when": "temperature > 20"}, "deaf": "packets"},
        }
    )


def test_the_timeline_marks_every_event_and_false_alarm_and_delays_end_at_the_share_caught():
    result = watched(500)
    events, caught, false = result.summary.loc[0, ["events", "events_detected", "false_alarms"]]
    assert min(caught, false) > 0
    marks = [len(line.get_xdata()) for line in result.figure("alarm-timeline").axes[0].lines]
    assert marks == [caught, events - caught, false, 0, events]
    ends = [line.get_ydata()[-1] for line in result.figure("alarm-delays").axes[0].lines]
    assert ends == pytest.approx([caught / events, 0])
    assert result.figure("alarm-levels").axes[0].lines[1].get_xdata()[0] == pytest.approx(false * 7 / 4)


def test_a_run_without_events_still_shows_its_false_alarms():
    result = watched(0)
    assert result.finding.startswith("No event happened")
    assert (
        len(result.figure("alarm-timeline").axes[0].lines[0].get_xdata()) == result.summary["false_alarms"][0]
    )


def test_a_narrow_page_breaks_no_word_and_hides_no_miss():
    result = watched(500)
    assert result.figure("one-event", width="3.66in").axes[0].get_ylabel() == "temperature"
    caught, *_, missed = result.figure("alarm-timeline").axes[0].lines
    assert missed.get_ydata()[0] - 1 > caught.get_ydata()[0] + 0.2
