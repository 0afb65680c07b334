"""What the tools that models come from do with a missing reading, as flowcharts."""

from itertools import groupby
from typing import TypeAlias

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.spaces.core.trampoline import Steps, unwind
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.flowchart import Flowchart, FlowchartBuilder

Boxes: TypeAlias = list[tuple[int, list[tuple[int, float, float]]]]
"""In order, a rule's number with tests that must all hold: `low < x <= high` as (axis, low, high)."""


def failing_on_gaps(boxes: Boxes, normals: Floats) -> Flowchart:
    """A test on a gap fails, and the next rule is tried, as in Weka's JRip."""
    builder = FlowchartBuilder()
    start = builder.nowhere
    for rule, tests in reversed(boxes):
        otherwise, start = start, builder.leaf(rule)
        for test in reversed(tests):
            start = builder.within(*test, start, otherwise, otherwise)
    return builder.finish(start, normals)


def deciding_with_gaps(low: Floats, high: Floats, rule: Ints, hidden: Bools) -> list[int]:
    """The rules whose `hidden` boxes decide when all that they do not test is missing, as an ELSE may."""
    tested, found = np.isfinite(low) | np.isfinite(high), []
    for box in np.flatnonzero(hidden):
        rivals = np.flatnonzero(~tested[: box + 1, ~tested[box]].any(axis=1))
        if rule[box] in tree_of_boxes(low[rivals], high[rivals], rule[rivals]).element:
            found.append(int(rule[box]))
    return found


def branching_on_gaps(boxes: Boxes, readings: Floats, normals: Floats) -> Flowchart:
    """The boxes are the paths of a tree. A gap follows every branch by its readings, as in Weka's J48."""
    builder = FlowchartBuilder()

    def branch(paths: Boxes, depth: int) -> Steps[int]:
        rest, later = builder.nowhere, 0.0
        for test, group in groupby(reversed(paths), lambda path: path[1][depth : depth + 1]):
            below = list(group)[::-1]
            own = sum(readings[rule] for rule, _ in below)
            if test:
                axis, low, high = test[0]
                start = yield branch(below, depth + 1)
                rest = builder.within(axis, low, high, start, rest, builder.either(start, own, rest, later))
            else:
                rest = builder.leaf(below[0][0])
            later += own
        return rest

    return builder.finish(unwind(branch(boxes, 0)), normals)
