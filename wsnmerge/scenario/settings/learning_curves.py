"""The `learning_curves` block of a scenario."""

from typing import Annotated

from pydantic import Field, field_validator

from wsnmerge.kinds import Settings

Size = Annotated[int, Field(ge=2, le=1_000_000)]
Share = Annotated[float, Field(gt=0, le=1e9)]


class LearningCurves(Settings):
    """Compares combining the models of several batches with pooling their rows. It needs no network."""

    sizes: tuple[Size, ...] = Field((100, 200, 400, 800), min_length=1, max_length=100)
    """The numbers of training rows to try, all batches together."""
    batches: tuple[Share, ...] = Field((1, 1), min_length=2, max_length=1000)
    """The relative size of each batch: `[1, 2]` is a third and two thirds of the rows."""
    overlap: float = Field(0, ge=0, le=1)
    """The share of the smallest batch that every batch holds. Batches keep their sizes."""
    test_rows: int = Field(5000, ge=1, le=1_000_000)
    """The rows on which each trial is scored. A table with fewer left gives all that it has."""
    trials: int = Field(10, ge=2, le=1000)
    """How often each size is repeated on fresh rows."""

    @field_validator("sizes")
    @classmethod
    def _in_order(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(sizes)))
