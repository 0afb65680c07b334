"""The decision tree, which is the default learner."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.converted import SpaceModel, constant
from wsnmerge.learning.learners.rescaling import LARGEST, Rescaling
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.mimic import cuts_of
from wsnmerge.spaces.space import DecisionSpace

_ROUNDING = 1e-14


class Tree(Learner, kind="tree"):
    """A decision tree, grown by the best Gini cut first."""

    leaves: int = Field(8, ge=2, le=1_000_000)
    """The most leaves that it may have."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        if rows.y.min() == rows.y.max():
            return constant(rows, schema)
        rescaling, columns, classes = Rescaling.of(schema), len(schema.ranges), len(schema.classes)
        x, weights = rescaling.readings(rows.x), self.row_weights(rows, schema)
        tree = grow(x, rows.y, classes, weights, seed, max_leaf_nodes=self.leaves)
        cuts = rescaling.restored(cuts_of(tree, columns))
        values, support = shares_of(tree, cuts.leaves), tree.n_node_samples[cuts.leaves].astype(float)
        space = DecisionSpace(Domain.of(schema.ranges), schema.classes, cuts, values, support=support)
        return SpaceModel(space, schema, tree_operations(tree, columns, classes))


def grow(x: Floats, y: Ints, classes: int, weights: Floats | None, seed: int, **limits: int) -> Any:
    """The `tree_` of a Gini tree on float32 rows, within scikit-learn's `limits` of size."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    # Squared error on a 0/1 column for each class is the Gini impurity, so this grows the classifier's tree.
    # It skips the classifier's checks of the labels, which on a node's few rows cost more than the growing.
    grower = DecisionTreeRegressor(
        # Rounding of weights must not make a pure leaf look worth cutting.
        min_impurity_decrease=0.0 if weights is None else _ROUNDING,
        random_state=np.random.RandomState(np.random.SFC64(seed)),  # Far quicker to seed than the default.
        **limits,
    )
    with config_context(skip_parameter_validation=True):
        return grower.fit(x, np.eye(classes)[y], weights, check_input=False).tree_


def shares_of(tree: Any, nodes: Ints) -> Floats:
    """The class shares in nodes of a tree from `grow`."""
    shares: Floats = np.maximum(tree.value[nodes, :, 0], 0)
    return shares


def finite(x: Floats, schema: Schema) -> Floats:
    """Readings as numbers that any scikit-learn estimator takes."""
    return np.maximum(np.minimum(schema.numeric(x), LARGEST), -LARGEST)


def tree_operations(tree: Any, attributes: int, classes: int) -> float:
    """Each impure node sorts its rows by each attribute tried, and scores a cut after each row.

    A score squares and adds each class's count on both sides, then takes 6 operations to weigh and compare.
    """
    searched = tree.n_node_samples[tree.impurity > _ROUNDING].tolist()
    per_attribute = sum(rows * (math.log2(rows) + 4 * classes + 6) for rows in searched)
    return float(tree.n_node_samples[0] + attributes * per_attribute)
