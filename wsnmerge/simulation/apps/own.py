"""Users' applications at work. Their processes are watched, so that a mistake is named and ends the run."""

import math
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import simpy
from simpy.events import NORMAL, EventPriority

from wsnmerge.errors import InputError
from wsnmerge.network.environment import Environment, Story
from wsnmerge.network.events import Restarted
from wsnmerge.network.messages import Message
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.node import Node, Received, Server

STEPS_AT_ONCE, STEPS_A_NODE = 1_000_000, 200
"""How often processes may use a node or the environment without time passing: in all, and per node."""
_NOT_THEIRS = Path(__file__).parents[2], Path(simpy.__file__).parent


class _Spinning(BaseException):
    """No `except Exception` in the loop can swallow it."""


class _Owner(NamedTuple):
    application: str
    node: Node | None
    """None for the server."""

    @property
    def is_down(self) -> bool:
        return self.node is not None and not self.node.up


class WatchedEnvironment(Environment):
    """It knows whose each process is, also of those that they start themselves."""

    def __init__(self, nodes: int) -> None:
        self._owners: dict[simpy.Event | None, _Owner] = {}
        self._most = STEPS_AT_ONCE + STEPS_A_NODE * nodes
        self._steps = self._counted_at = 0
        super().__init__()

    @property
    def now(self) -> float:
        self.count_step()
        return super().now

    def schedule(self, event: simpy.Event, priority: EventPriority = NORMAL, delay: float = 0) -> None:
        if self.active_process is not event:  # A process that has ended schedules itself.
            self.count_step()
        if delay != math.inf:
            super().schedule(event, priority, float(delay))  # A short NumPy number would overflow in ticks.

    def process(self, generator: Story) -> simpy.Process:
        owner = self._owners.get(self.active_process)
        return self.start_for(owner, generator) if owner else self.start(generator)

    def start_for(self, owner: _Owner, story: Story) -> simpy.Process:
        process = simpy.Process(self, self._watched(owner, story))
        self._owners[process] = owner
        if owner.node:
            owner.node.host.own(process)
        process.callbacks.append(partial(self._ended, process.callbacks, len(process.callbacks) + 1))
        return process

    def count_step(self) -> None:
        if self.active_process in self._owners:
            self._steps = self._steps + 1 if self._counted_at == self.ticks else 0
            self._counted_at = self.ticks
            if self._steps > self._most:
                self._steps = 0
                raise _Spinning

    def _watched(self, owner: _Owner, story: Story) -> Story:
        """The same story, with each yield checked. An event that has happened resumes it without SimPy."""
        resume: Any = story.send
        value: object = None
        if owner.is_down:
            return
        while True:
            try:
                event = resume(value)
            except StopIteration as end:
                return end.value
            if isinstance(value, simpy.Interrupt) and owner.is_down:
                return story.close()  # It may tidy up after the interrupt, but not live on.
            try:
                self.count_step()
                if not isinstance(event, simpy.Event):
                    raise TypeError(f"It yielded {event!r}, which is no event.")
                resume, value = story.send, (yield event)
            except (Exception, _Spinning) as error:
                resume, value = story.throw, error

    def _ended(self, callbacks: list[Any], ours: int, process: simpy.Event) -> None:
        owner, error = self._owners.pop(process), process.value
        if process.ok or (isinstance(error, simpy.Interrupt) and owner.is_down):
            process.defused = True
        elif not isinstance(error, Exception | _Spinning):
            raise error  # type: ignore[misc]
        elif len(callbacks) == ours or isinstance(error, _Spinning):  # Or else it is raised in who waits.
            raise failure(error, owner, self.now) from error


def failure(error: BaseException, owner: _Owner, time: float) -> InputError:
    if isinstance(error, _Spinning):
        what = "It loops without letting time pass. Let it yield a timeout above 0, or wait for a message."
    else:
        what = error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, _NOT_THEIRS))]
    file, line = (theirs[-1].filename, theirs[-1].lineno) if theirs else (None, None)
    where = f"node '{owner.node.name}'" if owner.node else "the server"
    message = f"The application '{owner.application}' failed on {where} at {time:,.9g} s. {what}"
    return InputError(message, file, line, f"applications.{owner.application}")


class _WatchedNode(Node):
    def __getattribute__(self, name: str) -> Any:
        if name in ("parent", "battery", "active", "neighbours", "position", "inbox", "compute"):
            super().__getattribute__("env").count_step()
        return super().__getattribute__(name)

    def start(self, story: Story) -> simpy.Process:
        return self.env.process(story)


class OwnApp(App):
    node_class = _WatchedNode
    env: WatchedEnvironment

    def __init__(
        self, context: Context, name: str, run: Callable[[Node], Story], serve: Callable[[Server], Story]
    ) -> None:
        super().__init__(context, context.network.traffic.ports.index(name))
        self.name, self._run, self._serve = name, run, serve
        self.server = Server(self.env, self.records)
        self.events.on(Restarted, lambda restarted: self._boot(restarted.node))

    def start(self) -> None:
        """At the beginning of the run."""
        self.env.start_for(_Owner(self.name, None), self._serve(self.server))
        for host in self.hosts:
            self._boot(host.number)

    def _boot(self, number: int) -> None:
        if number < len(self.hosts) and (node := self.node(number)).up:
            self.env.start_for(_Owner(self.name, node), self._run(node))

    def receive(self, node: int, sender: int, message: Message) -> None:
        if message.hops and node < len(self.hosts):
            self.network.send_up(node, message)
            return
        self.traffic.deliver(node, message)
        reader = self.node(node) if node < len(self.hosts) else self.server
        reader.inbox.put(Received(message.payload, self.traffic.names[message.origin]))

    def report(self, record: Record) -> None:
        """The columns and the table are those of all applications together."""
        tally, summary = self.traffic.tallies[self.port], record.summary
        energy = self.network.ledger.paid_for(self.port).sum()
        own = {"energy_j": energy, "messages": tally.messages, "messages_delivered": tally.delivered}
        for name, value in own.items():
            summary[f"application_{name}"] = summary.get(f"application_{name}", 0) + value
        rows = record.extras["records"].to_numpy().tolist() if "records" in record.extras else []
        rows += [(self.name, *row) for row in self.records]
        table = pd.DataFrame(rows, columns=["application", "node", "time_s", "name", "value"])
        record.extras["records"] = table.sort_values("time_s", kind="stable")
