"""Readings with times and events, few or late labels, and the generator `wildfire`."""

import numpy as np
import pytest

from wsnmerge.data.labels import Labels
from wsnmerge.data.perceived import Perceived
from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Data
from wsnmerge.errors import InputError

HOUR, DAY = 3600.0, 86400.0


def sites(count=2, rounds=3, period=HOUR, apart=500.0):
    positions = np.column_stack([apart * np.arange(count), np.zeros(count)])
    return Sites(tuple("abcdefghij"[:count]), positions, rounds, period)


def feed_of(data, where, seed=1, **labels):
    data = Data.choose(data).model_copy(update={"labels": Labels(**labels) if labels else None})
    return Perceived(data.load().feed(where, seed), data, where, seed, timed=False)


@pytest.fixture
def log(tmp_path):
    """Three hours at two nodes, with a reading every 20 minutes. `heat` counts them."""
    states = {"a": "..XX.X...", "b": "X.......X"}
    lines = [
        f"2025-01-01 {index // 3:02}:{index % 3 * 20:02},{node},{index},{'fire' if mark == 'X' else 'calm'}"
        for node, marks in states.items()
        for index, mark in enumerate(marks)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["time,node,heat,state", *lines]))
    data = {"kind": "file", "path": tmp_path / "log.csv", "node": "node", "label": "state"}
    return data | {"positive": "fire", "attributes": ["heat"]}


def test_an_event_of_a_table_is_a_run_of_positive_rows_at_one_node(log):
    recording = feed_of(log, sites()).recording
    events = recording.events
    assert (events.start / 60).tolist() == [0, 40, 100, 160]
    assert (events.end / 60).tolist() == [0, 60, 100, 160]
    assert events.node.tolist() == [1, 0, 0, 1]
    second = recording.taken(2)
    assert (second.at / 60).tolist() == [60, 80, 100] * 2
    assert second.serial.tolist() == [3, 4, 5] * 2
    assert second.event.tolist() == [1, -1, 2, -1, -1, -1]


def test_the_last_period_of_a_log_is_sensed_but_never_learned_from(log):
    feed = feed_of(log, sites(rounds=5), share=1)
    assert len(feed.recording.taken(3)) == 6
    assert [len(feed.readings(0, round_)) for round_ in range(1, 6)] == [3, 3, 0, 0, 0]
    assert feed.recording.watched(5) == 3 * HOUR


def test_events_count_also_where_readings_per_round_leaves_their_rows_out(log):
    recording = feed_of(log | {"readings_per_round": 1}, sites()).recording
    assert len(recording.events) == 4
    assert recording.taken(2).x[:, 0].tolist() == [3, 3]


def test_a_late_label_brings_its_reading_to_a_later_round(log):
    feed = feed_of(log, sites(), delay="90 min", nodes=["b"])
    assert [feed.readings(1, round_).x[:, 0].tolist() for round_ in (1, 2, 3)] == [[], [0, 1], [2, 3, 4]]
    assert not len(feed.readings(0, 3))
    assert feed.coverage.span.start == 2


@pytest.mark.parametrize(
    ("labels", "message"), [({"nodes": ["bb"]}, "no node 'bb'"), ({"delay": "1 d"}, "No label comes")]
)
def test_labels_that_cannot_come_are_refused(log, labels, message):
    with pytest.raises(InputError, match=message):
        feed_of(log, sites(), **labels)


def test_a_share_of_the_labels_is_the_same_whatever_the_period():
    long, short = (feed_of("wildfire", sites(10, rounds, 10 * DAY / rounds), share=0.1) for rounds in (1, 4))
    rows = long.readings(3, 1).x
    np.testing.assert_allclose(rows, np.concatenate([short.readings(3, r).x for r in range(1, 5)]))
    assert len(long.labelling.due(1)) == pytest.approx(2880, abs=4 * 51)  # A tenth of 28,800, ± 4 sd.


def test_the_rows_of_other_generators_are_spread_evenly_and_their_runs_are_events():
    feed = feed_of({"kind": "fire", "positive": "alert", "readings_per_round": 20}, sites(3))
    rounds = [feed.recording.taken(round_) for round_ in (1, 2, 3)]
    assert rounds[1].at[:2].tolist() == [3600, 3780]
    events, runs = feed.recording.events, 0
    for node in range(3):
        before = False
        for taken in rounds:
            own = taken[taken.of(node)]
            for at, label, event in zip(own.at, own.y, own.event, strict=True):
                if label == 1 and not before:
                    runs, start = runs + 1, at
                assert (events.start[event], events.node[event]) == (start, node) if label == 1 else event < 0
                before = label == 1
    assert len(events) == runs > 5


def test_fires_come_at_their_rate_and_a_longer_run_begins_with_the_same():
    data = {"kind": "wildfire", "fires_per_year": 100}
    short, long = (
        feed_of(data, sites(rounds=years, period=365.25 * DAY)).recording.events for years in (1, 16)
    )
    assert len(long) == pytest.approx(1600, abs=4 * 40)
    np.testing.assert_allclose(long.start[: len(short)], short.start)
    assert len(feed_of(data | {"fires_per_year": 0}, sites()).recording.events) == 0


def test_a_fire_reaches_the_nodes_one_after_another():
    data = {"kind": "wildfire", "interval": "10 s", "fires_per_year": 50, "spread": "1 m/s"}
    recording = feed_of(data, sites(5, 60, DAY)).recording
    start, nearest = recording.events.start[0], recording.events.node[0]
    taken = recording.taken(int(start // DAY) + 1)
    reached = np.array([taken.at[(taken.event == 0) & (taken.node == node)].min() for node in range(5)])
    assert 0 <= reached[nearest] - start <= 250 - 100 + 10
    outward = np.concatenate([np.diff(reached[nearest + 1 :]), -np.diff(reached[:nearest])])
    assert outward == pytest.approx(500, abs=10)
    assert np.median(taken.x[taken.event == 0, 0]) > taken.x[taken.y == 0, 0].mean() + 25


def test_wildfire_has_days_seasons_and_nuisances():
    quiet, usual = (
        feed_of({"kind": "wildfire", "fires_per_year": 0, "nuisances": scale}, sites(10, 12, 30 * DAY))
        for scale in (0, 1)
    )
    summer, winter, sunlit = quiet.recording.taken(2), quiet.recording.taken(8), usual.recording.taken(2)
    assert summer.x[:, 0].mean() - winter.x[:, 0].mean() == pytest.approx(20, abs=3)
    hour = summer.at % DAY // HOUR
    assert summer.x[hour == 15, 0].mean() - summer.x[hour == 3, 0].mean() == pytest.approx(9, abs=2)
    assert ((sunlit.x - summer.x).max(axis=0)[[0, 2]] > [7, 50]).all()
    assert not sunlit.y.any()
