import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.data.unlogged import Unlogged, usual_step


def test_a_step_is_found_through_jitter_and_losses_but_not_in_random_times():
    rng = np.random.default_rng(1)
    times = 300 * np.arange(2000) + rng.normal(0, 3, 2000)
    assert usual_step(np.diff(times[rng.random(2000) < 0.3])) == pytest.approx(300, rel=0.01)
    assert usual_step(rng.exponential(300, 2000)) == np.inf


def test_gaps_late_starts_and_early_ends_are_counted():
    logs = [np.arange(21), np.array([3, 4, 5, 6, 10, 11, 12, 13]), np.array([])]
    node = np.repeat(range(3), [len(own) for own in logs])
    unlogged = Unlogged(node, 60.0 * np.concatenate(logs), 3)
    assert list(unlogged.between(0, 1e9)) == [0, 21 - 8, 0]
    assert list(unlogged.between(6 * 60, 10 * 60)) == [0, 3, 0]


@pytest.mark.parametrize("alarms", [{}, "none"])
def test_a_node_whose_rows_were_lost_lives_no_longer(tmp_path, alarms):
    rng = np.random.default_rng(2)
    rows = [
        f"2025-01-{1 + step // 144:02} {step // 6 % 24:02}:{step % 6}0,{node},{rng.integers(400, 1100)}"
        for step in range(3 * 144)
        for node in "ab"
        if node == "a" or rng.random() < 0.5
    ]
    (log := tmp_path / "log.csv").write_text("\n".join(["time,node,co2", *rows]))
    label = {"column": "co2", "bins": [1000], "names": ["ok", "stale"]}
    data = {"kind": "file", "path": str(log), "node": "node", "label": label, "positive": "stale"}
    mote = {"kind": "nrf52840", "sleep": "0 W", "sense": "1 J"}
    scenario = {
        "rounds": 2,
        "period": "1 d",
        "data": data | {"attributes": ["co2"]},
        "network": {"layout": {"kind": "line", "count": 2}, "mote": mote, "battery": "14400 J"},
        "alarms": alarms,
        "strategies": {"fixed": {"kind": "rule", "when": "co2 >= 1000"}},
    }
    # 144 readings of 1 J a day.
    assert list(wm.run(scenario).nodes["life_days"]) == pytest.approx([100, 100], rel=0.005)


@pytest.mark.parametrize("alarms", [{}, {"lead": ["1 h", "6 h"]}])
def test_a_reading_that_lacks_the_value_of_an_event_is_paid_for_once(tmp_path, alarms):
    rows = [
        f"2025-01-{1 + hour // 24:02} {hour % 24:02}:00,a,{'' if hour % 5 == 2 else hour % 24 - 2},{hour % 7}"
        for hour in range(5 * 24)
    ]
    (log := tmp_path / "log.csv").write_text("\n".join(["time,node,T,H", *rows]))
    scenario = {
        "rounds": 4,
        "period": "1 d",
        "data": {"kind": "file", "path": str(log), "node": "node", "events": {"when": "T < 0"}},
        "network": {"layout": {"kind": "line", "count": 1}, "mote": {"kind": "nrf52840", "sense": "1 J"}},
        "alarms": alarms,
        "strategies": {"fixed": {"kind": "rule", "when": "T < 1"}},
    }
    assert list(wm.run(scenario).nodes["sense_j"]) == pytest.approx([4 * 24])
