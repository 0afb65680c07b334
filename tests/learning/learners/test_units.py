"""A learner's answers do not depend on the unit of an attribute."""

import numpy as np
import pytest

from tests.learning.learners.test_learners import BUILT_IN, PROBED, learner
from wsnmerge.rows import Attribute, Rows, Schema


def in_unit(kind, scale, offset=0.0):
    """The predictions of a model and of its space, and the truth."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 40, (700, 2)).round(1)
    y = (x[:, 0] > 17).astype(int) + (x[:, 1] > 29)
    x = offset + scale * x
    schema = Schema(
        tuple(Attribute(name, offset, offset + 40 * scale, offset) for name in "ab"), tuple("pqr")
    )
    model = learner(kind).fit(Rows(x[:200], y[:200]), schema, 1)
    return (
        model.predict_proba(x[200:]).argmax(axis=1),
        model.space().values_at(x[200:]).argmax(axis=1),
        y[200:],
    )


@pytest.mark.parametrize("kind", [*BUILT_IN, "extra-trees", "extra"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e-20, 0), (1e25, 0), (1, 1e10)])
def test_any_unit_gives_the_same_answers(kind, scale, offset):
    plain, _, truth = in_unit(kind, 1)
    model, space, _ = in_unit(kind, scale, offset)
    assert np.mean(plain == truth) > 0.7
    assert np.mean(model == plain) > 0.99
    assert np.mean(space == model) > (0.9 if kind in PROBED else 0.999)
