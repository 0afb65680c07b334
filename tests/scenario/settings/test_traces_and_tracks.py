"""Links and positions that change with time, from files."""

import pytest

import wsnmerge as wm

PLAIN = {"plain": {"kind": "packets", "size": "10 B"}}
HEAD = '{"location": "lab", "tx_length": 100}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n'


@pytest.fixture
def replay(tmp_path):
    def replayed(rows, rounds=6, mac="ideal", **channel):
        lines = (
            f"2024-01-01T{time},{one},{other},{band},-70,{ratio},100\n"
            for time, one, other, band, ratio in rows
        )
        (tmp_path / "lab.k7").write_text(HEAD + "".join(lines))
        channel = {"kind": "file", "path": str(tmp_path / "lab.k7"), "replay": True, **channel}
        return wm.run(
            {"rounds": rounds, "network": {"channel": channel, "sink": "s", "mac": mac}, "strategies": PLAIN}
        )

    return replayed


def hourly(*ratios, channel=26):
    return [(f"{hour:02}:00:00", "a", "s", channel, ratio) for hour, ratio in enumerate(ratios)]


def test_a_link_follows_its_trace_and_the_trace_repeats(replay):
    result = replay(hourly(1, 0, 1) + hourly(0, 1, 1, channel=11))
    assert result.rounds["delivery_ratio"].tolist() == [1, 0, 1] * 2
    assert any("covers 3 h" in note for note in result.notes)
    assert (
        replay(hourly(1, 0, 1) + hourly(0, 1, 1, channel=11), channel=11).rounds["delivery_ratio"].tolist()
        == [0, 1, 1] * 2
    )


def test_a_burst_that_only_another_node_heard_is_a_ratio_of_zero(replay):
    others = [(time, "a", "b", 26, 1) for time in ("00:00:40", "00:59:40", "01:59:40")]
    rows = [*hourly(1, 1, 1)[::2], *others]
    result = replay(rows, 3)
    assert result.nodes.set_index("node")["parent"]["a"] == "s"
    assert result.rounds["delivery_ratio"].tolist() == [1, 0, 1]


def test_hopping_gets_round_a_dead_channel(replay):
    rows = [("00:00:00", "a", "s", band, int(band != 26)) for band in (15, 20, 25, 26)]
    rows += [("01:00:00", "a", "s", "", 1)]  # It holds for every channel.
    mac = {"kind": "tsch", "retries": 0, "beacons": "none"}
    # Of four channels one is dead, in the first of the trace's two hours.
    assert replay(rows, 2, mac | {"hopping": [26]}).rounds["delivery_ratio"].tolist() == [0, 1]
    assert replay(rows, 1, mac | {"retries": 7}).summary["delivery_ratio"][0] == 1
    with pytest.raises(wm.InputError, match="no measurement on channel 11"):
        replay(rows, 1, mac | {"hopping": [11, 15]})


@pytest.mark.shared
def test_the_grenoble_trace_replays(shared):
    channel = {"kind": "file", "path": str(shared / "data/links/grenoble.k7.gz"), "replay": True}
    network = {
        "channel": channel,
        "sink": "0",
        "routing": "etx",
        "mac": {"kind": "tsch", "hopping": [*range(11, 27)]},
    }
    result = wm.run({"rounds": 4, "period": "12 h", "network": network, "strategies": PLAIN})
    assert len(result.nodes) == 49
    assert result.summary["delivery_ratio"][0] > 0.9


@pytest.mark.parametrize(
    "table",
    [
        "node,time,x,y\n1,0,40,0\n1,180,70,0\n",
        "Device;Timestamp;X (m);Y (m)\n1;2024-05-01 10:03:00;70,0;0\n1;2024-05-01 10:00:00;40,0;0\n",
        "time (min),id,x,y\n0,1,40,0\n3,1,70,0\n,1,5,5\n",
    ],
)
def test_a_node_follows_a_table_of_timed_positions(table, tmp_path):
    (tmp_path / "walk.csv").write_text(table)
    network = {
        "layout": {"kind": "line", "count": 1, "spacing": "40 m"},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "55 m"},
        "mobility": {"kind": "file", "path": str(tmp_path / "walk.csv")},
    }
    result = wm.run({"rounds": 4, "period": "1 min", "network": network, "strategies": PLAIN})
    assert result.rounds["delivery_ratio"].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ("node,x,y\n1,0,0\n", "each row's time"),
        ("node,time,x,y\nz,0,0,0\n", "There is no node 'z'"),
        ("node,time,lat,lon\n1,0,49,8\n", "must be a `file` in those too"),
    ],
)
def test_tracks_that_cannot_be_followed_are_refused(table, advice, tmp_path):
    (tmp_path / "walk.csv").write_text(table)
    with pytest.raises(wm.InputError, match=advice):
        wm.run(
            {
                "network": {"mobility": {"kind": "file", "path": str(tmp_path / "walk.csv")}},
                "strategies": PLAIN,
            }
        )


def test_each_point_of_a_sweep_follows_its_own_tracks(tmp_path):
    # The node starts beside the sink. In one file it stays there, and in the other it leaves at once.
    for name, x in (("near", 10), ("far", 900)):
        (tmp_path / f"{name}.csv").write_text(f"node,time,x,y\na,0,10,0\na,60,{x},0\n")
    files = [str(tmp_path / "near.csv"), str(tmp_path / "far.csv")]
    network = {
        "layout": {"kind": "points", "names": ["a"], "positions": [[10, 0]]},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "50 m"},
        "mobility": {"kind": "file", "path": files[0]},
    }
    sweep = {"replications": 1, "vary": {"network.mobility.path": files}}
    result = wm.sweep({"rounds": 4, "network": network, "strategies": PLAIN, "sweep": sweep}, jobs=1)
    near, far = result.points["delivery_ratio"]
    assert near == 1 and far <= 1 / 4
    assert set(result.inputs) == set(files)
