"""One node's sensor and processor, which all its applications share."""

from collections import deque
from collections.abc import Callable

from wsnmerge.network.energy.ledger import COMPUTE, SENSE
from wsnmerge.network.network import Network
from wsnmerge.strategies.base import Work

Then = Callable[[], object]


class Host:
    __slots__ = ("_jobs", "longest_step", "model_bytes", "mote", "network", "number", "peak_bytes")

    def __init__(self, number: int, network: Network) -> None:
        self.number, self.network, self.mote = number, network, network.settings.mote
        self.peak_bytes = self.model_bytes = 0
        self.longest_step = 0.0
        self._jobs: deque[tuple[Work, Then | None]] | None = None
        """The steps that wait for the processor; None while it is idle."""

    @property
    def up(self) -> bool:
        return self.network.ledger.up[self.number]

    def sense(self, readings: int, share: float = 1.0) -> bool:
        """Pay for so many readings of this share of the attributes. Returns whether the node still runs."""
        if self.mote:
            self.network.ledger.pay(self.number, SENSE, readings * self.mote.reading_energy(share))
        return self.up

    def seconds(self, work: Work) -> float:
        """The simulated time that a step takes. Under `timing: rounds` it takes none."""
        return self.mote.duration(work) if self.mote and self.network.clock.continuous else 0.0

    def charge(self, work: Work) -> bool:
        """Pay for work that is too short to hold anything up. Returns whether the node still runs."""
        self.peak_bytes = max(self.peak_bytes, work.peak_bytes)
        self.model_bytes = max(self.model_bytes, work.model_bytes)
        joules = self.network.mac.radio.fusion_energy(work.fused_bits)
        if self.mote:
            seconds = self.mote.duration(work)
            self.longest_step = max(self.longest_step, seconds)
            joules += self.mote.active * seconds
        return self.network.ledger.pay(self.number, COMPUTE, joules)

    def compute(self, work: Work, then: Then | None = None) -> None:
        """Pay for a step, and call `then` when it is done, unless the node has gone down by then.

        The processor takes one step at a time, in the order of the calls.
        """
        if self._jobs is not None:
            self._jobs.append((work, then))
        elif self.charge(work):
            if seconds := self.seconds(work):
                self._jobs = deque()
                self.network.clock.after(seconds, self._finish, (self._jobs, then))
            elif then:
                then()

    def reset(self) -> None:
        """The node has gone down, and its unfinished work is lost."""
        self._jobs = None

    def _finish(self, value: tuple[deque[tuple[Work, Then | None]], Then | None]) -> None:
        waiting, then = value
        if waiting is not self._jobs:
            return
        if then:
            then()
        self._jobs = None
        for job in waiting:
            self.compute(*job)
