"""What each strategy and learner counts, against the formulas of docs/strategies.md and docs/learners.md."""

import math

import numpy as np
import pytest

import wsnmerge.strategies  # noqa: F401
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner
from wsnmerge.network.energy.motes import Mote
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.base import Deployment, Strategy, Work

N, D, C = 16, 2, 2
SCHEMA = Schema((Attribute("a", 0, 16), Attribute("b", 0, 5)), ("low", "high"))
ROWS = Rows(np.column_stack([np.arange(N), np.arange(N) % 5]).astype(float), np.arange(N) // 8)
"""One cut parts the classes, and both leaves are too small to be halved."""
STORED = N * (2 * D + 1)
TREE = N + N * D * (math.log2(N) + 4 * C + 6)
PAPER = {"kind": "merge", "weights": "extent"}


def deploy(settings, learner="tree"):
    return Strategy.choose(settings).deploy(Deployment(("p",), SCHEMA, Learner.choose(learner), 1))


def counted(step, *arguments):
    work = Work()
    return step(*arguments, work), work


def counts(work):
    return pytest.approx((work.operations, work.real_operations))


def message(exchange):
    return exchange.compose(0, exchange.train(0, 1, ROWS, Work()), [], Work())


FOOTPRINTS = (TREE + N * D * (D + 4 + 6 * math.log2(2)), 14 * 2 * D**2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("readings", (0, 0)),
        ("sample", (0, 0)),
        ("local", (TREE, 0)),
        ("averages", (3 * N * D, 4 * C * D)),
        ({"kind": "fedavg", "steps": 7}, (0, 4 * N * (D + 1) * C * 7)),
        ("merge", FOOTPRINTS),
        ("footprints", FOOTPRINTS),
        ("forward", FOOTPRINTS),
        (PAPER, (TREE, 0)),
    ],
)
def test_training_counts(settings, expected):
    _, work = counted(deploy(settings).train, 0, 1, ROWS)
    assert expected == counts(work)
    assert work.peak_bytes >= STORED


@pytest.mark.parametrize(
    ("kind", "children", "expected"),
    [
        ("readings", 0, (N * D, 0)),
        ("sample", 2, (3 * N + 3 * N * D * 3, 0)),
        ("averages", 2, (0, 10 * C * D * 3)),
        ("fedavg", 2, (0, 3 * (D + 1) * C * 3)),
    ],
)
def test_composing_counts(kind, children, expected):
    exchange = deploy(kind)
    own = exchange.train(0, 1, ROWS, Work())
    assert expected == counts(counted(exchange.compose, 0, own, [message(exchange)] * children)[1])


def test_fedavg_pays_for_the_weights_that_come_down():
    exchange = deploy("fedavg")
    assert counts(counted(exchange.hear, 0, message(exchange))[1]) == (0, (D + 1) * C)


@pytest.mark.parametrize("kind", ["merge", "footprints"])
def test_a_relay_pays_to_decode_pool_and_code(kind):
    exchange = deploy(kind)
    heard = message(exchange)
    assert sketch_code.decode(heard, D, C).size == 2  # One a class, so no pair is compared.
    sent, work = counted(exchange.compose, 0, None, [heard])
    assert (0, 100 * len(heard) + 8 * 2 * D**2 + 12 * 2 * D**2 + 80 * len(sent)) == counts(work)


@pytest.mark.parametrize(
    ("settings", "whole", "real"), [(PAPER, 0, 100), ({**PAPER, "budget": "none"}, 100, 0)]
)
def test_decoding_cuts_is_paid_by_the_byte(settings, whole, real):
    exchange = deploy(settings)
    heard = message(exchange)
    comparing = 2 * 128 * (C + math.log2(2 + 1))
    work = counted(exchange.differs, heard, heard)[1]
    assert (2 * whole * len(heard), 2 * real * len(heard) + comparing) == counts(work)


def test_theory_pays_for_its_queries_and_graphs():
    exchange = deploy("theory")
    payload, work = counted(exchange.train, 0, 1, ROWS)
    folds = sum(n + n * D * (math.log2(n) + 4 * C + 6) for n in (10, 11, 11))
    expected = TREE + folds + N * (math.log2(2) + C) + N * (math.log2(N) + 30) + 8 * len(payload)
    assert (work.operations, work.real_operations) == (pytest.approx(expected, rel=0.01), 0)


@pytest.mark.parametrize(
    ("learner", "whole"),
    [("tree", None), ("rules", None), ("forest", None), ("svm", 0)]
    + [(star, N * D * (math.log2(N) + 1)) for star in ("nb", "ib1")],
)
def test_only_sorting_and_counting_are_on_whole_numbers(learner, whole):
    model, work = counted(deploy("local", learner).fit, 0, 1, ROWS)
    whole = model.operations if whole is None else whole
    assert (whole, model.operations - whole) == counts(work)
    assert work.peak_bytes > STORED


@pytest.mark.parametrize(("learner", "model"), [("tree", 24), ("rules", 24), ("nb", 18), ("ib1", 18)])
def test_training_holds_the_rows_their_order_and_the_model(learner, model):
    # Two leaves of 2 * (C + 4) B; or 2 * (C + 1) B for each of the two intervals of `a` and the one of `b`.
    assert counted(deploy("local", learner).fit, 0, 1, ROWS)[1].peak_bytes == 2 * STORED + model


def test_probing_is_paid_for_in_work_and_memory():
    exchange = deploy("merge", "nb")
    work = counted(exchange.space_of_model, exchange.fit(0, 1, ROWS, Work()), ROWS)[1]
    query = (1 + 1) * (C + 2)  # Only the first attribute gets a cut.
    assert (500 * 5 * D * (math.log2(500) + 4 * C + 6), 500 * (4 * D + query)) == counts(work)
    assert work.peak_bytes == STORED + 500 * (4 * D + 2)


def test_a_mote_has_a_price_for_each_kind_or_one_for_both():
    work = Work(operations=1000, real_operations=10)
    two = {"cycles_per_whole_operation": 3, "cycles_per_real_operation": 100}
    assert Mote.choose({"kind": "telosb", "clock": "1 MHz", **two}).duration(work) == pytest.approx(0.004)
    assert Mote.choose({"kind": "telosb", "cycles_per_operation": 2}).cycles(work) == 2020
    with pytest.raises((InputError, ValueError), match="Leave one of them out"):
        Mote.choose({"kind": "telosb", "cycles_per_operation": 2, **two})
