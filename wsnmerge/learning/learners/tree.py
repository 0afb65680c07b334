"""The learners that grow scikit-learn's trees: one tree, a list of rules, and forests."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.models import LARGEST, SpaceModel, constant, named
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.classifiers import from_forest
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.cut_tree import CutTree
from wsnmerge.spaces.geometry.mimic import cuts_of
from wsnmerge.spaces.geometry.partition import TooLargeError
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import DecisionSpace

_ROUNDING = 1e-14
_NARROWEST, _WIDEST = 2.0**-4, 2.0**64
_FARTHEST = 2.0**10
"""In ranges from zero. There, a float32 still tells 8,000 values of the range apart."""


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
        values, support = _shares_of(tree, cuts), tree.n_node_samples[cuts.leaves].astype(float)
        space = DecisionSpace(schema.domain, schema.classes, cuts, values, support=support)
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


def _shares_of(tree: Any, cuts: CutTree) -> Floats:
    """The class shares in the leaves of a tree from `grow`."""
    return np.asarray(np.maximum(tree.value[cuts.leaves, :, 0], 0))


def tree_operations(tree: Any, attributes: int, classes: int) -> float:
    """Each impure node sorts its rows by each attribute tried, and scores a cut after each row.

    A score squares and adds each class's count on both sides, then takes 6 operations to weigh and compare.
    """
    searched = tree.n_node_samples[tree.impurity > _ROUNDING].tolist()
    per_attribute = sum(rows * (math.log2(rows) + 4 * classes + 6) for rows in searched)
    return float(tree.n_node_samples[0] + attributes * per_attribute)


class Rules(Learner, kind="rules"):
    """An ordered list of IF ... THEN rules and a default. Each rule is the best leaf of a shallow tree on
    the rows that no earlier rule covers."""

    rules: int = Field(8, ge=1, le=32)
    """The most rules, not counting the default."""
    conditions: int = Field(2, ge=1, le=4)
    """The most conditions in a rule."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        rescaling = Rescaling.of(schema)
        x, y, classes = rescaling.readings(rows.x), rows.y, len(schema.classes)
        weights = self.row_weights(rows, schema)
        unbounded = np.full(x.shape[1], np.inf)
        rules: list[tuple[Floats, Floats, Floats, int]] = []
        operations = float(len(rows))
        while len(rules) < self.rules:
            tree = grow(x, y, classes, weights, seed, max_depth=self.conditions)
            operations += tree_operations(tree, x.shape[1], classes)
            if tree.node_count == 1:
                break
            cuts = rescaling.restored(cuts_of(tree, x.shape[1]))
            low, high = cuts.bounds(-unbounded, unbounded)
            shares, support = _shares_of(tree, cuts), tree.n_node_samples[cuts.leaves]
            # The largest majority by Laplace's estimate, which prefers many rows to few.
            best = ((shares.max(axis=1) * support + 1) / (support + 2)).argmax()
            rules.append((low[best], high[best], shares[best], support[best]))
            left = tree.apply(x) != cuts.leaves[best]
            x, y, weights = x[left], y[left], None if weights is None else weights[left]
        rest = np.bincount(y, weights, classes)
        rules.append((-unbounded, unbounded, rest / rest.sum(), len(y)))
        low, high, shares, support = (np.array(column, float) for column in zip(*rules, strict=True))
        try:
            partition = tree_of_boxes(low, high, np.arange(len(rules)))
        except TooLargeError:
            message = "The rules cut the ranges into too many pieces. Write fewer `rules` or `conditions`."
            raise InputError(message, key="learner") from None
        space = DecisionSpace(schema.domain, schema.classes, partition, shares, support=support)
        return SpaceModel(space.only(np.isin(np.arange(len(rules)), partition.element)), schema, operations)


class Forest(Learner, kind="forest"):
    """A random forest: the mean of trees grown on resampled rows and random choices of attributes."""

    trees: int = Field(30, ge=1, le=10_000)
    """The number of trees."""
    leaves: int | None = Field(None, ge=2, le=1_000_000)
    """The most leaves of a tree. By default, trees grow until their leaves are pure."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        return self.fit_weighted(rows, self.row_weights(rows, schema), schema, seed)

    def fit_weighted(self, rows: Rows, weights: Floats | None, schema: Schema, seed: int) -> Model:
        rescaling, forest = Rescaling.of(schema), self._unfitted(seed % 2**32)
        if rows.y.min() == rows.y.max() and not forest.bootstrap:
            forest.n_estimators = 1  # Every tree would be the same leaf.
        forest.fit(rescaling.readings(rows.x), rows.y, weights)
        operations = sum(self._operations(each, len(rows), len(schema.classes)) for each in forest)

        def restored(tree: DecisionSpace) -> DecisionSpace:
            return replace(tree.widened(schema.classes), partition=rescaling.restored(tree.tree), gaps=None)

        space = from_forest(forest, schema.domain, named(forest.classes_, schema))
        return SpaceModel(mapped(space, restored), schema, operations)

    def _unfitted(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, max_leaf_nodes=self.leaves, random_state=seed)

    def _operations(self, member: Any, rows: int, classes: int) -> float:
        """What growing one tree took."""
        return rows + tree_operations(member.tree_, member.max_features_, classes)


class ExtraTrees(Forest, kind="extra-trees"):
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


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Readings in units that the trees can cut.

    They round to float32, and take differences under 1e-7 for ties. So an attribute whose range is tiny, huge
    or far from zero is moved and scaled first, by a power of two, which rounds nothing.
    """

    schema: Schema
    origin: Floats
    unit: Floats

    @staticmethod
    @lru_cache(maxsize=8)
    def of(schema: Schema) -> "Rescaling":
        domain = schema.domain
        origin = np.where(np.abs(domain.low) > _FARTHEST * domain.span, domain.low, 0)
        usual = (domain.span >= _NARROWEST) & (domain.span <= _WIDEST)
        unit = np.where(usual, 1, 2 ** np.floor(np.log2(domain.span)))
        return Rescaling(schema, origin, unit)

    @property
    def needed(self) -> bool:
        """Whether a tree would otherwise tell fewer than about a thousand values of some range apart."""
        return bool((self.unit < 1e-4).any() or (np.abs(self.origin) > 1e4 * self.schema.domain.span).any())

    def scaled(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.maximum(np.minimum((numbers - self.origin) / self.unit, LARGEST), -LARGEST)

    def readings(self, x: Floats) -> Floats:
        """Readings as taken, to the float32 numbers that a tree sees."""
        return self.scaled(self.schema.numeric(x)).astype(np.float32)

    def restored(self, cuts: CutTree) -> CutTree:
        """A tree's cuts in the attributes' own units."""
        axis = np.maximum(cuts.axis, 0)
        return replace(cuts, threshold=self.origin[axis] + self.unit[axis] * cuts.threshold)
