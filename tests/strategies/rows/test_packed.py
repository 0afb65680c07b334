"""`packed`: its code against docs/wire.md, and what it gives in a network."""

import numpy as np
import pytest

import wsnmerge as wm
from tests.strategies.test_exchanges import SCHEMA, accuracy, batch, deploy, message, up_a_chain
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.rows.packed_code import PackedCode, blocks_in

MIXED = Schema(
    (
        Attribute("heat", 0, 40),
        Attribute("twin", 0, 40),
        Attribute("stuck", 0, 1),
        Attribute("door", 0, 1),
        Attribute("sky", values=("sun", "rain", "fog")),
        Attribute("noise", -1, 1),
    ),
    ("a", "unseen", "b"),
)


def awkward(random, count):
    y = 2 * random.integers(2, size=count)
    heat = random.normal(10 + 8 * y, random.choice([0.1, 5, 60]))
    columns = [heat, heat + random.normal(0, 0.5, count), np.full(count, 0.3), random.integers(2, size=count)]
    x = np.column_stack([*columns, random.integers(3, size=count), random.uniform(-1, 1, count)])
    x[random.random(x.shape) < random.choice([0, 0.05])] = np.nan
    return Rows(x, y)


def read_by_the_manual(block, widths, tops, classes, forms_met):
    """The rows of one block as lists of the class and the cells, written from docs/wire.md alone."""
    body = block[1 + (block[0] > 127) :]
    stream = iter("".join(f"{byte:08b}" for byte in body))

    def take(width):
        return int("0" + "".join(next(stream) for _ in range(width)), 2)

    m = take(4)
    y = [label for label, count in enumerate([take(m) for _ in range(classes)]) for _ in range(count)]
    n, shared, columns = len(y), take(2), [[0] * len(y)]
    for w, top in zip(widths, tops, strict=True):
        form = shared if shared < 3 else take(3)
        forms_met.add(form)
        if form == 2:
            cells = [top * take(1) for _ in y]
        elif form < 2:
            cells = [take(w) for _ in y]
            for row in [row for row in range(n) if form == 1 and cells[row] == 2**w - 1 and take(1)]:
                cells[row] = take(w + 2) - 2**w
        else:
            k_width = 4 if max(widths) > 8 else 3
            k, by_mean = take(k_width), form % 2
            start = {label: take(w + 2) - 2**w for label in (sorted(set(y)) if by_mean else [0])}
            u = [0] * (n - 1 + by_mean)
            if k < 2**k_width - 1:
                runs = [len(list(iter(lambda: take(1), 0))) for _ in u]
                u = [p * 2**k + take(k) if p < 12 else None for p in runs]
                u = [take(max(widths) + 4) if each is None else each for each in u]
            residuals = [-(each + 1) // 2 if each % 2 else each // 2 for each in u]
            before = np.array(columns[-1] if form > 5 else [0] * n)
            if by_mean:
                mean = {label: np.floor(before[np.equal(y, label)].mean() + 0.5) for label in start}
                cells = [start[c] + r + b - mean[c] for c, r, b in zip(y, residuals, before, strict=True)]
            else:
                cells = np.cumsum([start[0], *(residuals + np.diff(before))])
        columns.append(cells)
    return np.column_stack([y, *columns[1:]]).tolist()


def test_every_row_comes_back_by_the_decoder_and_by_the_manual():
    random, forms = np.random.default_rng(1), set()
    for _ in range(60):
        bits, room = int(random.choice([1, 5, 8, 12])), random.choice([None, 51, 116])
        code = PackedCode(MIXED, bits)
        coded = code.rounded(awkward(random, random.choice([1, 3, 20, 150])), Work())
        blocks = code.encode(coded, room, Work())
        assert room is None or max(map(len, blocks)) <= room
        assert blocks_in(b"".join(blocks)) == blocks
        widths, tops = [bits] * 4 + [2, bits], [2**bits - 1] * 4 + [2, 2**bits - 1]
        by_hand = [row for block in blocks for row in read_by_the_manual(block, widths, tops, 3, forms)]
        decoded = [row for block in blocks for row in code.decode(block, Work()).tolist()]
        assert decoded == by_hand == sorted(coded.tolist())
    assert forms == {0, 1, 2, 4, 5, 6, 7}


def test_a_reading_becomes_the_centre_of_its_cell():
    code = PackedCode(SCHEMA, 2)
    x = np.array([[0, 1], [2.4, -0.01], [2.6, np.nan], [10, -1]])
    rows = code.rows(code.rounded(Rows(x, np.zeros(4, int)), Work()))
    np.testing.assert_allclose(rows.x, [[1.25, 0.75], [1.25, -0.25], [3.75, np.nan], [8.75, -0.75]])
    beyond = code.rows(code.rounded(Rows(np.array([[30, -1e30]]), np.zeros(1, int)), Work())).x[0]
    assert 20 < beyond[0] < 45
    assert beyond[1] == pytest.approx(-1 - 2 * np.sinh(4 * 2.5 / 4) / 4)


@pytest.mark.parametrize("values", [(), ("no", "yes")], ids=["numbers", "nominal"])
@pytest.mark.parametrize("count", [1, 100])
def test_a_0_1_attribute_takes_at_most_a_bit(values, count):
    code = PackedCode(Schema(tuple(Attribute(f"x{n}", values=values) for n in range(80)), ("a", "b")), 6)
    x = np.random.default_rng(0).integers(2, size=(count, 80)).astype(float)
    (block,) = code.encode(code.rounded(Rows(x, np.zeros(count, int)), Work()), None, Work())
    assert len(block) <= 10 * count + 5


def test_damaged_bytes_give_rows_or_a_decode_error():
    random, code = np.random.default_rng(2), PackedCode(MIXED, 6)
    (block,) = code.encode(code.rounded(awkward(random, 20), Work()), None, Work())
    with pytest.raises(DecodeError):
        code.decode(block[:-1], Work())
    refused = 0
    for _ in range(200):
        damaged = bytearray(block)
        damaged[random.integers(len(block))] ^= 1 << random.integers(8)
        try:
            sky = code.rows(code.decode(bytes(damaged), Work())).x[:, 4]
            assert set(sky[~np.isnan(sky)]) <= {0, 1, 2}
        except DecodeError:
            refused += 1
    assert refused


def test_every_node_has_the_same_share_whatever_its_depth():
    exchange, arriving, code = deploy({"kind": "packed", "share": 0.1}), [], PackedCode(SCHEMA, 6)
    for hop in range(30):
        arriving = [message(exchange, Rows(batch(hop).x, np.full(200, int(hop < 10))), arriving)]
    y = np.concatenate([code.decode(block, Work())[:, 0] for block in blocks_in(arriving[0])])
    assert np.bincount(y).tolist() == pytest.approx([400, 200], abs=50)


def test_a_relay_never_sends_more_than_its_inputs():
    exchange = deploy("packed")
    alone = [message(exchange, batch(seed, 5)) for seed in range(4)]
    assert len(message(exchange, batch(0, 5), alone[1:])) < sum(map(len, alone))


def test_the_sink_trains_extra_trees_unless_the_strategy_names_a_learner():
    for settings, trees in (("packed", 50), ({"kind": "packed", "learner": "forest"}, 30)):
        exchange = deploy(settings)
        assert accuracy(up_a_chain(exchange, [batch(1), batch(2)]), batch(3)) > 0.97
        assert sum("cuts" in part for part in exchange.model_json()["mixture"]) == trees


def test_a_node_that_keeps_no_row_says_so():
    exchange = deploy({"kind": "packed", "share": 1e-9})
    assert message(exchange, batch(1)) == b""
    exchange.absorb([b""])
    assert exchange.predictors() == [None]


def in_a_chain(strategies, **network):
    layout = {"kind": "grid", "count": 3, "area": ["90 m", "1 m"]}
    network = {
        "layout": layout,
        "sink": ["-15 m", "0 m"],
        "channel": {"kind": "disk", "range": "35 m"},
    } | network
    data = {"kind": "waveform", "readings_per_round": 200}
    scenario = {"rounds": 2, "data": data, "network": network, "strategies": strategies}
    return wm.run(scenario).summary.set_index("strategy")


def test_independent_frames_outlive_a_lossy_link(tmp_path):
    links = "".join(f"{a},{b},0.8\n{b},{a},0.8\n" for a, b in (("1", "sink"), ("2", "1"), ("3", "2")))
    (tmp_path / "links.csv").write_text("from,to,ratio\n" + links)
    tree = {"kind": "packed", "learner": "svm"}
    summary = in_a_chain(
        {"auto": tree, "joined": {**tree, "frames": "joined"}, "readings": "readings"},
        channel={"kind": "file", "path": str(tmp_path / "links.csv")},
    )
    # A node's rows take 26 frames or more, and 0.8 to the 26th is 0.3%.
    assert summary["accuracy"].tolist() == pytest.approx([0.82, 0, 0], abs=0.05)
    assert summary.loc["auto", "lost_channel"] / summary.loc["auto", "messages"] == pytest.approx(
        0.2, abs=0.06
    )


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_a_parent_waits_for_all_frames_and_its_queue_holds_them(mac):
    (run,) = in_a_chain({"p": {"kind": "packed", "learner": "tree", "frames": "independent"}}, mac=mac).iloc
    assert run["max_message_bytes"] > 64 * 116
    assert (run["lost_late"], run["lost_queue"], run["delivery_ratio"]) == (0, 0, 1)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("fleet", "bytes_a_row", "share", "floor"),
    [
        ("intel", 1.2, 0.4, 70),
        ("room", 2.6, 0.9, 99.4),
        ("waveform", 12.5, 0.27, 84.5),
        ("weather", 3.0, 0.3, 84.5),
    ],
)
def test_the_fleets_pack_small_and_learn_from_a_tenth_of_the_bytes(shared, fleet, bytes_a_row, share, floor):
    strategies = {
        "readings": "readings",
        "all": {"kind": "packed", "bits": 5, "learner": "tree"},
        "tenth": {"kind": "packed", "share": share},
    }
    overrides = {"strategies": strategies, "network.mac": {"kind": "ideal", "overhead": "0 B"}}
    summary = wm.run(shared / "fleets" / fleet / "scenario.yaml", overrides).summary.set_index("strategy")
    sent = summary["bytes_sent"] / summary.loc["readings", "bytes_sent"]
    raw_row = {"intel": 7, "room": 33, "waveform": 43, "weather": 13}[fleet]
    assert sent["all"] * raw_row <= bytes_a_row
    assert sent["tenth"] <= 0.1
    assert 100 * summary.loc["tenth", "accuracy"] >= floor


@pytest.mark.parametrize("frames", ["joined", "independent"])
def test_by_class_keeps_a_rare_class_and_tells_its_true_share(frames):
    def rows(seed, count=1000):
        x = batch(seed, count).x
        return Rows(x, (x[:, 0] > 9.8).astype(int))

    kept = {}
    for by in ("uniform", "class"):
        exchange, sent = deploy({"kind": "packed", "share": 0.1, "by": by, "frames": frames}), []
        for seed in range(10):
            sent = message(exchange, rows(seed), sent)
            sent = sent if isinstance(sent, list) else [sent]
        exchange.absorb(sent)
        evidence = exchange.learned.evidence
        kept[by] = np.bincount(evidence.source.y)
    # By the roots of 2% and 98%, the rare class gets an eighth of the sample.
    assert kept["class"].sum() == pytest.approx(1000, rel=0.1)
    assert kept["class"][1] == pytest.approx(125, rel=0.3) and kept["uniform"][1] < 40
    assert evidence.totals[1] / evidence.totals.sum() == pytest.approx(0.02, rel=0.3)


def test_check_says_that_rows_for_alarms_at_the_sink_are_not_chosen_by_class():
    packed = {"kind": "packed", "share": 0.5, "by": "class"}
    strategies = {"sink": packed, "nodes": packed | {"detect": "node"}}
    notes = wm.check({"data": "wildfire", "alarms": {}, "strategies": strategies}).notes
    assert [note for note in notes if "`by`" in note] == [
        "sink: `by` has no effect, since the sink raises the alarms."
    ]
