"""`packets`: bytes with no meaning, for studies of the network alone."""

from collections.abc import Sequence

from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Arrivals, Deployment, Exchange, Predictor, Strategy, Work
from wsnmerge.units import Bytes

LARGEST_PACKET = 1_000_000


class Packets(Strategy, kind="packets"):
    """Each node sends a packet with no meaning. There is no model."""

    uses_learner = "none"

    size: Bytes = Field(116, gt=0, le=LARGEST_PACKET)
    """The payload of a packet."""
    aggregate: bool = False
    """Whether a node fuses its own and its children's packets into one of the same size."""
    arrivals: Arrivals = "round"
    """When a node sends: with the `round`'s wave; once at a fresh `uniform` time in each period; or at
    `poisson` times, with the period as the mean gap."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.aggregate and self.arrivals != "round":
            advice = "Packets are fused only in a round's wave. Leave out `aggregate` or `arrivals`."
            raise InputError(advice, key="arrivals")
        return _PacketExchange(self)


class _PacketExchange(Exchange):
    def __init__(self, settings: Packets) -> None:
        self.combines, self.arrivals = settings.aggregate, settings.arrivals
        self._packet = bytes(settings.size)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> bytes:
        return self._packet

    def compose(self, node: int, own: bytes | None, received: Sequence[bytes], work: Work) -> bytes | None:
        if received:
            size = len(self._packet)
            work.fused_bits += 8 * size * (len(received) + (own is not None))
            work.operations += size * len(received)
            work.hold(2 * size)
        return self._packet if received else own

    def absorb(self, received: Sequence[bytes]) -> None:
        pass

    def predictors(self) -> Sequence[Predictor | None]:
        return []
