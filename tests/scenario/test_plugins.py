import pickle
import subprocess
import sys

import pytest
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from wsnmerge.scenario import plugins
from wsnmerge.scenario.load import load

pytest_plugins = ["tests.fixtures"]
pytestmark = pytest.mark.usefixtures("own_plugins")

RADIO = """\
import wsnmerge as wm

class Flat(wm.Radio, kind="flat"):
    def airtime(self, size):
        return 0.001

    def send_energy(self, size, distance):
        return 1e-6 * size
"""
SCENARIO = {
    "rounds": 1,
    "network": {"layout": {"kind": "line", "count": 1}, "radio": "flat"},
    "strategies": {"p": {"kind": "packets", "size": "83 B"}},
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my radio.py").write_text(RADIO)
    return tmp_path / "my radio.py"


def test_a_scenario_carries_its_plugins_to_a_process_without_their_files(tmp_path):
    sent = b""
    for name, cost in (("old", "1e-6"), ("renamed", "2e-6")):
        (file := tmp_path / f"{name}.py").write_text(RADIO.replace("1e-6", cost))
        wm.load_plugin(file)
        file.unlink()
        sent += pickle.dumps(load(SCENARIO))
        plugins._forget(f"wsnmerge_plugin_{name}")
    worker = (
        "import pickle, sys\n"
        + "print(pickle.load(sys.stdin.buffer).network.radio.send_energy(1e6, 0))\n" * 2
    )
    done = subprocess.run([sys.executable, "-c", worker], input=sent, capture_output=True)
    assert done.stdout.split() == [b"1.0", b"2.0"], done.stderr


def test_an_edit_replaces_the_kind_and_changes_the_digest(file):
    energies, digests = [], set()
    for cost in ("1e-6", "2e-6"):
        file.write_text(RADIO.replace("1e-6", cost))
        wm.load_plugin(file)
        energies.append(wm.run(SCENARIO).summary["energy_j"][0])
        digests.add(plugins.loaded()[-1].digest)
    assert energies == pytest.approx([100e-6, 200e-6])  # 83 B and 17 B of headers.
    assert len(digests) == 2


def test_an_installed_package_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "flat_radio.py").write_text(RADIO)
    (about := tmp_path / "flat_radio-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: flat-radio\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[wsnmerge.plugins]\nflat = flat_radio\n")
    monkeypatch.syspath_prepend(tmp_path)
    plugins._load_entry_points.cache_clear()
    assert wm.run(SCENARIO).summary["energy_j"][0] == pytest.approx(100e-6)
    assert RADIO in [plugin.source for plugin in plugins.loaded()]


@pytest.mark.parametrize(
    ("right", "wrong", "line", "advice"),
    [
        ("size):", "size)", 4, "not valid Python"),
        ("wm.Radio", "wm.Radi", 3, "AttributeError"),
        ('"flat"', '"cc2420"', 3, "exists already"),
        ("def airtime", "def air_time", 3, "must define airtime"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_line_and_leaves_no_kind(file, right, wrong, line, advice):
    file.write_text(RADIO.replace(right, wrong))
    with pytest.raises(wm.InputError, match=advice) as caught:
        wm.load_plugin(file)
    assert caught.value.line == line
    with pytest.raises(wm.InputError, match="Unknown radio 'flat'"):
        load(SCENARIO)


def test_a_scenario_cannot_load_a_plugin(file):
    with pytest.raises(wm.InputError, match="Unknown"):
        load({**SCENARIO, "plugins": [str(file)]})
    assert str(file) not in [plugin.file for plugin in plugins.loaded()]


def test_weights_from_a_plugin_decide_the_merge(tmp_path):
    (tmp_path / "first.py").write_text(
        "import wsnmerge as wm\n"
        "class First(wm.Weights, kind='first'):\n"
        "    def mass(self, elements):\n"
        "        return elements.values[:, 0]\n"
    )
    wm.load_plugin(tmp_path / "first.py")
    x, y = (
        wm.from_sklearn(DecisionTreeClassifier().fit([[0]] * 4, labels), {"t": (0, 1)})
        for labels in (list("aaab"), list("abbb"))
    )
    # Shares of 3/4 and 1/4, each weighted by itself.
    assert wm.merge(x, y, weights="first").values_at([[0.5]])[0] == pytest.approx([10 / 16, 6 / 16])
