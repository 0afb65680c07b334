import numpy as np
import pytest

from tests.spaces.samples import line
from wsnmerge.spaces.algebra.operators import changes


def test_changes_are_found_where_all_spaces_cover():
    found = changes([line((0, 2, 0), (2, 4, 1)), line((0, 1, 0), (1, 4, 0.9)), line((0, 3, 0.8))])
    points = np.array([[0.5], [1.5], [2.5]])
    order = found.spaces[0].partition.locate(points)
    assert found.values[:, order, 1].tolist() == [[0, 0, 1], [0, 0.9, 0.9], [0.8, 0.8, 0.8]]
    assert found.changed[:, order].tolist() == [[False, True, False], [True, False, False]]
    assert found.share_changed == pytest.approx([1 / 3, 1 / 3])
    assert found.where().predict([0.5, 1.5, 2.5, 3.5]).tolist() == ["changed", "changed", "same", None]
    assert found.where(0).predict(points).tolist() == ["same", "changed", "same"]
