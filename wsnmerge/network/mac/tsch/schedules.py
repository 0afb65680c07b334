"""Who may send, and who listens, in which slot.

A slot is known by its number since the run began. A *cell* is a slot that recurs, with an offset into the
sequence of channels.
"""

from collections import defaultdict

from wsnmerge.network.events import Rerouted
from wsnmerge.network.messages import BROADCAST
from wsnmerge.network.routing.tree import NO_PARENT


class Minimal:
    """RFC 8180: one cell for all, in which a node sends or else listens. `Orchestra` answers the same."""

    def __init__(self, length: int) -> None:
        self.length = length
        """The slots from one cell toward a neighbour to the next."""
        self.listening = 1 / length
        """The share of slots in which an idle node listens."""
        self.beacon_slots = length
        """The number of slots that hold one cell in which a beacon may be sent, on average."""

    def cell(self, to: int, slot: int) -> tuple[int, int]:
        """The first slot from `slot` on in which to send to a neighbour or BROADCAST, and its offset."""
        return slot + -slot % self.length, 0

    def tuned(self, node: int, slot: int) -> int | None:
        """The offset on which a node listens for data in a slot, unless it sends."""
        return None if slot % self.length else 0

    def after_backoff(self, node: int, slot: int, cells: int) -> int:
        """The slot that follows the next so many in which the node could send."""
        return slot + cells * self.length + 1


class Orchestra:
    """Each node works its cells out from its own address and its parent's, in three slotframes.

    Where cells fall together, it listens for its parent's beacon, else for unicasts, else for broadcasts.
    """

    BEACONS, COMMON = 397, 31
    COMMON_OFFSET, FIRST_UNICAST_OFFSET = 1, 2

    def __init__(self, length: int, nodes: int, sinks: int) -> None:
        self.length, self.beacon_slots = length, 1
        # The first sink has the address 1.
        self.addresses = [*range(2, nodes + 2), 1, *range(nodes + 2, nodes + sinks + 1)]
        self.listening = 1 - (1 - 1 / self.BEACONS) * (1 - 1 / length) * (1 - 1 / self.COMMON)
        self.parents, self.beacon_cells = [NO_PARENT] * (nodes + sinks), [-1] * (nodes + sinks)
        self.children: defaultdict[int, set[int]] = defaultdict(set)

    def follow(self, route: Rerouted) -> None:
        node, parent = route
        self.children[self.parents[node]].discard(node)
        self.children[parent].add(node)
        self.parents[node] = parent
        self.beacon_cells[node] = -1 if parent == NO_PARENT else self.addresses[parent] % self.BEACONS

    def cell(self, to: int, slot: int) -> tuple[int, int]:
        if to == BROADCAST:
            return slot + -slot % self.COMMON, self.COMMON_OFFSET
        address = self.addresses[to]
        return slot + (address - slot) % self.length, address + self.FIRST_UNICAST_OFFSET

    def tuned(self, node: int, slot: int) -> int | None:
        if slot % self.BEACONS == self.beacon_cells[node]:
            return None
        if (slot - self.addresses[node]) % self.length == 0:
            return self.addresses[node] + self.FIRST_UNICAST_OFFSET
        return None if slot % self.COMMON else self.COMMON_OFFSET

    def after_backoff(self, node: int, slot: int, cells: int) -> int:
        """The cells toward the parent and the children count, and the common one."""
        peers = [peer for peer in (self.parents[node], *self.children[node]) if peer != NO_PARENT]
        places = {self.addresses[peer] % self.length for peer in peers}
        while cells:
            slot += 1
            cells -= slot % self.length in places or slot % self.COMMON == 0
        return slot + 1
