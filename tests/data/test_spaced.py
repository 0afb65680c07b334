"""Rows without times as a recording, and what `check` draws of them."""

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.data.generators.base import GeneratedFeed
from wsnmerge.data.recording import Sites, Spaced
from wsnmerge.rows import Rows


def test_an_event_goes_on_over_rounds_whichever_is_asked_for_first():
    labels = [[[0, 1], [1, 1], [1, 0], [0, 1]], [[1, 1], [], [1], [0, 0]]]

    def rows(node, round_):
        y = np.array(labels[node][round_ - 1], int)
        return Rows(np.zeros((len(y), 1)), y)

    spaced = Spaced(rows, 13, 1, Sites(("a", "b"), np.zeros((2, 2)), 4, 10.0))
    assert spaced.taken(3).event.tolist() == [1, -1, 0]
    assert spaced.taken(3).serial.tolist() == [4, 5, 2]
    assert spaced.taken(1).event.tolist() == [-1, 1, 0, 0]
    events = spaced.events
    assert [events.start.tolist(), events.end.tolist()] == [[0, 5, 35], [20, 20, 35]]
    assert events.node.tolist() == [1, 0, 0]


def checked(monkeypatch, nodes, rounds, **data):
    """What `check` says, and the rounds that it drew."""
    drawn, readings = set(), GeneratedFeed.readings

    def watched(feed, node, round_):
        drawn.add(round_)
        assert len(drawn) < 3 and data["readings_per_round"] < 1000
        return readings(feed, node, round_)

    monkeypatch.setattr(GeneratedFeed, "readings", watched)
    scenario = {
        "timing": "continuous",
        "rounds": rounds,
        "data": {"kind": "fire", "positive": "fire", **data},
        "network": {"layout": {"kind": "grid", "count": nodes}},
        "alarms": {},
        "strategies": {"f": {"kind": "rule", "when": "temperature > 50"}},
    }
    return wm.check(scenario), drawn


def test_check_refuses_a_round_too_large_to_hold_without_drawing_it(monkeypatch):
    verdict, drawn = checked(monkeypatch, 100, 1, readings_per_round=100_000)
    assert "10,000,000 readings" in str(verdict.errors[0]) and not drawn


@pytest.mark.parametrize("labels", [None, {"share": 0.5}])
def test_check_counts_the_readings_of_a_long_run_without_drawing_them(monkeypatch, labels):
    verdict, drawn = checked(monkeypatch, 4, 100_000, readings_per_round=500, labels=labels)
    assert "200,000,000 a simulation" in verdict.size["readings"] and drawn == {1}
