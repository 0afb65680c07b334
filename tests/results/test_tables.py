import csv

import numpy as np
import pandas as pd

from wsnmerge.results.files import file_stem
from wsnmerge.results.tables import column_types, plain_table, read_table, write_table
from wsnmerge.results.words import quantity, short_keys

NAMES = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "'a", "''", "007", "-1", "1e3", "NA", "nan", "True", " "]
NAMES += ["../x", "<script>", "$x_1^", 'a,"b"', "a\nb", "a\rb", "µ温"]


def round_trip(frame, path):
    frame = plain_table(frame)
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path, column_types(frame)), frame, check_exact=True)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_names_read_back_unchanged_and_none_is_a_formula(tmp_path):
    rows = round_trip(pd.DataFrame({"=node": NAMES, "other": 1}), tmp_path / "t.csv")
    assert [row[0] for row in rows if row[0].lstrip()[:1] in tuple("=+-@")] == ["-1"]
    assert rows[1][0] == "'=1+1"


def test_numbers_read_back_to_the_last_bit(tmp_path):
    random = np.random.default_rng(0)
    round_trip(
        pd.DataFrame({"x": random.normal(size=500) * 10.0 ** random.integers(-30, 30, 500)}), tmp_path / "t"
    )


def test_a_round_is_written_whole_and_a_gap_empty(tmp_path):
    frame = pd.DataFrame(
        {"death": pd.array([12, None], "Int64"), "never": [None, None], "flag": [True, False]}
    )
    assert round_trip(frame, tmp_path / "t.csv")[1:] == [["12", "", "True"], ["", "", "False"]]


def test_file_names_are_plain_and_distinct_on_any_system():
    stems = [file_stem(name) for name in [*NAMES, "a", "A", "con", "x" * 300]]
    assert len({stem.lower() for stem in stems}) == len(stems)
    assert all(stem.isascii() and len(stem) < 80 and not set(stem) & set("/\\<>$ ") for stem in stems)
    assert not any(stem.startswith(".") or stem == "con" for stem in stems)
    assert file_stem("two-frames") == "two-frames"


def test_energy_reads_with_a_prefix():
    assert [quantity(joules, "J") for joules in (0, 1.022112e-3, 0.9999, 18720)] == [
        "0 J",
        "1.02 mJ",
        "1 J",
        "18.7 kJ",
    ]


def test_keys_are_shortened_as_far_as_they_stay_distinct():
    keys = ["strategies.a.budget", "strategies.b.budget", "network.mac.kind"]
    assert list(short_keys(keys).values()) == ["a.budget", "b.budget", "mac"]
