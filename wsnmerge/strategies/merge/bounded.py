"""Footprints in a fixed amount of memory."""

from collections import defaultdict
from collections.abc import Sequence

from wsnmerge.errors import InputError
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Stream
from wsnmerge.spaces.sketch.bounded import BoundedNode, node_bytes
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.strategies.base import Deployment, Work
from wsnmerge.strategies.merge.settings import Pooling
from wsnmerge.strategies.merge.sketch import SketchCarrier, SketchExchange


class BoundedExchange(SketchExchange):
    """Nodes that work as the C library does."""

    def __init__(self, settings: Pooling, deployment: Deployment, carrier: SketchCarrier) -> None:
        super().__init__(settings, deployment, carrier)
        assert settings.max_elements is not None and carrier.budget
        self._budget, self._most = carrier.budget, settings.max_elements
        if self._most < (fewest := 3 * len(self.schema.classes)):
            raise InputError(f"A node needs 3 elements a class. Write {fewest} or more.", key="max_elements")
        lacking = {"scheme": settings.scheme != Stream(), "growth": settings.growth, "missing": carrier.skips}
        for key in filter(lacking.get, lacking):
            advice = f"The C library that `max_elements` follows has no `{key}`. Leave one of them out."
            raise InputError(advice, key=key)
        room = self._budget - len(self._mark)
        self._nodes = defaultdict[int, BoundedNode](lambda: BoundedNode(room, self._most))

    def _hold(self, readings: int, work: Work) -> None:
        work.hold(node_bytes(len(self.domain), len(self.schema.classes), self._most, readings, self._budget))

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        self._hold(len(rows), work)
        return self._nodes[node].within_bound(super().summarise(node, round_, rows, work), work)

    def compose(self, node: int, own: Sketch | None, received: Sequence[bytes], work: Work) -> bytes | None:
        self._hold(0, work)
        for payload in received:
            own = self._nodes[node].merge(own, self.part_in(payload), len(payload), work)
        if own is None:
            return None
        work.hold_models(self.carrier.memory(own) // own.size * self._most)  # They are set aside for good.
        return self._mark + self._nodes[node].encode(own, work)
