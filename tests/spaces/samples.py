"""Seeded random spaces for the tests of the algebra."""

from itertools import product

import numpy as np

from wsnmerge.domain import Domain
from wsnmerge.spaces.convert.classifiers import from_linear
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.space import DecisionSpace

CLASSES = ("no", "yes")
SIDE = 4


def cube(attributes):
    return Domain.of({f"x{index}": (0, SIDE) for index in range(attributes)})


def line(*elements, end=SIDE):
    """A space on one attribute, from (low, high, share of yes)."""
    elements = [{"boxes": [{"x0": [low, high]}], "value": [1 - yes, yes]} for low, high, yes in elements]
    return DecisionSpace.from_dict({"attributes": {"x0": [0, end]}, "classes": CLASSES, "elements": elements})


def yes_at(space, *points):
    return space.values_at(np.array(points, dtype=float).reshape(len(points), -1))[:, 1].tolist()


def patchwork(random, attributes=2):
    """Unit cells dealt to three elements or to none: a partial cover by elements in several pieces."""
    domain = cube(attributes)
    elements = [{"boxes": [], "value": [1 - yes, yes]} for yes in random.choice([0, 0.25, 0.5, 1], 3)]
    for corner in product(range(SIDE), repeat=attributes):
        if (owner := random.integers(4)) < 3:
            box = {name: [low, low + 1] for name, low in zip(domain.attributes, corner, strict=True)}
            elements[owner]["boxes"].append(box)
    return DecisionSpace.from_dict({"attributes": domain.ranges, "classes": CLASSES, "elements": elements})


def tree(random, attributes=2, depth=3):
    """A full cover by 2^depth boxes, each with a support."""
    domain, builder, count = cube(attributes), TreeBuilder(), iter(range(2**depth))

    def grow(low, high, levels):
        if not levels:
            return builder.leaf(next(count))
        axis = random.integers(attributes)
        threshold = low[axis] + random.uniform(0.2, 0.8) * (high[axis] - low[axis])
        builder.cut(axis, threshold)
        grow(low, np.where(np.arange(attributes) == axis, threshold, high), levels - 1)
        return grow(np.where(np.arange(attributes) == axis, threshold, low), high, levels - 1)

    grow(domain.low, domain.high, depth)
    partition, values = builder.tree(np.empty((0, attributes))), random.dirichlet([1, 1], 2**depth)
    return DecisionSpace(domain, CLASSES, partition, values, support=random.integers(1, 30, 2**depth) * 1.0)


def halves(random, attributes=2):
    """One oblique cut near the middle."""
    normal = random.normal(size=(1, attributes))
    return from_linear(normal, -normal @ random.uniform(1, 3, attributes), cube(attributes), CLASSES)


def probes(random, attributes=2, count=300):
    """Points in and around the ranges."""
    return random.uniform(-0.5, SIDE + 0.5, (count, attributes))


def assert_same(one, other, points):
    np.testing.assert_allclose(one.values_at(points), other.values_at(points), rtol=0, atol=1e-9)


def assert_same_elements(one, other, points):
    """Equal values, and the same points share an element."""
    assert_same(one, other, points)
    first, second = (space.expand().partition.locate(points) for space in (one, other))
    assert len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
