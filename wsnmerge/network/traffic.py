"""The fates of messages: one that was created is delivered or lost exactly once."""

from collections.abc import Callable, Sequence

from wsnmerge.network.counters import Counters
from wsnmerge.network.events import Arrived, Composed, Delivered, EventStream, Lost
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.messages import DOWNLINK, Message

LOSSES = ("channel", "collision", "queue", "late", "dead", "no_route", "unsent")


class Traffic:
    def __init__(
        self, field: Placement, ports: Sequence[str], events: EventStream, counters: Counters
    ) -> None:
        self.names, self.ports, self.events = (*field.names, *field.sinks), ports, events
        self.numbers = field.number_of
        self.receivers: list[Callable[[int, int, Message], None]] = [lambda *_: None] * len(ports)
        """For each port, who takes its messages. It is told the node, and the neighbour which sent it."""
        self.tallies = [counters.take(messages=0, delivered=0, lost=dict.fromkeys(LOSSES, 0)) for _ in ports]
        """For each port, what became of its messages."""
        self.largest = [0] * len(ports)
        """For each port, the most bytes that a node has composed at once. Default timings follow it."""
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

    def columns(self, port: int) -> dict[str, int]:
        """Those of summary.csv."""
        tally = self.tallies[port]
        counts = {"messages": tally.messages, "messages_delivered": tally.delivered}
        lost = {f"lost_{cause}": count for cause, count in tally.lost.items()}
        return {**counts, **lost, "max_message_bytes": self.largest[port]}

    def is_under_way(self) -> bool:
        """Whether a message has yet to arrive. A downlink may wait for its node for good, and is left out."""
        return any(message.port != DOWNLINK for message in self._under_way)

    def close(self) -> None:
        """The run is over, and what is still under way never arrives."""
        for message in list(self._under_way):
            self.lose(message.origin, message, "unsent")
