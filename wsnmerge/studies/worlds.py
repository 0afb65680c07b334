"""Which runs of a sweep were scored on the same rows, and so may be compared."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from wsnmerge.simulation.world import World

SAMPLED_ROUNDS = 50
SAMPLED_NODES = 20

Marks = Mapping[str, Any]
"""What `marks` gives."""


def _digest(arrays: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        # In single precision, so that the last digit of a scaled layout makes no other world.
        digest.update(np.asarray(array, dtype=np.float32).tobytes())
    return digest.hexdigest()[:16]


def marks(world: World) -> dict[str, Any]:
    """Digests of a world's places, readings and test rows, by which two worlds can be told apart."""
    found = {"places": _digest([world.field.positions]), "readings": None, "test": None, "test_rows": 0}
    if (feed := world.feed) is None:
        return found
    rounds = range(1, world.rounds + 1, -(-world.rounds // SAMPLED_ROUNDS))
    nodes = range(0, count := len(world.field.names), -(-count // SAMPLED_NODES))
    tests = [feed.test(round_) for round_ in rounds]
    asked = [world.rounds, -1 if feed.schema.positive is None else feed.schema.positive]
    return found | {
        "readings": _digest(feed.readings(node, round_).x for round_ in rounds[::10] for node in nodes),
        "test": _digest([asked, *(part for rows in tests for part in (rows.x, rows.y))]),
        "test_rows": sum(map(len, tests)) * rounds.step,
    }


def number_test_sets(points: Sequence[Mapping[int, Marks]]) -> list[int]:
    """For each point, from its marks by replication, a number shared by all with the same test rows."""
    numbers: dict[tuple[int, str | None], int] = {}
    found: list[int] = []
    for own in points:
        # By replication, since a point may have failed in some.
        tests = [(replication, mark["test"]) for replication, mark in own.items()]
        number = next((numbers[test] for test in tests if test in numbers), max(found, default=0) + 1)
        numbers |= dict.fromkeys(tests, number)
        found.append(number)
    return found


def what_varied(replications: Sequence[Marks]) -> str | None:
    """What tells a point's replications apart, where they were all scored on the same rows."""

    def differ(mark: str) -> bool:
        return len({own[mark] for own in replications}) > 1

    if len(replications) < 2 or replications[0]["test"] is None or differ("test"):
        return None
    parts = {"places": "the nodes' places", "readings": "which node learns from which row"}
    varied = "".join(f"{text}, " for mark, text in parts.items() if differ(mark))
    chance = "whatever is random in links, failures and learners"
    return f"{varied}and {chance}" if varied else chance
