import pytest

from wsnmerge import Strategy
from wsnmerge.errors import InputError
from wsnmerge.kinds import FAMILIES
from wsnmerge.scenario.load import load, touched, varied

TEXT = """\
data: fire
network:
  channel: {kind: disk, range: 50 m}
learner: {kind: tree, leaves: 4}
strategies:
  all: readings
  means: averages
  small: &small {kind: merge, budget: 116 B, history: {kind: stream, beta: 0.5}}
  twin: *small
  plain: merge
  own: {kind: forward, learner: nb}
  bytes: packets
sweep:
  vary:
    strategies.small.budget: [58 B, 3 m]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.yaml").write_text(TEXT)
    return tmp_path / "a.yaml"


def test_shorthands_expand_first(file):
    scenario = load(file, ["strategies.plain.budget=58B", "data.readings_per_round=7"])
    assert (scenario.strategies["plain"].budget, scenario.data.readings_per_round) == (58, 7)


def test_a_value_replaces_all_under_its_key(file):
    small = load(file, ["strategies.small={kind: merge}"]).strategies["small"]
    assert (small.budget, small.history) == (232, None)


def test_another_kind_clears_its_siblings_and_the_same_kind_does_not(file):
    assert load(file, ["strategies.small.history.kind=chain"]).strategies["small"].history.kind == "chain"
    assert load(file, ["strategies.small.history.kind=stream"]).strategies["small"].history.beta == 0.5


def test_missing_parents_take_their_defaults(file):
    scenario = load(file, ["network.mac.payload=80 B", "strategies.plain.scheme.beta=0.8"])
    assert (scenario.network.mac.kind, scenario.network.mac.payload) == ("ideal", 80)
    assert scenario.strategies["plain"].scheme.dump() == {"kind": "stream", "beta": 0.8, "fixed": False}
    assert load({}, {"network.layout.count": 7}).network.layout.count == 7


def test_a_part_without_a_default_becomes_the_first_kind_with_that_setting(file):
    scenario = load(file, ["strategies.plain.history.arity=3", "network.mote.sleep=1 mW"])
    assert (scenario.strategies["plain"].history.kind, scenario.network.mote.kind) == ("buffered", "telosb")


def test_a_strategys_missing_learner_starts_from_the_scenarios(file):
    scenario = load(file, ["strategies.all.learner.class_weight=balanced"])
    assert scenario.strategies["all"].learner.leaves == 4
    assert scenario.learner.class_weight is None


def test_setting_one_alias_leaves_the_other(file):
    strategies = load(file, ["strategies.small.history.beta=0.9"]).strategies
    assert (strategies["small"].history.beta, strategies["twin"].history.beta) == (0.9, 0.5)


def test_a_star_means_every_strategy_that_has_the_key(file):
    scenario = load(file, ["strategies.*.budget=100 B"])
    assert [scenario.strategies[name].budget for name in ("small", "twin", "plain")] == [100] * 3
    assert touched(scenario, "strategies.*.budget") == ["small", "twin", "plain"]
    assert touched(scenario, "strategies.*.history.beta") == ["small", "twin"]
    assert "own" not in touched(scenario, "strategies.*.learner.leaves")


def test_a_key_touches_the_strategies_that_depend_on_it(file):
    scenario = load(file)
    assert touched(scenario, "strategies.all.sense_every") == ["all"]
    assert touched(scenario, "learner.leaves") == ["all", "small", "twin", "plain"]
    assert touched(scenario, "network.battery") == list(scenario.strategies)


def test_later_overrides_win_and_the_original_is_unchanged(file):
    first = load(file)
    assert load(first, ["rounds=3", "rounds=4"]).rounds == 4
    assert load(first, {"learner.leaves": 9}).learner.leaves == 9
    assert load(first, {"seed": 2}).learner.leaves == 4


def test_a_list_item_is_set_by_its_number(file):
    assert load(file, ["network.sink=[1 m, 2 m]", "network.sink.1=5 m"]).network.dump()["sink"] == [
        "1 m",
        "5 m",
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("strategies.smal.budget=58 B", "Did you mean 'small'"),
        ("strategies.new=merge", "no strategy 'new'"),
        ("strategies.*.budgett=58 B", "Did you mean 'budget'"),
        ("network.chanel.range=3 m", "Did you mean 'channel'"),
        ("network.channel.range=3", "not a number with a unit"),
        ("strategies.plain.history.betta=0.5", "needs a `kind`"),
        ("rounds.x=1", "single value"),
        ("rounds", "KEY=VALUE"),
        ("rounds=[1", "not valid YAML"),
        ("a..b=1", "not a key"),
    ],
)
def test_a_wrong_override_is_named(file, text, advice):
    with pytest.raises(InputError, match=advice) as caught:
        load(file, [text])
    assert str(caught.value).startswith(f"--set {text}: ")


def test_a_wrong_varied_value_has_the_line_of_its_list(file):
    with pytest.raises(InputError, match="'3 m' cannot be converted") as caught:
        varied(load(file), {"strategies.small.budget": "3 m"})
    assert (caught.value.file, caught.value.line) == (file, 15)


def test_a_path_is_relative_to_the_scenario_or_else_to_the_working_folder(file, tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    changes = ["network.layout.kind=file", "network.layout.path=nodes.csv"]
    for folder in (here, tmp_path):
        (folder / "nodes.csv").touch()
        assert load(file, changes).network.layout.path == folder / "nodes.csv"


def test_what_follows_sweep_vary_is_one_key(file):
    changes = ["sweep.vary.strategies.small.budget.1=99 B", "sweep.vary.network.layout.count=[4, 9]"]
    varied = load(file, changes).sweep.vary
    assert varied == {"strategies.small.budget": ["58 B", "99 B"], "network.layout.count": [4, 9]}


def test_a_plugin_strategy_can_say_that_it_trains_no_learner(monkeypatch):
    monkeypatch.setitem(FAMILIES, "strategy", dict(FAMILIES["strategy"]))

    class Beacon(Strategy, kind="beacon"):
        uses_learner = "none"

        def deploy(self, deployment):
            raise NotImplementedError

    scenario = load({"strategies": {"own": "beacon", "means": "averages", "merged": "merge"}})
    assert touched(scenario, "learner.leaves") == ["merged"]
    assert touched(scenario, "learner.class_weight") == ["means", "merged"]
