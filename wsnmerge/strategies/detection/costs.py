"""What it costs a node to classify one reading. docs/processor.md lists these counts."""

from wsnmerge.learning.base import Model
from wsnmerge.learning.learners.converted import SpaceModel
from wsnmerge.learning.learners.stars import StarModel
from wsnmerge.learning.learners.tree import TreeModel
from wsnmerge.learning.theory.ib1 import Neighbours
from wsnmerge.learning.theory.nb import Bayes
from wsnmerge.rows import Schema
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.space import Space
from wsnmerge.work import BYTES_A_REAL, Work

_EXPONENTIAL = 10


def linear_work(attributes: int, classes: int) -> Work:
    """Scaling the reading, then a product and a sum for each weight of all classes but one."""
    weights = (attributes + 1) * (classes - 1)
    return Work(real_operations=2 * (attributes + weights), peak_bytes=weights * BYTES_A_REAL)


def bells_work(bells: int, attributes: int, classes: int, oblique: bool) -> Work:
    """Scaling the reading, then its distance to each bell, and that one's vote."""
    shape = attributes * (attributes + 1) // 2 if oblique else attributes
    each = 2 * shape + 3 * attributes + _EXPONENTIAL + 2 * classes
    memory = bells * (classes + attributes + shape) * BYTES_A_REAL
    return Work(real_operations=2 * attributes + bells * each, peak_bytes=memory)


def space_work(space: Space, schema: Schema) -> Work:
    """A walk down each of its trees."""
    trees = [part.tree for part in flat_spaces_in(space)]
    count = sum(SpaceModel(part, schema, 0).query_operations for part in flat_spaces_in(space))
    memory = sum(len(tree.leaves) for tree in trees) * (len(schema.classes) + 4) * BYTES_A_REAL
    oblique = any(len(tree.normals) for tree in trees)
    return Work(0 if oblique else count, memory, real_operations=count if oblique else 0)


def model_work(model: Model | Bayes | Neighbours, schema: Schema) -> Work:
    """A model of which nothing more is known counts as a linear one."""
    if isinstance(model, StarModel):
        model = model.fitted
    if isinstance(model, Bayes | Neighbours):
        return Work(real_operations=model.query_operations)
    if isinstance(model, SpaceModel | TreeModel):
        return space_work(model.space(), schema)
    return linear_work(len(schema.ranges), len(schema.classes))
