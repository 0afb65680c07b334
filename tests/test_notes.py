import pickle

import pytest

import wsnmerge as wm
from wsnmerge.notes import Note, coded, for_readers, no_effect

pytest_plugins = ["tests.fixtures"]


def test_a_note_is_its_whole_text_and_keeps_its_parts_in_a_worker():
    note = pickle.loads(pickle.dumps(Note("queue", "Half were lost.", "Raise `queue`.").about("a, b")))
    assert note == "a, b: Half were lost. Raise `queue`."
    assert note.parts == ("queue", "a, b: Half were lost.", "Raise `queue`.")


def test_readers_get_facts_and_plain_sentences_but_no_advice():
    notes = [Note("queue", "Half were lost.", "Raise `queue`."), no_effect("zone", "so"), "A plugin's own."]
    assert for_readers(notes) == ["Half were lost.", "A plugin's own."]
    assert coded(notes, "no-effect") == ["`zone` has no effect, since so."]


@pytest.mark.usefixtures("no_figures")
def test_codes_pass_through_the_store_and_the_folder(tmp_path):
    scenario = {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 10, "test_rows": 10},
        "network": {"layout": {"kind": "line", "count": 1}, "radio": "sx1262", "mac": "lorawan"},
        "strategies": {"means": "averages", "sent": "packets"},
        "sweep": {"replications": 1},
    }
    assert "is a star" in wm.sweep(scenario, out=tmp_path, jobs=1).finding
    (note,) = coded(wm.load_results(tmp_path).notes, "star")
    assert note.fact.startswith("means: ")
