"""The worked examples of the first paper."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wsnmerge.report.style import COLOURS
from wsnmerge.spaces.space import DecisionSpace, Space


def side_by_side(pictures: Mapping[str, Space | str]) -> Figure:
    """Texts of models, and spaces on the same axes."""
    figure = Figure((3.4 * len(pictures), 3.6), layout="constrained")
    corners = [picture.domain.high for picture in pictures.values() if isinstance(picture, Space)]
    across, up = np.max(corners, axis=0)
    for plot, (title, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
        if isinstance(picture, str):
            plot.axis("off")
            plot.text(0, 0.5, picture, family="monospace", size=7, va="center")
        else:
            picture.plot(ax=plot).legend([], frameon=False)
            _label_elements(plot, picture.expand())
            plot.set(xlim=(0, across), ylim=(0, up))
            plot.grid(False)
        plot.set_title(title)
    return figure


def _label_elements(plot: Axes, space: DecisionSpace) -> None:
    """Each in the middle of its largest piece."""
    low, high = space.tree.boxes(space.domain)
    owner, area = space.tree.element[space.tree.leaves], (high - low).prod(axis=1)
    for element, value in enumerate(space.values):
        piece = np.where(owner == element, area, -1).argmax()
        text = f"{100 * value[1]:.0f}%\nYes" if "Yes" in space.classes else space.classes[value.argmax()]
        x, y = (low[piece] + high[piece]) / 2
        plot.text(x, y, text, ha="center", va="center", size=7, linespacing=0.9)


def impacts(table: pd.DataFrame) -> Figure:
    schemes = table.groupby(table["quantity"].str.partition(":")[0] + "\n" + table["source"], sort=False)
    figure = Figure((9, 5.4), layout="constrained")
    for plot, (title, rows) in zip(figure.subplots(2, 3, sharey=True).flat, schemes, strict=True):
        places = np.arange(1, len(rows) + 1)
        plot.bar(places, rows["ours"], color=COLOURS[0], label="measured")
        plot.plot(places, rows["paper"], "o", color="black", markerfacecolor="white", label="the paper")
        plot.set(title=title, xticks=places)
    figure.supxlabel("Space, oldest first", size="medium")
    figure.supylabel("Impact on the merge, %", size="medium")
    figure.axes[0].legend()
    return figure
