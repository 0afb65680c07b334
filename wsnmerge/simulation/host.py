"""One node's sensor and processor, which all its applications share."""

import simpy

from wsnmerge.data.source import Feed
from wsnmerge.network.energy.ledger import COMPUTE, SENSE
from wsnmerge.network.environment import Story
from wsnmerge.network.network import Network
from wsnmerge.work import Work


class Host:
    def __init__(self, number: int, network: Network, feed: Feed | None) -> None:
        self.number, self.network, self.feed, self.mote = number, network, feed, network.settings.mote
        self.active = True
        """Whether it takes part in the strategy's rounds."""
        self.peak_bytes = self.model_bytes = 0
        self.longest_step = 0.0
        self._job: simpy.Event = network.env.done
        """The end of the last step that the processor was given."""
        self._processes: dict[simpy.Event, simpy.Process] = {}

    @property
    def up(self) -> bool:
        return self.network.ledger.up[self.number]

    def own(self, process: simpy.Process) -> simpy.Process:
        """The process runs on this node, and is interrupted when that goes down."""
        self._processes[process] = process
        process.callbacks.append(self._processes.pop)  # type: ignore[arg-type]
        return process

    def go_down(self) -> None:
        for process in self._processes.values():
            self.network.env.stop(process)
        self._job, self.active = self.network.env.done, True

    def sense(self, readings: int, port: int) -> None:
        """Pay for so many readings of the attributes that this node senses."""
        if self.mote:
            each = self.mote.reading_energy(self.feed.sensing(self.number) if self.feed else 1.0)
            self.network.ledger.pay(self.number, SENSE, readings * each, port)

    def seconds(self, work: Work) -> float:
        return self.mote.duration(work) if self.mote else 0.0

    def charge(self, work: Work, port: int) -> float:
        """Pay for work that holds nothing else up. Returns the seconds that it takes."""
        self.peak_bytes = max(self.peak_bytes, work.peak_bytes)
        self.model_bytes = max(self.model_bytes, work.model_bytes)
        joules, seconds = self.network.mac.radio.fusion_energy(work.fused_bits), self.seconds(work)
        if self.mote:
            self.longest_step = max(self.longest_step, seconds)
            joules += self.mote.active * seconds
        self.network.ledger.pay(self.number, COMPUTE, joules, port)
        return seconds

    def compute(self, work: Work, port: int) -> simpy.Event:
        """The end of a step. The processor takes one at a time, in the order of the calls."""
        if self._job.processed:
            self._job = self._begin(work, port)
        else:
            self._job = self.own(self.network.env.start(self._follow(self._job, work, port)))
        return self._job

    def _begin(self, work: Work, port: int) -> simpy.Event:
        env, seconds = self.network.env, self.charge(work, port)
        return env.timeout(seconds) if seconds and self.up else env.done

    def _follow(self, earlier: simpy.Event, work: Work, port: int) -> Story:
        yield earlier
        yield self._begin(work, port)
