"""The `network` block of a scenario."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
import pydantic

from wsnmerge.arrays import Bools
from wsnmerge.kinds import OrNone, Settings, changed, or_say
from wsnmerge.network.energy.motes import Mote
from wsnmerge.network.energy.power import Battery
from wsnmerge.network.energy.sunlight import Harvest
from wsnmerge.network.field.failures import Failure, Region, Scripted
from wsnmerge.network.field.layouts import Layout, Place, Placement, Random, with_sinks
from wsnmerge.network.field.mobility import Mobility
from wsnmerge.network.mac.base import Mac
from wsnmerge.network.mac.ideal import Ideal
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.parts import one_or_several
from wsnmerge.network.phy.channels import Channel, Disk, LogNormal, Share
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import CC2420, FirstOrder, Radio
from wsnmerge.network.routing.base import RoutingProtocol
from wsnmerge.network.routing.central import Direct, MinHop
from wsnmerge.notes import Note, no_effect
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds


class NetworkSettings(Settings):
    """The nodes, their hardware and their protocols."""

    layout: Layout = pydantic.Field(default_factory=Random)
    """Where the nodes stand."""
    sink: Place | None = None
    """Its x and y, or the name of the node that it replaces. By default a node named `sink`, or else
    the middle of the field."""
    sinks: tuple[Place, ...] = ()
    """Several sinks, each written like `sink`. They feed one server."""
    channel: Channel = pydantic.Field(default_factory=Disk)
    """How the air treats a frame."""
    radio: Radio = pydantic.Field(default_factory=FirstOrder)
    """What a frame costs."""
    mac: Mac = pydantic.Field(default_factory=Ideal)
    """How nodes share the air."""
    routing: RoutingProtocol = pydantic.Field(default_factory=MinHop)
    """How nodes choose their parents. Under `lorawan` it is `direct`."""
    keep_unrouted: Seconds = 0.0
    """How long a node without a route keeps its messages, in case it gets one."""
    collectors: Annotated[
        Literal["all", "none"] | Share | tuple[str, ...],
        or_say("all, none, a share from 0 to 1, or a list of nodes"),
    ] = "all"
    """The nodes that combine messages: `all`, `none`, a random share, or a list. The others relay."""
    max_silence: pydantic.PositiveInt = 24
    """When sending only on change, the most rounds in a row for which a message is reused."""
    mote: Annotated[Mote | None, OrNone] = None
    """What sleeping, sensing and computing cost. Without it, only the radio costs energy."""
    battery: Battery = pydantic.Field(default_factory=Battery)
    """The energy that each node starts with."""
    harvest: Annotated[Harvest | None, OrNone] = None
    """What recharges the batteries."""
    failures: Annotated[tuple[Failure, ...], pydantic.BeforeValidator(one_or_several)] = ()
    """Crashes and recoveries: one kind of failure, or a list."""
    mobility: Annotated[Mobility | None, OrNone] = None
    """How nodes move. Without it they stand still."""

    @pydantic.model_validator(mode="after")
    def _the_parts_fit_together(self) -> Self:
        if self.mobility and self.channel.kind in ("links", "file"):
            raise ValueError(
                "Measured links do not follow moving nodes. Leave out `mobility`, or write another channel."
            )
        if self.sinks and self.sink is not None:
            raise ValueError("Both `sink` and `sinks` are given. Leave one out, or write it as `none`.")
        if self.mac.star and "routing" not in self.model_fields_set:
            vars(self)["routing"] = Direct()
        elif self.mac.star and self.routing.kind != "direct":
            raise ValueError(
                f"Under `{self.mac.kind}` the network is a star, and no node relays. Write "
                f"`routing: direct` in place of `{self.routing.kind}`, or leave it out."
            )
        self.mac.check(self.radio)
        if (size := sum(self.mac.frame(self.radio))) > (largest := self.radio.largest_frame()):
            raise ValueError(
                f"A frame of the {self.radio.kind} radio is at most {largest} B, but mac.payload and "
                f"mac.overhead add up to {size} B. Write smaller ones, or leave them out."
            )
        if self.battery.cell:
            self.battery.check_load(self.battery.cell, self.radio.peak_draw(), self.harvest is not None)
        return self

    @property
    def loses_frames(self) -> bool:
        """Whether a frame between two running nodes can be lost."""
        changing = bool(self.channel.bursts or self.mobility)
        return changing or self.mac.collides or not isinstance(self.channel, Disk)

    def place(self, seed: int) -> Placement:
        names, positions = self.layout.place(random_stream(seed, "layout"))
        places = self.sinks if self.sink is None else [self.sink]
        return with_sinks(names, positions, places, "network.sinks" if self.sinks else "network.sink")

    def connect(self, field: Placement, seed: int) -> Links:
        if isinstance(self.channel, Disk) and self.channel.range is None and isinstance(self.routing, Direct):
            return Disk.reaching(field, math.ceil(max(field.sink_distances.max(), 1)))
        return self.channel.connect(field, self.mac.farthest_reaching(self.radio), seed)

    def collecting(self, field: Placement, seed: int) -> Bools:
        """Whether each node is a collector."""
        count = len(field.names)
        if isinstance(self.collectors, str):
            return np.full(count, self.collectors == "all")
        if isinstance(self.collectors, tuple):
            return np.isin(np.arange(count), field.numbers(self.collectors, "network.collectors"))
        return random_stream(seed, "collectors").permutation(count) < round(self.collectors * count)

    def unused(self, field: Placement, rounds: int) -> Iterator[str]:
        """Notes on settings that are valid, but change nothing in a run."""
        for number, failure in enumerate(self.failures):
            key = f"network.failures.{number}"
            if isinstance(failure, Scripted | Region) and failure.round > rounds:
                late = f"A failure strikes in round {failure.round:,}, and the last is {rounds:,}"
                yield Note("late-failure", f"{late}, so it counts only toward the nodes' life.")
            elif isinstance(failure, Region) and (nearest := failure.distances(field).min()) > failure.radius:
                yield no_effect(key, f"it holds no node: the nearest is {nearest:,.1f} m from its centre")
            elif isinstance(failure, Scripted) and not failure.nodes:
                yield no_effect(key, "it names no node")
        yield from self._unused_of_the_radio()
        if self.mac.star and self.collectors != "all":
            yield no_effect("network.collectors", "in a star no message passes another node")
        if isinstance(self.mac, ClassA):
            yield from self.mac.unused(self.radio, isinstance(self.channel, LogNormal))

    def _unused_of_the_radio(self) -> Iterator[str]:
        radio = self.radio
        own = set(changed(radio))
        if isinstance(radio, CC2420):
            usual = CC2420.model_validate({"sleep_mode": radio.sleep_mode})
            if radio.wake_up == usual.wake_up:
                own.discard("wake_up")
            elif "sleep_mode" in own and radio.sleep != usual.sleep:
                yield no_effect("network.radio.sleep_mode", "`sleep` and `wake_up` are written too")
        if isinstance(self.mac, Ideal):
            # A chip receives at the draw of listening, so there the setting does count.
            for name in sorted(
                own & ({"listen", "wake_up"} if isinstance(radio, FirstOrder) else {"wake_up"})
            ):
                yield no_effect(f"network.radio.{name}", "the ideal MAC charges only frames")
