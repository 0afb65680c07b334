"""Schemes, and the impact that they give each operand."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from tests.spaces.samples import assert_same, line, probes, tree
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.impact import impact
from wsnmerge.spaces.algebra.operators import combine, merge_all
from wsnmerge.spaces.algebra.schemes import Chain, History, Scheme

# Seven operands, newest first.
DECAYS = [
    ("stream", [1 / 7] * 7),
    ("chain", [1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 1 / 64]),
    ({"kind": "stream", "beta": 0.8}, [0.2 * 0.8**age for age in range(6)] + [0.8**6]),
    ({"kind": "buffered", "arity": 3}, [1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 27, 1 / 27, 1 / 27]),
    ({"kind": "buffered", "arity": 5}, [1 / 3, 1 / 3] + [1 / 15] * 5),
    ("balanced", [1 / 4] + [1 / 8] * 6),
    ({"kind": "window", "size": 3}, [1 / 3] * 3 + [0] * 4),
]


def trees(count):
    random = np.random.default_rng(0)
    return [tree(random) for _ in range(count)]


@pytest.mark.parametrize(("scheme", "expected"), DECAYS)
def test_impact_under_equal_weights_is_the_papers(scheme, expected):
    assert Scheme.choose(scheme).impact(7)[::-1] == pytest.approx(expected)
    table = impact(trees(7), scheme, "equal")[::-1]
    assert table.predicted.tolist() == pytest.approx(expected)
    assert table.measured.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("scheme", "_"), DECAYS)
def test_asking_a_collector_changes_nothing(scheme, _):
    def merge(operands, shares):
        return f"({' '.join(operands)})"

    collector = Scheme.choose(scheme).start(merge)
    assert collector.result() is None
    for name in "abcdefg":
        collector.add(name)
        collector.result()
    assert collector.result() == Scheme.choose(scheme).combine("abcdefg", merge)


@pytest.mark.parametrize(
    ("scheme", "most"),
    [("stream", 1), ("chain", 1), ({"kind": "buffered", "arity": 5}, 4), ("balanced", 6), ("window", 4)],
)
def test_memory_over_a_hundred_operands(scheme, most):
    collector, held = Scheme.choose(scheme).start(lambda operands, shares: 0), []
    for _ in range(100):
        collector.add(0)
        held.append(len(collector.held))
    assert max(held) == most


def test_a_tree_of_nested_lists_gives_the_inverse_product_of_its_arities():
    figure_7 = [[[0, 1, 2], [3, 4, 5]], [[6, 7], [8, 9], [10, 11]]]
    assert impact(trees(12), figure_7, "equal").to_numpy() == pytest.approx(1 / 12)
    assert impact(trees(4), [3, [0, 1, 2]], "equal").measured.tolist() == pytest.approx([1 / 6] * 3 + [1 / 2])
    a, b, c = trees(3)
    assert_same(combine([a, b, c], [[0, 2], 1]), merge_all([[a, c], b]), probes(np.random.default_rng(0)))


def test_impact_follows_the_masses_where_they_differ():
    spaces = [line((0, 3, 1)), line((0, 1, 0.5))]
    assert impact(spaces, points=[0.5]).to_numpy().ravel() == pytest.approx([0.5, 0.75, 0.5, 0.25])
    assert impact(spaces, weights="confidence", points=[0.5]).measured[0] == pytest.approx(2 / 3)
    assert impact(spaces, points=[0.5, 2, 3.5]).measured[0] == pytest.approx((0.75 + 1) / 2)


@pytest.mark.parametrize(
    "scheme", [[0], [0, 0, 1], [0, [1, 2]], [[], 0, 1], {"kind": "buffered", "arity": 1}, "x"]
)
def test_wrong_schemes_are_refused(scheme):
    with pytest.raises(InputError, match=r"each position|arity|Unknown scheme"):
        combine(trees(2), scheme)


def test_a_history_may_be_none():
    assert [TypeAdapter(History).validate_python(name) for name in ("none", "chain")] == [None, Chain()]
