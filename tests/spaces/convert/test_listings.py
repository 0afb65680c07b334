import re

import numpy as np
import pytest
from scipy.io import arff
from sklearn.tree import DecisionTreeClassifier, export_text

from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.listings import from_rules
from wsnmerge.spaces.io.files import load_space

RANGES = {"age": (0, 6), "degree": (0, 6)}

PINWHEEL = """
IF age ≥ 0 and age < 4 and degree ≥ 0 and degree < 2 THEN A
IF age ≥ 4 and age < 6 and degree ≥ 0 and degree < 4 THEN B
IF age ≥ 0 and age < 2 and degree ≥ 2 and degree < 6 THEN C
IF age ≥ 2 and age < 6 and degree ≥ 4 and degree < 6 THEN D
IF age ≥ 2 and age < 4 and degree ≥ 2 and degree < 4 THEN E
"""

J48 = """
J48 pruned tree
------------------

sky = clear
|   age <= 2: walk (10.0/1.0)
|   age > 2: stay (4.0)
sky = wet: stay (6.0/3.0)

Number of Leaves  : \t3
"""
JRIP = """
JRIP rules:
===========

(sky = clear) and (age <= 2) => plan=walk (10.0/1.0)
 => plan=stay (10.0/3.0)

Number of Rules : 2
"""
PART = """
PART decision list
------------------

sky = clear AND
age <= 2: walk (10.0/1.0)

: stay (10.0/3.0)

Number of Rules  : \t2
"""
EXPORT_TEXT = "|--- age <= 2.00\n|   |--- class: a\n|--- age >  2.00\n|   |--- class: b\n"


@pytest.mark.parametrize(
    "text", [PINWHEEL, PINWHEEL.replace("\n", " "), PINWHEEL.replace(" and ", "\n  AND ")]
)
def test_the_pinwheel_keeps_its_open_and_closed_ends(text):
    space = from_rules(text)
    assert space.domain.ranges == RANGES
    points = [[0, 0], [4, 0], [0, 2], [2, 4], [2, 2], [4, 4], [6, 0], [-0.1, 0]]
    assert space.predict(points).tolist() == [*"ABCDED", None, None]
    assert space.volumes == pytest.approx([8, 8, 8, 8, 4])


@pytest.mark.parametrize(
    "text",
    [
        "IF age > 3 AND degree <= 1 THEN a\nIF age > 2 THEN b\nELSE c",
        "My rules\n1. if (age > 3) and (degree <= 1) then class = a;\n2. if 2 < age then b # old\ndefault: c",
        "IF age>3 && degree<=1 THEN\n a\nELSE IF 2 < age <= 9 THEN 'b' ELSE c",
        "IF age > 3 AND degree <= 1 THEN a: 60%, b: 40%\n"
        "IF (age > 2 AND degree > 1) OR age > 2 THEN b\nIF TRUE THEN c",
    ],
)
def test_the_first_rule_that_holds_decides(text):
    space = from_rules(text, RANGES)
    assert space.predict([[4, 1], [4, 2], [3, 1], [2, 0], [-9, 0]]).tolist() == list("abbcc")
    assert space.volumes == pytest.approx([3, 21, 12])


def test_a_list_too_long_for_one_partition_still_predicts(monkeypatch, caplog):
    monkeypatch.setattr("wsnmerge.spaces.geometry.flowchart.MAX_ELEMENTS", 2000)
    random = np.random.default_rng(0)
    axes, bounds = random.integers(20, size=(40, 3)), random.integers(2, 9, (40, 3)) / 10
    lines = [" AND ".join(map("x{} > {}".format, *rule)) for rule in zip(axes, bounds, strict=True)]
    text = "\n".join(f"IF {line} THEN {index}" for index, line in enumerate(lines))
    space, points = from_rules(text, {f"x{axis}": (0, 1) for axis in range(20)}), random.random((2000, 20))
    holds = np.all(points[:, axes] > bounds, axis=2)
    assert space.predict(points).tolist() == np.where(holds.any(axis=1), holds.argmax(axis=1), None).tolist()
    assert "become a mixture" in caplog.text


def test_a_share_of_100_percent_is_no_class():
    space = from_rules("IF age < 3 THEN young: 100%\nELSE young: 40%, old: 60%", RANGES)
    assert space.classes == ("young", "old")
    assert space.values_at([[1, 1], [4, 1]]).tolist() == [[1, 0], [0.4, 0.6]]
    assert from_rules("IF age < 3 THEN fire: 1\nELSE fire: 0", RANGES).classes == ("1", "0")


def test_pasted_text_reads_as_typed_text():
    assert from_rules("\x1b[32mIF age\u00a0> −1 THEN Cafe\u0301\x1b[0m\r\n", RANGES).classes == ("Café",)


def test_a_lower_bound_stays_when_another_attribute_has_an_upper_one():
    assert from_rules("IF age > 3 AND degree < 2 THEN a", RANGES).predict([[1, 1], [4, 1]]).tolist() == [
        None,
        "a",
    ]


def test_oblique_and_equality_conditions():
    space = from_rules("IF degree = 5 THEN five\nIF 2*age - degree > 1 THEN a\nELSE b", RANGES)
    assert space.predict([[4, 5], [2, 2], [2, 3]]).tolist() == ["five", "a", "b"]


@pytest.mark.parametrize("text", [J48, JRIP, PART], ids=["J48", "JRip", "PART"])
def test_weka_listings_with_a_nominal_attribute(text):
    space = from_rules(text, {"sky=clear": (0, 1), "sky=wet": (0, 1), "age": (0, 6)})
    assert space.predict([[1, 0, 2], [1, 0, 3], [0, 1, 2]]).tolist() == ["walk", "stay", "stay"]
    assert space.values_at([1, 0, 2])[0] == pytest.approx([0.9, 0.1])
    assert space.support.sum() == 20
    assert {"sky=clear", "age"} <= set(from_rules(text).attributes)


@pytest.mark.parametrize(
    "options", [{}, {"show_weights": True}, {"feature_names": ["a (cm)", "b - c"], "spacing": 1}]
)
def test_export_text(options):
    random = np.random.default_rng(0)
    x = random.integers(0, 20, (200, 2))
    model = DecisionTreeClassifier(max_depth=4).fit(x, random.choice(["u", "v", "w"], 200))
    ranges = dict.fromkeys(options.get("feature_names", "ab"), (0, 20))
    space = from_rules(export_text(model, **options), ranges)
    if "show_weights" in options:
        np.testing.assert_allclose(space.values_at(x), model.predict_proba(x))
    assert np.array_equal(space.predict(x), model.predict(x))


def test_missing_ranges_are_guessed_aloud(caplog):
    assert from_rules("IF a > 2 THEN x\nIF a <= 1 THEN y").domain.ranges == {"a": (0.75, 2.25)}
    assert "a=0.75:2.25" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "There is no rule"),
        ("IF age < 4 THEN a\nIF agee < 4 THEN a", "line 2: Unknown attribute 'agee'. Did you mean 'age'"),
        ("IF age < 4,5 THEN a", "line 1: '4,5' is not a number"),
        ("IF age 4 THEN a", "not a condition"),
        ("IF NOT age < 4 THEN a", "not a condition"),
        ("IF age < 4", "needs one THEN"),
        ("IF age < 4 THEN a\nage > 4 THEN b", "line 2: .* not a rule"),
        ("IF age < 4 AND (degree < 1 OR degree > 2) THEN a", "Brackets"),
        ("ELSE a\nIF age < 4 THEN b", "line 2: .* follows the default"),
        (EXPORT_TEXT.replace("class: b", "truncated branch of depth 3"), "line 4: .*max_depth"),
        (EXPORT_TEXT.replace("class: b", "value: [1.0]"), "regression"),
        (EXPORT_TEXT[:-18], "lacks some of its branches"),
        (J48 + JRIP, "second model"),
    ],
)
def test_faults_are_named_with_their_line(text, words):
    with pytest.raises(InputError, match=words):
        from_rules(text, RANGES)


@pytest.mark.parametrize("text", [PINWHEEL, J48, JRIP, PART, EXPORT_TEXT], ids=range(5))
def test_damaged_text_gives_our_error_or_a_space(text):
    random = np.random.default_rng(0)
    junk = [
        "",
        "\n",
        " ",
        "|",
        "(",
        ")",
        ":",
        "=",
        "<",
        '"',
        "*",
        "-",
        "1e999",
        " OR ",
        " AND",
        "ELSE ",
        "/",
        "0",
    ]
    refused = 0
    for _ in range(200):
        damaged = text
        for _ in range(2):
            start = random.integers(len(damaged))
            damaged = damaged[:start] + random.choice(junk) + damaged[start + random.integers(6) :]
        try:
            assert from_rules(damaged).values.sum(axis=1) == pytest.approx(1)
        except InputError:
            refused += 1
    assert 0 < refused < 200


@pytest.mark.shared
@pytest.mark.parametrize("tool", ["weka_J48", "weka_JRip", "weka_PART", "sklearn_export_text"])
def test_real_listings_give_their_tools_predictions(shared, tool):
    folder = shared / "files" / "rules"
    data, about = arff.loadarff(folder / "diabetes.arff")
    names = [name.strip("'") for name in about.names()[:-1]]
    x = np.array([list(row)[:-1] for row in data])
    space = load_space(
        folder / f"{tool}_diabetes.txt", dict(zip(names, np.c_[x.min(0), x.max(0)], strict=True))
    )
    predictions = next(folder.glob(f"{tool}_diabetes.predictions.*")).read_text()
    if tool.startswith("weka"):
        labels, shares = zip(*re.findall(r"\d:\S+ +\d:(\S+)[ +]+([\d.]+)", predictions), strict=True)
        assert space.values_at(x).max(axis=1) == pytest.approx(np.array(shares, dtype=float), abs=0.0006)
    else:
        labels = predictions.split()[1:]
    assert len(labels) == 768
    assert [label[:8] for label in space.predict(x)] == [label[:8] for label in labels]
