"""Drawing a results folder's figures, and report.html around them."""

import io
import re
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath
from typing import Any

import jinja2
import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.offsetbox import OffsetBox
from matplotlib.text import Text

from wsnmerge import __version__
from wsnmerge.errors import InputError, suggest
from wsnmerge.files import write_whole
from wsnmerge.notes import for_readers
from wsnmerge.report.parts import alarms, compared, costs, deployment, learning_curves, models, over_time
from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import styled
from wsnmerge.report.table import Table, booktabs
from wsnmerge.report.view import View
from wsnmerge.results import Result, load
from wsnmerge.results.folder import FIGURES, REPORT, read_manifest, redrawing
from wsnmerge.results.words import key_words, lasting
from wsnmerge.units import duration, number

_PHONE_EMS = 31
"""A figure so many letters high across has text of 11 pixels on a phone."""
_USUAL_LETTERS = frozenset(f"{string.printable}°±µβ–−…“”≤≥")

_ANSWER = (deployment.demands, compared.strategy_tables)
_ALARMS = (alarms.timeline, alarms.delays, alarms.levels, alarms.one_event, alarms.alarm_tables)
_SITE = (deployment.site_map, deployment.lives, deployment.health)
_VARIED = (compared.against_keys, compared.paired_differences, compared.differences)
_NETWORK = (costs.energy_by_cause, costs.memory, costs.network_map, over_time.accuracy, over_time.lifetime)
_MODELS = (models.sink_models, models.confusion, models.precision_recall)
_FADING = (over_time.accuracy, models.impact_by_age, compared.recovery, costs.memory, compared.trade_off)
_RUN = (*_ANSWER, *_ALARMS, *_SITE, compared.trade_off, *_VARIED, *_NETWORK, *_MODELS, deployment.assumptions)
_DECAY = (*_ANSWER, *_FADING, models.impact_by_node, *_VARIED, over_time.lifetime, models.sink_models)

PARTS = {"run": _RUN, "sweep": _RUN, "decay": _DECAY}
"""What the report of each command that compares strategies holds, in order."""


def sections(result: Result) -> Iterator[Table | Drawing]:
    """The tables and figures that a result calls for. A figure is drawn only when asked to."""
    if result.command == "learning-curves":
        return learning_curves.sections(result)
    if result.command not in PARTS:
        raise InputError(f"This wsnmerge has no report for `{result.command}`. Upgrade it.", result.folder)
    view = View(result.labelled())
    return (section for part in PARTS[result.command] for section in part(view))


def _saved(section: Table | Drawing, path: Path) -> dict[str, Any]:
    """Write a section's files, and give what the page shows of it."""
    if isinstance(section, Table):
        Path(f"{path}.tex").write_bytes(booktabs(section).encode())
        return vars(section)
    figure = _final(section)
    figure.savefig(f"{path}.png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    for plot in figure.axes:
        for axis in (plot.xaxis, plot.yaxis):  # Their labels have found their places, and need not again.
            on_plot = axis.label.get_transform() - plot.transAxes
            axis.set_label_coords(*on_plot.transform(axis.label.get_position()))
    Path(f"{path}.svg").write_bytes((svg := _svg(figure, section.title)).encode())
    _shorten_font(figure)
    figure.savefig(f"{path}.pdf", metadata={"Title": section.title, "CreationDate": None})
    em = mpl.rcParams["font.size"] / 72
    pictures = [(figure.get_figwidth() / em, svg)]
    if pictures[0][0] > _PHONE_EMS:
        # Another salt gives other ids: a browser finds no clip path in the picture that it hides.
        with mpl.rc_context({"figure.figsize": (_PHONE_EMS * em, 3), "svg.hashsalt": "phone"}):
            pictures.insert(0, (_PHONE_EMS, _svg(_final(section), section.title)))
    return vars(section) | {"pictures": [(round(ems, 2), _inline(text)) for ems, text in pictures]}


def _final(drawing: Drawing) -> Figure:
    """A figure that will not change. Its legend need not measure each text again at each level of boxes."""
    figure = drawing.on()
    for box in (box for legend in figure.legends for box in legend.findobj(OffsetBox)):
        box.get_bbox = cache(box.get_bbox)  # type: ignore[method-assign]
    return figure


def _shorten_font(figure: Figure) -> None:
    """For a PDF. To pick its letters from the 6,000 of DejaVu Sans would take longer than to draw it."""
    whole = findfont("DejaVu Sans")
    short = Path(mpl.get_cachedir(), f"wsnmerge-{__version__}-{mpl.__version__}.ttf")
    if not short.exists():
        from fontTools import subset  # It is slow to import.

        options = subset.Options(legacy_kern=True, drop_tables=["GSUB", "GPOS", "GDEF", "MATH", "FFTM"])
        with subset.load_font(whole, options) as font:
            cutter = subset.Subsetter(options)
            cutter.populate(unicodes=map(ord, _USUAL_LETTERS))
            cutter.subset(font)
            font.save(content := io.BytesIO())
        write_whole(short, content.getvalue())
    for text in figure.findobj(Text):
        # A copy, because matplotlib keeps what it is asked as the key of a cache.
        if set(text.get_text()) <= _USUAL_LETTERS and findfont(text.get_fontproperties().copy()) == whole:
            text.get_fontproperties().set_file(short)


def _svg(figure: Figure, title: str) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Title": title, "Date": None, "Creator": None})
    return text.getvalue()


def _inline(svg: str) -> str:
    """For a page: without the file's header, its metadata, and the ids that every figure would repeat."""
    return re.sub(r'(?s)\A.*?(?=<svg)|<metadata>.*?</metadata>|(?<=<g) id="\w+"', "", svg)


def _without_folders(result: Result) -> Callable[[object], object]:
    """A filter for all that the page shows: it goes to other people, so files lose their folders."""
    folders = {str(folder) for path in result.inputs for folder in PurePath(path).parents if folder.name}
    longest_first = sorted(folders, key=len, reverse=True)
    # YAML may break a long line at any space.
    known = (r"\s+".join(map(re.escape, folder.split(" "))) for folder in longest_first)
    of_a_setting = r"(?<=path: )(?:[A-Za-z]:)?[\\/].*[\\/]"
    pattern = re.compile("|".join([*(rf"(?<![\w./]){folder}[\\/]" for folder in known), of_a_setting]))
    return lambda shown: (
        pattern.sub("", shown) if isinstance(shown, str) and not isinstance(shown, Markup) else shown
    )


def draw(
    folder: Path, style: str = "report", inches: float | None = None, columns: Sequence[str] = ()
) -> Result:
    """Write the figures and the report from what the folder holds, and give that."""
    result = load(folder)
    known = [*result.tables.get("summary", ()), *result.tables.get("differences", ())]
    if unknown := [name for name in columns if name not in known]:
        raise InputError(f"There is no column '{unknown[0]}'. {suggest(unknown[0], known)}", key="columns")
    chosen = replace(result, facts=result.facts | {"columns": columns})
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("wsnmerge.report", ""),
        autoescape=True,
        trim_blocks=True,
        finalize=_without_folders(result),
    )
    pages.globals |= {"number": number, "duration": duration, "about": lasting}
    pages.filters |= {"key_words": key_words, "about": lambda written: lasting(float(written.split()[0]))}
    with styled(style, inches), redrawing(folder) as stage:
        saved = [_saved(section, stage / FIGURES / section.name) for section in sections(chosen)]
        html = pages.get_template("report.html.jinja").render(
            result=result,
            sections=saved,
            notes=for_readers(result.notes),
            versions=read_manifest(folder).versions,
        )
        (stage / REPORT).write_bytes(html.encode())
    return result
