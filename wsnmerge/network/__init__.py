"""Layouts, channels, radios, MACs, routing and batteries. It carries bytes, and knows no models or files."""

from wsnmerge.network.phy import lora
from wsnmerge.network.settings import NetworkSettings

__all__ = ["NetworkSettings", "lora"]
