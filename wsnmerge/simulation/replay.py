"""Recording a run's replay, thinned until its page is small enough to send. `results/replay.py` reads it."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.recording import NO_EVENT
from wsnmerge.network.events import Arrived, Lost, Restarted, Stopped
from wsnmerge.network.messages import COLLECT, ROUTING, Message
from wsnmerge.simulation.events import Absorbed, Combined, RoundBegan, RoundEnded, Trained
from wsnmerge.simulation.run import Simulation
from wsnmerge.spaces.mixture.mixture import elements_in
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.merge.exchange import SpaceExchange

MOST_NODES = 2000
MOST_ROUNDS = 48
MOST_STEPS = 300
"""In one round."""
MOST_LISTED = 100
"""Of the messages that one node received or sent in a round. Further ones are only counted."""
TRAFFIC_BYTES, MOST_SPACES, MOST_ELEMENTS = 1_800_000, 2400, 120_000
"""All strategies share these."""
_PAUSE = 0.01
"""After this share of the period, an event starts a new step in any case."""
_PAUSE_AFTER_ALARM = 1.0
"""Seconds. A step shows the time of its last event, and that of an alarm matters."""


class _Event(NamedTuple):
    """A hop, whose `detail` is its port, or a mark at a node."""

    time: float
    kind: str
    node: int
    detail: str = ""
    sender: int | None = None
    size: int = 0


@dataclass
class _Part:
    """What one node, or the server behind the sinks, did in a round's wave."""

    own: Any = None
    heard: list[Message] = field(default_factory=list)
    combined: list[Message] = field(default_factory=list)
    sent: list[Message] = field(default_factory=list)


class _Spaced:
    """At most `most` of the scenes that it is given: the first, and others at equal intervals."""

    def __init__(self, most: int) -> None:
        self.most, self.seen, self.stride = most, 0, 1
        self.kept: list[_Scene] = []

    def add(self, scene: "_Scene") -> None:
        if self.seen % self.stride == 0:
            self.kept.append(scene)
        if len(self.kept) > self.most:
            self.kept, self.stride = self.kept[::2], 2 * self.stride
        self.seen += 1


class Recorder:
    """Of a long run it keeps some evenly spaced rounds, some with deaths or alarms, and the last."""

    def __init__(self, simulation: Simulation, strategies: int) -> None:
        self.collect, self.network, self.alarms = simulation.collect, simulation.network, simulation.alarms
        exchange = simulation.exchange.unwrapped
        site, rounds = simulation.world.field, simulation.world.rounds
        self.source: SpaceExchange[Any] | None = exchange if isinstance(exchange, SpaceExchange) else None
        """The strategy's own exchange, if its messages are spaces."""
        self.nodes = np.sort(np.argsort(site.sink_distances, kind="stable")[:MOST_NODES]).tolist()
        self.place = {n: at for at, n in enumerate([*self.nodes, *range(len(site.names), len(site.points))])}
        """The replay's numbers for the nodes that it shows, and for the sinks."""
        self.room = TRAFFIC_BYTES // strategies
        most = min(max(self.room // (100 * len(site.names)), 3), MOST_ROUNDS)  # Some 100 B a node and round.
        self._regular = _Spaced(rounds if rounds <= most else most // 3)
        self._with_deaths, self._with_alarms = _Spaced(most // 3), _Spaced(most // 3)
        self._events: list[_Event] = []
        on = simulation.events.on
        on(RoundBegan, self._begin_round)
        on(Trained, lambda event: self._keep_own(event.node, event.own))
        on(Combined, self._combined)
        on(Arrived, self._arrived)
        on(Lost, self._lost)
        on(Stopped, lambda event: self._mark(event.cause, event.node, time=event.time))
        on(Restarted, lambda event: self._mark("recover", event.node))
        on(Absorbed, lambda event: self._scene.parts[self.network.count].combined.extend(event.received))
        on(RoundEnded, self._end_round)

    def _begin_round(self, began: RoundBegan) -> None:
        self._scene = _Scene(self, began.round)
        self._alarms_seen = len(self.alarms.detection.alarms) if self.alarms else 0

    def _end_round(self, ended: RoundEnded) -> None:
        clock, events, self._events = self.network.clock, self._events, []
        if self.alarms:
            for alarm in self.alarms.detection.alarms[self._alarms_seen :]:
                kind = "false alarm" if alarm.event == NO_EVENT else "alarm"
                time = min(alarm.raised - clock.start(), clock.period)
                events.append(_Event(time, kind, alarm.node, self.alarms.place))
        self._scene.end(events, ended.accuracy)
        self._regular.add(self._scene)
        kinds = {event.kind for event in events}
        if "empty" in kinds:
            self._with_deaths.add(self._scene)
        if kinds & {"alarm", "false alarm"}:
            self._with_alarms.add(self._scene)

    def _keep_own(self, node: int, own: Any) -> None:
        """Without any readings that go with it for the sink's alarms."""
        reports = self.alarms and self.alarms.place == "sink"
        self._scene.parts[node].own = own[0] if reports and own else own

    def _combined(self, event: Combined) -> None:
        self._keep_own(event.message.origin, event.own)
        part = self._scene.parts[event.message.origin]
        part.sent.append(event.message)
        if event.message.last:
            part.combined += event.received

    def _arrived(self, event: Arrived) -> None:
        network, (node, sender, message) = self.network, event
        if message.port != ROUTING:
            time, port = network.clock.into_round(), network.traffic.ports[message.port]
            self._events.append(_Event(time, "hop", node, port, sender, len(message.payload)))
        if message.port == COLLECT:
            self._scene.parts[min(node, network.count)].heard.append(message)

    def _lost(self, event: Lost) -> None:
        if event.message.port != ROUTING:
            self._mark("lose", event.node, event.cause)

    def _mark(self, kind: str, node: int, detail: str = "", time: float | None = None) -> None:
        when = self.network.env.now if time is None else time
        start = (self._scene.number - 1) * self.network.clock.period
        self._events.append(_Event(max(when - start, 0.0), kind, node, detail))

    def edited(self, sharing: int) -> tuple[dict[str, Any], list[str]]:
        """This strategy's part of the replay, and notes on what that leaves out. So many share the spaces."""
        recorded = {*self._regular.kept, *self._with_deaths.kept, *self._with_alarms.kept, self._scene}
        scenes = sorted(recorded, key=lambda scene: scene.number)
        size = sum(len(json.dumps(scene.write(), separators=(",", ":"))) for scene in scenes)
        kept = _evenly(scenes, len(scenes) * self.room // size)
        played, count, notes = self._scene.number, self.network.count, []
        spaces, whole = _add_spaces(kept, sharing) if self.source else ([], len(kept))
        if count > MOST_NODES:
            notes.append(f"The replay shows the {MOST_NODES:,} of {count:,} nodes nearest to a sink.")
        if len(kept) < played:
            notes.append(f"The replay shows {len(kept):,} of the {played:,} rounds.")
        if any(scene.is_joined for scene in scenes):
            notes.append(
                "In busy rounds of the replay, one step shows several hops that followed each other."
            )
        if not whole:
            notes.append("The replay has spaces only for the last round, and for nodes near the sink.")
        elif whole < len(kept):
            notes.append(f"The replay has all spaces for {whole} of the {len(kept)} rounds that it shows.")
        return {"rounds_run": played, "rounds": [scene.data for scene in kept], "spaces": spaces}, notes


class _Scene:
    """One round. Most are let go, so it is written out only after the run."""

    def __init__(self, recorder: Recorder, number: int) -> None:
        self._recorder, self._network, self.number = recorder, recorder.network, number
        ledger = recorder.network.ledger
        self._before, self._spent = ledger.remaining(), ledger.spent.sum(axis=0)
        empty = set(np.flatnonzero(ledger.empty).tolist())
        self._down = {n: "empty" if n in empty else "crash" for n in recorder.place if not ledger.up[n]}
        self.parts: defaultdict[int, _Part] = defaultdict(_Part)
        self.wanted: list[tuple[dict[str, Any], str, Callable[[], Space | None]]] = []
        """Where a space's number goes, and how to get that space. Those nearest the sink come first."""
        self._numbers: dict[Message, int] = {}

    def end(self, events: list[_Event], accuracy: float) -> None:
        ledger, source = self._network.ledger, self._recorder.source
        self._events, self._accuracy = events, accuracy
        self._tree, self._points = self._recorder.collect.wave.tree, self._network.links.points.copy()
        self._after, self._spent = ledger.remaining(), ledger.spent.sum(axis=0) - self._spent
        self._merged, self._model = (source.newest, source.remembered) if source else (None, None)

    def write(self) -> dict[str, Any]:
        place, nodes, tree = self._recorder.place, self._recorder.nodes, self._tree
        self.data: dict[str, Any] = {
            "round": self.number,
            "accuracy": None if math.isnan(self._accuracy) else self._accuracy,
            "parents": [place.get(tree.parents[node], -1) for node in nodes],
            "down": [[place[node], cause] for node, cause in self._down.items()],
            "before_j": _joules(self._before[nodes]),
            "after_j": _joules(self._after[nodes]),
            "spent_j": _joules(self._spent[nodes]),
            "steps": self._steps(),
            "messages": [],
        }
        if not np.array_equal(self._points, self._network.field.points):
            self.data["points"] = _metres(self._points[list(place)])
        others = sorted(self.parts.keys() & nodes, key=lambda node: (tree.hops[node] or math.inf, node))
        self.data["parts"] = {str(place[node]): self._part(node) for node in (self._network.count, *others)}
        return self.data

    def _steps(self) -> list[dict[str, Any]]:
        place = self._recorder.place
        shown = [e for e in self._events if e.node in place and (e.sender is None or e.sender in place)]
        groups = _causal_steps(shown, self._network.clock.period)
        size = max(math.ceil(len(groups) / MOST_STEPS), 1)
        while True:
            joined = (chain(*groups[start : start + size]) for start in range(0, len(groups), size))
            steps, self.is_joined = [_written(list(step), place) for step in joined], size > 1
            if len(steps) < 2 or len(json.dumps(steps)) <= self._recorder.room / 2:
                return steps
            size *= 2

    def _part(self, node: int) -> dict[str, Any]:
        part, source, saved = self.parts[node], self._recorder.source, dict[str, Any]()
        if node == self._network.count:
            self.wanted.append((saved, "merged", lambda: self._merged))
            if self._model is not None:
                self.wanted.append((saved, "model", lambda: self._model))
        elif not self._recorder.collect.collects[node]:
            saved["relays"] = True
        if source and part.own is not None:
            saved["own_bytes"] = source.carrier.memory(part.own)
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


def edited(recorders: Mapping[str, Recorder]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The replay's data, and for each strategy the notes on what it leaves out."""
    with_spaces = sum(recorder.source is not None for recorder in recorders.values())
    strategies, notes = {}, {}
    for name, recorder in recorders.items():
        strategies[name], notes[name] = recorder.edited(with_spaces)
    network, shown = recorder.network, list(recorder.place)  # All have the same site.
    data = {
        "period_s": network.clock.period,
        "names": [network.traffic.names[node] for node in shown],
        "nodes": len(recorder.nodes),
        "points": _metres(network.field.points[shown]),
        "capacity_j": _joules(network.ledger.capacities[recorder.nodes]),
        "strategies": strategies,
    }
    return data, notes


def _add_spaces(scenes: Sequence[_Scene], sharing: int) -> tuple[list[dict[str, Any]], int]:
    """Those of as many whole rounds as fit, or else of the nodes nearest the sink in the last; and how many
    rounds are whole."""
    spaces, most, elements = list[dict[str, Any]](), MOST_SPACES // sharing, 0
    chosen = _evenly(scenes, most // max(len(scene.wanted) for scene in scenes))
    for whole, scene in enumerate(reversed(chosen)):
        for holder, key, make in scene.wanted:
            if len(spaces) >= most or elements >= MOST_ELEMENTS // sharing:
                return spaces, whole
            if (space := make()) is not None:
                elements += elements_in(space)
                holder[key] = len(spaces)
                spaces.append(space.to_dict())
    return spaces, len(chosen)


def _causal_steps(events: list[_Event], period: float) -> list[list[_Event]]:
    """A node acts one step after whatever happened to it. In real time, a wave would pass unseen."""
    steps: list[list[_Event]] = []
    touched, pause = set[int](), _PAUSE * period
    for event in sorted(events, key=lambda event: event.time):
        if not steps or event.sender in touched or event.time - steps[-1][0].time > pause:
            steps.append([])
            touched, pause = set(), _PAUSE * period
        steps[-1].append(event)
        if event.detail == "alarm":
            pause = min(pause, _PAUSE_AFTER_ALARM)
        if event.kind != "lose":
            touched.add(event.node)
    return steps


def _written(step: Sequence[_Event], place: Mapping[int, int]) -> dict[str, Any]:
    """With equal events counted together."""
    hops: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
    for event in step:
        if event.sender is not None:
            hops[place[event.sender], place[event.node], event.detail].append(event.size)
    marks = Counter((event.kind, place[event.node], event.detail) for event in step if event.sender is None)
    return {
        "time_s": round(step[-1].time, 6),
        "hops": [[*link, len(sizes), sum(sizes)] for link, sizes in hops.items()],
        "marks": [[*mark, count] for mark, count in marks.items()],
    }


def _evenly(scenes: Sequence[_Scene], count: int) -> list[_Scene]:
    """At most so many, ending with the last."""
    chosen = np.unique(np.rint(np.linspace(len(scenes) - 1, 0, min(max(count, 1), len(scenes)))))
    return [scenes[int(index)] for index in chosen]


def _metres(points: Floats) -> list[list[float]]:
    return [[round(x, 2), round(y, 2)] for x, y in points.tolist()]


def _joules(energy: Floats) -> list[float | None]:
    return [float(f"{joules:.5g}") if math.isfinite(joules) else None for joules in energy.tolist()]
