import pytest

import wsnmerge
from wsnmerge.notes import Note

REGION = {"kind": "region", "centre": ["0 m", "30 m"], "radius": "50 m", "round": 3}


def scenario(drift="none", **network):
    return {
        "rounds": 3,
        "data": {"kind": "fire", "readings_per_round": 5, "test_rows": 5, "drift": drift},
        "network": {"layout": {"kind": "line", "count": 2, "spacing": "40 m"}, **network},
        "strategies": {"plain": "packets"},
    }


def idle(notes):
    return [note for note in notes if Note.of(note).code in ("no-effect", "late-failure")]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (scenario(failures={"kind": "scripted", "nodes": [1], "round": 4}), "round 4, and the last is 3"),
        (scenario(failures=REGION | {"round": 9}), "round 9, and the last is 3"),
        (scenario(failures=REGION | {"radius": "49 m"}), "the nearest is 50.0 m"),
        (scenario({"kind": "abrupt", "round": 4}), "`data.drift` has no effect"),
        (scenario("front"), "begins in round 10"),
        (scenario({"kind": "recurring", "every": 3}), "begins in round 4"),
        (scenario(radio={"kind": "first-order", "listen": "1 W"}), "listen` has no effect, since the ideal"),
        (scenario(radio={"kind": "cc2420", "wake_up": "1 s"}), "wake_up` has no effect, since the ideal"),
        (
            scenario(
                radio={"kind": "cc2420", "sleep_mode": "idle", "sleep": "0 W", "wake_up": "1 s"}, mac="tdma"
            ),
            "sleep_mode` has no effect",
        ),
    ],
)
def test_a_setting_without_effect_is_noted(written, words):
    (note,) = idle(wsnmerge.check(written).notes)
    assert words in note


@pytest.mark.parametrize(
    "written",
    [
        scenario({"kind": "abrupt", "round": 3}, failures=REGION),
        scenario(radio={"kind": "cc2420", "listen": "1 W", "sleep_mode": "idle"}),
        scenario(radio={"kind": "first-order", "listen": "1 W"}, mac="csma"),
    ],
)
def test_a_setting_that_counts_is_not(written):
    assert not idle(wsnmerge.check(written).notes)
