"""When, and where, a generator's first concept gives way to its second."""

from abc import abstractmethod

from pydantic import PositiveInt

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind


class Drift(Kind, family="drift"):
    @abstractmethod
    def first_round(self) -> int:
        """No round before this one has rows of the second concept."""

    @abstractmethod
    def chance(self, round_: int, east: Floats) -> float | Floats:
        """The chance that a row follows the second concept; `east` runs from 0 to 1 across the field."""


class Abrupt(Drift, kind="abrupt"):
    """The concept changes everywhere at once."""

    round: PositiveInt = 10
    """The first round with rows of the second concept."""

    def first_round(self) -> int:
        return self.round

    def chance(self, round_: int, east: Floats) -> float | Floats:
        return float(round_ >= self.round)


class Gradual(Abrupt, kind="gradual"):
    """A steadily growing share of the rows follows the second concept."""

    rounds: PositiveInt = 10
    """How many rounds the change takes; it is complete in the last of them."""

    def chance(self, round_: int, east: Floats) -> float | Floats:
        return min(max((round_ - self.round + 1) / self.rounds, 0.0), 1.0)


class Front(Gradual, kind="front"):
    """The second concept crosses the field from low x to high x, at a steady speed."""

    def chance(self, round_: int, east: Floats) -> float | Floats:
        progress = super().chance(round_, east)
        return 1.0 if progress == 1 else (east < progress).astype(float)


class Recurring(Drift, kind="recurring"):
    """The two concepts take turns."""

    every: PositiveInt = 10
    """The rounds that each turn lasts."""

    def first_round(self) -> int:
        return self.every + 1

    def chance(self, round_: int, east: Floats) -> float:
        return float((round_ - 1) // self.every % 2)
