"""The random forest."""

from pydantic import Field

from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.converted import SpaceModel
from wsnmerge.learning.tree import as_float32, tree_operations
from wsnmerge.readings import Rows, Schema
from wsnmerge.spaces.convert.trees import from_forest
from wsnmerge.spaces.domain import Domain


class Forest(Learner, kind="forest"):
    """A random forest: the mean of trees grown on resampled rows and random choices of attributes."""

    trees: int = Field(30, ge=1, le=10_000)
    """The number of trees."""
    leaves: int | None = Field(None, ge=2, le=1_000_000)
    """The most leaves of a tree. By default, trees grow until their leaves are pure."""

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(self.trees, max_leaf_nodes=self.leaves, random_state=seed % 2**32)
        forest.fit(as_float32(rows.x, schema), rows.y, self.row_weights(rows, schema))
        operations = sum(
            len(rows) + tree_operations(member.tree_, member.max_features_, len(schema.classes))
            for member in forest.estimators_
        )
        space = from_forest(forest, Domain.of(schema.ranges), schema.classes, forest.classes_)
        return SpaceModel(space, schema, operations)
