"""Exported headers, compiled and asked."""

import ctypes
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from tests.firmware.builds import CXX, STRICT, compile_c, pointer, shared_library
from wsnmerge.firmware.handover import Handover
from wsnmerge.simulation.measures.scoring import Scores

pytest_plugins = ["tests.fixtures"]

FLEETS = Path(__file__).parents[3] / "shared" / "fleets"
GRID = {"layout": {"kind": "grid", "count": 4, "area": ["40 m", "40 m"]}, "sink": ["0 m", "0 m"]}
CALLS = """
#include "{name}.h"
int {name}_test(void) {{ return {name}_self_test(); }}
const char *{name}_name(int label) {{ return {name}_class_name(label); }}
void {name}_ask(int rows, const float *x, int *labels, int *whole_labels, float *shares)
{{
    for (int row = 0; row < rows; row++, x += {NAME}_ATTRIBUTES) {{
        int32_t wholes[{NAME}_ATTRIBUTES];
        {name}_quantise(x, wholes);
        {name}_predict_proba(x, shares + row * {NAME}_CLASSES);
        labels[row] = {name}_predict(x), whole_labels[row] = {in_wholes};
    }}
}}
"""


class Program:
    """Several headers in one file, which must compile strictly as C and as C++."""

    def __init__(self, folder, names, *flags):
        source, texts = (
            folder / "program.c",
            {name: (folder / f"{name}.h").read_text("utf-8") for name in names},
        )
        self.calls = {n: f"{n}_predict_q(wholes)" for n in names if f"inline int {n}_predict_q" in texts[n]}
        calls = (CALLS.format(name=n, NAME=n.upper(), in_wholes=self.calls.get(n, -1)) for n in names)
        source.write_text("".join(calls))
        compile_c("-x", "c++", *STRICT, "-fsyntax-only", source, compiler=CXX)
        self.c = shared_library(source, *flags)
        assert [self.c[f"{name}_test"]() for name in names] == [0] * len(names)

    def ask(self, name, x, classes):
        labels, wholes = np.zeros((2, len(x)), np.int32)
        x, shares = np.ascontiguousarray(x, np.float32), np.zeros((len(x), classes), np.float32)
        self.c[f"{name}_ask"](len(x), *map(pointer, (x, labels, wholes, shares)))
        return labels, wholes if name in self.calls else None, shares


def scored(scenario, overrides=None, **options):
    """A run, and for each strategy the last rows that were scored, with the shares that they got."""
    seen, add = {}, Scores.add

    def watched(scores, predictors, rows, *rest, **named):
        seen[scores] = rows.x, predictors[min(1, len(predictors) - 1)](rows.x)  # Under `local`, node 2's.
        return add(scores, predictors, rows, *rest, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scores, "add", watched)
        result = wm.run(scenario, overrides, **options)
    return result, dict(zip(result.summary.strategy, seen.values(), strict=True))


STRATEGIES = {
    "merged": "merge",
    "student": {"kind": "footprints", "votes": "student", "widen": 0.1},
    "level": {"kind": "merge", "threshold": 0.1},
    "tree": {"kind": "readings", "learner": {"kind": "tree", "leaves": 64}},
    "forest": {"kind": "readings", "learner": {"kind": "forest", "trees": 5}},
    "oblique": {"kind": "readings", "learner": "svm"},
    "sample": {"kind": "sample", "by": "class"},
    "paper": {"kind": "forward", "weights": "extent", "cover": "own"},
    "averages": "averages",
    "fedavg": "fedavg",
    "linear": {"kind": "merge", "detector": "linear"},
    "rule": {"kind": "rule", "when": "temperature > 40 AND humidity <= 30 OR temperature + 2 * wind >= 80"},
    "local": "local",
}


@pytest.fixture(scope="module")
def fire(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fire")
    data = {"kind": "fire", "readings_per_round": 100, "positive": "fire"}
    result, answers = scored({"rounds": 1, "data": data, "network": GRID, "strategies": STRATEGIES})
    done = {
        name: wm.export(result, folder / f"{name}.h", strategy=name, node="2" if name == "local" else None)
        for name in STRATEGIES
    }
    return result, answers, done, Program(folder, STRATEGIES)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_header_answers_as_the_simulated_model(name, fire):
    _, answers, done, program = fire
    x, shares = answers[name]
    chosen = np.nan_to_num(shares, nan=-1)
    if level := {"level": 0.1, "rule": 0.5}.get(name):
        chosen[:, 2] = np.where(shares[:, 2] >= level, 2, -2)
    expected = np.where(np.isnan(shares[:, 0]), -1, chosen.argmax(axis=1))
    labels, wholes, found = program.ask(name, x, 3)
    assert np.mean(labels == expected) >= 0.999 and np.mean(wholes == expected) >= 0.999
    assert done[name].agreement == pytest.approx(np.mean(labels == expected), abs=0.0011)
    assert done[name].whole_agreement == pytest.approx(np.mean(wholes == expected), abs=0.0011)
    if name not in ("rule", "oblique"):  # Their shares in the simulator only rank the readings.
        assert np.abs(found - np.nan_to_num(shares)).mean() < 1e-4


def test_wild_and_missing_readings_get_the_simulator_s_answers(fire):
    result, _, _, program = fire
    space = wm.Space.from_dict(result.models["student"])
    x = np.array([[1e6, 0, 50, 5], [-np.inf, 0, 50, 5], [25, 1, 50, np.inf], [80, 9, -5, 30], [np.nan] * 4])
    expected = space.values_at(np.where(np.isnan(x), [25, 1, 50, 10], x).clip(-1e30, 1e30))
    labels, wholes, shares = program.ask("student", x, 3)
    assert shares == pytest.approx(expected, abs=2e-3)
    clear = np.diff(np.sort(expected)[:, -2:]).ravel() > 0.01
    assert clear.sum() >= 4 and list(labels[clear]) == list(wholes[clear]) == list(
        expected[clear].argmax(axis=1)
    )


@pytest.mark.parametrize("name", ["merged", "forest"])
def test_a_budget_bounds_the_tables_and_the_loss_is_reported(name, fire, tmp_path):
    result, answers, done, _ = fire
    with pytest.raises(wm.InputError, match="simulate one with fewer `leaves`"):
        wm.export(result, tmp_path / "small.h", strategy=name, budget="1 kB")
    small = wm.export(wm.Space.from_dict(result.models[name]), tmp_path / "small.h", budget="1 kB")
    x, shares = answers[name]
    agreement = np.mean(Program(tmp_path, ["small"]).ask("small", x, 3)[0] == shares.argmax(axis=1))
    assert small.flash_bytes < min(1000 + 4000, done[name].flash_bytes - 500)
    assert 0.8 < agreement < 1 and small.agreement == pytest.approx(agreement, abs=0.03)
    assert "A larger budget" in small.notes[0]


def test_spaces_of_the_algebra(tmp_path):
    random = np.random.default_rng(1)
    x = pd.DataFrame(random.random((300, 3)) * [10, 1e-8, 1] + [5e4, 0, 0], columns=list("abc"))
    y, ranges = (
        (x.a - 5e4 + 1e9 * x.b > 10) * 1 + (x.c > 0.7),
        {"a": (5e4, 5e4 + 10), "b": (0, 1e-8), "c": (0, 1)},
    )
    scaled = {"b": (0, 10), "c": (0, 1)}
    z = x[["b", "c"]] * [1e9, 1]

    def tree(columns, table=z, ranges=scaled):
        fitted = DecisionTreeClassifier(max_leaf_nodes=6, random_state=0).fit(table[columns], y)
        return wm.from_sklearn(fitted, {name: ranges[name] for name in columns}, readings=table[columns])

    def box(west, south, east, north):
        return [[west, south], [east, south], [east, north], [west, north], [west, south]]

    shapes = {"lake": [box(0, 0, 6, 6), box(2, 2, 3, 4)], "wood": [[[6, 0], [10, 0], [6, 9], [6, 0]]]}
    features = [
        {
            "type": "Feature",
            "properties": {"class": name},
            "geometry": {"type": "Polygon", "coordinates": rings},
        }
        for name, rings in shapes.items()
    ]
    plane = wm.from_sklearn(LogisticRegression().fit(z, y), scaled)
    rules = wm.from_rules("IF a < 50004 AND b <= 0.000000004 THEN low\nIF a >= 50004 THEN high", ranges)
    spaces = {
        "narrow": rules,
        "single": wm.from_rules("IF c <= 2 THEN all", {"c": (0, 1)}),
        "nested": wm.merge(wm.merge(tree(["b"]), tree(["c"])), plane),
        "restricted": wm.restrict(tree(["b", "c"]), wm.from_rules("IF b > 3 THEN 1", scaled)),
        "bells": wm.merge_all([tree(["b"]), tree(["c", "b"])], weights="competence"),
        "map": wm.from_geojson({"type": "FeatureCollection", "features": features}),
    }
    for name, space in spaces.items():
        assert wm.export(space, tmp_path / f"{name}.h").whole_agreement >= 0.999
    program = Program(tmp_path, spaces)
    for name, space in spaces.items():
        points = space.domain.sample(2000, random).astype(np.float32)
        shares = space.values_at(points)
        expected = np.where(np.isnan(shares[:, 0]), -1, np.nan_to_num(shares).argmax(axis=1))
        labels, wholes, _ = program.ask(name, points, len(space.classes))
        assert np.mean(labels == expected) >= 0.999 and np.mean(wholes == expected) >= 0.999, name
    assert list(program.ask("narrow", [[50004, 0, 0], [50003, 4e-9, 0], [50003, 5e-9, 0]], 2)[1] >= 0) == [
        1,
        1,
        0,
    ]


NAMES = ['a "b" \\', "*/ int x; /*", "what??/", "while", "温度 ☃", "%s\n#error", "é1"]


def test_names_stay_text_and_nominal_values_and_gaps_are_read(tmp_path):
    random = np.random.default_rng(2)
    kind, size = random.integers(3, size=600), random.random(600)
    label = (3 * kind + 3 * size).astype(int) % len(NAMES)
    table = pd.DataFrame(
        {NAMES[1]: np.array(NAMES[:3])[kind], NAMES[2]: size, "label": np.array(NAMES)[label]}
    )
    table.loc[::20, NAMES[2]] = np.nan
    table.to_csv(tmp_path / "odd.csv", index=False)
    data = {"kind": "file", "path": str(tmp_path / "odd.csv"), "label": "label"}
    strategies = {
        "*/ bells": "averages",
        "tree": {"kind": "readings", "learner": {"kind": "tree", "leaves": 20}},
    }
    result, answers = scored(
        {"name": "odd ??/", "rounds": 1, "data": data, "network": GRID, "strategies": strategies}
    )
    wm.export(result, tmp_path / "int.h", strategy="*/ bells")
    assert "model_9_x_predict" in wm.export(result, tmp_path / "9 x.h", strategy="tree").text
    (tmp_path / "9 x.h").rename(tmp_path / "model_9_x.h")
    program, classes = (
        Program(tmp_path, ["int", "model_9_x"], "-trigraphs"),
        result.handover["data"]["classes"],
    )
    (name_of := program.c["int_name"]).restype = ctypes.c_char_p
    assert [name_of(label).decode() for label in range(len(NAMES))] == list(classes)
    assert {NAMES[1], NAMES[2], NAMES[4]} < set(classes)
    for name, (x, shares) in zip(["int", "model_9_x"], answers.values(), strict=True):
        labels, wholes, _ = program.ask(name, x, len(NAMES))
        assert np.isnan(x).any() and list(labels) == list(wholes) == list(shares.argmax(axis=1))


def test_the_command_goes_from_a_run_to_programs(command, no_figures):
    scenario = {"rounds": 1, "data": {"kind": "fire", "readings_per_round": 30}, "network": GRID}
    strategies = {
        "merged": {"kind": "merge", "max_elements": 30, "widen": 0.1},
        "local": "local",
        "theory": "theory",
    }
    wm.run(scenario | {"strategies": strategies}, out="run")
    done = command("export", "run", "--strategy", "merged", "--out", "frost.h")
    assert done.status == 0 and "Flash: about" in done.out and "Agreement" in done.out
    assert "temperature: usually -10 to 60 °C; reading x 10000, rounded." in Path("frost.h").read_text(
        "utf-8"
    )
    Path("main.c").write_text('#include "frost.h"\nint main(void) { return frost_self_test(); }\n')
    compile_c("-std=c99", *STRICT, "main.c", "-o", "main")  # Without libm.
    assert subprocess.run(["./main"]).returncode == 0

    done = command("export", "run", "--strategy", "merged", "--library", "--out", "node")
    assert done.status == 0 and "does not follow: `widen`" in done.err
    assert "#define WSNMERGE_MAX_ELEMENTS 30" in Path("node/wsnmerge_config.h").read_text()
    assert command("export", "--library", "--out", "bare").status == 0
    compile_c("-std=c99", *STRICT, "-fsyntax-only", "node/wsnmerge.c", "bare/wsnmerge.c")

    model = json.loads(Path("run/manifest.json").read_text())["models"]["merged"]
    assert "test rows" in command("export", f"run/{model}", "--out", "direct.h").out
    for words, cause in [
        (["--out", "x.h"], "Choose a strategy"),
        (["--strategy", "merge", "--out", "x.h"], "merged"),
        (["--strategy", "local", "--out", "x.h"], "Choose a node"),
        (["--strategy", "merged", "--node", "1", "--out", "x.h"], "Leave out --node"),
        (["--strategy", "theory", "--out", "x.h"], "has no form in C"),
        (["--strategy", "merged", "--out", "x.c"], "ends in .h"),
        (["--strategy", "merged", "--out", "frost.h"], "exists already"),
        (["--strategy", "merged", "--out", "x.h", "--budget", "3 s"], "budget"),
        (["--strategy", "local", "--library", "--out", "x"], "none of those"),
    ]:
        refused = command("export", "run", *words)
        assert refused.status == 2 and cause in " ".join(refused.err.split()), refused.err
    assert not list(Path().glob("x*"))


def test_results_of_version_1_export_with_a_note(fire, tmp_path):
    result = wm.Result(**vars(fire[0]) | {"handover": {}})
    for name in ("merged", "averages", "fedavg"):
        done = wm.export(result, tmp_path / f"{name}.h", strategy=name)
        assert (
            "hold the model alone" in done.notes[0] and "probes" in done.text and done.whole_agreement > 0.99
        )
    assert wm.export(Path(__file__).parents[1] / "results/fixtures/run-1", tmp_path / "old.h").agreement == 1


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("merged", lambda saved: saved["handover"]["rows"][0].pop()),
        ("merged", lambda saved: saved["handover"]["data"].update(classes=["a", "b", "c"])),
        ("sample", lambda saved: saved["handover"]["strategies"]["sample"]["factors"].pop()),
        ("fedavg", lambda saved: saved["models"]["fedavg"]["weights"].pop()),
        ("averages", lambda saved: saved["models"]["averages"].pop("mean")),
    ],
)
def test_damaged_results_are_refused(name, damage, fire, tmp_path):
    saved = json.loads(json.dumps({"handover": fire[0].handover, "models": fire[0].models}))
    damage(saved)
    with pytest.raises(wm.InputError, match="the scenario again"):
        wm.export(wm.Result(**vars(fire[0]) | saved), tmp_path / "model.h", strategy=name)
    assert not list(tmp_path.iterdir())


def test_the_handover_survives_json(fire):
    saved = fire[0].handover
    assert Handover.model_validate(json.loads(json.dumps(saved))).saved() == saved


@pytest.mark.shared
@pytest.mark.skipif(not FLEETS.is_dir(), reason="needs ../shared")
@pytest.mark.parametrize("fleet", ["intel", "room", "waveform", "weather"])
def test_headers_of_the_fleets(fleet, tmp_path):
    strategies = {"merged": "merge", "footprints": "footprints", "readings": STRATEGIES["tree"]}
    result, answers = scored(FLEETS / fleet / "scenario.yaml", {"strategies": strategies})
    done = {name: wm.export(result, tmp_path / f"{name}.h", strategy=name) for name in strategies}
    program = Program(tmp_path, strategies)
    for name, (x, shares) in answers.items():
        labels, wholes, _ = program.ask(name, x, shares.shape[1])
        assert np.mean(labels == shares.argmax(axis=1)) >= 0.999, name
        if wholes is None:
            assert fleet == "intel" and "too coarse" in done[name].notes[0]
        else:
            assert np.mean(wholes == shares.argmax(axis=1)) >= 0.999, name
