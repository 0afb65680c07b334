"""Strategies in whole simulations."""

import pytest

import wsnmerge as wm

NETWORK = {
    "layout": {"kind": "grid", "count": 6, "area": ["90 m", "60 m"]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "35 m"},
}
WEIGHTS = ["competence", "extent", "relative", "inverse", "equal", "support", "confidence"]
SCHEMES = [
    "stream",
    {"kind": "stream", "beta": 0.7},
    "chain",
    {"kind": "buffered", "arity": 3},
    "balanced",
    "window",
]


def fire(strategies, rounds=2):
    data = {"kind": "fire", "readings_per_round": 40}
    return wm.run({"rounds": rounds, "data": data, "network": NETWORK, "strategies": strategies}).summary


def lead(summary):
    """Over always answering the commonest class."""
    return summary["accuracy"] - summary["commonest_class_rate"]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_every_weight_and_scheme_keeps_the_budget(weights):
    common = {"kind": "merge", "weights": weights, "budget": "58 B"}
    summary = fire(
        {f"s{n}": {**common, "scheme": scheme, "history": scheme} for n, scheme in enumerate(SCHEMES)}
    )
    assert (summary["max_message_bytes"] <= 58).all()
    # Each node sees its own corner of this field, which the paper's weights do not take into account.
    assert (lead(summary) > (0.3 if weights == "competence" else 0)).all()
    assert (summary["balanced_accuracy"] > 1 / 3 + 0.02).all()


@pytest.mark.parametrize("learner", ["rules", "svm", {"kind": "forest", "trees": 3}, "nb"])
def test_every_learner_keeps_the_budget(learner):
    common = {"kind": "merge", "learner": learner, "budget": "58 B"}
    paper = {**common, "weights": "relative"}
    summary = fire({"competence": common, "paper": paper, "own": {**paper, "cover": "own"}}, rounds=1)
    assert (summary["max_message_bytes"] <= 58).all()
    assert (lead(summary) > [0.3, 0.05, 0.2]).all()


def test_an_exact_merge_answers_as_forwarding_does():
    common = {"weights": "extent"}
    summary = fire(
        {"exact": {"kind": "merge", "budget": "none", **common}, "forward": {"kind": "forward", **common}}
    )
    assert summary["accuracy"][0] == pytest.approx(summary["accuracy"][1], abs=0.01)


def test_sending_on_change_saves_energy_in_a_steady_world():
    always, quiet = fire({"always": "merge", "quiet": {"kind": "merge", "min_change": 0.5}}, 8).itertuples()
    assert quiet.radio_energy_j < always.radio_energy_j / 3
    assert quiet.accuracy > always.accuracy - 0.05


@pytest.mark.shared
@pytest.mark.parametrize(
    ("fleet", "baselines", "floors"),
    [
        ("intel", (68.1, 60.7, 51.4), (63.5, 65.0)),
        ("room", (99.6, 96.5, 75.4), (97.0, 98.0)),
        ("waveform", (77.1, 80.1, 69.1), (80.0, 84.0)),
        ("weather", (84.3, 84.1, 78.1), (83.5, 83.5)),
    ],
)
def test_the_fleets_give_the_published_baselines_and_merging_its_goal(shared, fleet, baselines, floors):
    overrides = {"strategies.forward": "footprints"}
    summary = wm.run(shared / "fleets" / fleet / "scenario.yaml", overrides).summary.set_index("strategy")
    accuracy, energy = 100 * summary["accuracy"], summary["radio_energy_j"]
    assert accuracy[["readings", "averages", "local"]].tolist() == pytest.approx(baselines, abs=1.5)
    assert (accuracy[["two-frames", "forward"]] >= list(floors)).all()
    assert (
        summary["max_message_bytes"][["one-frame", "two-frames", "eight-frames"]] <= [116, 232, 928]
    ).all()
    assert accuracy["two-frames"] >= accuracy["readings"] - 1
    assert energy["two-frames"] <= energy["readings"] / 25


@pytest.mark.shared
@pytest.mark.parametrize(
    ("fleet", "floor"), [("intel", 68.7), ("room", 99.3), ("waveform", 84.7), ("weather", 85.0)]
)
def test_a_growing_budget_keeps_its_accuracy_on_a_twentieth_of_the_energy(shared, fleet, floor):
    strategies = {"readings": "readings", "grown": {"kind": "footprints", "growth": 0.5, "votes": "student"}}
    readings, grown = wm.run(
        shared / "fleets" / fleet / "scenario.yaml", {"strategies": strategies}
    ).summary.iloc
    assert 100 * grown["accuracy"] >= floor - 0.3  # The floors are for the mean of five seeds.
    assert grown["radio_energy_j"] <= readings["radio_energy_j"] / 20
