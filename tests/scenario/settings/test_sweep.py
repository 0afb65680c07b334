import pytest
from pydantic import ValidationError

from wsnmerge.scenario.settings.studies import Sweep


def values(written, whole=False):
    return Sweep.model_validate({"vary": {"key": written}}).vary["key"].values(whole)


def test_a_linear_range_has_both_ends():
    assert values({"from": 0.1, "to": 0.9}) == [0.1, 0.3, 0.5, 0.7, 0.9]


def test_a_logarithmic_range_has_equal_ratios():
    assert values({"from": "58 B", "to": "464 B", "count": 4, "scale": "log"}) == [
        "58 B",
        "116 B",
        "232 B",
        "464 B",
    ]


def test_the_end_is_converted_to_the_unit_of_the_start():
    assert values({"from": "30 min", "to": "1.5 h", "count": 3}) == ["30 min", "60 min", "90 min"]


def test_rounding_to_whole_numbers_drops_repeats():
    assert values({"from": 1, "to": 3, "count": 7}, whole=True) == [1, 2, 3]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"vary": {"a": []}}, "Write a list"),
        ({"vary": {"a": "58 B"}}, "Write a list"),
        ({"vary": {"a": {"from": "1 m", "to": "2 s"}}}, "cannot be converted"),
        ({"vary": {"a": {"from": 1, "to": "2 s"}}}, "both with a unit"),
        ({"vary": {"a": {"from": 0, "to": 9, "scale": "log"}}}, "above zero"),
        ({"vary": {"sweep.replications": [1, 2]}}, "cannot be varied"),
        ({"vary": {key: {"from": 0, "to": 1, "count": 9999} for key in "abcdef"}}, "limit of 10,000"),
        ({"demands": {"accuracy": 90}}, "less than or equal to 1"),
    ],
)
def test_a_wrong_sweep_is_refused(sweep, message):
    with pytest.raises(ValidationError, match=message):
        Sweep.model_validate(sweep)


def test_a_sweep_reads_back_from_its_dump():
    sweep = Sweep.model_validate(
        {"vary": {"a": {"from": "1 J", "to": "2 J"}}, "demands": {"lifetime": "2 d"}}
    )
    assert Sweep.model_validate(sweep.dump()) == sweep
