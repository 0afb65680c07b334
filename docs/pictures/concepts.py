"""Draws the pictures of docs/concepts.md: python docs/pictures/concepts.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from wsnmerge.domain import tame
from wsnmerge.spaces.output.plot import class_colours
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch

RANGES = {"heat": (0, 40), "wind": (0, 10)}
CLASSES = ("calm", "fire")
COLOURS = class_colours(2)


class Site:
    """One node's readings, and the space of its tree."""

    def __init__(self, seed, centre, spread, leaves):
        random = np.random.default_rng(seed)
        self.x = random.normal(centre, spread, (120, 2)).clip(0.2, (39.5, 9.8))
        self.y = (self.x[:, 0] + 2.5 * self.x[:, 1] + random.normal(0, 1.5, 120) > 34).astype(int)
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=12, random_state=0)
        self.space = wm.from_sklearn(tree.fit(self.x, np.take(CLASSES, self.y)), RANGES, readings=self.x)

    def scatter(self, ax):
        for label, marker in enumerate("o^"):
            look = {"color": COLOURS[label], "marker": marker, "edgecolor": "white", "linewidth": 0.4}
            ax.scatter(*self.x[self.y == label].T, s=20, label=CLASSES[label], **look)

    def sketch(self):
        domain, element = self.space.domain, self.space.partition.locate(self.x)
        x = tame(self.x, domain.low, domain.span)
        return Sketch.measure(x, self.y, element, np.ones(2), np.zeros(2, dtype=bool), halve=False)


def panels(*titles):
    figure = Figure((3 * len(titles) + 0.9, 3.1), layout="constrained")
    axes = figure.subplots(1, len(titles), sharex=True, sharey=True)
    for ax, title in zip(axes, titles, strict=True):
        ax.set(xlim=RANGES["heat"], ylim=RANGES["wind"], xlabel="heat", ylabel="wind")
        ax.set_title(title, fontsize="medium")
    return figure, axes


def finish(figure, name):
    legend = figure.axes[-1].get_legend()
    for ax in figure.axes:
        ax.label_outer()
        if ax.get_legend() not in (None, legend):
            ax.get_legend().remove()
    figure.savefig(Path(__file__).with_name(f"concepts-{name}.png"), dpi=100)


def draw_with_values(space, ax):
    space.plot(ax=ax)
    for low, high, value in zip(
        *space.tree.boxes(space.domain), space.values[space.tree.element[space.tree.leaves]], strict=True
    ):
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        turn = 90 * (high[0] - low[0] < 6)
        ax.text(
            *(low + high) / 2,
            f"{value[1]:.2f}",
            ha="center",
            va="center",
            bbox=box,
            size="small",
            rotation=turn,
        )


def draw_footprints(sketch, domain, ax):
    """Ellipses two standard deviations wide."""
    angle = np.linspace(0, 2 * np.pi, 100)
    for lead, mean, covariance in zip(sketch.leads, sketch.mean, sketch.covariance, strict=True):
        ring = mean + 2 * (np.linalg.cholesky(covariance) @ [np.cos(angle), np.sin(angle)]).T
        ax.plot(*(domain.low + ring * domain.span).T, color=0.5 * COLOURS[lead], linewidth=1.2)


def space():
    site = Site(2, (21, 5), (9, 2.4), 4)
    figure, (readings, elements) = panels("one node's readings", "its decision space")
    site.scatter(readings)
    draw_with_values(site.space, elements)
    finish(figure, "space")


def merge(valley, ridge):
    figure, axes = panels("the valley's space", "the ridge's space", "their merge")
    merged = wm.merge(valley.space, ridge.space, weights="equal")
    for ax, shown in zip(axes, (valley.space, ridge.space, merged), strict=True):
        draw_with_values(shown, ax)
    valley.scatter(axes[0])
    ridge.scatter(axes[1])
    finish(figure, "merge")


def footprints(valley, ridge):
    joined, domain = Sketch.join([valley.sketch(), ridge.sketch()]), valley.space.domain
    fewer = pooled(joined, 4)[0]
    figure, axes = panels(f"{joined.size} footprints", "their vote", f"pooled to {fewer.size}")
    valley.scatter(axes[0])
    ridge.scatter(axes[0])
    for ax, sketch in zip(axes, (joined, joined, fewer), strict=True):
        if ax is not axes[0]:
            sketch.space(domain, CLASSES).plot(ax=ax)
        draw_footprints(sketch, domain, ax)
    finish(figure, "footprints")


def schemes():
    chosen = {
        "stream": "stream",
        "stream with β = 0.7": {"kind": "stream", "beta": 0.7},
        "buffered, m = 4": {"kind": "buffered", "arity": 4},
    }
    figure = Figure((9.9, 2.5), layout="constrained")
    for ax, (title, scheme) in zip(figure.subplots(1, 3, sharey=True), chosen.items(), strict=True):
        ax.bar(range(13), 100 * wm.Scheme.choose(scheme).impact(13)[::-1], color=COLOURS[0])
        ax.set(xlabel="age in rounds", ylabel="share in the result (%)", xticks=range(0, 13, 3))
        ax.set_title(title, fontsize="medium")
    finish(figure, "schemes")


if __name__ == "__main__":
    sites = Site(0, (28, 2), (6, 0.9), 3), Site(1, (14, 8), (6, 0.9), 3)
    space()
    merge(*sites)
    footprints(*sites)
    schemes()
