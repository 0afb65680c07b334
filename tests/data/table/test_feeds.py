import numpy as np
import pytest

from wsnmerge.data.table.examples import robust_range
from wsnmerge.errors import InputError
from wsnmerge.rows import UNKNOWN_CLASS
from wsnmerge.tables.names import match


def numbered(count, nodes="ab"):
    """A table whose attribute `v` is the row's number."""
    return "node,v,label\n" + "".join(f"{nodes[i % len(nodes)]},{i},{'xxy'[i % 3]}\n" for i in range(count))


def log(minutes):
    """Two nodes whose attribute `v` is the minute of the reading."""
    rows = (
        f"2024-01-01 {m // 60:02}:{m % 60:02},{node},{m},{'xxy'[m % 3]}\n" for m in minutes for node in "ab"
    )
    return "time,node,v,label\n" + "".join(rows)


def values(rows):
    return rows.x[:, 0].tolist()


def said(feed):
    return " ".join(feed.notes)


V = {"attributes": ["v"]}
BY_NODE = {"node": "node", **V}


def test_a_random_split_uses_every_row_once(feed_of):
    feed = feed_of(numbered(200), rounds=5, split={"kind": "random", "test": 0.25}, **BY_NODE)
    read = [values(feed.readings(node, round_)) for node in range(2) for round_ in range(1, 6)]

    assert (feed.split, len(feed.test(1))) == ("random", 50)
    assert sorted([v for part in read for v in part] + values(feed.test(1))) == list(range(200))
    assert all(v % 2 == 0 for part in read[:5] for v in part)


def test_a_table_sorted_by_class_still_gives_a_fair_first_round(feed_of):
    feed = feed_of("v,label\n" + "1,x\n" * 200 + "2,y\n" * 200, readings_per_round=40)

    assert feed.readings(0, 1).y.mean() == pytest.approx(0.5, abs=0.2)


def test_a_node_split_silences_whole_nodes(feed_of):
    feed = feed_of(numbered(40, "abcd"), names="abcd", split={"kind": "node", "test": 0.25}, **BY_NODE)
    (held,) = {int(v) % 4 for v in values(feed.test(1))}

    assert [len(feed.readings(node, 1)) for node in range(4)] == [10 * (node != held) for node in range(4)]


def test_a_test_file_is_matched_by_name_and_shapes_nothing(feed_of, write):
    write("LABEL,sky,V\nY,Sun,1000\nz,fog,5\n", "test.csv")
    text = "v,sky,label\n" + "1,sun,x\n2,rain,y\n3,sun,y\n4,sun,x\n5,sun,x\n"

    feed = feed_of(text, names="a", rounds=4, test="test.csv", readings_per_round=2)

    assert [values(feed.readings(0, round_)) for round_ in range(1, 5)] == [[1, 2], [3, 4], [5], []]
    assert np.array_equal(feed.test(1).x, [[1000, 1], [5, np.nan]], equal_nan=True)
    assert feed.test(1).y.tolist() == [1, UNKNOWN_CLASS]
    assert feed.schema.ranges == {"v": (2, 4), "sky=rain": (0, 1), "sky=sun": (0, 1)}
    assert "rows end in round 3 of 4" in said(feed)


def test_a_log_replays_by_default_and_its_last_period_is_never_read(feed_of):
    feed = feed_of(log([130, 0, 30, 60, 90, 240, 250]), rounds=6, **BY_NODE)

    assert feed.split == "time"
    assert [values(feed.readings(0, r)) for r in range(1, 7)] == [[0, 30], [60, 90], [130], [], [], []]
    assert [sorted(set(values(feed.test(r)))) for r in range(1, 7)] == [[60, 90], [130], *[[240, 250]] * 4]


def test_a_log_shorter_than_a_period_keeps_its_last_fifth(feed_of):
    feed = feed_of(log(range(10)), **BY_NODE)

    assert (values(feed.readings(1, 1)), values(feed.test(1))) == (list(range(8)), [8, 8, 9, 9])


def test_start_horizon_and_a_limit_on_readings(feed_of):
    split = {"kind": "time", "start": "2024-01-01 01:00", "horizon": "20 min"}
    feed = feed_of(log(range(0, 300, 10)), split=split, readings_per_round=3, **BY_NODE)

    assert (values(feed.readings(0, 1)), values(feed.test(1))) == ([60, 80, 100], [120, 120, 130, 130])


def test_a_row_waits_for_its_label(feed_of):
    label = {"column": "v", "bins": [90], "names": ["early", "late"], "ahead": "30 min"}
    feed = feed_of(log([0, 30, 60, 90, 120, 200, 230]), rounds=2, label=label, **BY_NODE)

    # The label of minute 30 is read at minute 60, in round 2; no reading follows minute 120 in time.
    assert [values(feed.readings(0, r)) for r in (1, 2)] == [[0], [30, 60]]
    assert feed.readings(0, 2).y.tolist() == [0, 1]
    assert [sorted(set(values(feed.test(r)))) for r in (1, 2)] == [[60, 90], [200]]


@pytest.mark.parametrize(
    ("header", "cells", "settings"),
    [
        ("d,t", ["31/01/2024,23:00", "31/01/2024,24:00", "01/02/2024,01:00"], {}),
        ("t", ["23:00", "00:00", "01:00"], {}),
        ("d,h", ["2024-01-31,2300", "2024-02-01,0", "2024-02-01,100"], {"time": ["d", "h"]}),
        (
            "day,month,year,hour",
            ["31,1,2024,23", "1,2,2024,0", "1,2,2024,1"],
            {"time": ["day", "month", "year", "hour"]},
        ),
        ("s", ["1706742000000", "1706745600000", "1706749200000"], {"time": "s"}),
        ("n", ["5", "5", "5"], {"time_unit": "1 h"}),
        ("n", ["0", "12", "24"], {"time": "n", "time_unit": "5 min"}),
    ],
)
def test_times_in_other_columns(header, cells, settings, feed_of):
    text = f"{header},v,label\n" + "".join(f"{cell},{v},x\n" for v, cell in enumerate(cells))

    feed = feed_of(text, names="a", rounds=2, **V, **settings)

    assert [values(rows) for rows in (feed.readings(0, 1), feed.readings(0, 2), feed.test(2))] == [
        [0],
        [1],
        [2],
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"split": "random", "node": "node"},
        {"split": "random", "deal": {"kind": "random", "overlap": 0.3}, "readings_per_round": 8},
        {"split": "node", "node": "node"},
        {"split": "time", "node": "node"},
        {"split": "time", "deal": "shares", "readings_per_round": 3},
        {"split": "time", "node": "node", "label": {"column": "v", "bins": [0.5], "ahead": "42 min"}},
    ],
)
def test_test_rows_and_later_rows_change_nothing_read_so_far(settings, feed_of):
    rng = np.random.default_rng(0)
    rows = [
        [
            f"2024-01-01 {m // 60:02}:{m % 60:02}",
            node,
            m * 3 + n,
            rng.random(),
            rng.choice(["p", "q"]),
            "xy"[m % 3 > 0],
        ]
        for m in range(0, 400, 5)
        for n, node in enumerate("abc")
    ]
    ranges = {"row": [0, 2000], "v": [0, 1], "sky": ["p", "q"]}

    def so_far():
        text = "time,node,row,v,sky,label\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
        feed = feed_of(text, names="abc", rounds=5, ranges=ranges, **settings)
        return feed, [feed.readings(node, round_) for node in range(3) for round_ in (1, 2)]

    before, read = so_far()
    seen = {v for part in read for v in values(part)}
    tested = set(values(before.test(2)))
    for row in rows:
        if row[2] >= 360 if settings["split"] == "time" else row[2] not in seen:
            row[3:] = rng.choice(["1e6", "", "broken"]), rng.choice(["a", "q"]), rng.choice(["x", "y"])
    if "label" in settings:
        rows[-40:] = [[*row[:3], 0.1, *row[4:]] for row in rows[-40:]]
    after, read_again = so_far()

    assert seen and not seen & tested
    assert after.schema == before.schema
    for first, second in zip(read, read_again, strict=True):
        assert np.array_equal(first.x, second.x) and np.array_equal(first.y, second.y)


def dealt(feed_of, deal):
    feed = feed_of(numbered(2000), names="abcd", deal=deal, split={"kind": "random", "test": 0.1}, **V)
    return [feed.readings(node, 1) for node in range(4)]


def test_ways_to_deal(feed_of):
    assert [len(rows) for rows in dealt(feed_of, "random")] == pytest.approx([450] * 4, abs=20)
    assert [set(rows.x[:, 0] // 500) for rows in dealt(feed_of, "stretches")] == [{0}, {1}, {2}, {3}]
    unequal = dealt(feed_of, {"kind": "shares", "shares": [1, 4]})
    assert [len(rows) for rows in unequal] == pytest.approx([180, 720, 180, 720], abs=45)
    skewed = dealt(feed_of, {"kind": "skew", "alpha": 0.001})
    assert sum(len(set(rows.y)) for rows in skewed) == 2
    shared = dealt(feed_of, {"kind": "random", "overlap": 0.5})
    assert sum(len(set(values(rows))) for rows in shared) == pytest.approx(2700, abs=70)


@pytest.mark.parametrize(
    ("table", "layout", "expected"),
    [
        (["01", "2.0", " Shed", "9"], ["shed", "2", "1"], [2, 1, 0, -1]),
        (["mote_07", "mote_10"], ["10", "7"], [1, 0]),
        (["1.1", "1.10"], ["1.10", "1.1"], [1, 0]),
        (["a_1", "b_1"], ["1", "2"], [-1, -1]),
    ],
)
def test_names_match(table, layout, expected):
    assert match(table, layout) == expected


def test_nodes_of_a_named_layout_match_by_name_and_others_in_order(feed_of):
    by_name, in_order = (
        feed_of(numbered(40, "12"), names="01", named=named, **BY_NODE) for named in (True, False)
    )

    assert [{v % 2 for v in values(by_name.readings(node, 1))} for node in (0, 1)] == [set(), {0}]
    assert "Dropped 20 rows of nodes that the layout lacks: 2." in by_name.notes
    assert [{v % 2 for v in values(in_order.readings(node, 1))} for node in (0, 1)] == [{0}, {1}]


def test_files_and_sections_can_name_the_nodes(feed_of, write):
    write("v,label\n" + "1,x\n" * 5, "mote_b.csv")
    write("v,label\n" + "2,y\n" * 5, "mote_a.csv")
    by_file = feed_of(None, path="mote_*.csv")
    by_title = feed_of(
        "Site b\nv,label\n" + "1,x\n" * 5 + "\nSite a\nv,label\n" + "2,y\n" * 5, node="section"
    )

    for feed in (by_file, by_title):
        assert [set(values(feed.readings(node, 1))) for node in (0, 1)] == [{2}, {1}]


def test_default_attributes_leave_out_what_is_no_reading(feed_of):
    rows = (f"{i},n{i},2024-01-01,{i % 7},{i * 37 % 11},{'pq'[i % 2]},,{'xxy'[i % 3]}\n" for i in range(80))
    feed = feed_of("k,tag,when,sensor_id,v,sky,blank,label\n" + "".join(rows), split="random")

    assert [attribute.name for attribute in feed.schema.attributes] == ["v", "sky"]


def test_labels_are_one_class_however_padded_or_cased(feed_of):
    feed = feed_of("v,label\n" + "1,fire \n2,Fire\n3,fire\n4,not  fire\n5,\n" * 8, positive="FIRE")

    assert (feed.schema.classes, feed.schema.positive) == (("fire", "not  fire"), 0)
    assert "Dropped 8 rows without a label." in feed.notes


def test_a_nominal_attribute_keeps_its_commonest_values(feed_of):
    feed = feed_of("v,label\n" + "".join(f"w{i}w,x\n" * (9 if i < 32 else 1) for i in range(60)), **V)

    assert feed.schema.attributes[0].values == tuple(f"w{i}w" for i in range(32))


def test_warnings_of_a_giveaway_and_of_a_rare_label(feed_of):
    feed = feed_of("mm,v,label\n" + "".join(f"{i % 20},{i * 7 % 13},{i % 20 == 19}\n" for i in range(400)))
    assert "gives the label away" not in said(feed)
    assert "Accuracy misleads" in said(feed)

    feed = feed_of(None, attributes=["mm", "v"])
    assert [note.split()[0] for note in feed.notes if "gives the label away" in note] == ["'mm'"]


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        (range(1001), (5, 995)),
        ([1, 2, 3, 4, 1e9], (2, 4)),
        ([7] * 50 + [1e9], (6, 8)),
        ([0] * 2000 + [1, 1, 1, 1e9], (0, 1)),
        ([3, 1e9], (2, 4)),
        ([], (0, 1)),
    ],
)
def test_one_wild_reading_never_stretches_a_range(readings, expected):
    assert robust_range(np.array(readings, dtype=float)) == expected


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (numbered(9), {"label": "lable"}, "data.label: .* Did you mean 'label'"),
        (numbered(9), {"positive": "z", **V}, "data.positive: No row has the class 'z'"),
        (numbered(9), {"split": "time", **V}, "no column of dates"),
        (numbered(99), {"label": "v", "attributes": ["node"]}, "bins"),
        (numbered(9), {"label": {"column": "node", "bins": [1]}, **V}, "line 2: .* needs numbers"),
        ("d,v,label\n01/02/2024,1,x\n02/02/2024,2,y\n", {}, "line 2: .*`dates: day-first`"),
        (log([0, 1, 2]), {"label": {"column": "label", "ahead": "1 h"}}, "data.label.ahead"),
        ("v,label\n", {}, "no rows"),
    ],
)
def test_mistakes_are_named(text, settings, message, feed_of):
    with pytest.raises(InputError, match=message):
        feed_of(text, **settings)


def test_a_range_that_misses_the_readings_and_a_single_class_are_pointed_out(feed_of):
    text = "heat,label\n" + "".join(f"{20 + row % 7},{'x' * (row % 2)}\n" for row in range(60))
    notes = " ".join(feed_of(text, ranges={"heat": [270, 320]}).notes)
    assert "Most readings of 'heat' lie outside" in notes
    assert "all rows that nodes read are 'x'" in notes
