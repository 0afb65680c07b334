"""An ordered list of rules, learnt by sequential covering."""

from typing import Any

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.converted import SpaceModel
from wsnmerge.learning.learners.rescaling import Rescaling
from wsnmerge.learning.learners.tree import grow, shares_of, tree_operations
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.mimic import cuts_of
from wsnmerge.spaces.geometry.partition import TooLargeError
from wsnmerge.spaces.space import DecisionSpace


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
            best = _best_leaf(tree, cuts.leaves)
            node = cuts.leaves[best]
            rules.append((low[best], high[best], shares_of(tree, node), tree.n_node_samples[node]))
            left = tree.apply(x) != node
            x, y, weights = x[left], y[left], None if weights is None else weights[left]
        rest = np.bincount(y, weights, classes)
        rules.append((-unbounded, unbounded, rest / rest.sum(), len(y)))
        low, high, shares, support = (np.array(column, float) for column in zip(*rules, strict=True))
        try:
            partition = tree_of_boxes(low, high, np.arange(len(rules)))
        except TooLargeError:
            message = "The rules cut the ranges into too many pieces. Write fewer `rules` or `conditions`."
            raise InputError(message, key="learner") from None
        space = DecisionSpace(Domain.of(schema.ranges), schema.classes, partition, shares, support=support)
        return SpaceModel(space.only(np.isin(np.arange(len(rules)), partition.element)), schema, operations)


def _best_leaf(tree: Any, leaves: Ints) -> int:
    """The leaf whose majority is largest by Laplace's estimate, which prefers many rows to few."""
    rows = tree.n_node_samples[leaves]
    return int(((shares_of(tree, leaves).max(axis=1) * rows + 1) / (rows + 2)).argmax())
