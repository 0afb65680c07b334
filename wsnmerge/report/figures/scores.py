"""Which classes are mistaken for which, and what alarms cost."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wsnmerge.report.axes import percent_axis
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import fitted, marker_size
from wsnmerge.report.view import View

_MAX_CLASSES = 12


def _shares(rows: pd.DataFrame, classes: list[str], unanswered: bool) -> pd.DataFrame:
    """Each actual class's answers as shares. A class is never empty text, so that can stand for no answer."""
    counts = (
        rows.fillna({"predicted": ""}).groupby(["actual", "predicted"])["rows"].sum().unstack(fill_value=0)
    )
    shares = counts.div(counts.sum(axis=1), axis=0)
    return shares.reindex(columns=classes + [""] * unanswered, fill_value=0).reindex(classes)


def confusion(view: View) -> Iterator[Drawing]:
    tables, rest = first_panels(view.each("confusion"))
    if not tables:
        return
    together = pd.concat(tables.values())
    together = together[together["rows"] > 0]
    sizes, unanswered = together.groupby("actual", sort=False)["rows"].sum(), together["predicted"].hasnans
    classes = list(dict.fromkeys([*sizes.index, *together["predicted"].dropna()]))
    if len(classes) > _MAX_CLASSES:
        classes = [name for name in classes if name in sizes.nlargest(_MAX_CLASSES)]
        rest += f" Only the {_MAX_CLASSES} commonest classes are shown."

    def draw(sheet: Sheet) -> None:
        labels = [fitted(name, sheet.letters(0.18), 1) for name in classes] + ["(none)"] * unanswered
        plots = sheet.panels([view.label(name) for name in tables], "Predicted class", "Actual class", 0.8)
        room = sheet.letters(0.6 / min(len(tables), 2 if sheet.narrow else 3)) >= 2.6 * len(labels)
        for plot, rows in zip(plots, tables.values(), strict=True):
            shares = _shares(rows.astype({"predicted": "str"}), classes, unanswered).to_numpy()
            image = plot.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
            plot.set_xticks(np.arange(len(labels)) + 0.5, labels)
            plot.set_yticks(np.arange(len(classes)) + 0.5, labels[: len(classes)])
            plot.invert_yaxis()
            for (row, column), share in np.ndenumerate(shares) if room else ():
                if share > 0:
                    text = "<1" if share < 0.005 else ">99" if 0.995 <= share < 1 else f"{100 * share:.0f}"
                    colour = "white" if share > 0.55 else "black"
                    plot.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        percent_axis(sheet.colour_bar(image, "Share of the actual class"))

    caption = f"Test rows of all rounds ({view.split}), in percent of each actual class."
    yield Drawing("confusion", "Confusion matrix", caption + view.of_first + rest, draw)


def precision_recall(view: View) -> Iterator[Drawing]:
    curves = view.each("precision_recall")

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots()
        for name, rows in curves.items():
            # From the highest threshold down, each gain in recall comes at that threshold's precision.
            curve = rows.sort_values("threshold", ascending=False).dropna(subset=["recall", "precision"])
            steps = pd.concat([curve.iloc[:1].assign(recall=0.0), curve])
            look, reached = view.look(name), view.summary.loc[[name]]
            plot.step(steps["recall"], steps["precision"], where="pre", **view.look(name, marker=""))
            plot.plot(reached["recall"], reached["precision"], **look, markersize=marker_size(1.4), zorder=3)
        limits = (-0.03, 1.03)
        plot.set(xlabel=view.score_label("recall"), ylabel="Precision", xlim=limits, ylim=limits)
        percent_axis(plot.xaxis)
        percent_axis(plot.yaxis)
        sheet.legend(view.entries(curves))

    if curves:
        caption = "What other alarm thresholds would give." + view.of_first
        caption += " The mark is where each strategy stands in the table; one that raised no alarm has none."
        yield Drawing("precision-recall", "Precision against recall", caption, draw)
