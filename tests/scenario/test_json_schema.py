import pytest
from jsonschema import Draft202012Validator

from wsnmerge.scenario import yaml_text
from wsnmerge.scenario.json_schema import json_schema
from wsnmerge.scenario.load import bundled, load, to_yaml


@pytest.fixture(scope="module")
def errors():
    schema = json_schema()
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    return lambda text: [error.message for error in validator.iter_errors(yaml_text.parse(text)[0])]


def test_the_bundled_scenarios_are_valid_as_written_and_resolved(errors):
    for file in bundled().values():
        assert errors(file.read_text(encoding="utf-8")) == [], file
    assert errors(to_yaml(load("fire"))) == []


@pytest.mark.shared
def test_the_shared_scenarios_are_valid(errors, shared):
    files = [*shared.glob("checks/*.yaml"), *shared.glob("fleets/*/scenario.yaml")]
    assert files
    for file in files:
        assert errors(file.read_text()) == errors(to_yaml(load(file))) == [], file


@pytest.mark.parametrize(
    "text",
    [
        "network: {battery: 1 J, mote: none, sink: {latitude: 1, longitude: 2}}",
        "network: {failures: {kind: scripted, nodes: [1], round: 2}, collectors: 0.5}",
        "network: {failures: none}",
        "learner: {kind: mixed, generations: [tree, {kind: svm}, {learner: nb, share: 2}]}",
        "data: {kind: file, path: a.csv, label: y, time: when, missing: -200, positive: true}",
        "sweep: {vary: {rounds: {from: 1, to: 9}}}",
    ],
)
def test_shorthands_are_valid(errors, text):
    assert errors(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "round: 1",
        "rounds: 0",
        "period: 3600",
        "strategies: {a: mereg}",
        "strategies: {a: {kind: readings, size: 1 B}}",
        "network: {channel: {kind: disk, range: 45}}",
        "network: {layout: {count: 4}}",
    ],
)
def test_mistakes_are_invalid(errors, text):
    assert errors(text)
