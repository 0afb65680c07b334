"""From what was recorded to the data of a replay, thinned until its page is small enough to send."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.messages import Message
from wsnmerge.simulation.replay.recorder import Hop, Part, Recorder, Scene
from wsnmerge.simulation.replay.steps import causal_steps, joined, written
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


def recorder_for(world: World, strategies: int) -> Recorder:
    """One that holds about as many rounds as can be shown. A node takes some 100 B a round."""
    affordable = TRAFFIC_BYTES // (100 * strategies * len(world.field.names))
    return Recorder(world.rounds, min(max(affordable, 3), MOST_ROUNDS))


def edited(world: World, recorders: Mapping[str, Recorder]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The replay's data, and for each strategy the notes on what it leaves out."""
    field = world.field
    nearest = np.sort(np.argsort(field.sink_distances, kind="stable")[:MOST_NODES]).tolist()
    shown = [*nearest, *range(len(field.names), len(field.points))]
    with_spaces = sum(recorder.source is not None for recorder in recorders.values())
    editors = {name: _Editor(recorder, shown) for name, recorder in recorders.items()}
    strategies = {name: editor.edit(len(recorders), with_spaces or 1) for name, editor in editors.items()}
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
    return data, {name: editor.notes for name, editor in editors.items()}


def _metres(points: Floats) -> list[list[float]]:
    return [[round(x, 2), round(y, 2)] for x, y in points.tolist()]


def _joules(energy: Floats) -> list[float | None]:
    return [float(f"{joules:.5g}") if math.isfinite(joules) else None for joules in energy.tolist()]


def _evenly(items: Sequence[T], count: int) -> list[T]:
    """At most so many, ending with the last."""
    chosen = np.unique(np.rint(np.linspace(len(items) - 1, 0, min(max(count, 1), len(items))))).astype(int)
    return [items[index] for index in chosen]


class _Editor:
    """One strategy's part of a replay."""

    def __init__(self, recorder: Recorder, shown: list[int]) -> None:
        self.recorder, self.network, self.source = recorder, recorder.network, recorder.source
        self.place = {node: index for index, node in enumerate(shown)}
        self.nodes = [node for node in shown if node < self.network.count]
        self.notes: list[str] = []
        self.spaces: list[dict[str, Any]] = []
        self._elements = 0
        self._joined = False

    def edit(self, strategies: int, with_spaces: int) -> dict[str, Any]:
        scenes, room = self.recorder.scenes, TRAFFIC_BYTES // strategies
        rounds = [self._round(scene, room) for scene in scenes]
        kept = _evenly(rounds, len(rounds) * room // sum(own.size for own in rounds))
        played = scenes[-1].number
        if len(self.nodes) < self.network.count:
            self.notes.append(
                f"The replay shows the {MOST_NODES:,} of {self.network.count:,} nodes nearest to a sink."
            )
        if len(kept) < played:
            self.notes.append(f"The replay shows {len(kept):,} of the {played:,} rounds.")
        if self._joined:
            self.notes.append(
                "In busy rounds of the replay, one step shows several hops that followed each other."
            )
        if self.source:
            self._add_spaces(kept, MOST_SPACES // with_spaces, MOST_ELEMENTS // with_spaces)
        return {"rounds_run": played, "rounds": [own.data for own in kept], "spaces": self.spaces}

    def _round(self, scene: Scene, room: int) -> "_Round":
        place, nodes = self.place, self.nodes
        events = [
            event
            for event in scene.events
            if event.node in place and (not isinstance(event, Hop) or event.sender in place)
        ]
        groups = causal_steps(events, self.network.clock.period)
        size = max(math.ceil(len(groups) / MOST_STEPS), 1)
        steps = [written(step, place) for step in joined(groups, size)]
        while len(steps) > 1 and len(json.dumps(steps)) > room / 2:
            size *= 2
            steps = [written(step, place) for step in joined(groups, size)]
        self._joined |= size > 1
        down = [node for node in place if not scene.running_before[node]]
        empty = np.flatnonzero(scene.empty_before)
        data: dict[str, Any] = {
            "round": scene.number,
            "accuracy": None if math.isnan(scene.accuracy) else scene.accuracy,
            "parents": [place.get(scene.tree.parents[node], -1) for node in nodes],
            "down": [[place[node], "empty" if node in empty else "crash"] for node in down],
            "before_j": _joules(scene.energy_before[nodes]),
            "after_j": _joules(scene.energy_after[nodes]),
            "spent_j": _joules(scene.spent[nodes]),
            "steps": steps,
        }
        if not np.array_equal(scene.points, self.network.field.points):
            data["points"] = _metres(scene.points[list(place)])
        return _Round(scene, data, self)

    def _add_spaces(self, rounds: Sequence["_Round"], most: int, most_elements: int) -> None:
        """For as many whole rounds as fit, or else for the nodes nearest the sink in the last."""
        whole = 0
        affordable = most // max(len(own.wanted) for own in rounds)
        for own in reversed(_evenly(rounds, affordable)):
            for holder, key, make in own.wanted:
                if len(self.spaces) >= most or self._elements >= most_elements:
                    break
                if (space := make()) is not None:
                    self._elements += sum(len(part.values) for part in flat_spaces_in(space))
                    holder[key] = len(self.spaces)
                    self.spaces.append(space.to_dict())
            else:
                whole += 1
        if not whole:
            self.notes.append("The replay has spaces only for the last round, and for nodes near the sink.")
        elif whole < len(rounds):
            self.notes.append(
                f"The replay has all spaces for {whole} of the {len(rounds)} rounds that it shows."
            )


class _Round:
    """A round's data, with what each node received and sent, and the spaces that could go with it."""

    def __init__(self, scene: Scene, data: dict[str, Any], editor: _Editor) -> None:
        self.data, self._editor = data, editor
        self.wanted: list[tuple[dict[str, Any], str, Callable[[], Space | None]]] = []
        """Where a space's number goes, and how to get that space. Those nearest the sink come first."""
        self._numbers: dict[Message, int] = {}
        sink, hops = editor.network.count, scene.tree.hops
        data["messages"], data["parts"] = [], {}
        for node in sorted(
            {sink, *scene.parts} & editor.place.keys(),
            key=lambda node: (node != sink, hops[node] or math.inf, node),
        ):
            data["parts"][str(editor.place[node])] = self._part(scene, node, scene.parts[node])
        self.size = len(json.dumps(data, separators=(",", ":")))

    def _part(self, scene: Scene, node: int, part: Part) -> dict[str, Any]:
        editor = self._editor
        at_sink = node == editor.network.count
        saved: dict[str, Any] = {}
        if at_sink:
            newest, known = scene.at_sink
            self.wanted.append((saved, "merged", lambda: newest))
            if known is not None:
                self.wanted.append((saved, "model", lambda: known))
        elif not editor.recorder.collect.collects[node]:
            saved["relays"] = True
        if editor.source and (own := editor.recorder.own_in(part)) is not None:
            saved["own_bytes"] = editor.source.memory_of(own)
            self.wanted.append((saved, "own", partial(editor.source.space_of, own)))
        for key, messages in (("sent", part.sent), ("received", part.combined or part.heard)):
            if messages:
                saved[key] = [self._message(message) for message in messages[:MOST_LISTED]]
                saved[f"all_{key}"] = [len(messages), sum(len(message.payload) for message in messages)]
        return saved

    def _message(self, message: Message) -> int:
        if message not in self._numbers:
            editor, listed = self._editor, self.data["messages"]
            self._numbers[message] = len(listed)
            name = editor.network.traffic.names[message.origin]
            listed.append({"origin": name, "round": message.round, "bytes": len(message.payload)})
            if editor.source and (payload := editor.recorder.payload_in(message)) is not None:
                self.wanted.append((listed[-1], "space", partial(editor.source.space_in, payload)))
        return self._numbers[message]
