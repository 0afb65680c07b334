"""What radios, motes, sensors and cells share: a named part is a few figures, and where they come from."""

from typing import Any, ClassVar

from wsnmerge.kinds import Kind, Settings


def one_or_several(value: Any) -> Any:
    """For a list that may be written as its only item, or as `none`."""
    return () if value in (None, "none") else value if isinstance(value, list | tuple) else (value,)


class Part(Kind):
    """A subclass changes only the defaults, and says where they come from."""

    provenance: ClassVar[str] = "Not stated."
    """Where the defaults come from."""

    def cited(self) -> str:
        return self.source if isinstance(self, Described) else self.provenance


class Described(Settings):
    """A part that a scenario describes itself."""

    name: str = "custom"
    """What the report calls it."""
    source: str = "Given in the scenario, without a source."
    """Where its figures come from, for the report."""
