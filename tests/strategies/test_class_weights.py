"""Every strategy applies the scenario's class weights, or says that it does not."""

import numpy as np
import pytest

import wsnmerge as wm
from tests.strategies.test_exchanges import SCHEMA, up_a_chain
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Rows
from wsnmerge.scenario.load import load, touched
from wsnmerge.strategies.base import Deployment, Strategy

KINDS = ["readings", "packed", "averages", "fedavg", "merge", "footprints", "forward"]


@pytest.mark.parametrize("settings", [*KINDS, {"kind": "sample", "by": "class"}], ids=str)
@pytest.mark.parametrize(("weight", "share"), [(None, 0.1), ("balanced", 0.5), ({"high": 36}, 0.8)], ids=str)
def test_weights_move_the_class_shares_where_readings_tell_nothing(settings, weight, share):
    exchange = Strategy.choose(settings).deploy(Deployment(("1",), SCHEMA, Tree(class_weight=weight), 1))
    x = np.tile([5.0, 0.0], (200, 1))
    predict = up_a_chain(exchange, [Rows(x, (np.arange(200) < 20).astype(int))])
    assert predict(x[:1])[0, 1] == pytest.approx(share, abs=0.07)


def test_a_weight_that_a_strategy_s_own_learner_replaces_is_noted():
    scenario = {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 20},
        "network": {"layout": {"kind": "grid", "count": 2}},
        "learner": {"kind": "tree", "class_weight": "balanced"},
        "strategies": {"own": {"kind": "readings", "learner": "svm"}, "averages": "averages"},
    }
    (note,) = (note for note in wm.run(scenario).notes if "class_weight" in note)
    assert note.startswith("own: ")
    assert touched(load(scenario | {"learner": "tree"}), "learner.class_weight") == ["averages"]
    assert touched(load(scenario | {"learner": "tree"}), "learner.leaves") == []
