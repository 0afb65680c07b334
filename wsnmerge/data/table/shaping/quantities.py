"""Telling the quantity from the node in names such as `sensor.living_room_temperature`."""

import re
from collections import Counter
from collections.abc import Sequence

from wsnmerge.tables.columns import Column

_QUANTITY = re.compile(
    r"temp(?:eratur[ea]?|[cf])?|hum(?:id\w*|edad)?|rh|(?:luft)?feuchte?|press(?:ure)?|(?:luft)?druck|baro\w*"
    r"|co2?|no[2x]?|o3|so2|pm\d*|t?voc|aqi|ozone|smoke|gas|lux|light|illuminance|uv|radiation|irradiance"
    r"|batt(?:ery)?|volt(?:age|s)?|current|power|energy|rssi|snr|signal|linkquality|moisture|rain(?:fall)?"
    r"|precip(?:itation)?|wind|speed|direction|gust|dew(?:point)?|level|depth|flow|weight|noise|sound|motion"
    r"|occupancy|pir|contact|vibration|accel\w*|tilt|distance|ph|conductivity|turbidity|salinity|oxygen"
    r"|soil|air|water",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+(?:\.\d+(?![^\W_]))?")
_ENTITY_DOMAIN = re.compile(r"^(?:binary_sensor|sensor|switch|number|input_\w+|light|climate|cover)\.")
_LABELLED = re.compile(r'(.*?)\s*\{\s*\w+\s*[=:]\s*"?([^"{}]*)"?\s*\}')
"""Grafana's and Prometheus's `temperature {node="a"}`."""


def names_quantity(name: str) -> bool:
    """Whether a name has a word for something that sensors measure."""
    return any(_QUANTITY.fullmatch(word) for word in _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def are_quantities(names: Sequence[str]) -> bool:
    return 2 * sum(map(names_quantity, names[:200])) > len(names[:200])


def lists_quantities(column: Column) -> bool:
    return are_quantities(column.texts[:200].to_pylist())


def without_shared_path(names: Sequence[str]) -> list[str]:
    """`temp` and `rh` of `data.air.temp` and `data.air.rh`."""
    short = list(names)
    while short and (path := re.match(r"[^./:(\[]+[./:](?=[^\W\d]\w)", short[0])):
        if not all(name.startswith(path[0]) and name[path.end() :] for name in short):
            break
        short = [name[path.end() :] for name in short]
    return short


def split_names(names: Sequence[str]) -> list[tuple[str, str] | None]:
    """The node and the quantity in each name; None where it has no two parts."""
    labelled = [_LABELLED.fullmatch(name) for name in names]
    if any(labelled):
        return [(found[2], found[1] or "value") if found else None for found in labelled]
    names = without_shared_path([_ENTITY_DOMAIN.sub("", name) for name in names])
    words = [list(_WORD.finditer(name)) for name in names]
    cuts = [
        [(_trimmed(name[: word.start()]), _trimmed(name[word.start() :])) for word in own[1:]]
        for name, own in zip(names, words, strict=True)
    ]
    if _quantity_leads([[word[0] for word in own] for own in words if own[1:]]):
        cuts = [[(tail, head) for head, tail in own[::-1]] for own in cuts]
    nodes, quantities = (Counter(cut[side] for own in cuts for cut in own) for side in (0, 1))

    def merit(cut: tuple[str, str]) -> tuple[bool, bool, bool, int, int]:
        # The best cut gives a node that has other quantities, and a quantity that other nodes have.
        node, quantity = cut
        opens = names_quantity(_WORD.findall(quantity)[0])
        both = min(nodes[node], quantities[quantity]) > 1
        apart = nodes[node] < sum(map(bool, cuts))
        length = len(quantity) if opens else -len(quantity)
        return both and opens, opens or both, apart, nodes[node] * quantities[quantity], length

    return [max(own, key=merit, default=None) for own in cuts]


def _trimmed(part: str) -> str:
    """Without the marks at a cut, and without a bracket that has lost its partner."""
    part = part.strip(" _-./:,")
    paired = part.count("(") + part.count("[") == part.count(")") + part.count("]")
    return part if paired else part.strip(" ()[]")


def _quantity_leads(names: list[list[str]]) -> bool:
    """`temp_kitchen`, and not `kitchen_temp`."""
    leading = sum(names_quantity(words[0]) for words in names)
    later = sum(names_quantity(" ".join(words[1:])) for words in names)
    if leading or later:
        return leading > later
    return sum(words[-1][-1].isdigit() for words in names) > sum(words[0][-1].isdigit() for words in names)
