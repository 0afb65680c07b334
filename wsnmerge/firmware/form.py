"""What a header asks of a model: its tables, and what its C code will answer."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.firmware.columns import Columns

FAINT = 16 * 256
"""In 256ths of a doubling: a vote that lies this far below the greatest does not count."""


class Sizes(NamedTuple):
    """Bytes, for `predict` and for `predict_q`. The linker drops what a program does not call."""

    floats: int
    wholes: int


class Form(ABC):
    """Both kinds of votes follow the template's arithmetic, so agreement is known without a compiler."""

    template: ClassVar[str]
    tames: ClassVar[bool]
    """Whether it works on tamed columns."""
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


def faded(below: Ints) -> Ints:
    """2¹⁵ times a half to the power of so many 256ths."""
    fraction = below & 255
    return np.where(
        below > FAINT, 0, (32768 - (fraction * (22016 - 22 * fraction) >> 8)) >> (below >> 8).clip(0, 31)
    )
