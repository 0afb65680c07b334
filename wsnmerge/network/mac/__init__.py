"""How nodes share the air."""

from wsnmerge.network.mac import ideal

__all__ = ["ideal"]
