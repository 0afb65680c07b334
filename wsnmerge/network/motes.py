"""What a node costs apart from its radio."""

from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from wsnmerge.kinds import Kind, OrNone
from wsnmerge.units import Bytes, Joules, Unit, Watts
from wsnmerge.work import Work

Cycles: TypeAlias = Annotated[float, Field(ge=0)]


class Mote(Kind, family="mote"):
    """What a node costs apart from its radio. The defaults are those of the TelosB."""

    sleep: Watts = 21e-6
    """The draw of the board asleep, without its radio."""
    sense: Joules = 0.44e-3
    """The cost of one reading of all attributes."""
    active: Watts = 5.49e-3
    """The draw of the processor at work."""
    clock: Annotated[float, Unit("Hz", "8 MHz"), Field(gt=0)] = 3.9e6
    """The speed of the processor."""
    cycles_per_whole_operation: Cycles = 20.0
    """The cycles that one counted operation on whole numbers takes, with its loads, stores and loop."""
    cycles_per_real_operation: Cycles = 450.0
    """The same for one on real numbers."""
    cycles_per_operation: Annotated[Cycles | None, OrNone] = None
    """One price for both kinds of operation, in place of the two above."""
    ram: Bytes = 10_240
    """The memory against which a node's peak use is reported."""

    def cycles(self, work: Work) -> float:
        if self.cycles_per_operation is not None:
            return (work.operations + work.real_operations) * self.cycles_per_operation
        return (
            work.operations * self.cycles_per_whole_operation
            + work.real_operations * self.cycles_per_real_operation
        )

    def duration(self, work: Work) -> float:
        """The seconds for which the processor is active."""
        return self.cycles(work) / self.clock

    @model_validator(mode="after")
    def _one_price_or_two(self) -> Self:
        for name in ("cycles_per_whole_operation", "cycles_per_real_operation"):
            changed = getattr(self, name) != type(self).model_fields[name].default
            if changed and self.cycles_per_operation is not None:
                raise ValueError(f"`cycles_per_operation` replaces `{name}`. Leave one of them out.")
        return self


class TelosB(Mote, kind="telosb"):
    """The TelosB or Tmote Sky at 3 V: an MSP430 processor and a temperature and humidity sensor."""
