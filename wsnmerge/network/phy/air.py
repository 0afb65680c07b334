"""What frames that are on air at the same time do to each other."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from wsnmerge.network.clock import Clock
from wsnmerge.network.phy.links import Links

Frame = TypeVar("Frame")


class Air(ABC, Generic[Frame]):
    """The state of the air, for any MAC whose nodes contend. Times are seconds into the round."""

    @abstractmethod
    def start(self, sender: int, airtime: float) -> Frame:
        """A frame goes on air now."""

    @abstractmethod
    def spoils(self, frame: Frame, receiver: int) -> bool:
        """Whether other frames kept a receiver from getting one that ends now."""

    @abstractmethod
    def busy(self, node: int, since: float) -> bool:
        """Whether a node that has listened since then finds the channel taken."""

    @abstractmethod
    def occupy(self, node: int, until: float) -> None:
        """A node's radio is taken up until then, although it sends nothing."""


class AnyOverlap(Air[int]):
    """Frames that overlap at a receiver are all lost there, whatever their strength.

    A frame is its serial number.
    """

    def __init__(self, links: Links, clock: Clock) -> None:
        self.links, self.clock = links, clock
        count = len(links.points)
        self._frames = 0
        self._busy_until = [-1.0] * count
        """When the last frame that each node hears, or sends, ends."""
        self._last_clash = [0] * count
        """The last frame that began at each node while another was on air there."""
        self.disturbed = links.cached_for_hearers(self._disturbed)
        clock.on_border(self._shift)

    def start(self, sender: int, airtime: float) -> int:
        frame = self._frames = self._frames + 1
        now, busy_until, last_clash = self.clock.now, self._busy_until, self._last_clash
        end = now + airtime
        for hearer in self.disturbed(sender):
            if busy_until[hearer] > now:
                last_clash[hearer] = frame
            if busy_until[hearer] < end:
                busy_until[hearer] = end
        return frame

    def spoils(self, frame: int, receiver: int) -> bool:
        return self._last_clash[receiver] >= frame

    def busy(self, node: int, since: float) -> bool:
        return self._busy_until[node] > since

    def occupy(self, node: int, until: float) -> None:
        self._busy_until[node] = max(self._busy_until[node], until)

    def _disturbed(self, node: int) -> list[int]:
        """A radio cannot receive while it sends, so it is among those that its frames disturb."""
        return [node, *self.links.hearers(node).tolist()]

    def _shift(self, seconds: float) -> None:
        carried = self.clock.continuous
        self._busy_until = [time - seconds if carried else -1.0 for time in self._busy_until]
