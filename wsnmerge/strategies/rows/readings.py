"""`readings`: every row goes to the sink."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.domain import from_codes, tame, to_codes, untame
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import Composed, Deployment, Exchange, Work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import row_memory
from wsnmerge.strategies.learning_base import Learned, LearningExchange, LearningStrategy, saved_space
from wsnmerge.strategies.rows.packed_code import OrderedCode


class RowCode:
    """Rows of `width` bytes an attribute and one a label, with no header."""

    def __init__(self, schema: Schema, width: int = 2) -> None:
        attributes = schema.attributes
        self._low = np.array([attribute.low for attribute in attributes])
        self._span = np.array([attribute.high - attribute.low for attribute in attributes])
        self._values, self._classes = np.array(schema.value_counts), len(schema.classes)
        if self._values.max() >= 256**width:
            width = 2
        self._missing = 256**width - 1
        label = "u1" if self._classes <= 256 else "<u2"
        self._row = np.dtype([("x", f"<u{width}", (len(attributes),)), ("y", label)])
        self.row_bytes = self._row.itemsize

    def encode(self, rows: Rows) -> bytes:
        missing = np.isnan(rows.x)
        x = np.where(missing, 0, rows.x)
        codes = np.where(self._values > 0, x, to_codes(tame(x, self._low, self._span), self._missing - 1))
        packed = np.empty(len(rows), self._row)
        packed["x"] = np.where(missing, self._missing, codes)
        packed["y"] = rows.y
        return packed.tobytes()

    def pieces(self, rows: Rows, work: Work) -> list[tuple[int, bytes]]:
        """As `OrderedCode.pieces`."""
        work.operations += rows.x.size
        work.hold(len(rows) * self.row_bytes)
        return [(len(rows), self.encode(rows))]

    def decode(self, payload: bytes) -> Rows:
        if len(payload) % self.row_bytes:
            raise DecodeError("The message does not hold whole rows.")
        packed = np.frombuffer(payload, self._row)
        codes, missing, nominal = packed["x"], packed["x"] == self._missing, self._values > 0
        if (packed["y"] >= self._classes).any() or (nominal & ~missing & (codes >= self._values)).any():
            raise DecodeError("The message names a class or a value that does not exist.")
        x = np.where(nominal, codes, untame(from_codes(codes, self._missing - 1), self._low, self._span))
        return Rows(np.where(missing, np.nan, x), packed["y"].astype(np.int64))


class Readings(LearningStrategy, kind="readings"):
    """Each node sends its rows, which are relayed unchanged. The sink trains on them all."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return ReadingsExchange(self, deployment)


class ReadingsExchange(LearningExchange):
    combines = nodes_train = False
    has_evidence = True
    by_class = False
    """Whether nodes choose their rows by class."""

    def __init__(self, settings: LearningStrategy, deployment: Deployment, width: int = 2) -> None:
        super().__init__(settings, deployment)
        self.code, self._width = RowCode(self.schema, width), width
        self._memory = row_memory(settings.history, self.random, self.notes)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        return rows

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> Composed:
        if own is None:
            return None
        work.operations += own.x.size
        return self.code.encode(own)

    def part_in(self, payload: bytes) -> Any:
        return self.code.decode(payload)

    def absorb(self, received: Sequence[bytes]) -> None:
        self.retrain(self.code.decode(b"".join(received)))

    def retrain(self, newest: Rows | None) -> Rows | None:
        """Train on the newest rows and those that the history keeps, and give them."""
        self.learned = None
        if rows := self._memory.update(newest or None):
            counts = np.bincount(rows.y, minlength=len(self.schema.classes)).astype(np.float64)
            weights = self.learner.weights_of_counts(counts, self.schema)
            evidence = Evidence(rows, counts if weights is None else counts * weights)
            model = self.fit_at_sink(rows)
            self.learned = Learned(model.predict_proba, partial(saved_space, model), evidence)
        return rows

    def chosen(self, count: int, work: Work) -> Ints:
        """Which of so many rows a node sends for the sink to classify."""
        return np.arange(count)

    def ordered_code(self, schema: Schema, lead: int) -> RowCode | OrderedCode:
        """The code for those rows, which keeps their order. `lead` bytes will go before each piece."""
        return RowCode(schema, self._width)
