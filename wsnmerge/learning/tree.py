"""The decision tree, which is the default learner."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Learner, Model
from wsnmerge.readings import Rows, Schema
from wsnmerge.spaces.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.space import DecisionSpace

# scikit-learn's trees add two neighbouring float32 values to find a threshold.
_LARGEST = 1e37


class Tree(Learner, kind="tree"):
    """A decision tree, grown by the best Gini cut first."""

    leaves: int = Field(8, ge=2, le=1_000_000)
    """The most leaves that it may have."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        # Squared error on a 0/1 column for each class is the Gini impurity, so this grows the classifier's
        # tree. It skips the checks of the labels, which cost more than the growing on a node's few rows.
        weights = self.row_weights(rows, schema)
        grower = DecisionTreeRegressor(
            max_leaf_nodes=self.leaves,
            # Rounding of weights must not make a pure leaf look worth cutting.
            min_impurity_decrease=0.0 if weights is None else 1e-14,
            random_state=np.random.RandomState(np.random.SFC64(seed)),
        )
        x = as_float32(rows.x, schema)
        with config_context(skip_parameter_validation=True):
            grower.fit(x, np.eye(len(schema.classes))[rows.y], weights, check_input=False)
        tree = grower.tree_
        return TreeModel(tree, schema, tree_operations(tree, x.shape[1], len(schema.classes)))


@dataclass(eq=False)
class TreeModel(Model):
    tree: Any
    schema: Schema
    operations: float

    def predict_proba(self, x: Floats) -> Floats:
        shares: Floats = self.tree.value[self.tree.apply(as_float32(x, self.schema)), :, 0]
        return shares

    def space(self) -> DecisionSpace:
        tree = self.tree
        leaf = tree.children_left < 0
        partition = CutTree(
            np.where(leaf, LEAF, tree.feature),
            tree.threshold.copy(),
            tree.children_left.copy(),
            tree.children_right.copy(),
            np.where(leaf, np.cumsum(leaf) - 1, UNCOVERED),
            np.empty((0, tree.n_features)),
        )
        return DecisionSpace(
            Domain.of(self.schema.ranges),
            self.schema.classes,
            partition,
            tree.value[leaf, :, 0],
            support=tree.n_node_samples[leaf].astype(float),
        )


def as_float32(x: Floats, schema: Schema) -> Floats:
    """Readings as scikit-learn's trees take them without checking."""
    return np.maximum(np.minimum(schema.numeric(x), _LARGEST), -_LARGEST).astype(np.float32)


def tree_operations(tree: Any, attributes: int, classes: int) -> float:
    """Each impure node sorts its rows by each attribute tried, and scores a cut after each row."""
    searched = tree.n_node_samples[tree.impurity > 1e-14].tolist()
    per_attribute = sum(rows * (math.log2(rows) + cut_operations(classes)) for rows in searched)
    return float(tree.n_node_samples[0] + attributes * per_attribute)


def cut_operations(classes: int) -> int:
    """Scoring one cut: square and add each class's count on both sides, then divide, add and compare."""
    return 4 * classes + 6
