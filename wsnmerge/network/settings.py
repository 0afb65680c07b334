"""The `network` block of a scenario."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic

from wsnmerge.arrays import Bools
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.network.energy.motes import Mote
from wsnmerge.network.energy.power import Battery, Harvest
from wsnmerge.network.field.failures import Failure
from wsnmerge.network.field.layouts import Layout, Placement, Random
from wsnmerge.network.field.mobility import Mobility
from wsnmerge.network.field.sinks import Place, refuse_several, several, with_sinks
from wsnmerge.network.mac.base import Mac
from wsnmerge.network.mac.ideal import Ideal
from wsnmerge.network.parts import one_or_several
from wsnmerge.network.phy.channels import Channel, Disk, Share
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import FirstOrder, Radio
from wsnmerge.network.routing.base import RoutingProtocol
from wsnmerge.network.routing.metrics import Direct, MinHop
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds


def _or_say(advice: str) -> pydantic.WrapValidator:
    """One error for a setting with several forms, in place of one for each form."""

    def validate(value: Any, handler: pydantic.ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except pydantic.ValidationError:
            raise ValueError(f"{value!r} will not do. Write {advice}.") from None

    return pydantic.WrapValidator(validate)


_PLACE = _or_say("x and y with units, such as [50 m, 0 m], or a node's name")


class NetworkSettings(Settings):
    """The nodes, their hardware and their protocols."""

    layout: Layout = pydantic.Field(default_factory=Random)
    """Where the nodes stand."""
    sink: Annotated[Place | None, _PLACE, OrNone, pydantic.BeforeValidator(refuse_several)] = None
    """Its x and y, or the name of the node that it replaces. By default a node named `sink`, or else
    the middle of the field."""
    sinks: Annotated[tuple[Annotated[Place, _PLACE], ...], pydantic.BeforeValidator(several)] = ()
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
        _or_say("all, none, a share from 0 to 1, or a list of nodes"),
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
        if self.sinks:
            return with_sinks(names, positions, self.sinks, "network.sinks")
        return with_sinks(names, positions, [] if self.sink is None else [self.sink], "network.sink")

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
