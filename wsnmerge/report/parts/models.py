"""The sink's model: what it predicts, where it errs, and the share that each round and node has in it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm

from wsnmerge.errors import InputError
from wsnmerge.report.axes import log_ticks, percent_axis, round_ticks, whiskers
from wsnmerge.report.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import GREY, fitted, mark, marker_size, patch
from wsnmerge.report.view import View
from wsnmerge.spaces.mixture.mixture import elements_in
from wsnmerge.spaces.output import plot as picture
from wsnmerge.spaces.space import Space

_PIXELS = 120
_MAX_ELEMENTS = 1000
"""A mixture's cost is pixels times elements, so one with more than this gets fewer pixels."""
_MAX_CLASSES = 12
_PROBES = 1500
_LEAST_SHOWN = 1e-4
_NODE_FACTOR = 16
"""The map's colours reach from 1/16 to 16 times an equal share."""


def _space(saved: dict[str, Any]) -> Space | None:
    """None for a model of another kind, such as a linear one."""
    try:
        return None if isinstance(saved.get("format"), str) else Space.from_dict(saved)
    except InputError:
        return None


def _sway(space: Space, typical: Mapping[str, float]) -> np.ndarray:
    """How much the answer changes when each attribute of a nearly typical reading is drawn anew."""
    random, domain, count = np.random.default_rng(0), space.domain, len(space.attributes)
    centre = np.array([typical[name] for name in space.attributes])
    probes = max(2, min(_PROBES, _PROBES * _MAX_ELEMENTS // elements_in(space)) // count)
    readings = centre + 0.1 * domain.span * random.standard_normal((probes, count))
    changed = np.where(np.eye(count, dtype=bool)[:, None], domain.sample(probes, random), readings)
    after = space.values_at(changed.reshape(-1, count)).reshape(count, probes, -1)
    return np.asarray(np.nansum(np.abs(after - space.values_at(readings)), axis=(1, 2)) / probes)


def swaying(spaces: Sequence[Space], typical: Mapping[str, float]) -> list[str]:
    """The two attributes that sway these spaces most, which all have the same."""
    sway = sum(_sway(space, typical) for space in spaces)
    return [spaces[0].attributes[column] for column in sorted(np.argsort(-sway, kind="stable")[:2])]


def sink_models(view: View) -> Iterator[Drawing]:
    spaces = {name: space for name, saved in view.result.models.items() if (space := _space(saved))}
    if not spaces:
        return
    leader, first = next(iter(spaces.items()))
    typical = view.worlds[leader]["typical"]
    # A sweep may vary the data, and only models of the same readings can share axes and colours.
    kind = first.attributes, first.classes
    alike = {name: own for name, own in spaces.items() if (own.attributes, own.classes) == kind}
    spaces, rest = first_panels(alike)
    shown = swaying(list(spaces.values()), typical)

    def draw(sheet: Sheet) -> None:
        across, up = [*(fitted(attribute, 30, 1) for attribute in shown), ""][:2]
        plots = sheet.panels([view.label(name) for name in spaces], across, up, 0.85)
        for panel, space in zip(plots, spaces.values(), strict=True):
            texts = {"title": panel.get_title(), "xlabel": panel.get_xlabel(), "ylabel": panel.get_ylabel()}
            pixels = max(24, int(_PIXELS * min(1, _MAX_ELEMENTS / elements_in(space)) ** 0.5))
            picture.plot(space, shown, typical, panel, pixels)
            panel.set(**texts)
            if own_legend := panel.get_legend():
                own_legend.remove()
            for axis in (panel.xaxis, panel.yaxis)[: len(shown)]:
                round_ticks(axis, 3)
        if len(first.classes) <= _MAX_CLASSES:
            colours = zip(first.classes, picture.colours_in(panel, first.classes), strict=False)
            sheet.entries += [(name, patch(tuple(colour))) for name, colour in colours]

    held = [f"{name} = {value:.3g}" for name, value in typical.items() if name not in shown]
    caption = "The class predicted after the last round: paler where less sure, white without an answer."
    if held:
        caption += " A slice along the two attributes that sway it most, with the others at typical values"
        caption += f" ({', '.join(held)})." if len(held) <= 6 else "."
    if others := [name for name in view.names if name not in alike]:
        caption += f" No such model to draw for: {', '.join(others)}."
    yield Drawing("models", "The sink's model", caption + view.of_first + rest, draw)


def _shares(rows: pd.DataFrame, classes: list[str], unanswered: bool) -> pd.DataFrame:
    """Each actual class's answers as shares. A class is never empty text, so that can stand for no answer."""
    shares = pd.crosstab(rows["actual"], rows["predicted"].fillna(""), rows["rows"], aggfunc="sum").fillna(0)
    shares = shares.div(shares.sum(axis=1), axis=0)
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
            look, reached = view.listed(sheet, name), view.summary.loc[[name]]
            plot.step(steps["recall"], steps["precision"], where="pre", **view.look(name, marker=""))
            plot.plot(reached["recall"], reached["precision"], **look, markersize=marker_size(1.4), zorder=3)
        limits = (-0.03, 1.03)
        plot.set(xlabel=view.score_label("recall"), ylabel="Precision", xlim=limits, ylim=limits)
        percent_axis(plot.xaxis)
        percent_axis(plot.yaxis)

    if curves:
        caption = "What other alarm thresholds would give." + view.of_first
        caption += " The mark is where each strategy stands in the table; one that raised no alarm has none."
        yield Drawing("precision-recall", "Precision against recall", caption, draw)


def _with_formula(view: View, sheet: Sheet, curves: dict[str, pd.DataFrame], x: str, height: float) -> Axes:
    """Measured impacts as marks, over lines of the predicted ones, on a logarithmic axis."""
    (plot,) = sheet.plots(height=height)
    plot.set_yscale("log", nonpositive="mask")
    for turn, (name, own) in enumerate(curves.items()):
        # Side by side, so that equal series do not hide each other.
        rows = own.assign(**{x: own[x] + 0.3 * ((turn + 0.5) / len(curves) - 0.5)})
        plot.plot(rows[x], rows["impact_predicted"], **view.look(name, marker=""))
        size = marker_size(1.1 if len(rows) < 25 else 0.7)
        plot.plot(rows[x], rows["impact"], **view.look(name, linestyle=""), markersize=size)
        whiskers(plot, rows[rows["impact"] >= _LEAST_SHOWN], x, "impact", view.listed(sheet, name)["color"])
    everything = pd.concat(curves.values())[["impact", "impact_predicted"]].to_numpy()
    low, high = max(everything[everything > 0].min(), _LEAST_SHOWN), everything[everything > 0].max()
    plot.set_ylim(low / 1.5, high * 1.5)
    log_ticks(plot.yaxis, high / low)
    plot.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    round_ticks(plot.xaxis, 8, integer=True, min_n_ticks=1)
    sheet.entries += [("Measured", mark("o", GREY)), ("By the formula", {"color": GREY})]
    return plot


def impact_by_age(view: View) -> Iterator[Drawing]:
    each = view.each("decay")
    marked = {tuple(rows["impact_predicted"]) for rows in each.values() if rows["impact"].any()}
    curves = {}
    for name, rows in each.items():
        # A strategy without marks has only its line, unless that is drawn already.
        line = tuple(rows["impact_predicted"])
        if rows["impact"].any() or (rows["impact_predicted"].iloc[1:].any() and line not in marked):
            curves[name] = rows
    if not curves:
        return

    def draw(sheet: Sheet) -> None:
        plot = _with_formula(view, sheet, curves, "age", 3.8)
        plot.set(xlabel="Age in rounds (0 is the newest)", ylabel="Impact on the sink's model")

    caption = (
        "Each round's share in the sink's last model. The lines are Giabbanelli and Peters's formula, in "
        f"which all parts of a model weigh the same. Shares under {100 * _LEAST_SHOWN:g}% are not drawn. "
        "Only merged models have marks. The first round keeps all that a scheme leaves to the past."
    )
    yield Drawing("decay", "Impact by age", caption + view.of_means("bars"), draw)


def impact_by_node(view: View) -> Iterator[Drawing]:
    nodes = {name: rows for name, rows in view.each("nodes", having="impact").items() if rows["impact"].any()}
    if not nodes or "drift_round" in view.summary:  # After a drift, the first round is long forgotten.
        return
    shown, rest = first_panels(nodes)

    def draw_map(sheet: Sheet) -> None:
        relative = {
            name: own.assign(factor=(own["impact"] * len(own)).clip(1 / _NODE_FACTOR), death_round=None)
            for name, own in shown.items()
        }
        colours = ScalarMappable(LogNorm(1 / _NODE_FACTOR, _NODE_FACTOR, clip=True), "RdBu_r")
        node_maps(sheet, view, relative, "factor", colours)
        axis = sheet.colour_bar(colours, "Impact, in equal shares")
        axis.set_ticks([1 / 16, 1 / 4, 1, 4, 16], labels=["≤ 1/16", "1/4", "1", "4", "≥ 16"])
        axis.set_ticks([], minor=True)

    def draw_hops(sheet: Sheet) -> None:
        columns = ["impact", "impact_predicted"]
        curves = {name: rows.groupby("hops")[columns].mean().reset_index() for name, rows in nodes.items()}
        plot = _with_formula(view, sheet, curves, "hops", 3.2)
        plot.set(xlabel="Hops from the sink", ylabel="Mean impact of a node")

    caption = (
        "Each node's share in what the sink (the star) learns from the first round. A scheme that resets at "
        "every collector favours nodes with few merges between them and the sink; “stream” leaves only "
        "the differences that the weights make."
    )
    yield Drawing("impact-map", "Impact by node", caption + view.of_first + rest, draw_map)
    caption = "The same shares, averaged over the nodes at each depth of the tree."
    yield Drawing("impact-hops", "Impact by distance from the sink", caption + view.of_first, draw_hops)
