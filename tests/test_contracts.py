"""A plugin's mistakes are refused at its class, whatever its family."""

import inspect

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.kinds import FAMILIES
from wsnmerge.strategies.base import Wrapper

pytest_plugins = ["tests.fixtures"]
pytestmark = [pytest.mark.usefixtures("own_plugins"), pytest.mark.filterwarnings("ignore:Field name")]

PLUGIN = """\
import numpy as np
import wsnmerge as wm

class Flat(wm.Radio, kind="flat"):
    def airtime(self, size): return 0.001
    def send_energy(self, size, distance): return 1e-6 * size
    {radio}

class Ten(wm.Strategy, kind="ten"):
    def deploy(self, deployment): return Sending()
    {strategy}

class Sending(wm.Exchange):
    def train(self, node, round_, rows, work): return 1
    def compose(self, node, own, received, work): return bytearray(10)
    def absorb(self, received): pass
    def predictors(self): return []
    {exchange}
"""
SCENARIO = {
    "rounds": 2,
    "network": {"layout": {"kind": "line", "count": 1, "spacing": "1 m"}, "radio": "flat"},
    "strategies": {"a": "ten"},
}


def load(tmp_path, **lines):
    (tmp_path / "own.py").write_text(PLUGIN.format(**{"radio": "", "strategy": "", "exchange": ""} | lines))
    wm.load_plugin(tmp_path / "own.py")


@pytest.mark.parametrize(
    ("place", "line", "words"),
    [
        ("exchange", 'arrivals = "Poisson"', "Sending.arrivals` is 'Poisson'.*'poisson'"),
        ("exchange", 'notes = "Careful."', "Sending.notes` is 'Careful.'"),
        ("exchange", 'sends = "no"', "Sending.sends` is the text 'no', where False is meant"),
        ("exchange", "sense_every = 0", "Sending.sense_every` is 0.*greater than 0"),
        ("exchange", "threshold = 50", "Sending.threshold` is 50"),
        ("exchange", "def sink_bytes(self, received): pass", r"must be a method that takes \(self\)"),
        ("exchange", "def hear(self, payload): pass", r"takes \(self, node, payload, work\)"),
        ("exchange", "def notes(self): pass", "is a method, but Exchange has a value"),
        ("exchange", 'detector = "none"', r"Sending.detector` must be a method"),
        ("strategy", "label: int = 10", "Ten.label` is 10"),
        ("strategy", 'uses_learner = "all"', "Ten.uses_learner` is 'all'"),
        ("radio", "sink_gain: float = 3", "Flat.sink_gain` must be a method"),
        ("radio", "def airtime(self): pass", r"Flat.airtime` must be a method that takes \(self, size\)"),
    ],
)
def test_a_mistake_is_refused_at_its_class(tmp_path, place, line, words):
    with pytest.raises(wm.InputError, match=words) as refusal:
        load(tmp_path, **{place: line})
    assert refusal.value.line == {"radio": 4, "strategy": 9, "exchange": 13}[place]


@pytest.mark.parametrize(
    "line",
    [
        "def hear(self, *anything): pass",
        "def sink_bytes(self, more=1): return more",
        "sink_bytes = staticmethod(lambda: 1)",
        "notes = property(lambda self: ['Careful.'])",
        "sense_every, combines, threshold = np.int64(2), 0, np.float32(0.5)",
        "def __init__(self): self.settings, self.newest, self.notes = 1, 2, ('Careful.',)",
    ],
)
def test_what_keeps_the_contract_runs(tmp_path, line):
    load(tmp_path, exchange=line, strategy='label: str = "Ten bytes"')
    assert list(wm.run(SCENARIO).summary["bytes_sent"]) == [2 * (10 + 17)]


def test_a_value_that_an_exchange_sets_itself_is_refused_before_the_run(tmp_path):
    load(tmp_path, exchange="def __init__(self): self.arrivals = np.zeros(3)")
    (error,) = wm.check(SCENARIO).errors
    assert "`Sending.arrivals` is array" in str(error)


def test_a_refused_kind_cannot_be_chosen():
    with pytest.raises(TypeError, match="takes"):

        class Wrong(wm.Strategy, kind="wrong"):
            def deploy(self):
                return np.nan

    assert "wrong" not in FAMILIES["strategy"]


def test_an_unchanged_bytearray_is_not_sent_again(tmp_path):
    load(tmp_path, exchange="sends_on_change = True")
    assert list(wm.run(SCENARIO).summary["messages"]) == [1]


def test_a_wrapper_passes_on_all_that_an_exchange_declares():
    class Around(Wrapper):
        def train(self, *_): ...
        def compose(self, *_): ...
        def absorb(self, *_): ...

    methods = {name for name, value in vars(wm.Exchange).items() if inspect.isfunction(value)}
    names = (methods | inspect.get_annotations(wm.Exchange).keys()) - {*vars(Around), "predictors"}
    values = dict.fromkeys(names, "inner's")
    wrapper = Around(type("Inner", (), values)())
    assert {name: getattr(wrapper, name) for name in values} == values
