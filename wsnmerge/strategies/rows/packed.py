"""`packed`: rows, or a random share of them, in as few bytes as a mote can manage."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.learners.tree import ExtraTrees
from wsnmerge.rows import Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.wire.fields import write_count
from wsnmerge.strategies.base import Composed, Deployment, Exchange, Work
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.strategies.rows.packed_code import OPERATIONS, OrderedCode, PackedCode, blocks_in
from wsnmerge.strategies.rows.readings import ReadingsExchange
from wsnmerge.strategies.rows.sample import read_counts, write_sum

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
    by: Literal["uniform", "class"] = "uniform"
    """`class` keeps more of a node's rare classes and less of its common ones. The classes' counts travel
    too, and the sink weighs the rows by them."""
    frames: Literal["auto", "independent", "joined"] = "auto"
    """`independent` frames each decode on their own, for a few more bytes. A `joined` message is lost with
    any of its frames. `auto` takes `independent` where the network can lose a frame."""

    def deploy(self, deployment: Deployment) -> Exchange:
        learner = self.learner or ExtraTrees(class_weight=deployment.learner.class_weight)
        return _PackedExchange(self.model_copy(update={"learner": learner}), deployment)


class _Kept(NamedTuple):
    coded: Ints
    counts: Ints
    """The readings of each class that they were drawn from."""


class _PackedExchange(ReadingsExchange):
    combines = True

    def __init__(self, settings: Packed, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._packer, self._bits = PackedCode(self.schema, settings.bits), settings.bits
        self._share, self._chance = settings.share, random_stream(deployment.seed, "packed")
        independent = deployment.lossy if settings.frames == "auto" else settings.frames == "independent"
        self._frame = deployment.frame if independent else None
        self._long = _WORTH_RECODING if self._frame is None else _FULL * self._frame
        self.by_class, self._written = settings.by == "class" and settings.share < 1, self.learner
        self._counts_head = write_count(1 + len(self.schema.classes)) + bytes(1)
        """How a block of counts begins. No block of rows has a zero there."""
        self._strata: Memory[Floats] = Memory(settings.history, _added)

    def chosen(self, count: int, work: Work) -> Ints:
        if self._share < 1:
            work.operations += OPERATIONS["drawn"] * count
        return np.flatnonzero(self._chance.random(count) < self._share)

    def ordered_code(self, schema: Schema, lead: int) -> OrderedCode:
        return OrderedCode(schema, self._bits, self._frame and self._frame - lead)

    def _chosen_by_class(self, y: Ints, work: Work) -> Ints:
        """A reading's chance falls with the root of its class's share of the round so far."""
        so_far = np.cumsum(y[:, None] == np.arange(len(self.schema.classes)), axis=0)
        taken, roots = np.arange(len(y)), np.sqrt(so_far)
        chance = self._share * (taken + 1) / (roots[taken, y] * roots.sum(axis=1))
        work.operations += 2 * OPERATIONS["drawn"] * len(y)
        return np.flatnonzero(self._chance.random(len(y)) < chance)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> _Kept | None:
        # A node decides on each reading as it takes it, so it stores only those that it keeps.
        if not rows:
            return None
        kept = rows[self._chosen_by_class(rows.y, work) if self.by_class else self.chosen(len(rows), work)]
        work.hold(len(kept) * self._packer.row_bytes)
        return _Kept(
            self._packer.rounded(kept, work), np.bincount(rows.y, minlength=len(self.schema.classes))
        )

    def _opened(self, received: Sequence[bytes]) -> tuple[list[bytes], list[Ints]]:
        """The blocks of rows, and the counts that the others hold."""
        blocks, counts = [], []
        for block in (block for payload in received for block in blocks_in(payload)):
            if self.by_class and block.startswith(self._counts_head):
                counts.append(read_counts(block[len(self._counts_head) :], len(self.schema.classes)))
            else:
                blocks.append(block)
        return blocks, counts

    def part_in(self, payload: bytes) -> list[Ints]:
        return [self._packer.decode(block, Work()) for block in self._opened([payload])[0]]

    def compose(self, node: int, own: _Kept | None, received: Sequence[bytes], work: Work) -> Composed:
        packer, (inputs, counts) = self._packer, self._opened(received)
        own_rows = len(own.coded) if own else 0
        alone = packer.encode(own.coded, self._frame, coding := Work()) if own and own_rows else []
        blocks = [block for block in inputs + alone if len(block) >= self._long]
        short = [block for block in inputs + alone if len(block) < self._long]
        if len(short) > 1:
            # A mote adds its few rows to its children's as they are, without coding them first.
            coded = np.concatenate(
                [packer.decode(block, Work() if block in alone else work) for block in short]
            )
            afresh = packer.encode(coded, self._frame, work)
            work.hold(sum(map(len, [*inputs, *afresh])) + len(coded) * packer.row_bytes)
            short = min(short, afresh, key=lambda chosen: sum(map(len, chosen)))
        if any(block in blocks + short for block in alone):
            work.add(coding)
        blocks += short
        if self.by_class and (counts := counts + ([own.counts] if own else [])):
            blocks.insert(0, self._counts_head + write_sum(counts, self.random))
        work.hold(sum(map(len, blocks)) + own_rows * packer.row_bytes)
        if not blocks:
            # A node that kept no row says so, which costs less than its parent's waiting would.
            return None if own is None and not received else b""
        return b"".join(blocks) if self._frame is None else _into_frames(blocks, self._frame)

    def absorb(self, received: Sequence[bytes]) -> None:
        blocks, counts = self._opened(received)
        coded = [self._packer.decode(block, Work()) for block in blocks]
        rows = self._packer.rows(np.concatenate(coded)) if coded else None
        if self.by_class and rows and self._written.class_weight != "balanced":
            self._weigh(np.bincount(rows.y, minlength=len(self.schema.classes)), counts)
        self.retrain(rows)

    def _weigh(self, sampled: Ints, counts: list[Ints]) -> None:
        """Let each row count for as many readings as it stands for. Counts may have been lost on the way."""
        known = self._strata.update(np.array([np.maximum(sampled, sum(counts)), sampled], float))
        assert known is not None
        weights = np.divide(known[0], known[1], out=np.ones(len(sampled)), where=known[1] > 0)
        if (written := self._written.weights_of_counts(known[0], self.schema)) is not None:
            weights *= written
        by_name = dict(zip(self.schema.classes, weights.tolist(), strict=True))
        self.learner = self._written.model_copy(update={"class_weight": by_name})


def _added(parts: Sequence[Floats], shares: Sequence[float] | None) -> Floats:
    """Of counts in a first row and sampled rows in a second. A history weighs rounds by their rows."""
    weights = [1.0] * len(parts) if shares is None else np.divide(shares, [part[1].sum() for part in parts])
    return np.asarray(np.tensordot(weights, parts, 1))


def _into_frames(blocks: list[bytes], room: int) -> list[bytes]:
    """Short blocks share a frame with the one before, where they fit."""
    frames = blocks[:1]
    for block in blocks[1:]:
        if len(frames[-1]) + len(block) <= room:
            frames[-1] += block
        else:
            frames.append(block)
    return frames
