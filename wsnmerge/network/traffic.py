"""The fates of messages: one that was created is delivered or lost exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wsnmerge.network.counters import Counters
from wsnmerge.network.events import Arrived, Composed, Delivered, EventStream, Lost
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.messages import DOWNLINK, Message, Receiver

LOSSES = ("channel", "collision", "queue", "late", "dead", "no_route", "unsent")


@dataclass
class Tally:
    """What became of the messages of one port."""

    messages: int = 0
    delivered: int = 0
    lost: dict[str, int] = field(default_factory=lambda: dict.fromkeys(LOSSES, 0))

    def columns(self) -> dict[str, int]:
        lost = {f"lost_{cause}": count for cause, count in self.lost.items()}
        return {"messages": self.messages, "messages_delivered": self.delivered, **lost}


class Traffic:
    def __init__(
        self, field: Placement, ports: Sequence[str], events: EventStream, counters: Counters
    ) -> None:
        self.names, self.ports, self.events = (*field.names, *field.sinks), ports, events
        self.numbers = field.number_of
        self.receivers: list[Receiver] = [lambda *_: None] * len(ports)
        """For each port, who takes its messages."""
        self.tallies = [counters.keep(Tally()) for _ in ports]
        self.largest = [0] * len(ports)
        """For each port, the most bytes that a node has composed at once."""
        self.counters, self.on_air = counters, counters.take(bytes=0, transmissions=0)
        """Transmissions are the frames on air that carried a message or a part of one, repeats included."""
        self.last_frame = 0
        """The tick of the latest frame."""
        self._under_way: dict[Message, None] = {}

    def create(self, message: Message, whole: int = 0) -> None:
        """`whole` is the size of all the messages that a node has composed with this one."""
        self.tallies[message.port].messages += 1
        self.largest[message.port] = max(self.largest[message.port], len(message.payload), whole)
        self._under_way[message] = None
        if Composed in self.events:
            self.events.emit(Composed(message))

    def arrive(self, node: int, sender: int, message: Message) -> None:
        """Hand a message that has crossed a link to its port."""
        if Arrived in self.events:
            self.events.emit(Arrived(node, sender, message))
        self.receivers[message.port](node, sender, message)

    def deliver(self, node: int, message: Message) -> None:
        self.tallies[message.port].delivered += 1
        self._under_way.pop(message, None)
        if Delivered in self.events:
            self.events.emit(Delivered(node, message))

    def lose(self, node: int, message: Message, cause: str) -> None:
        self.tallies[message.port].lost[cause] += 1
        self._under_way.pop(message, None)
        self.events.emit(Lost(node, message, cause))
        message.sent()

    def is_under_way(self) -> bool:
        """Whether a message has yet to arrive. A downlink may wait for its node for good, and is left out."""
        return any(message.port != DOWNLINK for message in self._under_way)

    def close(self) -> None:
        """The run is over, and what is still under way never arrives."""
        for message in list(self._under_way):
            self.lose(message.origin, message, "unsent")
