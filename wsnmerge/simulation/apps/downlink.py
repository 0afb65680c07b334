"""The sink's message on its way down the tree."""

from collections.abc import Callable, Sequence
from functools import partial

from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.network.network import Network
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.host import Host
from wsnmerge.strategies.base import Exchange, Work


class Downlink(App):
    """It opens the next round. Under `timing: rounds` it takes no time, unless the MAC holds it back."""

    port = DOWNLINK

    def __init__(self, network: Network, hosts: Sequence[Host], exchange: Exchange) -> None:
        super().__init__(network, hosts)
        self.exchange = exchange
        self.on_heard: list[Callable[[int], None]] = []
        """Each is told of a node that has taken the sink's message in."""
        self.window = 0.0
        """The seconds at the start of this round that are left to the downlink."""
        self.size = 0
        """The bytes of the sink's last message."""
        self._next: bytes | None = None
        self._listening: dict[int, int] = {}
        """The parent of each node that waits for it."""

    def send(self, payload: bytes) -> None:
        """The sink has something to say at the end of a round."""
        self.size = len(payload)
        if self.clock.continuous or self.mac.holds_downlinks:
            self._next = payload
            return
        tree = self.network.tree
        holders = list(tree.sinks)
        for node in holders:
            if children := tree.children[node]:
                reached = self.mac.multicast(node, children, len(payload), confirmed=True)
                holders += reached
                for child in reached:
                    self._hear(child, payload)

    def begin_round(self) -> None:
        payload, self._next, self.window = self._next, None, 0.0
        if payload is None:
            return
        tree = self.network.tree
        # Each level may be as slow as its largest family.
        families = [0] * tree.depth
        for node in tree.order:
            level = tree.hops[node] - 1
            families[level] = max(families[level], len(tree.children[tree.parents[node]]))
        needed = sum(self.mac.time_to_reach(peers, len(payload)) for peers in families)
        self.window = min(needed, self.clock.period / 2)
        self._listening = {node: tree.parents[node] for node in tree.order if self.hosts[node].up}
        for node, parent in self._listening.items():
            self.mac.expect(node, [parent])
        self.clock.after(self.window, self._close)
        for sink in tree.sinks:
            self._pass_on(sink, payload)

    def receive(self, node: int, sender: int, message: Message) -> None:
        self.traffic.deliver(node, message)
        self._pass_on(node, message.payload)
        if node in self._listening:
            self.mac.release(node, [self._listening.pop(node)])
        self._hear(node, message.payload)

    def _pass_on(self, node: int, payload: bytes) -> None:
        if children := self.network.tree.children[node]:
            copies = [Message(node, payload, DOWNLINK) for _ in children]
            for copy in copies:
                self.traffic.create(copy)
            self.mac.send_to_each(node, children, copies)

    def _hear(self, node: int, payload: bytes) -> None:
        work = Work()
        self.exchange.hear(node, payload, work)
        self.hosts[node].compute(work, partial(self._heard, node))

    def _heard(self, node: int) -> None:
        for tell in self.on_heard:
            tell(node)

    def _close(self, _: None) -> None:
        while self._listening:
            node, parent = self._listening.popitem()
            self.mac.release(node, [parent])
