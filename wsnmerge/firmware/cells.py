"""The files of the C library for `cells`."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from wsnmerge.firmware.c_text import render
from wsnmerge.firmware.columns import Columns
from wsnmerge.firmware.library import Library, files_with
from wsnmerge.kinds import changed
from wsnmerge.rows import Schema
from wsnmerge.spaces.algebra.schemes import Buffered, Chain, Stream
from wsnmerge.strategies.cells.exchange import STACK_BYTES, Cells, form_of, newcomers
from wsnmerge.strategies.cells.plan import Plan

_FLASH_BYTES, _MODEL_BYTES = 12_500, 766
"""On a Cortex-M0+, unrolled for 21 attributes."""


class CellsLibrary(BaseModel):
    size: float = Field(1, ge=0.25, le=16)
    shares: list[Annotated[int, Field(ge=0, le=255)]] = Field([0], min_length=1, max_length=255)
    """The scheme, as what each child in turn gets, over and over."""

    @classmethod
    def of(cls, strategy: Cells) -> tuple[Self, list[str]]:
        """With the strategy's settings that it does not follow."""
        scheme = strategy.scheme
        unlike = changed(strategy, ("detector", "threshold", "false_alarms_per_week"))
        if type(scheme) not in (Stream, Chain, Buffered):
            return cls(size=strategy.size), [*unlike, "scheme"]
        turns = min(scheme.arity, 256) if isinstance(scheme, Buffered) else 2
        return cls(size=strategy.size, shares=newcomers(scheme, turns)[1:]), unlike

    def library(self, schema: Schema, readings: int, origin: str = "") -> Library:
        form = form_of(Plan(schema, self.size))
        settings = render(
            "cells_config.h.jinja",
            plan=form.plan,
            columns=Columns(schema),
            typical=form.plan.steps(np.full((1, len(schema.attributes)), np.nan))[0],
            longest=form.longest,
            readings=max(readings, 1),
            shares=self.shares,
            origin=origin,
        )
        ram = form.node_bytes() + STACK_BYTES
        return Library(files_with(settings, "cells"), _FLASH_BYTES, ram, _MODEL_BYTES)
