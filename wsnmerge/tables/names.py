"""When two spellings mean the same node, class or column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_WHOLE = re.compile(r"\+?0*(\d+?)(?:[.,]0+)?")


def key(name: str) -> str:
    """The same for names that differ in case, padding or a final dot, and for 1, 01 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")
    return whole[1] if len(text) < 100 and (whole := _WHOLE.fullmatch(text)) else text


def words(name: str) -> list[str]:
    """The runs of letters and of digits in a name."""
    return [key(word) for word in re.findall(r"\d+|[^\W\d_]+", key(name))]


def without_unit(name: str) -> list[str]:
    """The words of a name such as `Temp, °C` that stand before its unit."""
    return words(re.split(r"[,(\[/°%]", name)[0])


def without_path(name: str) -> list[str]:
    """The words of the last part of a name such as `data.air.temp`. A dot at its end only abbreviates."""
    return words(name.rstrip(".").rpartition(".")[2])


def natural(name: str) -> tuple[tuple[float, str], ...]:
    """Sorts numbers by value, so that mote 2 comes before mote 10."""
    parts = re.findall(r"^-\d+|\d+|\D+", key(name))
    return tuple((float(part), "") if part[-1].isdecimal() else (float("inf"), part) for part in parts)


def match(names: Sequence[str], known: Sequence[str]) -> list[int]:
    """The index in `known` of each name, or -1.

    Where no name is spelt alike, one may hold the other as whole words (`mote_07` and `7`).
    """
    by_key = {key(name): index for index, name in enumerate(known)}
    by_spelling = {name: index for index, name in enumerate(known)}
    found = [by_spelling.get(name, by_key.get(key(name), -1)) for name in names]
    if max(found, default=0) >= 0:
        return found
    parts, holders = [set(words(name)) for name in known], defaultdict(set)
    for index, own in enumerate(parts):
        for word in own:
            holders[word].add(index)
    for place, name in enumerate(names):
        own = set(words(name))
        near = {index for word in own if len(holders[word]) == 1 for index in holders[word]}
        alike = [index for index in near if own >= parts[index] or own <= parts[index]]
        found[place] = alike[0] if len(alike) == 1 else -1
    matched = [index for index in found if index >= 0]
    return found if len(set(matched)) == len(matched) else [-1] * len(names)


def some(names: Sequence[object], limit: int = 5) -> str:
    """The first few of a list, for a message."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(str(name) for name in names[:limit]) + more
