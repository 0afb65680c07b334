"""How nodes share the air."""

from wsnmerge.network.mac import csma, ideal, tdma

__all__ = ["csma", "ideal", "tdma"]
