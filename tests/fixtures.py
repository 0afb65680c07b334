"""Fixtures for the tests that use wsnmerge as a user does."""

from types import SimpleNamespace

import pytest

from wsnmerge.cli import main
from wsnmerge.scenario import plugins


@pytest.fixture
def own_plugins():
    """Plugins that a test loads are gone after it."""
    before = plugins.loaded()
    yield
    for plugin in set(plugins.loaded()) - set(before):
        plugins._forget(plugin.module)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small run's time, and has tests of its own."""
    monkeypatch.setattr("wsnmerge.api.studies.report", lambda folder: None)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in a fresh folder, on a terminal of 80 columns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
