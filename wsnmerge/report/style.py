"""What all figures share: matplotlib's settings, one look for each strategy, and names as plain text."""

import logging
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.font_manager import get_font_names

from wsnmerge.errors import InputError, suggest

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
GREY = "#666666"

Look = dict[str, Any]
"""Keywords of `plot`."""
Entry = tuple[str, Look]
"""A line of a legend."""
DEMANDED: Look = {"color": GREY, "linestyle": (0, (6, 3)), "linewidth": 1.1}

SETTINGS: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.8),
    "font.size": 8.5,
    "text.hinting": "no_hinting",  # Or a text's width would depend on the resolution.
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # Or each drawing would measure the ticks again to place the title.
    "legend.frameon": False,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.3,
    "lines.markersize": 5.5,
    "figure.dpi": 150,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",  # Text stays text, for an editor.
    "svg.hashsalt": "wsnmerge",  # Or each drawing would get other ids.
}
_PAPER = {
    "font.size": 8,
    "axes.grid": False,
    "axes.linewidth": 0.6,
    "legend.handlelength": 2.4,
    "lines.linewidth": 1.0,
    "lines.markersize": 4.5,
    "savefig.dpi": 300,
    "figure.constrained_layout.h_pad": 0.03,
    "figure.constrained_layout.w_pad": 0.03,
}
_OWN_LAYOUT: dict[Any, Any] = {
    "savefig.bbox": None,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
"""A sheet lays its figure out once, and a tight box would change its width."""
PLAIN_TEXT: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
"""No style may change these: a strategy may be called $x_1^."""

# Okabe and Ito's colours, then some of Paul Tol's. Markers and dashes repeat at other periods.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#000000", "#332288", "#999933", "#882255", "#44AA99", "#888888"),
)
_MARKERS = "osD^vPX<>pdh*"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)), (0, (3, 1, 1, 1, 1, 1)))
_SCRIPTS = ("Noto Sans CJK", "Noto Sans Devanagari", "Microsoft YaHei", "Hiragino Sans", "Arial Unicode")
"""Fonts for names in scripts that a style's own lack, if they are installed."""


def _users_settings() -> dict[Any, Any]:
    """What their matplotlibrc names, and what they have changed since."""
    named = mpl.rc_params_from_file(mpl.matplotlib_fname(), use_default_template=False)
    keys = mpl.rcParams.keys() - {"backend", "backend_fallback", "interactive"}
    now, defaults = mpl.rcParams, mpl.rcParamsDefault
    return {key: now[key] for key in keys if key in named or now[key] != defaults.get(key)}


def _named_style(style: str) -> Any:
    if style not in (known := ["report", "paper", *mpl.style.available]) and not Path(style).is_file():
        raise InputError(f"There is no style or style file '{style}'. {suggest(style, known)}")
    try:
        return mpl.style.library.get(style) or mpl.rc_params_from_file(style, use_default_template=False)
    except (OSError, UnicodeError):
        raise InputError("This cannot be read as a matplotlib style, which is UTF-8 text.", style) from None


@contextmanager
def styled(style: str = "report", inches: float | None = None) -> Iterator[None]:
    """`report` looks the same everywhere. `paper` yields to the user's settings, and to a style they name."""
    layers: list[Any] = ["default", SETTINGS]
    if style != "report":
        layers += [_PAPER, _users_settings()]
    if style not in ("report", "paper"):
        layers.append(_named_style(style))
    if inches is not None:
        layers.append({"figure.figsize": (inches, inches)})
    with mpl.style.context(layers), warnings.catch_warnings():
        if mpl.rcParams["text.usetex"]:
            logging.getLogger("wsnmerge").warning("The style's text.usetex is not used: names stay text.")
        installed = sorted(name for name in get_font_names() if name.startswith(_SCRIPTS))
        mpl.rcParams["font.family"] = [*mpl.rcParams["font.family"], *installed[:6]]
        mpl.rcParams.update(PLAIN_TEXT | _OWN_LAYOUT)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def looks(names: Iterable[str]) -> dict[str, Look]:
    """One for each name, by its place in the order. A style's own colours replace ours."""
    cycle = mpl.rcParams["axes.prop_cycle"]
    colours = (cycle != mpl.rcParamsDefault["axes.prop_cycle"] and cycle.by_key().get("color")) or COLOURS
    return {
        name: {
            "color": colours[place % len(colours)],
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": _DASHES[place % len(_DASHES)],
            "markeredgecolor": "white",
            "markeredgewidth": 0.4,
        }
        for place, name in enumerate(names)
    }


def mark(marker: str, colour: Any, **more: Any) -> Look:
    """The look of points that no line joins."""
    return {"marker": marker, "color": colour, "linestyle": "", **more}


def patch(colour: Any) -> Look:
    """The look of an area, for a legend."""
    return mark("s", colour, markersize=marker_size(1.6))


def fitted(text: str, width: int = 24, lines: int = 2) -> str:
    """A user's name on a few short lines. The tables have it in full."""
    broad = sum(letter.isupper() or not letter.isascii() for letter in text) / max(len(text), 1)
    parts = textwrap.wrap(text, round(width / (1 + 0.7 * broad))) or [""]
    return "\n".join(parts[:lines]) + ("…" if len(parts) > lines else "")


def marker_size(factor: float) -> float:
    return float(factor * mpl.rcParams["lines.markersize"])
