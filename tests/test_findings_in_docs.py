"""The README and the findings show what results/fleets holds, and the code still gives that."""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "results")
    return import_module


@pytest.mark.parametrize("page", ["README.md", "docs/findings.md"])
def test_the_tables_are_those_of_the_stored_results(script, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert script("write_up").rewritten(text) == text, "Run: python results/write_up.py"


def test_samples_are_compared_between_their_measured_shares(script):
    write_up = script("write_up")
    rows = pd.DataFrame(
        {"accuracy": [0.7, 0.95, 0.6, 0.8, 0.9, 0.5, 0.6], "radio_energy_j": [10, 1, 1, 4, 16, 1, 100]},
        index=["merge", "best", "a @ 1%", "a @ 4%", "a @ 16%", "b @ 1%", "b @ 100%"],
    )
    assert write_up.matching(rows, "merge", "radio_energy_j") == pytest.approx(
        {"radio_energy_j": 2, "accuracy": 0.7}
    )
    assert write_up.matching(rows, "best", "radio_energy_j") is None


def test_the_generated_fleet_still_gives_the_readme_s_row(script):
    fleets, stored = script("fleets"), script("write_up").study("fleets")["fire"]
    fire = {"fire": fleets.FLEETS["fire"]}
    strategies = {name: name for name in ("spaces", "merge", "cells")} | fleets.ladder(
        [0.25], fleets.CURVES[:1]
    )
    # One seed, against the stored mean of several.
    fresh = fleets.measure(fire, strategies, 1).join(fleets.on_telosb(fire, strategies)).loc["fire"]
    stored = stored.loc[fresh.index]
    assert (abs(fresh["accuracy"] - stored["accuracy"]) <= 2 * stored["accuracy_sd"]).all()
    for cost in ("radio_energy_j", "telosb_j", "nrf52840_j"):
        assert fresh[cost].tolist() == pytest.approx(stored[cost].tolist(), rel=0.06), "Run: make results"
