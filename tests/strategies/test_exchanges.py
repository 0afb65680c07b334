"""Each strategy on its own, with messages handed over by the test."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import wsnmerge.strategies  # noqa: F401
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Deployment, Strategy, Work
from wsnmerge.strategies.history import thinned
from wsnmerge.strategies.rows.readings import RowCode

SCHEMA = Schema((Attribute("a", 0, 10, 5), Attribute("b", -1, 1, 0)), ("low", "high"))
SENDING = ["readings", "sample", "averages", "forward", "merge", "footprints", "fedavg"]
PAPER = {"kind": "merge", "weights": "extent"}


def deploy(settings, schema=SCHEMA):
    return Strategy.choose(settings).deploy(Deployment(tuple("pqrs"), schema, Tree(), 1))


def batch(seed, count=200, flipped=False):
    x = np.random.default_rng(seed).uniform([0, -1], [10, 1], (count, 2))
    return Rows(x, ((x[:, 0] > 5) != flipped).astype(int))


def message(exchange, rows, received=(), node=0):
    return exchange.compose(node, exchange.train(node, 1, rows, Work()), received, Work())


def up_a_chain(exchange, batches):
    arriving = []
    for node, rows in enumerate(batches):
        relayed = [] if exchange.combines else arriving
        arriving = [*relayed, message(exchange, rows, arriving if exchange.combines else [], node)]
    exchange.absorb(arriving)
    return exchange.predictors()[0]


def accuracy(predict, rows):
    return np.mean(predict(rows.x).argmax(axis=1) == rows.y)


@pytest.mark.parametrize(
    "settings", [*SENDING, PAPER, {**PAPER, "budget": "none"}, {"kind": "merge", "budget": "none"}]
)
def test_the_sink_learns_from_the_bytes_alone(settings):
    nodes, sink = deploy(settings), deploy(settings)
    sink.absorb([message(nodes, batch(1))])
    assert accuracy(sink.predictors()[0], batch(2)) > 0.93
    sink.absorb([])
    assert sink.predictors() == [None]


@pytest.mark.parametrize("kind", SENDING)
@pytest.mark.parametrize(("beta", "newest_wins"), [(0.1, True), (0.9, False)])
def test_history_weighs_the_rounds(kind, beta, newest_wins):
    exchange = deploy({"kind": kind, "history": {"kind": "stream", "beta": beta}})
    for seed in range(12):
        up_a_chain(exchange, [batch(seed)])
    predict = up_a_chain(exchange, [batch(20, flipped=True)])
    assert accuracy(predict, batch(30, flipped=newest_wins)) > 0.75


def test_local_history_keeps_a_node_s_rows_and_a_silent_node_counts_as_wrong():
    exchange = deploy({"kind": "local", "history": "stream"})
    rows = batch(1)
    for round_, label in enumerate((0, 1), start=1):
        exchange.train(0, round_, rows[rows.y == label], Work())
        if round_ == 1:
            exchange.train(1, round_, rows, Work())
        exchange.train(2, round_, rows[:0], Work())
        exchange.absorb([])
    remembering, dead = exchange.predictors()
    assert accuracy(remembering, batch(2)) > 0.97
    assert dead is None


@pytest.mark.parametrize("weights", ["competence", "equal"])
@pytest.mark.parametrize(
    ("scheme", "share"), [("stream", 1 / 4), ("chain", 1 / 8), ({"kind": "stream", "beta": 0.2}, 0.8**3)]
)
def test_the_farthest_node_s_share_follows_the_scheme(weights, scheme, share):
    x = batch(1).x
    batches = [Rows(x, np.full(200, int(node == 0))) for node in range(4)]
    predict = up_a_chain(deploy({"kind": "merge", "weights": weights, "scheme": scheme}), batches)
    assert predict(x)[:, 1].mean() == pytest.approx(share, abs=0.04)


def test_averages_pooled_on_the_way_are_naive_bayes_on_all_rows():
    batches = [batch(seed, 50 * seed) for seed in range(1, 5)]
    rows, test = Rows.join(batches), batch(9)
    expected = GaussianNB().fit(rows.x, rows.y).predict_proba(test.x)
    assert up_a_chain(deploy("averages"), batches)(test.x) == pytest.approx(expected, abs=0.04)


def test_rows_take_two_bytes_an_attribute_and_keep_gaps_and_names():
    code = RowCode(Schema((Attribute("a", 0, 10), Attribute("wind", values=("N", "S", "W"))), ("x", "y")))
    rows = Rows(np.array([[2.5, 2], [np.nan, 0], [400, np.nan]]), np.array([0, 1, 1]))
    payload = code.encode(rows)
    assert len(payload) == 3 * 5
    np.testing.assert_allclose(code.decode(payload).x, rows.x, rtol=0.004)
    for damaged in (payload[:-1], payload[:4] + b"\x02", payload[:2] + b"\x03" + payload[3:]):
        with pytest.raises(DecodeError):
            code.decode(damaged)


def test_thinning_gives_each_batch_its_share():
    merged = thinned([batch(1, 500), batch(2, 100)], [0.75, 0.25], np.random.default_rng(0))
    assert len(merged) == 300 + 100


def test_a_sample_is_uniform_over_the_subtree_or_even_by_class():
    def sampled(by):
        exchange, x = deploy({"kind": "sample", "by": by}), batch(1, 900).x
        child = message(exchange, Rows(x, np.zeros(900, int)))
        payloads = [message(exchange, Rows(x[:100], np.ones(100, int)), [child]) for _ in range(50)]
        assert max(map(len, payloads)) <= 232
        header = 2 if by == "class" else 1
        return np.mean([RowCode(SCHEMA, 1).decode(payload[header:]).y.mean() for payload in payloads])

    assert sampled("uniform") == pytest.approx(0.1, abs=0.02)
    assert sampled("class") == 0.5


def test_fedavg_weighs_by_readings_and_goes_on_from_the_downlink():
    exchange = deploy({"kind": "fedavg", "steps": 1, "rate": 1})
    centre = np.tile([5.0, 0.0], (3, 1))
    # One step from zero moves the intercepts by ±1/2, so the log-odds are +1 at one node and -1 at the other.
    predict = up_a_chain(exchange, [Rows(centre, np.ones(3, int)), Rows(centre[:1], np.zeros(1, int))])
    first = 1 / (1 + np.exp(-0.5))
    assert predict(centre)[0, 1] == pytest.approx(first)
    exchange.hear(0, exchange.downlink(), Work())
    predict = up_a_chain(exchange, [Rows(centre, np.ones(3, int))])
    assert predict(centre)[0, 1] == pytest.approx(1 / (1 + np.exp(-0.5 - 2 * (1 - first))), abs=1e-3)


@pytest.mark.parametrize("settings", [{"kind": "merge"}, {"kind": "footprints"}, {"kind": "averages"}, PAPER])
def test_only_a_real_change_is_worth_sending(settings):
    exchange = deploy({**settings, "min_change": 0.3})
    last = message(exchange, batch(1))
    assert not exchange.differs(last, message(exchange, batch(2)), Work())
    assert exchange.differs(last, message(exchange, batch(2, flipped=True)), Work())


@pytest.mark.parametrize("settings", [{"kind": "merge"}, {"kind": "footprints"}, {"kind": "sample"}, PAPER])
def test_a_small_budget_is_refused_with_the_smallest_that_works(settings):
    with pytest.raises(InputError, match=r"Write \d+ B or more") as caught:
        deploy({**settings, "budget": "2 B"})
    smallest = int(str(caught.value).split("Write ")[1].split()[0])
    with pytest.raises(InputError):
        deploy({**settings, "budget": f"{smallest - 1} B"})
    exchange = deploy({**settings, "budget": f"{smallest} B"})
    assert len(message(exchange, batch(1), [message(exchange, batch(2))])) <= smallest


def test_a_long_history_stays_within_its_elements():
    exchange = deploy({"kind": "merge", "history": "stream"})
    payloads = [message(exchange, batch(seed)) for seed in range(20)]
    for _ in range(20):
        exchange.absorb(payloads)
    (step, _) = exchange.model_json()["mixture"]
    assert len(step["values"]) <= 1500
    assert sum(step["support"]) == pytest.approx(20 * 20 * 200, rel=0.02)
