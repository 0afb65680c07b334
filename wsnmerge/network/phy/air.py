"""What frames that are on air at the same time do to each other."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from wsnmerge.network.environment import TICKS
from wsnmerge.network.phy.links import Links

Frame = TypeVar("Frame")


class Air(ABC, Generic[Frame]):
    """The state of the air, for any MAC whose nodes contend. Times are ticks."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self._busy_until = [-TICKS] * len(links.points)
        """When the last frame that each node hears, or sends, ends."""

    @abstractmethod
    def start(self, sender: int, now: int, end: int) -> Frame:
        """A frame goes on air."""

    @abstractmethod
    def spoils(self, frame: Frame, receiver: int) -> bool:
        """Whether other frames kept a receiver from getting one that ends now."""

    def busy(self, node: int, since: int) -> bool:
        """Whether a node that has listened since then finds the channel taken."""
        return self._busy_until[node] > since

    def occupy(self, node: int, until: int) -> None:
        """A node's radio is taken up until then, although it sends nothing."""
        self._busy_until[node] = max(self._busy_until[node], until)


class AnyOverlap(Air[int]):
    """Frames that overlap at a receiver are all lost there, whatever their strength.

    A frame is its serial number.
    """

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        self._frames = 0
        self._last_clash = [0] * len(links.points)
        """The last frame that began at each node while another was on air there."""
        self.disturbed = links.cached_for_hearers(self._disturbed)

    def start(self, sender: int, now: int, end: int) -> int:
        frame = self._frames = self._frames + 1
        busy_until, last_clash = self._busy_until, self._last_clash
        for hearer in self.disturbed(sender):
            if busy_until[hearer] > now:
                last_clash[hearer] = frame
            if busy_until[hearer] < end:
                busy_until[hearer] = end
        return frame

    def spoils(self, frame: int, receiver: int) -> bool:
        return self._last_clash[receiver] >= frame

    def _disturbed(self, node: int) -> list[int]:
        """A radio cannot receive while it sends, so it is among those that its frames disturb."""
        return [node, *self.links.hearers(node).tolist()]
