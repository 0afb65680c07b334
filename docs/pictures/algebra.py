"""Draws the pictures of docs/algebra.md: python docs/pictures/algebra.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm

RANGES = {"heat": (0, 40), "wind": (0, 10)}


def save(figure, name):
    figure.savefig(Path(__file__).with_name(f"algebra-{name}.png"), dpi=100)


def panels(name, spaces, columns, labelled=()):
    rows = -(-len(spaces) // columns)
    figure = Figure((2.7 * columns + 1, 2.8 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    legends = []
    for ax, (title, space) in zip(axes, spaces.items(), strict=True):
        space.plot(ax=ax)
        ax.set_title(title, fontsize="medium")
        ax.label_outer()
        legends.append(ax.get_legend())
        legends[-1].remove()
        for point in labelled:
            share = space.values_at(point)[0, space.classes.index("fire")]
            if not np.isnan(share):
                box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
                ax.text(*point, f"{share:.2f}", ha="center", va="center", bbox=box)
    fullest = max(legends, key=lambda legend: len(legend.texts))
    labels = [text.get_text() for text in fullest.texts]
    figure.legend(fullest.legend_handles, labels, loc="outside right upper", frameon=False)
    save(figure, name)


def kinds():
    x = np.random.default_rng(0).uniform(0, (40, 10), (300, 2))
    y = np.where(x[:, 0] + 2.5 * x[:, 1] > 34, "fire", "calm")
    tree = wm.from_sklearn(DecisionTreeClassifier(max_leaf_nodes=5, random_state=0).fit(x, y), RANGES)
    rules = wm.from_rules("IF wind < 1.5 THEN calm\nIF heat > 27 OR heat > 14 AND wind > 8 THEN fire", RANGES)
    svm = wm.from_sklearn(LinearSVC().fit(x, y), RANGES)
    merged = wm.merge_all([tree, rules, svm]).expand()
    panels(
        "kinds", {"a tree": tree, "rules": rules, "a linear SVM": svm, "merge_all of the three": merged}, 4
    )


def operators():
    def box(heat, wind, fire):
        elements = [{"boxes": [{"heat": heat, "wind": wind}], "value": [1 - fire, fire]}]
        return wm.DecisionSpace.from_dict(
            {"attributes": RANGES, "classes": ["calm", "fire"], "elements": elements}
        )

    x, y = box([2, 30], [1, 7], 1), box([20, 36], [4, 9], 0)
    spaces = {"x": x, "y": y}
    for operator in (wm.merge, wm.restrict, wm.merge_then_restrict, wm.restrict_then_merge):
        spaces[f"{operator.__name__}(x, y)"] = operator(x, y)
    panels("operators", spaces, 3, labelled=[(10, 3), (25, 5.5), (31, 8)])


def tags():
    random = np.random.default_rng(0)

    def site(low, high):
        x = random.uniform(low, high, (150, 2))
        y = np.where(x[:, 0] + 2.5 * x[:, 1] > 34, "fire", "calm")
        tree = DecisionTreeClassifier(max_leaf_nodes=3, random_state=0).fit(x, y)
        return wm.guarantee(wm.from_sklearn(tree, RANGES), x)

    spaces = {"valley": site((16, 0.5), (38, 3)), "ridge": site((3, 6.5), (24, 9.5))}
    merges = {
        f"merged, conjectured={factor}": wm.merge(*spaces.values(), weights="equal", conjectured=factor)
        for factor in (1, 0)
    }
    panels("tags", spaces | merges, 4)


if __name__ == "__main__":
    kinds()
    operators()
    tags()
