"""Decision spaces that travel whole and unrounded."""

from dataclasses import dataclass, replace

from wsnmerge.arrays import Floats
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.wire import exact_code
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.merge.cuts import CutCarrier


@dataclass(eq=False)
class ExactCarrier(CutCarrier):
    """Without a budget or rounding, under any weights."""

    fixed: bool = False
    """Whether collectors merge with fixed shares."""

    def _sendable(self, space: Space, x: Floats, work: Work) -> Space:
        if self.weights.varies:
            measured = flat_spaces_in(space)[0].measured(x)
            work.operations += x.size * (x.shape[1] + 4)
            work.real_operations += 14 * self.elements(measured) * x.shape[1] ** 2
            return Mixture([measured], self.weights)
        if isinstance(space, Mixture) or self._reads_support:
            return space
        return replace(space.expand(), support=None)

    def shrink(self, item: Space, most: int, work: Work) -> Space:
        return item

    def encode(self, item: Space, work: Work) -> bytes:
        payload = exact_code.encode(item)
        work.operations += len(payload)
        work.hold(len(payload))
        return payload

    def read(self, payload: bytes, work: Work) -> Space:
        work.operations += 100 * len(payload)
        work.hold(len(payload))
        return self.decode(payload)

    def decode(self, payload: bytes) -> Space:
        return exact_code.decode(payload, self.domain, self.classes, self.weights, self.fixed)
