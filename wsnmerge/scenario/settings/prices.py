"""The `prices` block of a scenario."""

from typing import Annotated

from pydantic import Field

from wsnmerge.kinds import Settings
from wsnmerge.simulation.world import World

Price = Annotated[float, Field(ge=0, le=1e15)]


class Prices(Settings):
    """What the hardware costs, as plain numbers in any one currency."""

    node: Price = 0.0
    """One node, without its battery."""
    gateway: Price = 0.0
    """One sink."""
    cell: Price = 0.0
    """One of the `network.battery.count` cells that each node has."""

    def cost(self, world: World) -> float:
        each = self.node + world.network.battery.count * self.cell
        return len(world.field.names) * each + len(world.field.sinks) * self.gateway
