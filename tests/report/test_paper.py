"""Figures and tables for a paper, and on the caller's axes."""

import re
import shutil
import subprocess
import zlib
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wsnmerge as wm
from wsnmerge.api.result import inches, report
from wsnmerge.report.table import Table, booktabs

pytest_plugins = ["tests.fixtures"]

AWKWARD = ["β = 0.8", r"\input{x} 5% & #1_$^~", "[a]", "*", "a--b <c>"]
SCENARIO = {
    "rounds": 2,
    "data": {"kind": "fire", "readings_per_round": 20, "test_rows": 50},
    "network": {"layout": {"kind": "grid", "count": 4}, "battery": "1 J"},
    "strategies": {"$x_1^": "readings", "means": "averages"},
}


@pytest.fixture(scope="module")
def result():
    return wm.run(SCENARIO)


def test_a_folder_is_drawn_for_a_column_in_the_users_style(command):
    shutil.copytree(Path(__file__).parents[1] / "results/fixtures/sweep-1", "sweep")
    with mpl.rc_context({"font.family": "serif", "font.size": 7, "savefig.bbox": "tight"}):
        assert command("report", "sweep", "--style", "paper", "--width", "3.3in").status == 0
    picture = ElementTree.parse("sweep/figures/energy.svg").getroot()
    assert picture.get("width") == "237.6pt"  # 3.3 × 72
    styles = {text.get("style") for text in picture.iter("{http://www.w3.org/2000/svg}text")}
    assert all("7px" in style and "DejaVu Serif" in style for style in styles)
    assert r"\toprule" in Path("sweep/figures/strategies.tex").read_text()


def test_only_the_paper_style_yields_to_the_users_settings(result, tmp_path):
    def colour(style):
        return result.figure("accuracy", style=style).axes[0].lines[0].get_color()

    with mpl.rc_context({"axes.prop_cycle": mpl.cycler(color=["red", "blue"])}):
        assert (colour("report"), colour("paper")) == ("#0072B2", "red")
    (own := tmp_path / "own.mplstyle").write_text("axes.prop_cycle: cycler(color=['green'])\n")
    assert colour(str(own)) == "green"


@pytest.mark.parametrize(("width", "expected"), [("3.3in", 3.3), ("12.7 cm", 5), ("216.81pt", 3), (4, 4)])
def test_a_width_is_any_length(width, expected):
    assert inches(width) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": "3.3"}, "with a unit"),
        ({"width": "3.3 m"}, "out of range"),
        ({"style": "papre"}, "Did you mean 'paper'"),
        ({"name": "tradeoff"}, "Did you mean 'trade-off'"),
    ],
)
def test_a_wrong_choice_is_explained(result, options, message):
    with pytest.raises(wm.InputError, match=message):
        result.figure(**options)


def test_every_figure_is_drawn_on_the_callers_axes_and_nowhere_else(result):
    for name in result.figures():
        figure = Figure(layout="constrained")
        mine, other = figure.subplots(1, 2)
        assert result.plot(name, mine) is mine
        assert mine.has_data() and not other.has_data(), name
        assert not figure.legends and not figure.texts
        assert list(figure.get_size_inches()) == mpl.rcParams["figure.figsize"]
    figure.draw_without_rendering()  # $x_1^ is no formula.


def test_a_figure_of_several_plots_takes_as_many_axes(result):
    plots = Figure().subplots(1, 3)
    result.plot("confusion", plots[:2])
    assert [plot.get_title() for plot in plots] == ["$x_1^", "means", ""]
    with pytest.raises(wm.InputError, match="has 2 plots"):
        result.plot("confusion", plots)


def test_a_notebook_shows_names_as_text():
    shown = wm.run(SCENARIO, {"name": "<b>x", "strategies": {"<script>": "averages"}})._repr_html_()
    assert "<script" not in shown and "<b>x" not in shown
    assert "&lt;script&gt;</td>" in shown and '<img src="data:image/png' in shown


@pytest.fixture
def latex():
    cells = pd.DataFrame({"Strategy": AWKWARD, "A": "85.1 ± 0.3%", "Energy": "3 µJ"})
    with mpl.rc_context({"figure.figsize": (3.3, 2)}):
        return booktabs(Table("t", "Title", "A\n\\caption", cells))


def test_latex_tables_escape_names_and_stay_whole(latex):
    assert r"{\ensuremath{\beta} = 0.8} & {85.1 \ensuremath{\pm} 0.3\%}" in latex
    assert r"\input" not in latex and r"\caption" not in latex
    assert not re.search(r"\\\\\s*[\[*]", latex)
    assert latex.count(r"\toprule") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_sets_the_table_within_the_column(latex, tmp_path):
    head = r"\documentclass{article}\usepackage{booktabs}\textwidth=3.3in\begin{document}"
    (tmp_path / "t.tex").write_text(f"{head}\n{latex}\n\\end{{document}}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_a_label_is_shown_to_people_and_the_name_kept_for_programs(tmp_path, no_figures):
    strategies = {"a": {"kind": "averages", "label": "β = 0.8"}, "b": {"kind": "readings", "label": "a"}}
    wm.sweep(SCENARIO, {"strategies": strategies, "sweep.replications": 1}, out=tmp_path, jobs=1)
    result = wm.load_results(tmp_path)
    assert list(result.summary["strategy"]) == ["a", "b"]
    assert list(result.overview()["Strategy"]) == ["β = 0.8", "a"]
    assert "“β = 0.8”" in result.finding and "“b”" not in result.finding
    assert [text.get_text() for text in result.figure("accuracy").legends[0].texts][:2] == ["β = 0.8", "a"]
    strategies["a"]["label"], simulated = "other", []
    again = {"strategies": strategies, "sweep.replications": 1}
    wm.sweep(SCENARIO, again, out=tmp_path, jobs=1, progress=lambda *steps: simulated.append(steps))
    assert not simulated


@pytest.mark.parametrize(
    ("label", "message"), [("means", "its own `label`"), (" ", "printable"), ("a\n", "printable")]
)
def test_a_label_must_tell_a_strategy_apart(label, message):
    (error,) = wm.check(SCENARIO, {"strategies.$x_1^.label": label}).errors
    assert message in error.message


def test_a_class_keeps_its_colour_in_every_panel():
    def space(left, right):
        rules = f"IF x <= 1 THEN {left}\nIF x > 1 THEN {right}"
        return wm.from_rules(rules, {"x": (0, 2)})

    one, other = Figure().subplots(1, 2)
    space("calm", "fire").plot(ax=one)
    space("fire", "smoke").plot(ax=other)
    (calm, fire), (fire_again, smoke) = (
        plot.images[0].get_array()[0, [10, -10]].tolist() for plot in (one, other)
    )
    assert fire == fire_again
    assert smoke not in (calm, fire)


def test_a_pdf_embeds_truetype_fonts_and_is_the_same_once_the_short_font_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(mpl, "get_cachedir", lambda: str(tmp_path / "cache"))
    line = {"rounds": 1, "network": {"layout": "line"}, "strategies": {"buffered": "packets", "Ω": "packets"}}
    wm.run(line, out=tmp_path / "out")
    first = (pdf := tmp_path / "out/figures/energy.pdf").read_bytes()
    assert b"/Type3" not in first and b"/FontFile2" in first
    assert b"<03a9>" in b"".join(map(zlib.decompress, re.findall(rb"(?s)stream\n(x.*?)\nendstream", first)))
    report(tmp_path / "out")
    assert pdf.read_bytes() == first
