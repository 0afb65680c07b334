"""Layouts, channels, radios, MACs, routing and batteries. It carries bytes, and knows no models or files."""

from wsnmerge.network.mac import csma, lpl, tdma, tsch
from wsnmerge.network.mac.lorawan import layer as lorawan
from wsnmerge.network.routing import own, rpl
from wsnmerge.network.settings import NetworkSettings

__all__ = ["NetworkSettings", "csma", "lorawan", "lpl", "own", "rpl", "tdma", "tsch"]
