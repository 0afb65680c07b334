"""`mac: lorawan`."""

from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.mac.lorawan.layer import ClassALayer
from wsnmerge.network.mac.lorawan.settings import ClassA


class LoRaWan(ClassA, kind="lorawan"):
    """LoRaWAN class A, a star around the sinks as gateways. A node listens only just after it has sent."""

    def start(self, medium: Medium) -> LinkLayer:
        return ClassALayer(self, medium)
