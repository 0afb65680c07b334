"""Telling nodes from quantities: in names such as `sensor.living_room_temperature`, and among columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.table.attributes import is_label
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import without_path
from wsnmerge.tables.table import FILE, ORIGIN, SECTION, SHEET, Table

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
_KIND = "node|mote|stations?|stn|location|site|dev(?:ice)?|logger|sensors?|room|host|entity|thing|asset"
_NODE = re.compile(
    rf"(?:end|friendly)?({_KIND}|probe|serial|instance|standort|gerät|messstelle)"
    r"(?:id|uid|name|no|nr|number|code|address|eui|sn)?|eui|mac(?:address)?"
)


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


def kind_of_node(column: Column) -> str | None:
    """`station` for `Station No`; None for a name that is not a node's."""
    found = _NODE.fullmatch(column.called) or _NODE.fullmatch("".join(without_path(column.name)))
    return (found[1] or "address").removesuffix("ice") if found else None


def is_discrete(column: Column, most: int) -> bool:
    """Whether a column holds a few names or whole numbers."""
    named = column.type == "text" or column.whole
    return named and column.missing.mean() < 0.5 and 2 <= column.distinct <= most


def named_as_nodes(table: Table, free: list[Column]) -> list[Column]:
    """The columns that are called as nodes are, and hold several. `node` and `mote` come first."""
    found = []
    for column in filter(kind_of_node, free):
        # Addresses such as 1.10, or of 18 digits, differ as names and not as numbers.
        address = column.called not in ("sensor", "room", "probe") and column.missing.mean() < 0.5
        address = address and column.type != "time" and len(column.texts) <= len(table) // 20 + 1
        if is_discrete(column, len(table) // 2) or (address and len(column.categories()[1]) > 1):
            found.append(column)
    return sorted(found, key=lambda column: kind_of_node(column) not in ("node", "mote"))


def guess_node(table: Table, free: list[Column], taken: Floats | None) -> Column | None:
    """By its name; else by the file, sheet or section; else by what it holds. `taken` are the rows' times."""
    free = [column for column in free if column.name != FILE or table.files == [table.path]]
    named, parts = named_as_nodes(table, free), _parts(table, taken)
    if candidates := named + parts:
        best = candidates[0]
        for other in candidates[1:]:
            if other.determines(best) and _is_better(other, best, taken):
                best = other
        return best
    if (sections := table.find(SECTION)) and is_discrete(sections, len(table) // 2):
        return sections
    taking_turns = (column for column in free if taken is not None and _takes_turns(column, taken))
    alone = (c for c in filter(kind_of_node, free) if len(c.texts) == 1 and not c.absent.any())
    return next(taking_turns, None) or next(alone, None)


def _parts(table: Table, taken: Floats | None) -> list[Column]:
    """The sheet and the file, where they may be nodes and not days or quantities."""
    parts = []
    if table.joins_sheets and (taken is None or _running(table.columns[SHEET], taken) > 1.2 * _span(taken)):
        parts.append(table.columns[SHEET])
    if len(table.files) > 1 and FILE in table.columns and (origin := table.find(ORIGIN)):
        file = table.columns[FILE]
        parts.append(file if file.determines(origin) and origin.determines(file) else origin)
    return [part for part in parts if 1 < len(part.texts) < len(table) and not lists_quantities(part)]


def _is_better(finer: Column, best: Column, taken: Floats | None) -> bool:
    if best.determines(finer):
        # `location` says more than `location_id`.
        return kind_of_node(finer) == kind_of_node(best) and finer.type == "text" and best.type != "text"
    # The devices of a site run side by side; the files of a device follow one another.
    side_by_side = taken is not None and _running(finer, taken) > 1.2 * _running(best, taken)
    return side_by_side and kind_of_node(best) not in ("node", "mote")


def _span(taken: Floats) -> float:
    return float(np.nanmax(taken) - np.nanmin(taken))


def _running(column: Column, taken: Floats) -> float:
    """The time from the first to the last row of each value, summed."""
    groups = pd.Series(taken).groupby(column.codes)
    return float((groups.max() - groups.min()).sum())


def _takes_turns(column: Column, taken: Floats) -> bool:
    """Nodes report side by side, each at its own steady pace. Classes come in runs, or at random."""
    unnamed = re.fullmatch(r"column_\d+", column.name) is not None
    if is_label(column) or not is_discrete(column, min(10_000, len(taken) // 4)):
        return False
    if column.type == "text" and lists_quantities(column):
        return False
    order = np.argsort(taken, kind="stable")
    codes, times = column.codes[order], taken[order]
    counts = np.bincount(codes)
    if unnamed and len(counts) <= len(codes) // 20 and (np.diff(codes) != 0).mean() > 0.9:
        return bool(counts.max() < 3 * np.median(counts))
    steps = pd.Series(times).groupby(codes).diff().dropna()
    low, high = steps.quantile([0.25, 0.75])
    steady = low > 0.7 * high and (steps == 0).mean() < 0.02
    if column.type == "number" and not unnamed:
        # An hour of the day recurs steadily too, but only nodes share their times.
        return bool(steady and (np.diff(times) == 0).mean() > 0.4)
    return bool(steady and low * len(times) > 1.4 * _span(taken))
