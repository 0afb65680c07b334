"""Where the sinks stand, and what they are called."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pydantic

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError, suggest
from wsnmerge.network.field.layouts import Placement, Point

MAX_SINKS = 100

Place: TypeAlias = Point | str
"""A position, or the name of the node that a sink replaces."""


def is_position(value: Any) -> bool:
    try:
        pydantic.TypeAdapter(Point).validate_python(value)
    except pydantic.ValidationError:
        return False
    return True


def refuse_several(value: Any) -> Any:
    """Under `sink`, a list is the x and y of one sink. Two texts may be meant as that, or as names."""
    if isinstance(value, list | tuple) and any(isinstance(each, list | tuple | dict) for each in value):
        raise ValueError("This is a list of sinks, and `sink` takes one. Write the list as `sinks`.")
    if isinstance(value, list | tuple) and len(value) > 2:
        raise ValueError("A position is x and y alone. For several sinks, write the list as `sinks`.")
    return value


def several(value: Any) -> Any:
    """Check the outer form of `sinks`."""
    if value is None or value == "none":
        return ()
    if not isinstance(value, list | tuple) or is_position(value):
        raise ValueError(
            "Write a list with an item for each sink, such as [[0 m, 0 m], [90 m, 0 m]] or [north, south]. "
            "For one sink, `sink` will do."
        )
    if len(value) > MAX_SINKS:
        raise ValueError(f"{len(value):,} sinks are above the limit of {MAX_SINKS}. List fewer.")
    return value


def with_sinks(names: tuple[str, ...], positions: Floats, places: Sequence[Place], key: str) -> Placement:
    """The field with a sink at each place. `key` is the setting that gave them."""
    if not places and "sink" in names:
        places = ["sink"]
    elif not places:
        x, y = (positions.min(axis=0) + positions.max(axis=0)) / 2
        places = [(float(x), float(y))]
    numbers = {name: number for number, name in enumerate(names)}
    replaced = Counter(place for place in places if isinstance(place, str))
    for name, times in replaced.items():
        if name not in numbers:
            advice = f"{suggest(name, names)} For a position write, for example, [50 m, 0 m]."
            raise InputError(f"There is no node '{name}'. {advice}", key=key)
        if times > 1:
            raise InputError(f"The node '{name}' is listed {times} times. List each sink once.", key=key)
    if len(replaced) == len(names):
        subject = "The sink is the only node" if len(names) == 1 else "Every node is a sink"
        raise InputError(f"{subject}. Add others to the layout.", key="network.layout")
    sinks = {}
    for number, place in enumerate(places, 1):
        if isinstance(place, str):
            x, y = positions[numbers[place]]
            sinks[place] = float(x), float(y)
        else:
            name = "sink" if len(places) == 1 else f"sink {number}"
            while name in numbers:
                name = f"the {name}"
            sinks[name] = place
    others = tuple(name for name in names if name not in replaced)
    return Placement(others, np.delete(positions, [numbers[name] for name in replaced], axis=0), sinks, key)
