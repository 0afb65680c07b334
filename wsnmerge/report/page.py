"""Drawing a results folder's figures, and report.html around them."""

import base64
import warnings
from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from wsnmerge.errors import InputError
from wsnmerge.report import (
    energy,
    impact,
    learning_curves,
    models,
    over_time,
    scores,
    style,
    trade_off,
    varied,
)
from wsnmerge.report.style import Drawing
from wsnmerge.report.tables import Table, paired_differences, strategy_tables
from wsnmerge.results import Result, load
from wsnmerge.results.folder import FIGURES, REPORT, read_manifest, redrawing

Part = Callable[[Result], Iterable[Table | Drawing]]
"""Gives the tables or figures that a result calls for, if any."""

_COMPARED = (varied.against_keys, paired_differences, varied.differences)
_OVER_TIME = (over_time.accuracy_over_time, over_time.lifetime)
_NETWORK = (energy.energy_by_cause, energy.network_map)
_MODELS = (models.sink_models, scores.confusion, scores.precision_recall)

PARTS: dict[str, tuple[Part, ...]] = {
    "run": (strategy_tables, trade_off.trade_off, *_NETWORK, *_OVER_TIME, *_MODELS),
    "sweep": (strategy_tables, trade_off.trade_off, *_COMPARED, *_OVER_TIME, *_NETWORK, *_MODELS),
    "decay": (strategy_tables, impact.by_age, *_OVER_TIME, impact.by_node, trade_off.trade_off, *_COMPARED),
    "learning-curves": (
        learning_curves.error_table,
        learning_curves.learning_curves,
        learning_curves.gap_table,
    ),
}
"""What each command's report holds, in order."""


def _saved(drawing: Drawing, folder: Path) -> dict[str, Any]:
    figure, png = drawing.figure, folder / f"{drawing.name}.png"
    style.settle(figure)
    figure.savefig(png, metadata={"Software": None})
    figure.savefig(png.with_suffix(".pdf"), metadata={"Title": drawing.title, "CreationDate": None})
    return {
        **vars(drawing),
        "png": base64.b64encode(png.read_bytes()).decode(),
        "share": round(100 * figure.get_figwidth() / style.WIDTH),
    }


def draw(folder: Path) -> Result:
    """Write the figures and the report from what the folder holds, and give that."""
    result = load(folder)
    if result.command not in PARTS:
        raise InputError(f"This wsnmerge has no report for `{result.command}`. Upgrade it.", folder)
    template = files("wsnmerge.report").joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template)
    # The user's own matplotlib settings are set aside, so that a folder looks the same everywhere.
    with (
        redrawing(folder) as stage,
        matplotlib.style.context(["default", style.SETTINGS, style.fonts()]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        sections = [
            _saved(section, stage / FIGURES) if isinstance(section, Drawing) else vars(section)
            for part in PARTS[result.command]
            for section in part(result)
        ]
        html = page.render(result=result, sections=sections, versions=read_manifest(folder).versions)
        (stage / REPORT).write_bytes(html.encode())
    return result
