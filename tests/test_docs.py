"""The examples in the README and the manual work.

A page's blocks run in order, in one fresh folder. A block that opens with `# name.ext` is that file. Python
blocks run. YAML blocks are validated, as a scenario or as a part of one. Commands run in the `sh` blocks
of the pages in `RUN`; elsewhere, where they may take minutes, their scenario and options are checked.
"""

import json
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from IPython.core.formatters import DisplayFormatter
from typer.main import get_command

import wsnmerge as wm
from wsnmerge.cli import main
from wsnmerge.cli.app import app
from wsnmerge.kinds import FAMILIES
from wsnmerge.scenario import yaml_text
from wsnmerge.scenario.load import bundled, load
from wsnmerge.scenario.reference import reference
from wsnmerge.scenario.settings.network_files import NetworkBlock
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep

pytest_plugins = ["tests.fixtures"]

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = {"tutorial.md", "scenario.md", "extending.md", "lorawan.md"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\$ )?(?:\S*/)?wsnmerge (.*)", line):
            yield shlex.split(found[1], comments=True)


def run_command(words):
    words, target = (words[:-2], words[-1]) if ">" in words else (words, "output.txt")
    with Path(target).open("w") as output, redirect_stdout(output), pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == 0, words


def check_command(words):
    name, *arguments = words[:-2] if ">" in words else words
    if not name.startswith("-"):
        options = get_command(app).commands[name].make_context(name, arguments).params
        scenario = options.get("scenario")
        if scenario and (
            scenario in bundled() or Path(scenario).exists() or (scenario.isalpha() and scenario.islower())
        ):
            load(scenario, options["sets"])


def as_scenario(part):
    """A block is a scenario, or the inside of the first block that has all its keys, or else strategies."""
    if part.keys() <= Scenario.model_fields.keys():
        return part
    places = [
        (NetworkBlock, {"network": part}),
        (Sweep, {"sweep": part}),
        (FAMILIES["strategy"]["merge"], {"strategies": {"merged": {"kind": "merge", **part}}}),
        (FAMILIES["data"]["fire"], {"data": {"kind": "fire", **part}}),
        (FAMILIES["data"]["file"], {"data": {"kind": "file", "path": "log.csv", "label": "class", **part}}),
    ]
    return next(
        (values for model, values in places if part.keys() <= model.model_fields.keys()), {"strategies": part}
    )


def check_yaml(text):
    """The files that a block names need only exist: an empty one stands in for each that does not."""
    values = as_scenario(yaml_text.parse(text)[0])
    names = re.findall(r'"(?:path|test)": "([^"]+)"', json.dumps(values))
    absent = {file for name in names if not (file := Path(name.replace("*", "any"))).exists()}
    for file in absent:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    load(values)
    for file in absent:
        file.unlink()


@pytest.mark.parametrize(
    "text", ["data: {kind: file, path: a.csv}", "radio: cc2420\nbudget: 58 B", "budget: 58 m", "layout: gird"]
)
def test_a_wrong_example_is_noticed(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wm.InputError):
        check_yaml(text)


def test_the_example_notebook_runs_and_shows_tables_and_pictures():
    names, shown = {}, []
    for cell in json.loads((ROOT / "docs" / "example.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            *steps, last = cell["source"]
            exec("".join(steps), names)
            shown.append(DisplayFormatter().format(eval(last, names))[0])
    tree, merged, result, summary, figure = shown
    for bundle in (tree, merged, result):
        assert "<img " in bundle["text/html"] and "</td>" in bundle["text/html"]
    assert tree["text/html"].count("<tr>") == 1 + 4
    assert "β = 0.6" in result["text/html"] and "fading" in summary["text/html"]
    assert "image/png" in figure


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_work(page, tmp_path, monkeypatch, own_plugins, no_figures):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if file := re.match(r"# ([\w-]+\.\w+)\n", text):
            Path(file[1]).write_text(text, encoding="utf-8")
            if language == "python":
                wm.load_plugin(file[1])
        if language == "python" and not file:
            exec(compile(text, page.name, "exec"), names)
        elif language == "yaml":
            check_yaml(text)
        elif language in ("sh", "bash", "console", "shell"):
            for words in commands(text):
                (run_command if page.name in RUN and language == "sh" else check_command)(words)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_a_wrong_link_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## Which `β`, now?\n[1](#which-β-now) [2](a.md#which) [3](b.md)", encoding="utf-8")
    assert list(broken_links(page)) == ["a.md#which", "b.md"]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_the_reference_is_current():
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == reference(), "Run: python -m wsnmerge.scenario.reference > docs/reference.md"


def test_the_public_surface_is_documented_and_exists():
    table = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").partition("## The public surface")[2]
    assert set(wm.__all__) <= set(re.findall(r"`(\w+)`", table))
    assert [name for name in wm.__all__ if not callable(getattr(wm, name))] == []


def test_every_method_that_a_plugin_must_define_has_a_docstring():
    bases = [getattr(wm, name) for name in wm.__all__]
    methods = [getattr(base, name) for base in bases for name in getattr(base, "__abstractmethods__", ())]
    assert len(methods) > 10
    assert [method for method in methods if not method.__doc__] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_merging_pays_in_the_scenario_of_that_name():
    changes = {"rounds": 1, "strategies": {"readings": "readings", "cells": "cells"}}
    readings, cells = wm.run("mote-merging-pays", changes).summary["first_death_days"]
    assert cells > 3 * readings


def test_the_version_is_the_changelog_s_newest(capsys):
    newest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[1]
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"wsnmerge {newest}\n"
