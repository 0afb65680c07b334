"""The one stream of what happens in a run, and the network's part of it. Nodes are numbers here."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from wsnmerge.network.messages import Message

E = TypeVar("E")


class EventStream(dict[type, list[Callable[[Any], object]]]):
    """Handlers by the type of event. A hot path asks `Type in events` before it builds one."""

    def on(self, kind: type[E], handler: Callable[[E], object]) -> None:
        self.setdefault(kind, []).append(handler)

    def emit(self, event: object) -> None:
        for handler in self.get(type(event), ()):
            handler(event)


class Composed(NamedTuple):
    message: Message


class Arrived(NamedTuple):
    """A whole message has reached a neighbour."""

    node: int
    sender: int
    message: Message


class Delivered(NamedTuple):
    """An application has taken a message in."""

    node: int
    message: Message


class Lost(NamedTuple):
    node: int
    message: Message
    cause: str


class FrameSent(NamedTuple):
    node: int
    peer: int
    size: int
    details: dict[str, int] | None = None


class FrameReceived(NamedTuple):
    node: int
    peer: int
    size: int


class Rerouted(NamedTuple):
    """A node has a new route, or with NO_PARENT none."""

    node: int
    parent: int


class Moved(NamedTuple):
    """Nodes have been on their way for so many seconds, and now stand at their new places."""

    seconds: float


class Stopped(NamedTuple):
    """A node has gone down, perhaps in the middle of a frame. Forget what it held, and send nothing."""

    node: int
    cause: Literal["empty", "crash"]
    time: float


class Restarted(NamedTuple):
    node: int
