"""The settings of what comes down to the nodes."""

from typing import Annotated, Literal

from pydantic import Field

from wsnmerge.kinds import OrNone, Settings
from wsnmerge.units import Bytes


class Downlink(Settings):
    """How the sink's model comes down to nodes that raise alarms."""

    every: int = Field(1, ge=1)
    """The fewest rounds from one downlink to the next."""
    min_change: float = Field(0, ge=0, le=1)
    """The sink stays silent while its answers differ from those of the last model sent by less than this,
    from 0 to 1. Every class counts alike."""
    max_silence: int = Field(24, ge=1)
    """After so many rounds an unchanged model is sent again, for the nodes that missed it."""
    budget: Annotated[Annotated[Bytes, Field(le=8192)] | None, OrNone] = None
    """The most payload; by default, the strategy's `budget`, or 232 B."""


class SendsDown(Settings):
    detector: Literal["model", "linear"] = "model"
    """What raises alarms, and is scored: the sink's model, or a logistic rule fitted to draws from it."""
    downlink: Annotated[Downlink | None, OrNone] = Downlink()
    """With `alarms`, how the detector reaches the nodes. With `none`, each node uses its own model."""
    false_alarms_per_week: Annotated[Annotated[float, Field(gt=0)] | None, OrNone] = None
    """With `alarms`, the sink sets the alarm level for about this rate in the whole network. For
    this, a node that raises alarms adds 12 B to its message, beside any `budget`."""
