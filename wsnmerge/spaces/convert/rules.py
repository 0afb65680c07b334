"""Ordered rule lists as spaces."""

import numpy as np

from wsnmerge.arrays import Floats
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
) -> DecisionSpace:
    """Rule i holds where `low[i] < x <= high[i]` on every attribute, and the first that holds decides.

    A bound that a rule lacks is infinite. Each rule that decides anywhere becomes one element.
    """
    rules = np.arange(len(values))
    tree = tree_of_boxes(low, high, rules)
    space = DecisionSpace(domain, classes, tree, values, support=support)
    return space.cut_to(tree, np.where(np.isin(rules, tree.element), rules, UNCOVERED), domain)
