"""What a header asks of a model: its tables, and what its C code will answer."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.firmware.columns import Columns

DOUBLING = 4096
"""In the whole numbers of logarithms."""
FAINT = 16 * DOUBLING
"""A vote that lies this far below the greatest does not count."""


class Sizes(NamedTuple):
    """Bytes, for `predict` and for `predict_q`. The linker drops what a program does not call."""

    floats: int
    wholes: int


class Form(ABC):
    """Both kinds of votes follow the template's arithmetic, so agreement is known without a compiler."""

    template: ClassVar[str]
    tames: ClassVar[bool]
    """Whether it works on tamed columns."""
    fills: ClassVar[bool] = True
    """Whether it works on columns, whose gaps are filled, or else on the readings as they are taken."""
    code_bytes: ClassVar[Sizes]
    """Measured on a Cortex-M0+, with the compiler's routines for arithmetic."""
    columns: Columns

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def table_bytes(self) -> Sizes: ...

    @abstractmethod
    def votes(self, x: Floats) -> Floats:
        """For rows of columns, each class's vote. All are 0 where there is no answer."""

    @abstractmethod
    def whole_votes(self, x: Ints) -> Ints: ...

    def votes_on(self, readings: Floats) -> tuple[Floats, Ints]:
        """In floats and in whole numbers."""
        own, wholes = self.columns, self.columns.quantised(readings)
        if self.fills:
            readings, wholes = own.of_floats(readings), own.of_wholes(wholes)
        return self.votes(readings), self.whole_votes(wholes)

    def lowered(self, log_odds: float) -> "Form | None":
        """With the event made less likely, if its tables can hold that exactly."""
        return None

    def surest(self, near: Floats) -> Floats:
        """Votes among which is every answer that it gives. `near` are readings from all over the ranges."""
        return self.votes_on(near)[0]


def faded(below: Ints) -> Ints:
    """2¹⁵ times a half to the power of so many 4096ths."""
    doublings, fraction = np.divmod(below, DOUBLING)
    slope = 22660 - (fraction * (7577 - (1301 * fraction >> 12)) >> 12)
    return np.where(below > FAINT, 0, (32768 - (fraction * slope >> 12)) >> doublings.clip(0, 31))
