"""A node in bounded memory, step for step as the C library works, and with the work that the library takes.

The counts follow the library's loops, and benchmarks/firmware.py checks them on an emulator.
"""

from dataclasses import dataclass

import numpy as np

from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.pooling import Pooling
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire.sketch_code import write
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL, Work

MOST_ELEMENTS = 400
_AIM_PERCENT = 96
"""Aiming a little below the budget leaves room for the next round to differ."""
_TALLY_BYTES = 1280


def node_bytes(attributes: int, classes: int, max_elements: int, readings: int, budget: int) -> int:
    """The library's `wsnmerge_node`, one message and the stack. The stages of a round share their memory."""
    triangle = attributes * (attributes + 1) // 2
    element = (classes + attributes + triangle) * BYTES_A_REAL
    held = max(max_elements * element, 2 * readings * attributes)
    scratch = max(
        readings * (attributes * BYTES_A_READING + 2),
        max_elements * (4 * attributes + 12),
        _TALLY_BYTES + 6 * max_elements,
    )
    return held + scratch + budget + 830 + 4 * element


@dataclass(eq=False)
class BoundedNode:
    budget: int
    max_elements: int

    def __post_init__(self) -> None:
        self._message_elements = 2 * self.max_elements // 3
        """So that a parent always has room for a message."""
        self._likely_size = self._message_elements
        """The elements that will probably fit the next message."""

    def within_bound(self, own: Sketch, work: Work) -> Sketch:
        return own if own.size <= self.max_elements else _pooled(own, self.max_elements, 0, work)

    def merge(self, held: Sketch | None, arrived: Sketch, length: int, work: Work) -> Sketch:
        """With a child's message of so many bytes. Room is made first, once the message has proved whole."""
        _count_decoding(arrived, length, work)
        if held is None:
            return arrived
        if held.size + arrived.size > self.max_elements:
            _count_decoding(arrived, length, work)
            held = _pooled(held, self.max_elements - arrived.size, 0, work)
        joined = Sketch.join([held, arrived])
        return joined if joined.size <= self.budget // 2 else _pooled(joined, self.budget // 2, 0, work)

    def encode(self, sketch: Sketch, work: Work) -> bytes:
        """The first message that fits, starting from the size that the last one suggests."""
        sent = np.ones(sketch.mean.shape[1], bool)

        def keep(wanted: int) -> Sketch:
            kept = fitting.ranks(sketch) < wanted
            sent[sent] = kept
            work.real_operations += 7 * sketch.counts.size * len(kept)
            return sketch.only(kept)

        if (wanted := fitting.most_attributes(self.budget)) < len(sent):
            sketch = keep(wanted)
        step = fitting.STEP
        while True:
            sketch = _pooled(sketch, self._likely_size, fitting.NEGLIGIBLE_LOSS * sent.sum(), work)
            length, payload = self._write(sketch, step, sent, work)
            likely = sketch.size * (self.budget * _AIM_PERCENT // 100) // length
            likely = max(likely, sketch.size if length <= self.budget else 1)
            self._likely_size = min(likely, self._message_elements)
            if length <= self.budget or sketch.size == len(set(sketch.leads)):
                break
        # One element a lead is still too long: they get coarser, and then lose attributes.
        while length > self.budget:
            if not sent.any():
                raise ValueError(f"A budget of {self.budget} B is below the smallest that works.")
            step += 1
            if step > fitting.COARSEST_STEP:
                sketch, step = keep(3 * int(sent.sum()) // 4), fitting.STEP
                if not sent.any():
                    sketch, step = fitting.totals_of(sketch), fitting.COARSEST_STEP
            length, payload = self._write(sketch, step, sent, work)
        return payload

    def _write(self, sketch: Sketch, step: int, sent: np.ndarray, work: Work) -> tuple[int, bytes]:
        length, payload = write(sketch, step, sent, self.budget)
        size = sketch.mean.shape[1]
        work.operations += 200 * length
        work.real_operations += sketch.size * (60 + 12 * size**2 + size**3)
        return length, payload


def _count_decoding(sketch: Sketch, length: int, work: Work) -> None:
    size = int(sketch.described.sum())
    work.operations += 200 * length
    work.real_operations += sketch.size * (30 + 4 * size**2)


def _pooled(sketch: Sketch, wanted: int, negligible: float, work: Work) -> Sketch:
    """With `wanted` elements or one a lead; and fewer while no pair has lost `negligible` nats."""
    pooling, size = Pooling(sketch), sketch.mean.shape[1]
    result = pooling.down_to(min(wanted, pooling.size_above(negligible)) if negligible else wanted)
    led, joins = np.bincount(sketch.leads), sketch.size - result.size
    compared = float(led @ (led - 1)) * (0.5 + 1.5 * joins / sketch.size)
    work.operations += compared * (8 * size + 20)
    work.real_operations += sketch.size * (40 + 5 * size**2) + joins * (20 + 3 * size**2)
    return result
