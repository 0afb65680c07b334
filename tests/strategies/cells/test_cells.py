"""`cells`: its messages against docs/wire.md, its merges, and what it gives in a network."""

from collections import Counter

import numpy as np
import pytest

import wsnmerge as wm
from tests.strategies.test_exchanges import SCHEMA, accuracy, batch, deploy, message
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.cells.bits import sealed


def schema_of(columns, classes=2, positive=None):
    attributes = tuple(Attribute(f"x{j}", 0, 1, 0.5) for j in range(columns))
    return Schema(attributes, tuple(f"c{c}" for c in range(classes)), positive)


def clouds(seed, columns, count=200, classes=2):
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=count)
    return Rows(random.normal((y[:, None] + 1) / (classes + 1), 0.1, (count, columns)), y)


def alike(x, label, count):
    return Rows(np.tile(np.array(x, float), (count, 1)), np.full(count, label))


def body(bits):
    bits = bits.replace(" ", "")
    return int(bits + "0" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8))


def readings_at_sink(exchange, messages):
    exchange.absorb(messages)
    return exchange.learned.evidence.totals


def test_the_checksum_is_that_of_autosar():
    # CRC-8/AUTOSAR starts from 0xFF and inverts its result. Its published check value is 0xDF.
    assert sealed(b"123456789", 0xFF)[-1] ^ 0xFF == 0xDF


def test_counts_by_hand():
    exchange = deploy("cells", schema_of(3))
    # The top bits are 000, 000, 001, so cell 1; and 100, 000, 000, so cell 256, at 512 + 256 for class 1.
    rows = Rows.join([alike([0.01, 0.01, 0.13], 0, 3), alike([0.5, 0.01, 0.01], 1, 1)])
    expected = "1  010 011  0000000001011111111 1  00000000100000000"  # 0; skip 1, 3; skip 766, 1; skip 255
    assert message(exchange, rows) == sealed(body(expected), exchange.plan.mark)


def test_centres_by_hand():
    exchange = deploy("cells", schema_of(4))
    sent = message(exchange, alike([0.51, 0.51, 0.57, 0.45], 1, 64))
    # One node; k = 0; centres 0 and 1. Levels 3, 3, 3, 3 from 8. Weight lg(128) / 2 = 28. Cells 8, 8, 9, 7.
    expected = "1 10  10 11  0001010 1 1 1  100  1 1 011 010"
    assert sent == sealed(body(expected), exchange.plan.mark)


def test_counts_give_the_same_table_on_any_tree():
    exchange = deploy("cells", schema_of(3, 3))
    batches = [clouds(seed, 3, count, 3) for seed, count in enumerate([200, 35, 700, 1, 200, 2500, 90])]
    leaves = [message(exchange, rows) for rows in batches]
    chain = leaves[0]
    for rows in batches[1:]:
        chain = message(exchange, rows, [chain])
    star = exchange.compose(0, None, leaves[::-1], Work())
    halves = [message(exchange, batches[0], leaves[1:3]), message(exchange, batches[6], leaves[3:6])]
    assert chain == star == exchange.compose(0, None, halves, Work())
    assert 0.5 < readings_at_sink(exchange, [star]).sum() / 3726 < 1.2  # Rounding drops thin tails.


@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize(
    ("scheme", "impacts"),
    [
        ("stream", [1 / 8, 1 / 8, 2 / 8, 4 / 8]),
        ({"kind": "stream", "beta": 0.8}, [0.512, 0.128, 0.16, 0.2]),
        ({"kind": "buffered", "arity": 3}, [1 / 6, 1 / 6, 1 / 6, 1 / 2]),
        ("balanced", [1 / 4] * 4),
    ],
)
def test_each_operand_has_its_schemes_impact(columns, scheme, impacts):
    exchange = deploy({"kind": "cells", "scheme": scheme}, schema_of(columns, 4))
    batches = [alike([0.2 * c] * columns, c, count) for c, count in enumerate([100, 100, 200, 400])]
    leaves = [message(exchange, rows) for rows in batches]
    for arriving in (leaves, [message(exchange, batches[0], leaves[1:])]):  # At the sink, and at a relay.
        totals = readings_at_sink(exchange, arriving)
        assert totals / totals.sum() == pytest.approx(impacts, rel=0.15)


@pytest.mark.parametrize("columns", [2, 6])
def test_a_history_fades_by_beta_and_stays_bounded(columns):
    exchange = deploy(
        {"kind": "cells", "size": 4, "history": {"kind": "stream", "beta": 0.75}}, schema_of(columns)
    )
    old, new = (message(exchange, Rows(clouds(c, columns).x, np.full(200, c))) for c in range(2))
    for _ in range(3):
        exchange.absorb([old] * 3)
    totals = readings_at_sink(exchange, [new])
    assert totals / totals.sum() == pytest.approx([0.75, 0.25])
    exchange.absorb([])
    assert exchange.learned and exchange.learned.evidence.source.size <= 256


@pytest.mark.parametrize("columns", [1, 3, 6])
def test_one_reading_of_a_class_reaches_the_sink(columns):
    exchange, sent = deploy("cells", schema_of(columns)), []
    for seed in range(6):
        quiet = Rows(clouds(seed, columns, 3000).x / 2, np.zeros(3000, int))
        sent = [message(exchange, Rows.join([quiet, alike([7.0] * columns, 1, int(seed == 0))]), sent)]
    exchange.absorb(sent)
    assert exchange.learned.predict(np.array([[1.2] * columns, [0.3] * columns])).argmax(axis=1).tolist() == [
        1,
        0,
    ]


@pytest.mark.parametrize("numbers", [1, 4])
def test_nominal_attributes_and_gaps(numbers):
    schema = Schema(
        (*schema_of(numbers).attributes, Attribute("door", values=("shut", "open"))), ("no", "yes")
    )

    def rows(seed):
        random = np.random.default_rng(seed)
        x = np.column_stack([random.random((300, numbers)), door := random.integers(2, size=300)])
        x[:, 0][random.random(300) < 0.3] = np.nan
        return Rows(x, door)

    exchange = deploy("cells", schema)
    exchange.absorb([message(exchange, rows(1), [message(exchange, rows(2))])])
    assert accuracy(exchange.learned.predict, rows(3)) > 0.95


def test_the_sink_finds_a_slanted_border():
    def rows(seed, count=200):
        random = np.random.default_rng(seed)
        x = random.normal(0.5, 0.12, (count, 1)) + random.normal(0, 0.06, (count, 5))
        return Rows(x, (x[:, 0] > x[:, 1]).astype(int))

    exchange = deploy("cells", schema_of(5))
    exchange.absorb([message(exchange, rows(seed)) for seed in range(8)])
    # The best upright bells, which are those of naive Bayes, score about 80% on so few rows.
    assert accuracy(exchange.learned.predict, rows(99, 2000)) > 0.9


@pytest.mark.parametrize("columns", [3, 6])
def test_a_cut_damaged_or_foreign_message_is_refused(columns):
    exchange = deploy("cells", schema_of(columns))
    sent = message(exchange, clouds(1, columns))
    flipped = [(int.from_bytes(sent) ^ 1 << bit).to_bytes(len(sent)) for bit in range(8 * len(sent))]
    # Even with a checksum that fits, a message must end where its fields do.
    resealed = [
        sealed(part, exchange.plan.mark) for part in [sent[:n] for n in range(len(sent) - 1)] + [sent]
    ]
    foreign = message(deploy({"kind": "cells", "size": 2}, schema_of(columns)), clouds(1, columns))
    for broken in [*(sent[:n] for n in range(len(sent))), *flipped, *resealed, foreign]:
        with pytest.raises(DecodeError):
            exchange.form.decode(broken, Counter())


def test_the_tree_that_comes_down_fits_its_budget():
    exchange = deploy("cells", Schema(SCHEMA.attributes, SCHEMA.classes, positive=1))
    exchange.absorb([message(exchange, batch(seed)) for seed in range(4)])
    for budget in (7, 60):
        tree = exchange.learned.pack(budget)
        assert len(tree) <= budget and accuracy(exchange.unpack(tree, Work()), batch(9)) > 0.95


@pytest.mark.parametrize(
    ("settings", "schema", "advice"),
    [
        ({"scheme": {"kind": "stream", "beta": 0.5, "fixed": True}}, SCHEMA, "Leave out `fixed`"),
        ({}, schema_of(129), "128 attributes.*`kind: packed`"),
        ({}, schema_of(2, 101), "100 classes"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, schema, advice):
    with pytest.raises(InputError, match=advice):
        deploy({"kind": "cells", **settings}, schema)


FIELD = {"layout": {"kind": "grid", "count": 9, "area": ["90 m", "90 m"]}, "sink": ["45 m", "0 m"]}
SMALL = {
    "rounds": 2,
    "data": {"kind": "fire", "readings_per_round": 100},
    "network": {**FIELD, "channel": {"kind": "disk", "range": "45 m"}},
    "strategies": {"cells": "cells"},
}


def test_lost_messages_cost_only_their_readings():
    lossy = {
        "network.channel": {"kind": "log-normal", "loss": "63 dB"},
        "network.mac": {"kind": "csma", "retries": 0},
    }
    whole, part = (wm.run(SMALL, each).summary.iloc[0] for each in ({}, lossy))
    assert part["delivery_ratio"] < 0.9 < whole["delivery_ratio"]
    assert part["accuracy"] > part["commonest_class_rate"]


def test_a_sweep_over_size():
    sweep = {"replications": 1, "vary": {"strategies.cells.size": [0.25, 1, 4]}}
    points = wm.sweep(SMALL | {"sweep": sweep, "rounds": 1}, jobs=1).points
    assert (np.diff(points["bytes_sent"]) > 0).all()


def test_alarms_need_a_downlink_that_holds_a_tree():
    alarms = SMALL | {"alarms": {}, "timing": "continuous", "data": {**SMALL["data"], "positive": "fire"}}
    with pytest.raises(InputError, match="Write 7 B or more"):
        wm.run(alarms, {"strategies.cells.downlink.budget": "6 B"})
    with pytest.raises(InputError, match="detect: sink"):
        wm.run(alarms, {"strategies.cells.downlink": "none"})
    assert wm.run(alarms).summary["recall"].iloc[0] > 0.5


@pytest.mark.shared
@pytest.mark.parametrize(
    ("fleet", "least", "nrf52840", "telosb"),
    [
        ("intel", 68.6, 6.1, 26),
        ("room", 99.15, 4.3, 19),
        ("waveform", 85.1, 6.4, 29),
        ("weather", 84.7, 4.1, 21),
    ],
)
def test_the_fleets_reach_the_accuracy_for_the_millijoules(shared, fleet, least, nrf52840, telosb):
    for mote, radio, most in (("nrf52840", "nrf52840", nrf52840), ("telosb", "cc2420", telosb)):
        changes = {"strategies": {"cells": "cells"}, "network.mote": mote, "network.radio": radio}
        result = wm.run(shared / "fleets" / fleet / "scenario.yaml", changes)
        assert 100 * result.summary["accuracy"].iloc[0] >= least
        assert 1000 * (result.summary["radio_energy_j"].iloc[0] + result.nodes["compute_j"].sum()) <= most
