"""The sink's message on its way down the tree."""

from wsnmerge.network.environment import Story
from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.events import Heard
from wsnmerge.simulation.node import Node
from wsnmerge.work import Work


class DownlinkApp(App):
    """It opens the round after the one in which the sink wrote it, and keeps to the tree of that moment."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, DOWNLINK)
        self.next: bytes | None = None
        """What the sink has to say."""
        self.window = 0.0
        """The seconds at the start of this round that are left to the downlink."""
        self._listening: dict[int, int] = {}
        """The parent of each node that waits for it."""

    def begin_round(self) -> None:
        payload, self.next, self.window = self.next, None, 0.0
        if payload is None:
            return
        tree = self._tree = self.network.tree
        # Each level may be as slow as its largest family.
        families = [0] * tree.depth
        for node in tree.order:
            level = tree.hops[node] - 1
            families[level] = max(families[level], len(tree.children[tree.parents[node]]))
        needed = sum(self.mac.time_to_reach(peers, len(payload)) for peers in families)
        self.window = min(needed, self.clock.period / 2)
        self.env.start(self._descend(payload))

    def receive(self, node: int, sender: int, message: Message) -> None:
        self.traffic.deliver(node, message)
        self.send_to_each(node, self._tree.children[node], message.payload)
        if node in self._listening:
            self.mac.release(node, [self._listening.pop(node)])
        hearer = self.node(node)
        hearer.start(self._take_in(hearer, message.payload))

    def _descend(self, payload: bytes) -> Story:
        """Nodes listen for it until they have it, or the window ends."""
        tree = self._tree
        self._listening = {node: tree.parents[node] for node in tree.order if self.hosts[node].up}
        for node, parent in self._listening.items():
            self.mac.expect(node, [parent])
        window = self.env.timeout(self.window)
        for sink in tree.sinks:
            if self.network.ledger.up[sink]:  # The tree keeps one that has failed until it is repaired.
                self.send_to_each(sink, tree.children[sink], payload)
        yield window
        while self._listening:
            node, parent = self._listening.popitem()
            self.mac.release(node, [parent])

    def _take_in(self, node: Node, payload: bytes) -> Story:
        work = Work()
        self.exchange.hear(node.number, payload, work)
        yield node.compute(work)
        self.events.emit(Heard(node.number))
