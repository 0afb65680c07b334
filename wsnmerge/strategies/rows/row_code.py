"""Readings as bytes."""

import numpy as np

from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.coordinates import from_codes, tame, to_codes, untame
from wsnmerge.work import Work


class RowCode:
    """Rows of `width` bytes an attribute and one a label, with no header."""

    def __init__(self, schema: Schema, width: int = 2) -> None:
        attributes = schema.attributes
        self._low = np.array([attribute.low for attribute in attributes])
        self._span = np.array([attribute.high - attribute.low for attribute in attributes])
        self._values = np.array([len(attribute.values) for attribute in attributes])
        self._classes = len(schema.classes)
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
