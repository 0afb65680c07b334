"""Ordered rule lists as spaces."""

from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.cut_tree import UNCOVERED
from wsnmerge.spaces.space import DecisionSpace


def from_rule_list(
    low: Floats,
    high: Floats,
    values: Floats,
    domain: Domain,
    classes: tuple[str, ...],
    support: Floats | None = None,
    rule: Ints | None = None,
    normals: Floats | None = None,
) -> DecisionSpace:
    """Rule i holds where `low[i] < x <= high[i]` on every attribute, and the first that holds decides.

    A bound that a rule lacks is infinite. Each rule that decides anywhere becomes one element. Where rules
    have several boxes, `rule` says whose each is. Columns beyond the attributes bound `normals`.
    """
    rules = np.arange(len(values))
    tree = tree_of_boxes(low, high, rules if rule is None else rule)
    if normals is not None:
        tree = replace(tree, normals=normals)
    space = DecisionSpace(domain, classes, tree, values, support=support)
    return space.cut_to(tree, np.where(np.isin(rules, tree.element), rules, UNCOVERED), domain)
