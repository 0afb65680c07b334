"""`init` offers alarms where a class is rare."""

import re

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api.starting import init


def started(folder, states):
    """Twelve hours at two nodes. The first state is hot, and holds for three minutes of every hour."""
    rows = [
        (pd.Timestamp("2025-07-01") + pd.Timedelta(minutes=minute), node, heat, minute % 7, state)
        for minute in range(720)
        for node in ("north", "south")
        for hot in [minute % 60 in (20, 21, 22)]
        for heat, state in [
            (60 + minute % 3, states[0]) if hot else (20 + minute % 11, states[1 + minute % 2])
        ]
    ]
    table = pd.DataFrame(rows, columns=["time", "node", "air heat", "wind", "state"])
    table.to_csv(folder / "log.csv", index=False)
    init(folder / "log.csv", folder / "s.yaml", label="state")
    return (folder / "s.yaml").read_text()


@pytest.mark.parametrize("states", [("fire", "calm", "calm"), ("on: fire", "calm", "still")])
def test_the_offered_lines_turn_alarms_on(tmp_path, states):
    text = started(tmp_path, states)
    assert '\\"air heat\\" > 45' in text
    others = r"\n  (readings|packed|packed-linear|averages|local|spaces|cells|merged):.*"
    (tmp_path / "s.yaml").write_text(re.sub(others, "", text.replace("\n#+", "\n").partition("sweep:")[0]))
    summary = wm.run(tmp_path / "s.yaml", {"rounds": 3}).summary.set_index("strategy")
    assert summary.loc[["fixed", "watching"], "event_recall"].tolist() == [1, 1]


def test_nothing_is_offered_without_a_rare_class(tmp_path):
    assert "alarms" not in started(tmp_path, ("calm", "calm", "still"))


@pytest.mark.parametrize(("columns", "kinds"), [(4, {"cells"}), (130, set())])
def test_the_merging_strategies_and_the_tuned_sample_are_written_where_they_can_run(tmp_path, columns, kinds):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, columns))).add_prefix("x")
    table.assign(state=["up", "down"] * 30).to_csv(tmp_path / "t.csv", index=False)
    init(tmp_path / "t.csv", tmp_path / "s.yaml", label="state")
    written = set(re.findall(r"{kind: (\w+)", (tmp_path / "s.yaml").read_text()))
    assert written & {"spaces", "merge", "packed", "cells"} == {"spaces", "merge", "packed"} | kinds
