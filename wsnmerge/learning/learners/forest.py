"""The random forest, and extra trees."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.converted import SpaceModel, named
from wsnmerge.learning.learners.rescaling import Rescaling
from wsnmerge.learning.learners.tree import tree_operations
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.trees import from_forest
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import DecisionSpace


class _Ensemble(Learner):
    @abstractmethod
    def _unfitted(self, seed: int) -> Any: ...

    @abstractmethod
    def _operations(self, member: Any, rows: int, classes: int) -> float:
        """What growing one tree took."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        return self.fit_weighted(rows, self.row_weights(rows, schema), schema, seed)

    def fit_weighted(self, rows: Rows, weights: Floats | None, schema: Schema, seed: int) -> Model:
        rescaling, forest = Rescaling.of(schema), self._unfitted(seed % 2**32)
        if rows.y.min() == rows.y.max() and not forest.bootstrap:
            forest.n_estimators = 1  # Every tree would be the same leaf.
        forest.fit(rescaling.readings(rows.x), rows.y, weights)
        operations = sum(
            self._operations(each, len(rows), len(schema.classes)) for each in forest.estimators_
        )

        def restored(tree: DecisionSpace) -> DecisionSpace:
            return replace(tree.widened(schema.classes), partition=rescaling.restored(tree.tree), gaps=None)

        space = from_forest(forest, Domain.of(schema.ranges), named(forest.classes_, schema))
        return SpaceModel(mapped(space, restored), schema, operations)


class Forest(_Ensemble, kind="forest"):
    """A random forest: the mean of trees grown on resampled rows and random choices of attributes."""

    trees: int = Field(30, ge=1, le=10_000)
    """The number of trees."""
    leaves: int | None = Field(None, ge=2, le=1_000_000)
    """The most leaves of a tree. By default, trees grow until their leaves are pure."""

    def _unfitted(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, max_leaf_nodes=self.leaves, random_state=seed)

    def _operations(self, member: Any, rows: int, classes: int) -> float:
        return rows + tree_operations(member.tree_, member.max_features_, classes)


class ExtraTrees(_Ensemble, kind="extra-trees"):
    """Extremely randomised trees: the mean of trees that each take the best of a few random cuts. Their
    borders are smoother than a forest's, which suits few or rounded rows."""

    trees: int = Field(50, ge=1, le=10_000)
    """The number of trees."""
    leaves: int | None = Field(None, ge=2, le=1_000_000)
    """The most leaves of a tree. By default, only `leaf_rows` ends its growth."""
    leaf_rows: int = Field(2, ge=1, le=1_000_000)
    """The fewest rows in a leaf."""

    def _unfitted(self, seed: int) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        return ExtraTreesClassifier(
            self.trees, max_leaf_nodes=self.leaves, min_samples_leaf=self.leaf_rows, random_state=seed
        )

    def _operations(self, member: Any, rows: int, classes: int) -> float:
        # For each attribute tried, a node finds its rows' extent, tallies them by one cut, and scores that.
        searched = member.tree_.n_node_samples[member.tree_.children_left >= 0]
        return float(rows + member.max_features_ * (4 * searched + 4 * classes + 6).sum())
