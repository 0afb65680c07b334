"""A plugin may use, for ends of its own, a name that its base class has gained since it was written."""

import pytest

import wsnmerge as wm

pytest_plugins = ["tests.fixtures"]
pytestmark = [pytest.mark.usefixtures("own_plugins"), pytest.mark.filterwarnings("ignore:Field name")]

PLUGIN = """\
from typing import ClassVar

import numpy as np
import wsnmerge as wm

class Flat(wm.Radio, kind="flat"):
    sink_gain: float = 3
    peak_draw: float = 1
    wake_up: ClassVar[float] = 0.0

    def airtime(self, size):
        return 0.001

    def send_energy(self, size, distance):
        return 1e-6 * size

class Settings(wm.Strategy, kind="settings"):
    label: int = 10
    detect: bool = True
    budget: str = "small"
    learner: str = "none"

    def deploy(self, deployment):
        return Sending(self.label)

class Methods(wm.Strategy, kind="methods"):
    @property
    def label(self):
        return 4

    def detect(self, size):
        return size + 6

    def deploy(self, deployment):
        return Sending(self.detect(self.label))

class Sending(wm.Exchange):
    def __init__(self, size):
        self.size, self.notes, self.arrivals = size, 0, np.zeros(3)
        self.detector, self.repeat, self.class_factors = "none", 2, {"a": "b"}

    def train(self, node, round_, rows, work):
        return 1

    def compose(self, node, own, received, work):
        return bytearray(self.size)

    def sink_bytes(self, received):
        return sum(map(len, received))

    def absorb(self, received):
        self.node_models = {"size": self.sink_bytes(received)}

    def predictors(self):
        return []
"""
NETWORK = {
    "layout": {"kind": "line", "count": 1, "spacing": "1 m"},
    "radio": "flat",
    "channel": "log-normal",
    "battery": {"cell": "li-socl2-aa"},
}
SCENARIO = {"rounds": 2, "network": NETWORK, "strategies": {"a": "settings", "b": "settings", "c": "methods"}}


def load(tmp_path, text=PLUGIN):
    (tmp_path / "older.py").write_text(text)
    wm.load_plugin(tmp_path / "older.py")


@pytest.mark.parametrize(
    "more",
    [
        {"rounds": 60, "skip": "auto"},
        {"data": "wildfire", "timing": "continuous", "alarms": {}},
    ],
)
def test_its_names_keep_their_own_meaning(tmp_path, more):
    load(tmp_path)
    scenario = SCENARIO | more
    result = wm.run(scenario)
    assert not wm.check(scenario).errors
    assert list(result.summary["bytes_sent"]) == [scenario["rounds"] * (10 + 17)] * 3
    assert not any("`detect` has no effect" in note for note in result.notes)


def test_a_sweep_over_its_own_label_runs_every_value(tmp_path):
    load(tmp_path)
    sweep = {"vary": {"strategies.a.label": [10, 20]}, "replications": 1}
    result = wm.sweep(SCENARIO | {"strategies": {"a": "settings"}, "sweep": sweep}, jobs=1)
    assert list(result.runs["bytes_sent"]) == [2 * (10 + 17), 2 * (20 + 17)]


def test_an_unchanged_bytearray_is_not_sent_again(tmp_path):
    load(tmp_path, PLUGIN + "\n    sends_on_change = True\n")
    assert list(wm.run(SCENARIO).summary["messages"]) == [1] * 3
