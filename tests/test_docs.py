"""The examples in the README and the manual work.

A page's blocks run in order, in one fresh folder. A block that opens with `# name.ext` is that file. Python
blocks run. YAML blocks are validated, as a scenario or as a part of one. Commands run on the pages in `RUN`;
elsewhere, where they may take minutes, their scenario and options are checked.
"""

import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from typer.main import get_command

import wsnmerge as wm
from wsnmerge.cli import main
from wsnmerge.cli.app import app
from wsnmerge.scenario.bundle import bundled
from wsnmerge.scenario.load import load
from wsnmerge.scenario.reference import reference
from wsnmerge.scenario.text import yaml_text

pytest_plugins = ["tests.fixtures"]

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = {"tutorial.md", "scenario.md", "extending.md"}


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


def errors_of(values):
    """Those of a part of a scenario, whose files and other parts are not at hand."""
    try:
        load(values)
    except wm.InputError as error:
        errors = map(str, getattr(error, "errors", [error]))
        return [text for text in errors if "There is no file" not in text and "This is missing" not in text]
    return []


def check_yaml(text):
    part = yaml_text.parse(text)[0]
    places = [
        part,
        {"network": part},
        {"strategies": part},
        {"sweep": part},
        {"strategies": {"merged": {"kind": "merge", **part}}},
        *({"data": {"kind": kind, **part}} for kind in ("file", "fire")),
    ]
    assert any(not errors_of(values) for values in places), (text, errors_of(part))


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
                (run_command if page.name in RUN else check_command)(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == reference(), "Run: python -m wsnmerge.scenario.reference > docs/reference.md"


def test_the_public_surface_is_documented_and_exists():
    table = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").partition("## The public surface")[2]
    assert set(wm.__all__) <= set(re.findall(r"`(\w+)`", table))
    assert [name for name in wm.__all__ if not callable(getattr(wm, name))] == []
