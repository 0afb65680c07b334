"""What a merging scheme costs in memory, and what it trades between accuracy and recovery from a drift."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from wsnmerge.report.axes import percent_axis, quantity_axis
from wsnmerge.report.figures.trade_off import label_points
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Look, mark, marker_size
from wsnmerge.report.view import View
from wsnmerge.units import number

_MEMORIES = {
    "model_memory_bytes": ("Models at a node", "o", "full", 1.2),
    "peak_memory_bytes": ("All at a node", "o", "none", 1.2),
    "sink_memory_bytes": ("At the sink", "*", "full", 1.6),
}
_LEFT_OF: Look = {"textcoords": "offset points", "ha": "right", "va": "center"}


def memory(view: View) -> Iterator[Drawing]:
    sizes = view.summary.filter(list(_MEMORIES)) / 1000
    sizes = sizes.mask(sizes <= 0).dropna(how="all")

    def draw(sheet: Sheet) -> None:
        plot, entries = sheet.bars([view.label(name) for name in sizes.index]), []
        for turn, (column, (label, marker, fill, scale)) in enumerate(_MEMORIES.items()):
            look = mark(marker, GREY, fillstyle=fill, markersize=marker_size(scale))
            entries.append((label, look))
            for place, (name, size) in enumerate(sizes[column].items()):
                height = place + 0.18 * (turn - 1)
                plot.plot(size, height, **look | {"color": view.look(name)["color"]})
                if turn == 0 and size > 0:  # Schemes differ by less than the eye can tell on such an axis.
                    plot.annotate(number(size), (size, height), (-marker_size(1), 0), **_LEFT_OF)
        rams = view.summary["ram_bytes"].dropna().unique() / 1000
        for ram in rams:
            plot.axvline(ram, color=GREY, linestyle=":")
        entries += [("The mote's RAM", {"color": GREY, "linestyle": ":"})] * bool(len(rams))
        quantity_axis(plot.xaxis, [*sizes.to_numpy().ravel(), *rams], "")
        plot.set_xlabel("Memory (kB)")
        plot.margins(x=0.35 if sheet.narrow else 0.15)
        sheet.legend(entries)

    if "model_memory_bytes" in sizes and sizes["model_memory_bytes"].any():
        caption = (
            "The most that any node holds: its models alone, and all with its readings and working space. "
            "The sink holds the newest round and its history."
        )
        yield Drawing("memory", "Memory", caption, draw)


def recovery(view: View) -> Iterator[Drawing]:
    x, y = "recovery_rounds", "accuracy_before_drift"
    if x not in view.compared or len(points := view.compared.dropna(subset="drift_round")) < 2:
        return

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots()
        last = int(points[x].fillna(0).max())
        never = last + max(0.2 * last, 1)
        placed, entries = points.fillna({x: never}), []
        for name, own in placed.groupby("strategy", sort=False):
            look = view.look(name, linestyle="", markersize=marker_size(1.3))
            plot.plot(own[x], own[y], **look)
            entries.append((str(name), look))
        ticks = [int(at) for at in MaxNLocator(5, integer=True).tick_values(0, last + 1) if 0 <= at <= last]
        late = bool(points[x].hasnans)
        plot.set_xticks([*ticks, *[never] * late], [*map(str, ticks), *["not yet"] * late])
        plot.set_xlim(-0.1 * never, 1.1 * never)
        plot.margins(y=0.12)
        percent_axis(plot.yaxis)
        plot.set(xlabel="Rounds to recover", ylabel=f"Accuracy before the drift ({view.split})")
        sheet.legend(entries)
        label_points(view, sheet, placed, x, y)

    caption = "Higher and further left is better: a long memory helps before the drift, and hurts after it."
    caption += " Each mark is a point of the sweep." * bool(view.keys)
    yield Drawing("recovery", "Accuracy against recovery", caption, draw)
