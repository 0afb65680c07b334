"""What all parts of one simulation share."""

from typing import NamedTuple

from wsnmerge.network.network import Network
from wsnmerge.simulation.cadence import Cadence
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.senses import Senses
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange


class Context(NamedTuple):
    world: World
    network: Network
    hosts: list[Host]
    exchange: Exchange
    cadence: Cadence
    senses: Senses | None
    """Present where what a node takes is not simply what it learns from."""
