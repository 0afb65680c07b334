"""`packed`: rows, or a random share of them, in as few bytes as a mote can manage."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Ints
from wsnmerge.learning.learners.forest import ExtraTrees
from wsnmerge.rows import Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.codes.packed import OrderedCode, PackedCode, blocks_in
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.strategies.readings import ReadingsExchange

_WORTH_RECODING = 232
"""A longer block gains little from more rows, so a relay spares its processor and passes it on."""
_FULL = 0.75
"""The same, as a share of a frame that must stand alone."""


class Packed(LearningStrategy, kind="packed"):
    """Each node sends a share of its rows, rounded, sorted and entropy-coded. The sink trains extra trees on
    them, unless the strategy names a learner."""

    uses_learner = "class weights"

    bits: int = Field(6, ge=1, le=12)
    """Each range is cut into 2 to this power of cells."""
    share: float = Field(1, gt=0, le=1)
    """The chance that a node keeps a row."""
    frames: Literal["auto", "independent", "joined"] = "auto"
    """`independent` frames each decode on their own, for a few more bytes. A `joined` message is lost with
    any of its frames. `auto` takes `independent` where the network can lose a frame."""

    def deploy(self, deployment: Deployment) -> Exchange:
        learner = self.learner or ExtraTrees(class_weight=deployment.learner.class_weight)
        return _PackedExchange(self.model_copy(update={"learner": learner}), deployment)


class _PackedExchange(ReadingsExchange):
    combines = True

    def __init__(self, settings: Packed, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._packer, self._bits = PackedCode(self.schema, settings.bits), settings.bits
        self._share, self._chance = settings.share, random_stream(deployment.seed, "packed")
        independent = deployment.lossy if settings.frames == "auto" else settings.frames == "independent"
        self._frame = deployment.frame if independent else None
        self._long = _WORTH_RECODING if self._frame is None else _FULL * self._frame

    def chosen(self, count: int, work: Work) -> Ints:
        work.operations += 4 * count * (self._share < 1)
        return np.flatnonzero(self._chance.random(count) < self._share)

    def ordered_code(self, schema: Schema, lead: int) -> OrderedCode:
        return OrderedCode(schema, self._bits, self._frame and self._frame - lead)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Ints | None:
        # A node decides on each reading as it takes it, so it stores only those that it keeps.
        if not rows:
            return None
        kept = rows[self.chosen(len(rows), work)]
        work.hold(len(kept) * self._packer.row_bytes)
        return self._packer.rounded(kept, work)

    def compose(
        self, node: int, own: Ints | None, received: Sequence[bytes], work: Work
    ) -> bytes | list[bytes] | None:
        inputs = [block for payload in received for block in blocks_in(payload)]
        if own is not None and len(own):
            inputs += self._packer.encode(own, self._frame, work)
        blocks = [block for block in inputs if len(block) >= self._long]
        short = [block for block in inputs if len(block) < self._long]
        if len(short) > 1:
            coded = np.concatenate([self._packer.decode(block, work) for block in short])
            afresh = self._packer.encode(coded, self._frame, work)
            work.hold(sum(map(len, [*inputs, *afresh])) + len(coded) * self._packer.row_bytes)
            short = min(short, afresh, key=lambda chosen: sum(map(len, chosen)))
        blocks += short
        work.hold(sum(map(len, blocks)) + (0 if own is None else len(own) * self._packer.row_bytes))
        if not blocks:
            # A node that kept no row says so, which costs less than its parent's waiting would.
            return None if own is None and not received else b""
        return b"".join(blocks) if self._frame is None else _into_frames(blocks, self._frame)

    def absorb(self, received: Sequence[bytes]) -> None:
        coded = [self._packer.decode(block, Work()) for payload in received for block in blocks_in(payload)]
        self.retrain(self._packer.rows(np.concatenate(coded)) if coded else None)


def _into_frames(blocks: list[bytes], room: int) -> list[bytes]:
    """Short blocks share a frame with the one before, where they fit."""
    frames = blocks[:1]
    for block in blocks[1:]:
        if len(frames[-1]) + len(block) <= room:
            frames[-1] += block
        else:
            frames.append(block)
    return frames
