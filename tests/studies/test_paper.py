"""The expected values are those of Giabbanelli and Peters (2015)."""

import pandas as pd
import pytest

from wsnmerge.cli.app import main
from wsnmerge.studies.paper import examples


@pytest.fixture(scope="module")
def ours():
    return pd.concat([example.table() for example in examples()]).set_index("quantity")["ours"]


def test_figure_3(ours):
    overlap = ours[ours.index.str.startswith("overlap")]
    assert list(overlap.round()) == [7, 8, 3, 10, 21, 79]
    assert ours["overlap: % Yes"] == pytest.approx(15 / 2 * 40 / (15 / 2 + 13 / 2))


def test_a_tree_and_a_rule_set_convert_without_loss(ours):
    assert list(ours["elements"]) == [3, 5]
    assert ours["% of points that keep the tree's answer"] == 100
    assert ours["first cuts that a tree could make"] == 0


@pytest.mark.parametrize(
    ("scheme", "parts"),
    [
        ("balanced", [1] * 8),
        ("streaming", [1, 1, 2, 4, 8, 16, 32, 64]),
        ("m-ary, 3", [1] * 12),
        ("m-ary, buffer", [1, 1, 1, 3, 3]),
        ("β = 0.8", [256, 64, 80, 100, 125]),
        ("β by mass", [1, 2, 3, 4]),
    ],
)
def test_impacts(ours, scheme, parts):
    expected = [100 * part / sum(parts) for part in parts]
    assert list(ours[ours.index.str.startswith(scheme)]) == pytest.approx(expected)


def test_the_command_prints_draws_and_overwrites_nothing(tmp_path, capsys):
    with pytest.raises(SystemExit) as end:
        main(["paper", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert end.value.code == 0 and "21.43" in printed and "54 of 54" in printed and "We assumed" in printed
    assert {path.stem for path in tmp_path.glob("*.png")} == {"tree", "rules", "merge", "impacts"}
    (tmp_path / "paper.csv").write_text("mine")
    with pytest.raises(SystemExit) as end:
        main(["paper", "--out", str(tmp_path)])
    assert end.value.code == 2 and (tmp_path / "paper.csv").read_text() == "mine"
