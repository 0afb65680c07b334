"""What a history keeps stays bounded."""

import numpy as np
import pytest

import wsnmerge.strategies  # noqa: F401
from wsnmerge.learning.base import Learner
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.algebra.schemes import Scheme
from wsnmerge.strategies import history as histories
from wsnmerge.strategies import theory
from wsnmerge.strategies.base import Deployment, Strategy
from wsnmerge.strategies.history import RestartedMemory
from wsnmerge.strategies.merge import carriers
from wsnmerge.strategies.merge import exchange as merge
from wsnmerge.work import Work

BETA = {"kind": "stream", "beta": 0.9}
X = np.linspace(0, 1, 12)[:, None]
ROWS = Rows(X, (X[:, 0] > 0.5).astype(int))


def rounds_of_rows(history, rounds):
    notes = []
    memory = histories.row_memory(Scheme.choose(history), np.random.default_rng(1), notes)
    known = [memory.update(Rows(np.full((500, 1), n), np.zeros(500, int))) for n in range(rounds)]
    return known, notes


def test_fifty_rounds_of_rows_are_kept_whole():
    known, notes = rounds_of_rows("stream", 50)
    assert (len(known[-1]), notes) == (25_000, [])


def test_a_long_stream_of_rows_is_thinned_and_every_round_keeps_its_weight():
    known, notes = rounds_of_rows("stream", 600)
    assert max(map(len, known)) <= 25_000 and len(known[-1]) > 12_500
    shares = np.bincount(known[-1].x[:, 0].astype(int) // 100) / len(known[-1])
    assert shares == pytest.approx([1 / 6] * 6, abs=0.015)
    assert len(notes) == 1 and "random part" in notes[0]


@pytest.mark.parametrize("history", [BETA, "chain", "buffered", "window"])
def test_histories_that_fade_never_meet_the_bound(history):
    assert rounds_of_rows(history, 130)[1] == []


def test_an_exact_history_starts_again_from_its_last_rounds():
    notes = []
    memory = RestartedMemory(
        Scheme.choose("stream"), lambda lists, _: lists[0] + lists[1], len, most=0, notes=notes
    )
    known = [memory.update([n]) for n in range(1, 53)]
    assert known[49] == list(range(1, 51)) and known[51] == list(range(27, 53))
    assert "last 25 rounds" in notes[0]


def after(settings, rounds):
    deployment = Deployment(("p",), Schema((Attribute("a"),), ("low", "high")), Learner.choose("tree"), 1)
    exchange = Strategy.choose(settings).deploy(deployment)
    message = exchange.compose(0, exchange.train(0, 1, ROWS, Work()), [], Work())
    for round_ in range(rounds):
        if not exchange.sends:
            exchange.train(0, round_, ROWS, Work())
        exchange.absorb([message])
    assert (exchange.predictors()[0](X).argmax(axis=1) == ROWS.y).all()
    return exchange


@pytest.mark.parametrize(
    "settings",
    [{"kind": kind} for kind in ("readings", "local", "theory")] + [{"kind": "merge", "budget": "none"}],
)
def test_strategies_say_when_their_history_met_its_bound(settings, monkeypatch):
    monkeypatch.setattr(histories, "_HISTORY_ROWS", 0)
    monkeypatch.setattr(theory, "_HISTORY_MODELS", 0)
    monkeypatch.setattr(merge, "_EXACT_ELEMENTS", 0)
    assert "outgrew 50 rounds" in after({**settings, "history": "stream"}, 52).notes[0]


def test_two_years_of_fading_footprints_stay_bounded_and_right(monkeypatch):
    monkeypatch.setattr(carriers, "_HISTORY_ELEMENTS", 40)
    exchange = after({"kind": "merge", "history": BETA}, 2922)
    assert exchange.known.size <= 60 and not exchange.notes
