"""What a detector keeps from one reading to the next: earlier readings, its streak and its hold-off."""

import math
from dataclasses import dataclass

from pydantic import BaseModel, Field

from wsnmerge.firmware.columns import Columns
from wsnmerge.firmware.rule import Rule
from wsnmerge.rows import Derivation


class Pace(BaseModel):
    """How a simulated node went from readings to alarms."""

    step: float = Field(gt=0)
    """The seconds between readings, where they come fast."""
    confirm: int = Field(1, ge=1)
    hold_off: float = Field(0, ge=0)
    sense_every: int = Field(1, ge=1)


@dataclass(frozen=True, eq=False)
class Watch:
    columns: Columns
    pace: Pace

    @property
    def derived(self) -> dict[int, Derivation]:
        return {at: each.derived for at, each in enumerate(self.columns.schema.attributes) if each.derived}

    @property
    def sources(self) -> list[int]:
        """The attributes whose earlier readings are kept."""
        return sorted({each.source for each in self.derived.values() if each.over})

    @property
    def reach(self) -> float:
        return max((each.reach for each in self.derived.values()), default=0.0)

    @property
    def history(self) -> int:
        """The readings within reach, with room for a clock that is a little fast."""
        return math.floor(1.1 * self.reach / (self.pace.step * self.pace.sense_every)) + 2

    @property
    def state_bytes(self) -> int:
        return 48 + (self.history * (8 + 4 * len(self.sources)) if self.sources else 0)

    @property
    def event(self) -> Rule | None:
        """What silences the warnings."""
        warning = self.columns.schema.warning
        return Rule(self.columns, warning.when) if warning and warning.when else None

    def conversion(self, at: int) -> tuple[int, int, int]:
        """From whole numbers of its source to those of a derived attribute: times, divided by, and plus."""
        scale, origin, own = self.columns.reading_scale, self.columns.reading_origin, self.derived[at]
        ratio = scale[at] / (scale[own.source] if own.over else 3_600_000)
        start = 0 if own.how in ("change", "time-of-day") else origin[own.source]
        return max(round(ratio), 1), max(round(1 / ratio), 1), round((start - origin[at]) * scale[at])
