"""The operators against cases computed in exact fractions."""

import json
from pathlib import Path

import numpy as np
import pytest

from wsnmerge.spaces.algebra import operators
from wsnmerge.spaces.space import DecisionSpace

CASES = json.loads((Path(__file__).parent / "vectors.json").read_text())


def evaluate(expression, spaces, finish):
    if isinstance(expression, str):
        return DecisionSpace.from_dict(spaces[expression])
    name, *rest = expression
    beta = rest.pop(0) if name == "merge_beta" else None
    operands = [evaluate(item, spaces, finish) for item in rest]
    if name == "merge_beta":
        return finish(operators.merge(*operands, beta=beta))
    if name in ("merge_all", "stream"):
        return finish(getattr(operators, name)(operands))
    return finish(getattr(operators, name)(*operands))


FINISHES = {
    "lazy": lambda space: space,
    "expanded": lambda space: space.expand(),
    "saved": lambda space: DecisionSpace.from_dict(json.loads(json.dumps(space.to_dict()))),
}


@pytest.mark.parametrize("finish", FINISHES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_vector(case, finish):
    space = evaluate(case["expression"], case["spaces"], FINISHES[finish])
    expected = [probe["value"] or [np.nan] * len(space.classes) for probe in case["probes"]]
    found = space.values_at([probe["at"] for probe in case["probes"]])
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
