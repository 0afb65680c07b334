"""What the two merging schemes cost in memory, and the share that β gives."""

import math

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.spaces.algebra.schemes import Buffered, Stream, Window
from wsnmerge.strategies.history import Memory

CHILDREN = [[100 + 8 * math.cos(turn / 4), 8 * math.sin(turn / 4)] for turn in range(-4, 4)]
STAR = {
    "rounds": 1,
    "data": {"kind": "fire", "readings_per_round": 40, "test_rows": 10},
    "network": {
        "layout": {"kind": "points", "names": ["hub", *"abcdefgh"], "positions": [[100, 0], *CHILDREN]},
        "sink": ["90 m", "0 m"],
        "channel": {"kind": "disk", "range": "10.5 m"},
    },
}
PAIR = {
    "rounds": 4,
    "data": {"kind": "fire", "readings_per_round": 40, "test_rows": 50},
    "network": {"layout": {"kind": "line", "count": 2}, "sink": ["0 m", "0 m"]},
    "learner": {"kind": "tree", "leaves": 4},
}
FIXED = {"kind": "stream", "beta": 0.8, "fixed": True}


@pytest.mark.parametrize("weights", ["equal", "extent", "competence"])
def test_a_collector_of_eight_holds_more_with_the_arity_and_least_as_a_stream(weights):
    schemes = ["stream", *({"kind": "buffered", "arity": arity} for arity in (2, 4, 8))]
    strategies = {str(n): {"kind": "merge", "weights": weights, "scheme": s} for n, s in enumerate(schemes)}
    result = wm.run(STAR, {"strategies": strategies})
    assert list(result.nodes["parent"][:9]).count("hub") == 8
    assert (np.diff(result.summary["model_memory_bytes"]) > 0).all()
    assert (result.summary["model_memory_bytes"] <= result.summary["peak_memory_bytes"]).all()


@pytest.mark.parametrize(
    ("history", "operands"),
    [(None, 1), (Stream(), 2), (Stream(beta=0.5), 2), (Buffered(arity=4), 5), (Window(size=3), 5)],
)
def test_a_history_holds_what_waits_and_one_merge(history, operands):
    memory = Memory(history, lambda parts, _: np.mean(parts, axis=0))
    for round_ in range(12):
        memory.update(np.full(10, float(round_)))
    assert memory.bytes == operands * 10 * 4


def test_the_memory_of_models_leaves_out_readings_and_that_of_the_sink_has_its_history():
    strategies = {"means": "averages", "rows": "readings", "alone": "local"}
    strategies["kept"] = {"kind": "readings", "history": {"kind": "window", "size": 2}}
    summary = wm.run(PAIR, {"strategies": strategies}).summary.set_index("strategy")
    # Two summaries of a mean and a variance for 3 classes and 4 attributes; the sink has one, with counts.
    assert summary.loc["means", "model_memory_bytes"] == 2 * 2 * 12 * 4
    assert summary.loc["means", "sink_memory_bytes"] == (2 * 12 + 3) * 4
    assert summary.loc["rows", "sink_memory_bytes"] == 2 * 40 * (4 * 2 + 1)
    assert summary.loc["kept", "sink_memory_bytes"] > 2 * summary.loc["rows", "sink_memory_bytes"]
    assert summary.loc[["rows", "alone"], "model_memory_bytes"].isna().all()


@pytest.mark.parametrize("weights", ["extent", "inverse", "support", "competence"])
@pytest.mark.parametrize("kind", ["merge", "forward"])
def test_a_fixed_share_is_definition_11_at_every_point(kind, weights):
    """Each round's own model is known from a run that ends with it."""
    merged = {"kind": kind, "weights": weights}

    def model(rounds, **history):
        result = wm.run(PAIR, {"rounds": rounds, "strategies": {"m": merged | history}})
        return wm.Space.from_dict(result.models["m"]), result.rounds["accuracy"].iloc[-1]

    points = np.random.default_rng(0).uniform([-10, -4, 0, 0], [60, 6, 100, 20], (200, 4))
    first, second, third = (model(rounds)[0].values_at(points) for rounds in (1, 2, 3))
    expected = 0.8 * (0.8 * first + 0.2 * second) + 0.2 * third
    assert model(3, history=FIXED)[0].values_at(points) == pytest.approx(expected)


@pytest.mark.parametrize("weights", ["extent", "competence"])
def test_a_fixed_share_at_a_collector_survives_the_wire(weights):
    def values(**settings):
        merged = {"kind": "merge", "budget": "none", "weights": weights, **settings}
        saved = wm.run(PAIR, {"rounds": 1, "strategies": {"m": merged}}).models["m"]
        return wm.Space.from_dict(saved).values_at([[20, 1, 50, 10], [50, 4, 10, 18], [0, 0, 90, 2]])

    # A value that is linear in β is, at 0.5, halfway between those at 0.2 and 0.8.
    low, middle, high = (values(scheme=FIXED | {"beta": beta}) for beta in (0.2, 0.5, 0.8))
    assert middle == pytest.approx((low + high) / 2)
    assert not np.allclose(low, high)


def test_a_long_fixed_history_of_footprints_stays_bounded():
    strategies = {"m": {"kind": "merge", "budget": "58 B", "history": FIXED}}
    saved = wm.run(PAIR, {"rounds": 36, "strategies": strategies}).models["m"]
    shares = wm.Space.from_dict(saved).shares
    assert (len(shares), shares[-1], shares[0]) == (32, pytest.approx(0.2), pytest.approx(0.8**31))


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"history": {"kind": "stream", "fixed": True}}, "there is no `beta`"),
        ({"scheme": FIXED}, "budget: none"),
    ],
)
def test_a_fixed_share_that_cannot_hold_is_refused(strategy, message):
    (error,) = wm.check(PAIR, {"strategies": {"m": {"kind": "merge", **strategy}}}).errors
    assert message in error.message
