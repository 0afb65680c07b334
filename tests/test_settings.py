import pickle
from typing import Annotated

import pytest
from pydantic import Field, ValidationError

from wsnmerge.kinds import FAMILIES, Kind, OrNone, Settings
from wsnmerge.units import Bytes, Metres, parse_quantity


@pytest.fixture
def room():
    class Lamp(Kind, family="lamp"):
        pass

    class Torch(Lamp, kind="torch"):
        reach: Metres = Field(10.0, gt=0)
        memory: Annotated[Bytes | None, OrNone] = 8

    class Room(Settings):
        lamp: Lamp = Torch()

    yield Room
    del FAMILIES["lamp"]


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("116B", "B", 116),
        ("1 kB", "B", 1000),
        ("1e-3 J", "J", 0.001),
        ("5 µJ", "J", 5e-6),
        ("5 μJ", "J", 5e-6),
        ("5uJ", "J", 5e-6),
        ("2 mAh", "C", 7.2),
        ("1 h", "s", 3600),
        ("2 days", "s", 172800),
        ("100 pJ/bit/m^2", "J/bit/m^2", 1e-10),
        ("100 pJ/bit/m²", "J/bit/m^2", 1e-10),
        ("-5 dBm", "dBm", -5),
    ],
)
def test_quantities_are_read_in_base_units(text, unit, number):
    assert parse_quantity(text, unit, "") == number


@pytest.mark.parametrize(
    ("value", "unit"),
    [(45, "m"), ("45 s", "m"), ("5 nJ", "J/bit"), ("9**9**9 m", "m"), ("1e999 m", "m"), ("3 blorps", "m")],
)
def test_a_wrong_quantity_is_refused_with_an_example(value, unit):
    with pytest.raises(ValueError, match="for example, THIS"):
        parse_quantity(value, unit, "THIS")


def test_a_kind_is_chosen_by_name_and_survives_a_dump(room):
    assert room.model_validate({"lamp": "torch"}).lamp.reach == 10
    written = room.model_validate({"lamp": {"kind": "torch", "reach": "2 km", "memory": "none"}})
    assert written.dump() == {"lamp": {"kind": "torch", "reach": "2000 m", "memory": None}}
    assert room.model_validate(written.dump()) == written


def test_errors_inside_a_kind_keep_their_place(room):
    with pytest.raises(ValidationError) as caught:
        room.model_validate({"lamp": {"kind": "torch", "reach": "0 m", "colour": 1}})
    assert [error["loc"] for error in caught.value.errors()] == [("lamp", "reach"), ("lamp", "colour")]
    with pytest.raises(ValidationError, match="Did you mean 'torch'"):
        room.model_validate({"lamp": "troch"})


def test_an_input_error_keeps_its_place_between_processes():
    from wsnmerge.errors import InputError

    error = pickle.loads(pickle.dumps(InputError("Too far.", "a.yaml", 3, "network.sink")))
    assert str(error) == "a.yaml, line 3: network.sink: Too far."
