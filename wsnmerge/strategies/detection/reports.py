"""Detection at the sink: every reading travels there, in its order and under its node's number."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Exchange
from wsnmerge.strategies.codes.packed import OrderedCode
from wsnmerge.strategies.detection.wrapper import Wrapper
from wsnmerge.strategies.readings import ReadingsExchange
from wsnmerge.work import Work

NO_LABEL = -1
_INNER = 0
"""Leads a message of the exchange inside. A report is led by its node's number plus one."""
_BITS = 10
_LONGEST_LEAD = 3


class Report(NamedTuple):
    node: int
    x: Floats
    """Its fresh readings, as decoded."""
    places: Ints
    """Which of the readings given to `take` these are. That does not travel, and is for scoring only."""


class Reporting(Wrapper):
    """Where the exchange inside sends rows, the reports replace its messages, and carry the labels too.

    A row's class is then its label, or one past the last class for none, or beyond that for the late label
    of an earlier reading, which is sent again with it.
    """

    sends = True

    def __init__(self, inner: Exchange, deployment: Deployment) -> None:
        super().__init__(inner)
        assert deployment.schema
        self._rows = inner if isinstance(inner, ReadingsExchange) else None
        self._classes = len(deployment.schema.classes) if self._rows else 0
        schema = Schema(deployment.schema.attributes, tuple(map(str, range(2 * self._classes + 1))))
        frame = deployment.frame - _LONGEST_LEAD
        self._code = (
            self._rows.ordered_code(schema, _LONGEST_LEAD)
            if self._rows
            else OrderedCode(schema, _BITS, frame if deployment.lossy else None)
        )
        self.combines = inner.combines and inner.sends and not self._rows
        self._fresh: dict[int, tuple[Rows, Rows]] = {}
        self._places: defaultdict[tuple[int, bytes], list[Ints]] = defaultdict(list)
        self._decoded: dict[bytes, Rows] = {}

    def begin_round(self) -> None:
        self._fresh.clear()
        self._decoded.clear()

    def take(self, node: int, fresh: Rows, late: Rows) -> None:
        """Before `train`: the round's readings, some with `NO_LABEL`, and earlier ones whose labels came."""
        self._fresh[node] = fresh, late

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        own = None if self._rows else self.inner.train(node, round_, rows, work)
        reports = self._reports(node, round_, work) if node in self._fresh else []
        return (own, reports) if reports or own is not None else None

    def _reports(self, node: int, round_: int, work: Work) -> list[bytes]:
        fresh, late = self._fresh[node]
        rows, count = replace(fresh, y=np.zeros_like(fresh.y)), len(fresh)
        places: Ints = np.arange(count)
        if self._rows:
            y = np.append(np.where(fresh.y == NO_LABEL, self._classes, fresh.y), late.y + self._classes + 1)
            places = self._rows.chosen(len(y), work)
            rows = Rows(np.concatenate([fresh.x, late.x]), y)[places]
        reports = []
        for size, piece in self._code.pieces(rows, work) if len(rows) else ():
            reports.append(write_count(node + 1) + piece)
            own, places = places[:size], places[size:]
            self._places[round_, reports[-1]].append(own[own < count])
        return reports

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> list[bytes] | None:
        own, reports = own or (None, [])
        inner = None
        if self.inner.sends and not self._rows:
            inner = self.inner.compose(node, own, inner_parts(received), work)
        parts = [] if inner is None else inner if isinstance(inner, list) else [inner]
        relayed = [payload for payload in received if payload[0] != _INNER]
        return [*relayed, *reports, *(bytes([_INNER]) + part for part in parts)] or None

    def read(self, payload: bytes, round_: int) -> Report | None:
        """A message of that round which has reached the sink, if it is a report."""
        if not (waiting := self._places.get((round_, payload))):
            return None
        places = waiting.pop(0)
        if not waiting:
            del self._places[round_, payload]
        rows = self._rows_in(payload)
        return Report(Reader(payload).count() - 1, rows.x[rows.y <= self._classes], places)

    def _rows_in(self, payload: bytes) -> Rows:
        if payload not in self._decoded:
            reader = Reader(payload)
            reader.count()
            self._decoded[payload] = self._code.decode(reader.take(reader.remaining))
        return self._decoded[payload]

    def absorb(self, received: Sequence[bytes]) -> None:
        """Where reports came, but nothing to learn from, the sink keeps its model."""
        if not received or not self._rows:
            if (parts := inner_parts(received)) or not received:
                self.inner.absorb(parts)
            return
        rows = Rows.join([self._rows_in(payload) for payload in received])
        if labelled := rows[rows.y != self._classes]:
            self._rows.retrain(replace(labelled, y=labelled.y % (self._classes + 1)))


def inner_parts(received: Sequence[bytes]) -> list[bytes]:
    return [payload[1:] for payload in received if payload[0] == _INNER]
