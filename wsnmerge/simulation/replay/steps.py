"""A round's events as steps, each of which can be shown at once.

Real time would not do: a wave takes a second of a round that lasts an hour.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wsnmerge.simulation.replay.recorder import Hop, Mark

_PAUSE = 0.01
"""After this share of the period, an event starts a new step in any case."""
_PAUSE_AFTER_ALARM = 1.0
"""Seconds. A step shows the time of its last event, and that of an alarm matters."""


def causal_steps(events: Iterable[Hop | Mark], period: float) -> list[list[Hop | Mark]]:
    """In order of time. A node acts one step after whatever happened to it."""
    steps: list[list[Hop | Mark]] = []
    touched: set[int] = set()
    pause = _PAUSE * period
    for event in sorted(events, key=lambda event: event.time):
        follows = isinstance(event, Hop) and event.sender in touched
        if not steps or follows or event.time - steps[-1][0].time > pause:
            steps.append([])
            touched, pause = set(), _PAUSE * period
        steps[-1].append(event)
        if isinstance(event, Hop) and event.port == "alarm":
            pause = min(pause, _PAUSE_AFTER_ALARM)
        if isinstance(event, Hop) or event.kind != "lose":
            touched.add(event.node)
    return steps


def written(step: Sequence[Hop | Mark], place: Mapping[int, int]) -> dict[str, Any]:
    """With equal events counted together. `place` numbers the nodes that are shown."""
    counts, sizes = Counter[tuple[int, int, str]](), Counter[tuple[int, int, str]]()
    marks = Counter[tuple[str, int, str]]()
    for event in step:
        if isinstance(event, Hop):
            link = place[event.sender], place[event.node], event.port
            counts[link] += 1
            sizes[link] += event.size
        else:
            marks[event.kind, place[event.node], event.detail] += 1
    return {
        "time_s": round(step[-1].time, 6),
        "hops": [[*link, count, sizes[link]] for link, count in counts.items()],
        "marks": [[*mark, count] for mark, count in marks.items()],
    }
