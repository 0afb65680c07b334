"""What a node costs apart from its radio."""

from typing import Annotated

from pydantic import Field

from wsnmerge.kinds import Kind
from wsnmerge.units import Bytes, Joules, Unit, Watts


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
    cycles_per_operation: Annotated[float, Field(ge=0)] = 20.0
    """The cycles that one counted operation takes, with its loads, stores and loop."""
    ram: Bytes = 10_240
    """The memory against which a node's peak use is reported."""

    def duration(self, operations: float) -> float:
        return operations * self.cycles_per_operation / self.clock


class TelosB(Mote, kind="telosb"):
    """The TelosB or Tmote Sky at 3 V: an MSP430 processor and a temperature and humidity sensor."""
