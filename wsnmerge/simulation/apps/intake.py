"""What reaches the sinks of the nodes' contributions. A strategy sees all sinks as one."""

from collections import Counter
from collections.abc import Iterable

from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.simulation.apps.reuse import Reuse
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio


def contributors(messages: Iterable[Message]) -> set[int]:
    """The nodes whose contributions are inside. A message's tag nests its own node and its parts' tags."""
    found: set[int] = set()
    tags = [message.tag for message in messages]
    while tags:
        if isinstance(tag := tags.pop(), int):
            found.add(tag)
        elif tag:
            tags += tag
    return found


class Intake:
    def __init__(self, network: Network, reuse: Reuse | None) -> None:
        self.number, self.clock, self.traffic = network.count, network.clock, network.traffic
        self.reuse = reuse
        self.made: Counter[int] = Counter()
        """The contributions that nodes made in each round."""
        self.delivered: Counter[int] = Counter()
        """Those of them that are in, even if they came in a later round."""
        self._all = network.counters.take(made=0, delivered=0, arrivals=0, latency=0.0)
        self._inbox: list[Message] = []

    def expect(self, round_: int, contributions: int) -> None:
        self.made[round_] += contributions
        self._all.made += contributions

    def receive(self, sink: int, message: Message) -> None:
        self._inbox.append(message)
        self.traffic.deliver(sink, message)
        count = len(contributors([message]))
        self._all.arrivals += count
        self._all.latency += count * self.clock.env.since(message.born)
        if not self.reuse:
            self._count(message.round, count)

    def take(self, contributing: set[int]) -> list[Message]:
        """End a round in which these nodes contributed. Returns the messages to absorb."""
        received, self._inbox = self._inbox, []
        if self.reuse:
            received = self.reuse.complete(self.number, received)
            self._count(self.clock.round, len(contributors(received) & contributing))
        return received

    def report(self, record: Record) -> None:
        record.summary["delivery_ratio"] = ratio(self._all.delivered, self._all.made)
        record.summary["latency_s"] = ratio(self._all.latency, self._all.arrivals)
        rounds = record.rounds["round"].tolist()
        record.rounds["delivery_ratio"] = [ratio(self.delivered[each], self.made[each]) for each in rounds]

    def _count(self, round_: int, delivered: int) -> None:
        self.delivered[round_] += delivered
        self._all.delivered += delivered
