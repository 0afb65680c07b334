"""A node and the server, as applications see them; and the family of users' own applications."""

import inspect
import math
from abc import abstractmethod
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import simpy

from wsnmerge.data.source import Feed
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Kind
from wsnmerge.network.energy.ledger import COMPUTE, SENSE
from wsnmerge.network.environment import Environment, Story
from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.work import Work

MOST_RECORDS = 5_000_000


class Host:
    """One node's sensor and processor, which all its applications share."""

    def __init__(self, number: int, network: Network, feed: Feed | None) -> None:
        self.number, self.network, self.feed, self.mote = number, network, feed, network.settings.mote
        self.active = True
        """Whether it takes part in the strategy's rounds."""
        self.peak_bytes = self.model_bytes = 0
        self.longest_step = 0.0
        self._job: simpy.Event = network.env.done
        """The end of the last step that the processor was given."""
        self._processes: dict[simpy.Event, simpy.Process] = {}

    @property
    def up(self) -> bool:
        return self.network.ledger.up[self.number]

    def own(self, process: simpy.Process) -> simpy.Process:
        """The process runs on this node, and is interrupted when that goes down."""
        self._processes[process] = process
        process.callbacks.append(self._processes.pop)  # type: ignore[arg-type]
        return process

    def go_down(self) -> None:
        for process in self._processes.values():
            self.network.env.stop(process)
        self._job, self.active = self.network.env.done, True

    def sense(self, readings: int, port: int) -> None:
        """Pay for so many readings of the attributes that this node senses."""
        if self.mote:
            each = self.mote.reading_energy(self.feed.sensing(self.number) if self.feed else 1.0)
            self.network.ledger.pay(self.number, SENSE, readings * each, port)

    def seconds(self, work: Work) -> float:
        return self.mote.duration(work) if self.mote else 0.0

    def charge(self, work: Work, port: int) -> float:
        """Pay for work that holds nothing else up. Returns the seconds that it takes."""
        self.peak_bytes = max(self.peak_bytes, work.peak_bytes)
        self.model_bytes = max(self.model_bytes, work.model_bytes)
        joules, seconds = self.network.mac.radio.fusion_energy(work.fused_bits), self.seconds(work)
        if self.mote:
            self.longest_step = max(self.longest_step, seconds)
            joules += self.mote.active * seconds
        self.network.ledger.pay(self.number, COMPUTE, joules, port)
        return seconds

    def compute(self, work: Work, port: int) -> simpy.Event:
        """The end of a step. The processor takes one at a time, in the order of the calls."""
        if self._job.processed:
            self._job = self._begin(work, port)
        else:
            self._job = self.own(self.network.env.start(self._follow(self._job, work, port)))
        return self._job

    def _begin(self, work: Work, port: int) -> simpy.Event:
        env, seconds = self.network.env, self.charge(work, port)
        return env.timeout(seconds) if seconds and self.up else env.done

    def _follow(self, earlier: simpy.Event, work: Work, port: int) -> Story:
        yield earlier
        yield self._begin(work, port)


class Received(NamedTuple):
    """What an inbox holds."""

    payload: bytes
    sender: str
    """The node that wrote it, however many hops it has come."""


class Records(list[tuple[str, float, str, float | str]]):
    """The node, time, name and value of all that one application has recorded."""

    def add(self, node: str, time: float, name: str, value: object) -> None:
        if not isinstance(name, str) or not isinstance(value, Real | np.bool_ | str | None):
            raise TypeError(f"`record` takes a name, and a number or a text, not {name!r} and {value!r}.")
        if len(self) >= MOST_RECORDS:
            raise InputError(f"It has passed the limit of {MOST_RECORDS:,} records. Record less often.")
        shown = value if isinstance(value, str) else math.nan if value is None else float(value)
        self.append((node, time, name, shown))


class Server:
    """What stands behind all sinks. It has mains power, and never fails."""

    def __init__(self, env: Environment, records: Records) -> None:
        self.env, self._records = env, records
        self.inbox = simpy.Store(env)
        """This application's messages that have reached a sink, each with `payload` and `sender`."""

    def record(self, name: str, value: float | str | None) -> None:
        """Add a row to records.csv."""
        self._records.add("server", self.env.now, name, value)


class Node:
    """One node from a boot until it goes down. What it senses, computes and sends is paid for.

    Each method that takes time gives an event to yield. Once the node is down, that never happens.
    """

    def __init__(self, host: Host, port: int, records: Records) -> None:
        self.host, self.number, self.env = host, host.number, host.network.env
        self._network, self._port, self._records = host.network, port, records
        self.up = host.up

    def __repr__(self) -> str:
        return f"<Node {self.name}>"

    @property
    def name(self) -> str:
        return self._network.traffic.names[self.number]

    @property
    def position(self) -> tuple[float, float]:
        """Its x and y in metres."""
        x, y = self._network.links.points[self.number].tolist()
        return x, y

    @property
    def battery(self) -> float:
        """The joules that are left."""
        return self._network.ledger.charge(self.number)

    @property
    def parent(self) -> str | None:
        """Its neighbour toward a sink at this moment; None without a route."""
        parent = self._network.router.next_hop(self.number)
        return None if parent == NO_PARENT else self._network.traffic.names[parent]

    @property
    def neighbours(self) -> list[str]:
        """The running nodes and sinks with which it has a usable link in both directions."""
        network = self._network
        near = network.topology.neighbours(self.number, network.ledger.up)
        star = network.settings.mac.star
        return [network.traffic.names[other] for other in near if other >= network.count or not star]

    @cached_property
    def inbox(self) -> simpy.Store:
        """This application's messages for this node, each with `payload` and `sender`."""
        return simpy.Store(self.env)

    @property
    def active(self) -> bool:
        """While this is false as a round begins, the node sits the strategy out, and only relays."""
        return self.host.active

    @active.setter
    def active(self, active: bool) -> None:
        if self.up:
            self.host.active = bool(active)

    def start(self, story: Story) -> simpy.Process:
        """A process on this node. It is interrupted when the node goes down."""
        return self.host.own(self.env.start(story))

    def sense(self) -> simpy.Event:
        """Take a reading. The event's value has each attribute by name, with None for a missing one."""
        if self.up:
            self.host.sense(1, self._port)
        return self.env.timeout(0, self._reading()) if self.up else self.env.event()

    def compute(self, work: Work) -> simpy.Event:
        """Give the processor a step of work. It takes them one at a time."""
        if not isinstance(work, Work):
            raise TypeError(f"`compute` takes a Work, such as wm.Work(operations=1000), not {work!r}.")
        done = self.host.compute(work, self._port) if self.up else None
        return done if done and self.up else self.env.event()

    def send(self, to: str | None, payload: bytes) -> simpy.Event:
        """Send to a neighbour. The event comes when the radio is done, and tells whether it got through."""
        numbers = self._network.traffic.numbers
        if to is not None and (to not in numbers or to == self.name):
            raise InputError(f"It sends to {to!r}, which is no other node. {suggest(str(to), numbers)}")
        message, done = self._compose(payload, NO_PARENT if to is None else numbers[to])
        if message and to is not None:
            self._network.mac.send(self.number, numbers[to], message)
        elif message:
            self._network.traffic.lose(self.number, message, "no_route")
        return done

    def send_up(self, payload: bytes, *, urgent: bool = False, tag: Any = None) -> simpy.Event:
        """Send to the server, along the routes. The event is that of the first hop.

        An `urgent` message goes ahead in every queue. The `tag` does not travel, and is for statistics.
        """
        message, done = self._compose(payload, self._network.router.next_hop(self.number))
        if message:
            message.urgent, message.tag = urgent, tag
            self._network.send_up(self.number, message)
        return done

    def record(self, name: str, value: float | str | None) -> None:
        """Add a row to records.csv. It is for the experimenter, and costs nothing."""
        self._records.add(self.name, self.env.now, name, value)

    def _compose(self, payload: bytes, to: int) -> tuple[Message | None, simpy.Event]:
        network, done = self._network, self.env.event()
        if not isinstance(payload, bytes | bytearray):
            raise TypeError(f"Only bytes cross a link, and this is a {type(payload).__name__}. Encode it.")
        if 0 <= to < network.count and not (network.mac.always_reachable or network.settings.mac.star):
            fact = f"Under `{network.settings.mac.kind}`, '{network.traffic.names[to]}' sleeps between rounds"
            network.mac.require_reachable(f"{fact} and would miss the message.")
        if not self.up:
            return None, done
        message = Message(
            self.number, bytes(payload), self._port, born=self.env.ticks, round=network.clock.round
        )
        message.on_sent = done.succeed
        network.traffic.create(message)
        return message, done

    def _reading(self) -> dict[str, float | str | None]:
        """The last that the data has for this node, in this round or the one before."""
        if (feed := self.host.feed) is None:
            return {}
        row, round_ = np.full(len(feed.schema.attributes), np.nan), self._network.clock.round
        for each in range(round_, max(round_ - 2, 0), -1):
            taken = feed.recording.taken(each)
            own = taken.of(self.number)
            if past := int(taken.at[own].searchsorted(self.env.now + 1e-6)):
                row = taken.x[own.start + past - 1]
                break
        return {
            attribute.name: None if math.isnan(x) else attribute.values[int(x)] if attribute.values else x
            for attribute, x in zip(feed.schema.attributes, row.tolist(), strict=True)
        }


class Application(Kind, family="application"):
    """SimPy processes that run on every node and on the server, beside each strategy."""

    def __init_subclass__(cls, **options: Any) -> None:
        for name in ("run", "serve"):
            method = vars(cls).get(name)
            if inspect.isfunction(method) and not inspect.isgeneratorfunction(inspect.unwrap(method)):
                raise TypeError(
                    f"`{cls.__name__}.{name}` must be a generator. Let it `yield` events, such as a timeout."
                )
        super().__init_subclass__(**options)

    @abstractmethod
    def run(self, node: Node) -> Story:
        """A node's life. It is started at each boot, and interrupted at a death or a crash."""

    def serve(self, server: Server) -> Story:
        """The server's part, if there is one. It is started once."""
        yield from ()
