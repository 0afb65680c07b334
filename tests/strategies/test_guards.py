"""Guards and messages: on exchanges that are driven by hand, and in whole runs."""

from dataclasses import replace

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Attribute
from wsnmerge.spaces.wire.fields import Reader, write_count

SCHEMA = wm.Schema((Attribute("u", 0, 10, 5), Attribute("v", 0, 10, 5)), ("low", "high"))
COUNTING = [
    "merge",
    "footprints",
    "forward",
    "averages",
    "fedavg",
    "cells",
    {"kind": "merge", "budget": "none"},
    {"kind": "merge", "growth": 0.5, "schema_mark": True},
    {"kind": "merge", "max_elements": 30},
    {"kind": "spaces", "weights": "support"},
    {"kind": "spaces", "weights": "support", "budget": "none"},
]
MERGING = [*COUNTING, "spaces", {"kind": "merge", "weights": "equal"}]


def rows_of(seed, count=100, lie=0):
    """The class is high where u + v / 5 > 6. A liar says the opposite, `lie` times."""
    x = np.random.default_rng(seed).uniform(0, 10, (count, 2))
    y = (x[:, 0] + x[:, 1] / 5 > 6).astype(np.int64)
    return wm.Rows(x, 1 - y)[np.repeat(np.arange(count), lie)] if lie else wm.Rows(x, y)


def deployed(strategy, guard, most=100):
    settings = {"kind": strategy} if isinstance(strategy, str) else strategy
    deployment = wm.Deployment(tuple("abcdefgh"), SCHEMA, Tree(), 1, most_readings=most, tampered=True)
    return wm.Strategy.choose(settings | {"guard": guard}).deploy(deployment)


def message(exchange, node, lie=0, received=()):
    own = exchange.train(node, 1, rows_of(node, lie=lie), wm.Work())
    return exchange.compose(node, own, received, wm.Work())


def accuracy(exchange, messages):
    exchange.absorb(exchange.screen(messages, [1] * len(messages), wm.Work()))
    test = rows_of(99, 300)
    return (exchange.predictors()[0](test.x).argmax(axis=1) == test.y).mean()


def counts_in(payload):
    reader = Reader(payload)
    return [reader.count(), reader.count()]


def test_cap_passes_what_a_subtree_could_have_read_and_counts_more_as_one_node():
    exchange = deployed("averages", "cap")
    honest = message(exchange, 0)
    assert counts_in(honest) == np.bincount(rows_of(0).y).tolist()
    claimed = write_count(100) + write_count(300) + honest[2:]
    assert exchange.screen([claimed], [4], wm.Work()) == [claimed]
    (capped,) = exchange.screen([claimed], [3], work := wm.Work())
    assert (counts_in(capped), capped[2:]) == ([25, 75], honest[2:])
    assert work.operations > 0 < work.real_operations


@pytest.mark.parametrize("strategy", COUNTING, ids=str)
def test_a_liar_outvotes_four_nodes_unless_it_is_capped(strategy):
    scores = {}
    for guard in ("none", "cap"):
        exchange = deployed(strategy, guard)
        scores[guard] = accuracy(exchange, [message(exchange, n, lie=20 * (n == 0)) for n in range(5)])
    assert scores["none"] < 0.7 < 0.8 < scores["cap"]


@pytest.mark.parametrize("strategy", MERGING, ids=str)
def test_cap_changes_no_sound_message_along_a_chain(strategy):
    exchange, received = deployed(strategy, "cap", most=4), []
    for node in range(8):
        # Few readings, so that the nodes' own ranges differ.
        own = exchange.train(node, 1, rows_of(node, 4), wm.Work())
        received = [exchange.compose(node, own, received if exchange.combines else [], wm.Work())]
        assert exchange.screen(received, [node + 1], wm.Work()) == received


@pytest.mark.parametrize("strategy", MERGING, ids=str)
def test_median_leaves_out_the_liars_alone(strategy):
    exchange = deployed(strategy, "median")
    messages = [message(exchange, node, lie=int(node < 2)) for node in range(8)]
    assert not exchange.combines
    assert exchange.screen(messages, [1] * 8, wm.Work()) == messages[2:]
    assert exchange.screen(messages[1:3], [1] * 2, wm.Work()) == messages[1:3]


@pytest.mark.parametrize("strategy", ["averages", "cells", "merge"])
def test_the_sink_decodes_a_sound_message_once(strategy, monkeypatch):
    exchange, decoded = deployed(strategy, "median"), []
    messages, part_in = [message(exchange, node) for node in range(8)], exchange.part_in
    monkeypatch.setattr(exchange, "part_in", lambda payload: decoded.append(payload) or part_in(payload))
    assert accuracy(exchange, messages) > 0.85 and decoded == messages


def inflated(payload, factor):
    space = wm.from_message(payload, SCHEMA)
    if isinstance(space, wm.Mixture):
        (space,) = space.operands
    prints = space.footprints and space.footprints.scaled(factor)
    mass = np.full(len(space.values), factor)
    return wm.to_message(replace(space, mass=mass, footprints=prints), like=payload)


@pytest.mark.parametrize("guard", ["none", "cap", "median"])
@pytest.mark.parametrize(
    "strategy", ["merge", "spaces", "averages", "fedavg", {"kind": "spaces", "budget": "none"}], ids=str
)
def test_an_absurd_or_broken_message_crashes_no_collector(strategy, guard):
    exchange = deployed(strategy, guard)
    lie = message(exchange, 0, lie=1)
    if counts := {"averages": 2, "fedavg": 1}.get(str(strategy)):
        absurd = [write_count(count) * counts + lie[counts:] for count in (2**56 - 1, 2**56 - 1, 0)]
    else:
        absurd = [inflated(lie, factor) for factor in (1e90, 1e90, 1e-90)]
    received = [*absurd, b"", b"\xff" * 9, *(message(exchange, node) for node in range(1, 8))]
    if exchange.combines:
        passed = exchange.screen(received, [1] * len(received), wm.Work())
        exchange.absorb([message(exchange, 7, received=passed)])
    assert (accuracy(exchange, received) > 0.75) == (guard != "none")


@pytest.mark.parametrize("strategy", ["merge", "spaces", {"kind": "spaces", "budget": "none"}], ids=str)
def test_a_message_can_be_read_and_altered(strategy):
    exchange = deployed(strategy, "none")
    payload = message(exchange, 0)
    space = wm.from_message(payload, SCHEMA)
    space = space.operands[0] if isinstance(space, wm.Mixture) else space
    assert accuracy(exchange, [wm.to_message(space, like=payload)]) > 0.85
    assert accuracy(exchange, [wm.to_message(replace(space, values=space.values[:, ::-1]), payload)]) < 0.15
    with pytest.raises(wm.DecodeError):
        wm.from_message(b"\x00\x01", SCHEMA)


class Deaf(wm.Guard):
    kind = "deaf-to-subtrees"

    def weigh(self, claims, work):
        return [float(claim.nodes == 1) for claim in claims]


def line(strategy, faults=(), **more):
    """The sink hears d and a; a hears b, and b hears c."""
    places = [[30, 0], [60, 0], [90, 0], [-30, 0]]
    layout = {"kind": "points", "names": list("abcd"), "positions": places}
    network = {"layout": layout, "sink": ["0 m", "0 m"], "channel": {"kind": "disk", "range": "35 m"}}
    data = {
        "kind": "fire",
        "readings_per_round": 99,
        "test_rows": 10,
        "positive": "fire",
        "faults": list(faults),
    }
    return wm.run({"rounds": 1, "data": data, "network": network, "strategies": {"s": strategy}} | more)


@pytest.mark.parametrize("more", [{}, {"alarms": {}}], ids=["plain", "beside reports"])
@pytest.mark.parametrize(
    ("guard", "liar", "readings"),
    [
        ("none", "b", 99 * 13),
        (None, "c", 99 * 3 + 100),  # A node could have read 100.
        ("cap", "b", 99 * 2 + 100),  # The liar has drowned c.
        (Deaf(), "c", 99),
    ],
)
def test_a_collector_knows_the_size_of_each_subtree(guard, liar, readings, more):
    strategy = {"kind": "averages", "guard": guard} | ({"detect": "sink"} if more else {})
    result = line(strategy, [{"kind": "liar", "nodes": [liar], "factor": 10}], **more)
    assert sum(result.models["s"]["readings"]) == readings


def test_median_pays_for_relaying_each_message():
    sent = [
        line({"kind": "fedavg", "guard": guard}).summary.loc[0, "transmissions"]
        for guard in ("cap", "median")
    ]
    assert sent == [4, 1 + 2 + 3 + 1]


@pytest.mark.parametrize("kind", ["packed", "readings", "local", "gossip"])
def test_a_guard_is_refused_where_no_collector_merges(kind):
    with pytest.raises(wm.InputError, match=rf"guard.*`{kind}` has no such setting"):
        line({"kind": kind, "guard": "cap"})
