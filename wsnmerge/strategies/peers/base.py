"""What the simulation asks of a strategy whose nodes talk to their neighbours."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from wsnmerge.strategies.base import Sinkless, Work


class PeerExchange(Sinkless):
    """A round calls `train` at each node, then `speak` and `listen` in turns, then `absorb` with no
    messages, and `predictors`, which gives a model for each node. Nothing goes to a sink."""

    has_sink_model = False
    steps: int = 1
    """How often each node speaks in a round. It does so at a random time within each step."""

    @abstractmethod
    def speak(
        self, node: int, neighbours: Sequence[int], work: Work
    ) -> Iterable[tuple[Sequence[int], bytes]]:
        """A node's messages, each with the neighbours that it is for. Any of them may be lost."""

    @abstractmethod
    def listen(self, node: int, sender: int, payload: bytes, work: Work) -> None:
        """A neighbour's message of this round has reached a node."""
