from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api.algebra import merge_files

EXPORTS = Path(__file__).parent / "exports"
GAP = np.nan
FIELDS = """
<DataField name="a" optype="continuous" dataType="double">
  <Interval closure="closedClosed" leftMargin="0" rightMargin="4"/></DataField>
<DataField name="sky" optype="categorical" dataType="string"/>
<DataField name="b" optype="continuous" dataType="double">
  <Interval closure="closedClosed" leftMargin="0" rightMargin="4"/></DataField>
<DataField name="y" optype="categorical" dataType="string">
  <Value value="no"/><Value value="yes"/><Value value="other"/></DataField>"""
SCHEMA = """<MiningSchema><MiningField name="a"/><MiningField name="sky"/><MiningField name="b"/>
<MiningField name="y" usageType="target"/></MiningSchema>"""


def document(body):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/>
<DataDictionary>{FIELDS}</DataDictionary>{body}</PMML>"""


def model(kind, body, options=""):
    return f'<{kind} functionName="classification" {options}>{SCHEMA}{body}</{kind}>'


def node(score, predicate, *inside, options=""):
    return f'<Node score="{score}" {options}>{predicate}{"".join(inside)}</Node>'


def simple(field, operator, value=1):
    return f'<SimplePredicate field="{field}" operator="{operator}" value="{value}"/>'


def compound(operator, *parts):
    return f'<CompoundPredicate booleanOperator="{operator}">{"".join(parts)}</CompoundPredicate>'


def stump(predicate):
    """Says `yes` where the predicate is true, `no` where it is false, and `other` where it is unknown."""
    root = node("other", "<True/>", node("yes", predicate), node("no", "<True/>"))
    return model("TreeModel", root, 'missingValueStrategy="lastPrediction"')


def counts(no, yes):
    share = '<ScoreDistribution value="{}" recordCount="{}"/>'
    return share.format("no", no) + share.format("yes", yes)


def test_an_exported_tree_gives_its_predictions(tmp_path):
    rows = pd.read_csv(EXPORTS / "tree.csv")
    merge_files([EXPORTS / "tree.pmml"], tmp_path / "tree.json")
    for path in (EXPORTS / "tree.pmml", tmp_path / "tree.json"):
        space = wm.load_space(path)
        assert space.predict(rows).tolist() == rows["predicted"].tolist()
        assert (space.attributes, len(space.values)) == (("temperature", "humidity"), 3)


A, B = simple("a", "greaterThan"), simple("b", "greaterOrEqual", 2)


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        # A is true, false and unknown in turn; within each, so is B.
        (compound("and", A, B), "TF? FFF ?F?"),
        (compound("or", A, B), "TTT TF? T??"),
        (compound("xor", A, B), "FT? TF? ???"),
        (compound("surrogate", A, B), "TTT FFF TF?"),
        (compound("surrogate", compound("and", A, B), "<False/>"), "TFF FFF FFF"),
        (compound("or", simple("a", "isMissing"), compound("and", A, B)), "TF? FFF TTT"),
        (compound("and", simple("a", "notEqual"), simple("b", "isNotMissing")), "TTF FFF ??F"),
    ],
)
def test_predicates_have_three_values(predicate, expected):
    rows = [[a, b] for a in (2, 1, GAP) for b in (2, 1, GAP)]
    found = wm.from_rules(document(stump(predicate))).predict(rows)
    assert "".join({"yes": "T", "no": "F", "other": "?"}[name] for name in found) == expected.replace(" ", "")


def test_sets_of_nominal_values_and_the_order_of_the_schema():
    among = '<SimpleSetPredicate field="sky" booleanOperator="isNotIn"><Array type="string">fog "light rain"'
    space = wm.from_rules(document(stump(among + "</Array></SimpleSetPredicate>")))
    assert space.attributes == ("a", "sky=fog", "sky=light rain", "b")
    rows = {"a": 0, "b": 0, "sky": ["fog", "light rain", "light", None]}
    assert space.predict(rows).tolist() == ["no", "no", "yes", "other"]


@pytest.mark.parametrize(
    ("options", "on_gap", "on_no_child"),
    [
        ("", GAP, GAP),
        ('noTrueChildStrategy="returnLastPrediction"', 0.3, 0.3),
        ('missingValueStrategy="lastPrediction"', 0.3, GAP),
        ('missingValueStrategy="defaultChild"', 0.75, GAP),
        ('missingValueStrategy="nullPrediction" noTrueChildStrategy="returnLastPrediction"', GAP, 0.3),
        ('missingValueStrategy="weightedConfidence"', 0.8 * 0.125 + 0.2 * 0.75, GAP),
    ],
)
def test_the_strategies_of_a_tree(options, on_gap, on_no_child):
    low = node("no", simple("a", "lessThan"), counts(70, 10), options='recordCount="80"')
    high = node("yes", simple("a", "greaterThan", 2), counts(5, 15), options='id="h" recordCount="20"')
    root = node("no", "<True/>", counts(7, 3), low, high, options='defaultChild="h" recordCount="100"')
    space = wm.from_rules(document(model("TreeModel", root, options)))
    found = space.values_at([[0, 0], [3, 0], [GAP, 0], [1.5, 0]])[:, 1]
    np.testing.assert_allclose(found, [0.125, 0.75, on_gap, on_no_child])
    assert space.total_support == 100


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [("firstHit", "no no other"), ("weightedMax", "no no other"), ("weightedSum", "yes no other")],
)
def test_the_ways_to_choose_a_rule(criterion, expected):
    rule = '<SimpleRule score="{}" weight="{}">{}</SimpleRule>'.format
    first, nested = rule("no", 0.5, A), f"<CompoundRule>{A}{rule('yes', 0.3, B) * 2}</CompoundRule>"
    rules = nested + first if criterion == "weightedMax" else first + nested
    body = f'<RuleSet defaultScore="other"><RuleSelectionMethod criterion="{criterion}"/>{rules}</RuleSet>'
    space = wm.from_rules(document(model("RuleSetModel", body)))
    assert space.predict([[2, 2], [2, GAP], [0, 2]]).tolist() == expected.split()


def test_a_forest_with_casts_and_replacements():
    cast = '<DerivedField name="f" optype="continuous" dataType="float"><FieldRef field="a"/></DerivedField>'
    trees = [(3, stump(simple("f", "lessOrEqual", 0.1))), (1, stump(B))]
    segments = "".join(f'<Segment weight="{weight}"><True/>{tree}</Segment>' for weight, tree in trees)
    body = f"""<LocalTransformations>{cast}</LocalTransformations>
    <Segmentation multipleModelMethod="weightedAverage">{segments}</Segmentation>"""
    text = document(model("MiningModel", body))
    space = wm.from_rules(text.replace('Field name="a"/>', 'Field name="a" missingValueReplacement="0"/>', 1))
    # As a float32, 0.100000003 is 0.1.
    found = space.values_at([[0.100000003, 0], [0.10000001, 3], [GAP, 3]])[:, 1]
    assert found == pytest.approx([0.75, 0.25, 1])


@pytest.mark.filterwarnings("error")
def test_a_float_may_be_compared_with_a_double_below_all_floats():
    cast = '<DerivedField name="f" optype="continuous" dataType="float"><FieldRef field="a"/></DerivedField>'
    cast += (
        '<DerivedField name="d" optype="continuous" dataType="double"><FieldRef field="f"/></DerivedField>'
    )
    body = f"""<LocalTransformations>{cast}</LocalTransformations><Segmentation multipleModelMethod="average">
    <Segment><True/>{stump(simple("d", "greaterThan", -1e39))}</Segment></Segmentation>"""
    assert wm.from_rules(document(model("MiningModel", body))).predict([[0, 0]]).tolist() == ["yes"]


def forest(method, options="", strategy="nullPrediction"):
    """Two of its three trees have no answer without `a`."""
    trees = [stump(predicate).replace("lastPrediction", strategy) for predicate in (A, A, B)]
    segments = "".join(f"<Segment><True/>{tree}</Segment>" for tree in trees)
    body = f'<Segmentation multipleModelMethod="{method}" {options}>{segments}</Segmentation>'
    return document(model("MiningModel", body))


@pytest.mark.parametrize(
    ("text", "on_gap"),
    [
        (forest("average"), GAP),
        (forest("majorityVote", 'missingPredictionTreatment="returnMissing"'), GAP),
        (forest("majorityVote", 'missingPredictionTreatment="skipSegment"'), 1),
        (forest("majorityVote", strategy="lastPrediction"), 1 / 3),
    ],
    ids=range(4),
)
def test_a_forest_follows_its_rule_for_members_without_an_answer(text, on_gap):
    found = wm.from_rules(text).values_at([[2, 0], [GAP, 3]])[:, 1]
    np.testing.assert_allclose(found, [2 / 3, on_gap])


def treated(treatment):
    return document(stump(A)).replace(
        'Field name="a"/>', f'Field name="a" invalidValueTreatment="{treatment}"/>'
    )


def test_a_value_beyond_its_interval_gets_no_answer_unless_it_is_taken_as_it_is():
    rows = [[-127, 0], [0, 0], [4, 0], [4.001, 0]]
    np.testing.assert_equal(wm.from_rules(document(stump(A))).values_at(rows)[:, 1], [GAP, 0, 1, GAP])
    assert wm.from_rules(treated("asIs")).values_at(rows)[:, 1].tolist() == [0, 0, 1, 1]


PRIORS = '<Targets><Target><TargetValue value="no" priorProbability="1"/></Target></Targets><Node'
SQUARED = '<LocalTransformations><DerivedField name="a"><Apply/></DerivedField></LocalTransformations><Node'


def listing(value):
    return treated("returnInvalid").replace("<Interval", f"{value}<Interval", 1)


def test_a_tree_may_be_deeper_than_pythons_stack():
    tree = node("yes", "<True/>")
    for step in range(1500, 0, -1):
        tree = node("no", simple("a", "greaterThan", step / 1000), tree, node("no", "<True/>"))
    assert wm.from_rules(document(model("TreeModel", tree))).predict([[1, 0], [2, 0]]).tolist() == [
        "no",
        "yes",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (document(stump(A))[:-20], "not valid XML.*line"),
        ("<simconf/>", "<simconf>, and is not PMML"),
        (document(""), "holds no model"),
        (document(model("NeuralNetwork", "")), "holds a NeuralNetwork"),
        (document(stump(A)).replace("classification", "regression"), "for regression"),
        (document(model("MiningModel", '<Segmentation multipleModelMethod="modelChain"/>')), "modelChain"),
        (document(stump(simple("log(a)", "lessThan"))), r"'log\(a\)'.*computed"),
        (document(stump(simple("a", "below"))), "'below' is no operator"),
        (document(stump(simple("a", "lessThan", "1,5"))), "'1,5', which is not a number"),
        (document(stump("")), "lacks its predicate"),
        (forest("majorityVote"), "`continue` is not read"),
        (
            forest("average", 'missingPredictionTreatment="skipSegment" missingThreshold="0.5"'),
            "missingThreshold",
        ),
        (treated("asMissing"), "invalid values of 'a'"),
        (
            document(stump(A)).replace("<Interval", '<Value value="-99" property="missing"/><Interval', 1),
            "-99 for a gap",
        ),
        (
            document(stump(A)).replace("lastPrediction", "nullPrediction").replace("<Node", PRIORS, 1),
            "priors",
        ),
        (document(stump(A)).replace("<Node", SQUARED, 1), "'a'.*computed"),
        (listing('<Value value="-127" property="invalid"/>'), "invalid values of 'a' by a list"),
        (listing('<Value value="1"/>'), "invalid values of 'a' by a list"),
        (treated("returnInvalid").replace("invalidValueT", "missingValueT"), "rejects rows without 'a'"),
    ],
    ids=range(19),
)
def test_what_is_not_read_is_named(text, words):
    with pytest.raises(wm.InputError, match=words):
        wm.from_rules(text)
