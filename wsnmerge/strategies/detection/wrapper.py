"""The base of exchanges that add something to another."""

from typing import Any

from wsnmerge.strategies.base import Exchange


class Wrapper:
    """It passes for an `Exchange`: whatever it does not define, the one inside answers."""

    def __init__(self, inner: Exchange) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)
