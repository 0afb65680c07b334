"""Drawing a results folder's figures, and report.html around them."""

import base64
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from wsnmerge.errors import InputError
from wsnmerge.report.deployment import site, tables
from wsnmerge.report.deployment.paths import without_folders
from wsnmerge.report.figures import (
    alarms,
    energy,
    impact,
    learning_curves,
    models,
    over_time,
    schemes,
    scores,
    trade_off,
    varied,
)
from wsnmerge.report.latex import booktabs
from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import WIDTH, styled
from wsnmerge.report.tables import Table, paired_differences, strategy_tables
from wsnmerge.results import Result, load
from wsnmerge.results.folder import FIGURES, REPORT, read_manifest, redrawing

Part = Callable[[Result], Iterable[Table | Drawing]]
"""Gives the tables or figures that a result calls for, if any."""

_ALARMS = (alarms.timeline, alarms.delays, alarms.levels)
_COMPARED = (varied.against_keys, paired_differences, varied.differences)
_OVER_TIME = (over_time.accuracy_over_time, over_time.lifetime)
_NETWORK = (energy.energy_by_cause, schemes.memory, energy.network_map)
_MODELS = (models.sink_models, scores.confusion, scores.precision_recall)

_DEPLOYMENT = (tables.demands, site.site_map, tables.lives, tables.assumptions)

PARTS: dict[str, tuple[Part, ...]] = {
    "run": (*_DEPLOYMENT, strategy_tables, *_ALARMS, trade_off.trade_off, *_NETWORK, *_OVER_TIME, *_MODELS),
    "sweep": (
        *_DEPLOYMENT,
        strategy_tables,
        *_ALARMS,
        trade_off.trade_off,
        *_COMPARED,
        *_OVER_TIME,
        *_NETWORK,
        *_MODELS,
    ),
    "decay": (
        strategy_tables,
        impact.by_age,
        over_time.accuracy_over_time,
        schemes.recovery,
        schemes.memory,
        trade_off.trade_off,
        impact.by_node,
        *_COMPARED,
        over_time.lifetime,
        models.sink_models,
    ),
    "learning-curves": (
        learning_curves.error_table,
        learning_curves.learning_curves,
        learning_curves.gap_table,
    ),
}
"""What each command's report holds, in order."""


def sections(result: Result) -> Iterator[Table | Drawing]:
    """The tables and figures that a result calls for. A figure is drawn only when asked to."""
    if result.command not in PARTS:
        raise InputError(f"This wsnmerge has no report for `{result.command}`. Upgrade it.", result.folder)
    shown = result.labelled()
    return (section for part in PARTS[result.command] for section in part(shown))


def _saved(section: Table | Drawing, folder: Path) -> dict[str, Any]:
    path = folder / section.name
    if isinstance(section, Table):
        Path(f"{path}.tex").write_bytes(booktabs(section).encode())
        return vars(section)
    figure = section.on().figure
    figure.savefig(png := Path(f"{path}.png"), metadata={"Software": None})
    figure.savefig(f"{path}.pdf", metadata={"Title": section.title, "CreationDate": None})
    figure.savefig(f"{path}.svg", metadata={"Title": section.title, "Date": None, "Creator": None})
    return {
        **vars(section),
        "png": base64.b64encode(png.read_bytes()).decode(),
        "share": min(round(100 * figure.get_figwidth() / WIDTH), 100),
    }


def draw(folder: Path, style: str = "report", inches: float | None = None) -> Result:
    """Write the figures and the report from what the folder holds, and give that."""
    result = load(folder)
    template = files("wsnmerge.report").joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=without_folders(result)
    ).from_string(template)
    with styled(style, inches), redrawing(folder) as stage:
        saved = [_saved(section, stage / FIGURES) for section in sections(result)]
        html = page.render(result=result, sections=saved, versions=read_manifest(folder).versions)
        (stage / REPORT).write_bytes(html.encode())
    return result
