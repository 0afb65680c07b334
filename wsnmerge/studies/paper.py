"""The examples of Giabbanelli and Peters, An Algebra to Merge Heterogeneous Classifiers (2015), worked by the
real operators. They follow its text; what only its pictures show is assumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, export_text

from wsnmerge.spaces.algebra.impact import impact
from wsnmerge.spaces.algebra.operators import SchemeChoice, merge
from wsnmerge.spaces.convert.estimators import from_sklearn
from wsnmerge.spaces.convert.listings import from_rules
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Extent

_NAMES = ("age", "degree")
_PINWHEEL = {"A": (0, 4, 0, 2), "B": (4, 6, 0, 4), "C": (0, 2, 2, 6), "D": (2, 6, 4, 6), "E": (2, 4, 2, 4)}
_IN_OVERLAP = np.array([[7.5, 5]])


@dataclass(frozen=True)
class Example:
    name: str
    assumed: str
    figures: Sequence[tuple[str, str, float, float]]
    """Each with its place in the paper, what it is, the paper's value and ours."""
    pictures: Mapping[str, Space | str] = field(default_factory=dict)
    """Spaces, or the texts of their models, by title."""
    rounding: float = 1e-9
    """How far the paper's own rounding may leave its figures from ours."""

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.figures, columns=["source", "quantity", "paper", "ours"])
        return table.assign(agrees=(table["ours"] - table["paper"]).abs() <= self.rounding, example=self.name)


def examples() -> list[Example]:
    # Readings on either side of a cut put it halfway between them.
    left = _tree({(4, 2): 0.9, (4, 4): 0.4, (4, 9): 0.4, (4, 11): 0.1})
    right = _tree({(6, 4): 0.8, (6, 6): 0.6, (8, 4): 0, (8, 6): 0})
    x = from_sklearn(left, {"age": (0, 8), "degree": (0, 15)}, cover="ranges")
    y = from_sklearn(right, {"age": (0, 9), "degree": (0, 11)}, cover="ranges")
    return [_from_tree(left, x), _from_rule_set(), _merged(x, y), _impacts()]


def _tree(share_of_yes: Mapping[tuple[int, int], float]) -> DecisionTreeClassifier:
    """Trained on ten readings at each point."""
    labels = [np.where(np.arange(10) < round(10 * share), "Yes", "No") for share in share_of_yes.values()]
    tree = DecisionTreeClassifier(max_leaf_nodes=3, random_state=0)
    return tree.fit(np.repeat(list(share_of_yes), 10, axis=0), np.concatenate(labels))


def _from_tree(tree: DecisionTreeClassifier, space: Space) -> Example:
    points = space.domain.sample(10_000, np.random.default_rng(0))
    same = np.isclose(space.values_at(points), tree.predict_proba(points)).all(axis=1)
    return Example(
        "tree",
        "Figure 1: the text gives three elements over age and degree, but no cuts. We take the left tree of "
        "Figure 3.",
        [
            ("Figure 1", "elements", 3, len(space.expand().values)),
            ("Section 4.2", "% of points that keep the tree's answer", 100, 100 * same.mean()),
        ],
        {"A tree": export_text(tree, feature_names=_NAMES, show_weights=True), "Its decision space": space},
    )


def _from_rule_set() -> Example:
    rule = "IF age >= {} AND age < {} AND degree >= {} AND degree < {} THEN {}"
    text = "\n".join(rule.format(*box, name) for name, box in _PINWHEEL.items())
    space = from_rules(text, dict.fromkeys(_NAMES, (0, 6))).expand()
    element = space.partition.locate(np.indices((6, 6)).reshape(2, -1).T + 0.5).reshape(6, 6)
    free = sum((grid[1:] != grid[:-1]).all(axis=1).sum() for grid in (element, element.T))
    return Example(
        "rules",
        "Figure 2: both attributes range from 0 to 6, as far as the rules reach.",
        [
            ("Figure 2", "elements", 5, len(space.values)),
            ("Figure 2", "first cuts that a tree could make", 0, free),
        ],
        {"A rule set": text.replace(" AND degree >=", "\n   AND degree >="), "Its decision space": space},
    )


def _merged(x: Space, y: Space) -> Example:
    left, right, merged = x.expand(), y.expand(), merge(x, y).expand()
    masses = [Extent().mass(space)[space.partition.locate(_IN_OVERLAP)[0]] for space in (left, right)]
    element = merged.partition.locate(_IN_OVERLAP)[0]
    leaves = merged.tree.element[merged.tree.leaves] == element
    low, high = (corner[leaves] for corner in merged.tree.boxes(merged.domain))
    no, yes = 100 * merged.values[element]
    return Example(
        "merge",
        "Figure 3: the text gives each tree's ranges, the two elements' shares of Yes and their M, and their "
        "overlap. We chose cuts that fit these: degree 3 and 10 on the left, age 7 on the right. The other "
        "elements are made up.",
        [
            ("Figure 3", "2 M of the left element", 15, 2 * masses[0]),
            ("Figure 3", "2 M of the right element", 13, 2 * masses[1]),
            ("Figure 3", "overlap: age from", 7, low[:, 0].min()),
            ("Figure 3", "overlap: age to", 8, high[:, 0].max()),
            ("Figure 3", "overlap: degree from", 3, low[:, 1].min()),
            ("Figure 3", "overlap: degree to", 10, high[:, 1].max()),
            ("Figure 3", "overlap: % Yes", 21, yes),
            ("Figure 3", "overlap: % No", 79, no),
        ],
        {"Left tree": left, "Right tree": right, "Their merge": merged},
        rounding=0.5,
    )


def _impacts() -> Example:
    beta, sizes = 0.8, [1, 2, 3, 4]
    schemes: list[tuple[str, str, SchemeChoice, Sequence[float]]] = [
        ("Corollary 8", "balanced", "balanced", [2**-3] * 8),
        ("Corollary 9", "streaming (chain)", "chain", [2**-7] + [2 ** (-8 + i - 1) for i in range(2, 9)]),
        ("Theorem 7", "m-ary, 3 × 2 × 2", np.arange(12).reshape(2, 2, 3).tolist(), [1 / 12] * 12),
        ("Theorem 7", "m-ary, buffer of 3", {"kind": "buffered", "arity": 3}, [1 / 9] * 3 + [1 / 3] * 2),
        ("Definition 11", f"β = {beta}", {"kind": "stream", "beta": beta, "fixed": True},
         [beta**4] + [(1 - beta) * beta**age for age in (3, 2, 1, 0)]),
        ("Theorem 10", "β by mass (stream)", "stream", [size / sum(sizes) for size in sizes]),
    ]  # fmt: skip
    figures = []
    for source, name, scheme, stated in schemes:
        spaces = [_square(side) for side in (sizes if scheme == "stream" else [1] * len(stated))]
        measured = impact(spaces, scheme, points=[[0.5, 0.5]])["measured"]
        figures += [
            (source, f"{name}: % of X{index + 1}", 100 * share, 100 * measured[index])
            for index, share in enumerate(stated)
        ]
    return Example(
        "impacts",
        "Impacts: each space is one square, and all are alike, as the paper's shares need equal M. "
        "For Theorem 10 their M are 1, 2, 3 and 4. Theorem 7 says 'proportional' to the product of the "
        "arities; we follow its proof, which has the inverse.",
        figures,
    )


def _square(side: float) -> Space:
    return from_rules(f"IF age <= {side} AND degree <= {side} THEN Yes", dict.fromkeys(_NAMES, (0, side)))
