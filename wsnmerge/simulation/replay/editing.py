"""From what was recorded to the data of a replay, thinned until its page is small enough to send."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.messages import Message
from wsnmerge.simulation.replay.recorder import Hop, Recorder, Scene
from wsnmerge.simulation.replay.steps import causal_steps, written
from wsnmerge.simulation.run import Simulation
from wsnmerge.simulation.world import World
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.space import Space

T = TypeVar("T")

MOST_NODES = 2000
MOST_ROUNDS = 48
MOST_STEPS = 300
"""In one round."""
MOST_LISTED = 100
"""Of the messages that one node received or sent in a round. Further ones are only counted."""
TRAFFIC_BYTES, MOST_SPACES, MOST_ELEMENTS = 1_800_000, 2400, 120_000
"""All strategies share these."""


def recorder_for(simulation: Simulation, strategies: int) -> Recorder:
    """One that holds about as many rounds as can be shown. A node takes some 100 B a round."""
    affordable = TRAFFIC_BYTES // (100 * strategies * simulation.network.count)
    return Recorder(simulation, min(max(affordable, 3), MOST_ROUNDS))


def edited(world: World, recorders: Mapping[str, Recorder]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The replay's data, and for each strategy the notes on what it leaves out."""
    field = world.field
    nearest = np.sort(np.argsort(field.sink_distances, kind="stable")[:MOST_NODES]).tolist()
    shown = [*nearest, *range(len(field.names), len(field.points))]
    place, room = {node: index for index, node in enumerate(shown)}, TRAFFIC_BYTES // len(recorders)
    with_spaces = sum(recorder.source is not None for recorder in recorders.values())
    strategies, notes = {}, {}
    for name, recorder in recorders.items():
        strategies[name], notes[name] = _edit(recorder, place, room, with_spaces)
    names = (*field.names, *field.sinks)
    capacities = next(iter(recorders.values())).network.ledger.capacities
    data = {
        "period_s": world.period,
        "names": [names[node] for node in shown],
        "nodes": len(nearest),
        "points": _metres(field.points[shown]),
        "capacity_j": _joules(capacities[nearest]),
        "strategies": strategies,
    }
    return data, notes


def _metres(points: Floats) -> list[list[float]]:
    return [[round(x, 2), round(y, 2)] for x, y in points.tolist()]


def _joules(energy: Floats) -> list[float | None]:
    return [float(f"{joules:.5g}") if math.isfinite(joules) else None for joules in energy.tolist()]


def _evenly(items: Sequence[T], count: int) -> list[T]:
    """At most so many, ending with the last."""
    chosen = np.unique(np.rint(np.linspace(len(items) - 1, 0, min(max(count, 1), len(items))))).astype(int)
    return [items[index] for index in chosen]


def _edit(recorder: Recorder, place: dict[int, int], room: int, sharing: int) -> tuple[Any, list[str]]:
    """One strategy's part of a replay, in `room` bytes of traffic. So many strategies share the spaces."""
    rounds = [_Round(scene, recorder, place, room) for scene in recorder.scenes]
    kept = _evenly(rounds, len(rounds) * room // sum(own.size for own in rounds))
    played, count, notes = rounds[-1].data["round"], recorder.network.count, []
    spaces, whole = _add_spaces(kept, sharing) if recorder.source else ([], len(kept))
    if count > MOST_NODES:
        notes.append(f"The replay shows the {MOST_NODES:,} of {count:,} nodes nearest to a sink.")
    if len(kept) < played:
        notes.append(f"The replay shows {len(kept):,} of the {played:,} rounds.")
    if any(own.is_joined for own in rounds):
        notes.append("In busy rounds of the replay, one step shows several hops that followed each other.")
    if not whole:
        notes.append("The replay has spaces only for the last round, and for nodes near the sink.")
    elif whole < len(kept):
        notes.append(f"The replay has all spaces for {whole} of the {len(kept)} rounds that it shows.")
    return {"rounds_run": played, "rounds": [own.data for own in kept], "spaces": spaces}, notes


def _add_spaces(rounds: Sequence["_Round"], sharing: int) -> tuple[list[dict[str, Any]], int]:
    """Those of as many whole rounds as fit, or else of the nodes nearest the sink in the last; and how many
    rounds are whole."""
    spaces, most, elements = list[dict[str, Any]](), MOST_SPACES // sharing, 0
    chosen = _evenly(rounds, most // max(len(own.wanted) for own in rounds))
    for whole, own in enumerate(reversed(chosen)):
        for holder, key, make in own.wanted:
            if len(spaces) >= most or elements >= MOST_ELEMENTS // sharing:
                return spaces, whole
            if (space := make()) is not None:
                elements += sum(len(part.values) for part in flat_spaces_in(space))
                holder[key] = len(spaces)
                spaces.append(space.to_dict())
    return spaces, len(chosen)


class _Round:
    """A round's data, with what each node received and sent, and the spaces that could go with it."""

    def __init__(self, scene: Scene, recorder: Recorder, place: dict[int, int], room: int) -> None:
        self._scene, self._recorder, network = scene, recorder, recorder.network
        self.wanted: list[tuple[dict[str, Any], str, Callable[[], Space | None]]] = []
        """Where a space's number goes, and how to get that space. Those nearest the sink come first."""
        self._numbers: dict[Message, int] = {}
        sink, hops, nodes = network.count, scene.tree.hops, [node for node in place if node < network.count]
        self.data: dict[str, Any] = {
            "round": scene.number,
            "accuracy": None if math.isnan(scene.accuracy) else scene.accuracy,
            "parents": [place.get(scene.tree.parents[node], -1) for node in nodes],
            "down": [[place[node], cause] for node, cause in scene.down.items() if node in place],
            "before_j": _joules(scene.energy_before[nodes]),
            "after_j": _joules(scene.energy_after[nodes]),
            "spent_j": _joules(scene.spent[nodes]),
            "steps": self._steps(place, room),
            "messages": [],
        }
        if not np.array_equal(scene.points, network.field.points):
            self.data["points"] = _metres(scene.points[list(place)])
        others = sorted(scene.parts.keys() & nodes, key=lambda node: (hops[node] or math.inf, node))
        self.data["parts"] = {str(place[node]): self._part(node) for node in (sink, *others)}
        self.size = len(json.dumps(self.data, separators=(",", ":")))

    def _steps(self, place: dict[int, int], room: int) -> list[dict[str, Any]]:
        events = [
            event
            for event in self._scene.events
            if event.node in place and (not isinstance(event, Hop) or event.sender in place)
        ]
        groups = causal_steps(events, self._recorder.network.clock.period)
        size = max(math.ceil(len(groups) / MOST_STEPS), 1)
        while True:
            joined = (chain(*groups[start : start + size]) for start in range(0, len(groups), size))
            steps, self.is_joined = [written(list(step), place) for step in joined], size > 1
            if len(steps) < 2 or len(json.dumps(steps)) <= room / 2:
                return steps
            size *= 2

    def _part(self, node: int) -> dict[str, Any]:
        part, source, saved = self._scene.parts[node], self._recorder.source, dict[str, Any]()
        if node == self._recorder.network.count:
            newest, known = self._scene.at_sink
            self.wanted.append((saved, "merged", lambda: newest))
            if known is not None:
                self.wanted.append((saved, "model", lambda: known))
        elif not self._recorder.collect.collects[node]:
            saved["relays"] = True
        if source and part.own is not None:
            saved["own_bytes"] = source.memory_of(part.own)
            self.wanted.append((saved, "own", partial(source.space_of, part.own)))
        for key, messages in (("sent", part.sent), ("received", part.combined or part.heard)):
            if messages:
                saved[key] = [self._message(message) for message in messages[:MOST_LISTED]]
                saved[f"all_{key}"] = [len(messages), sum(len(message.payload) for message in messages)]
        return saved

    def _message(self, message: Message) -> int:
        if message not in self._numbers:
            source, collect, listed = self._recorder.source, self._recorder.collect, self.data["messages"]
            self._numbers[message] = len(listed)
            name = collect.traffic.names[message.origin]
            listed.append({"origin": name, "round": message.round, "bytes": len(message.payload)})
            # A message that only reports readings has no space.
            if source and (payload := collect.exchange.unwrapped_payload(message.payload)) is not None:
                self.wanted.append((listed[-1], "space", partial(source.space_in, payload)))
        return self._numbers[message]
