"""Detection at the sink: every reading travels there, in its order and under its node's number."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Exchange, Wrapper, decodable
from wsnmerge.strategies.rows.packed_code import OrderedCode
from wsnmerge.strategies.rows.readings import ReadingsExchange
from wsnmerge.work import Work

NO_LABEL = -1
_INNER = 0
"""Leads a message of the exchange inside. A report is led by its node's number plus one."""
_BITS = 10
_LONGEST_LEAD = 3


class Report(NamedTuple):
    x: Floats
    """Its fresh readings, as decoded."""
    places: Ints
    """Which of the readings given to `take` these are. That does not travel, and is for scoring only."""
    tag: Any
    """Nor does this, which was given with them."""


class Reporting(Wrapper):
    """Where the exchange inside sends rows, the reports replace its messages, and carry the labels too.
    So they do under a wanted rate of false alarms.

    A row's class is then its label, or one past the last class for none, or beyond that for the late label
    of an earlier reading, which is sent again with it.
    """

    def __init__(self, inner: Exchange, deployment: Deployment) -> None:
        super().__init__(inner)
        assert deployment.schema
        self._tampered = deployment.tampered
        self.sends = True
        self._rows = inner if isinstance(inner, ReadingsExchange) else None
        self._classes = len(deployment.schema.classes) if self._rows or inner.false_alarms_per_week else 0
        schema = Schema(deployment.schema.attributes, tuple(map(str, range(2 * self._classes + 1))))
        frame = deployment.frame - _LONGEST_LEAD
        self._code = (
            self._rows.ordered_code(schema, _LONGEST_LEAD)
            if self._rows
            else OrderedCode(schema, _BITS, frame if deployment.lossy else None)
        )
        self.combines = inner.combines and inner.sends and not self._rows
        self._fresh: dict[int, tuple[Rows, Rows, Any]] = {}
        self._places: defaultdict[tuple[int, bytes], list[tuple[Ints, Any]]] = defaultdict(list)
        self._decoded: dict[bytes, Rows] = {}

    def begin_wave(self, wave: int) -> None:
        self._wave = wave
        self._fresh.clear()

    def take(self, node: int, fresh: Rows, late: Rows, tag: Any) -> None:
        """Before `train`: the wave's readings, some with `NO_LABEL`, and earlier ones whose labels came."""
        self._fresh[node] = fresh, late, tag

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        own = None if self._rows else self.inner.train(node, round_, rows, work)
        reports = self._reports(node, work) if node in self._fresh else []
        return (own, reports) if reports or own is not None else None

    def _reports(self, node: int, work: Work) -> list[bytes]:
        fresh, late, tag = self._fresh[node]
        rows, count = replace(fresh, y=np.zeros_like(fresh.y)), len(fresh)
        places: Ints = np.arange(count)
        if self._classes:
            y = np.append(np.where(fresh.y == NO_LABEL, self._classes, fresh.y), late.y + self._classes + 1)
            places = self._rows.chosen(len(y), work) if self._rows else np.arange(len(y))
            rows = Rows(np.concatenate([fresh.x, late.x]), y)[places]
        reports = []
        for size, piece in self._code.pieces(rows, work) if len(rows) else ():
            reports.append(write_count(node + 1) + piece)
            own, places = places[:size], places[size:]
            self._places[self._wave, reports[-1]].append((own[own < count], tag))
        return reports

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> list[bytes] | None:
        own, reports = own or (None, [])
        inner = None
        if self.inner.sends and not self._rows:
            inner = self.inner.compose(node, own, inner_parts(received), work)
        parts = [] if inner is None else inner if isinstance(inner, list) else [inner]
        return _beside_reports(received, reports, parts) or None

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        behind = [count for payload, count in zip(received, nodes, strict=True) if _is_inner(payload)]
        if self._tampered:
            received = decodable(received, lambda each: _is_inner(each) or self._rows_in(each))
        parts = self.inner.screen(inner_parts(received), behind, work)
        return _beside_reports(received, [], parts)

    def read(self, payload: bytes, wave: int) -> Report | None:
        """A message of that wave which has reached the sink, if it is a report."""
        if not (waiting := self._places.get((wave, payload))):
            return None
        places, tag = waiting.pop(0)
        if not waiting:
            del self._places[wave, payload]
        rows = self._rows_in(payload)
        return Report(rows.x[rows.y <= self._classes], places, tag)

    def by_node(self, received: Sequence[bytes]) -> tuple[list[Rows], int]:
        """The labelled rows that each node has reported, and the fresh readings of all."""
        parts, fresh = defaultdict(list), 0
        for payload in (each for each in received if not _is_inner(each)):
            rows = self._rows_in(payload)
            fresh += int((rows.y <= self._classes).sum())
            parts[Reader(payload).count()].append(rows)
        return [self._labelled(own) for own in parts.values()], fresh

    def _labelled(self, parts: Sequence[Rows]) -> Rows:
        rows = Rows.join(parts)
        return Rows(rows.x, rows.y % (self._classes + 1))[rows.y != self._classes]

    def unwrapped_payload(self, payload: bytes) -> bytes | None:
        return next(iter(inner_parts([payload])), None)

    def _rows_in(self, payload: bytes) -> Rows:
        if payload not in self._decoded:
            reader = Reader(payload)
            reader.count()
            self._decoded[payload] = self._code.decode(reader.take(reader.remaining))
        return self._decoded[payload]

    def absorb(self, received: Sequence[bytes]) -> None:
        """Where reports came, but nothing to learn from, the sink keeps its model."""
        if received and self._rows:
            if labelled := self._labelled([self._rows_in(payload) for payload in received]):
                self._rows.retrain(labelled)
        elif (parts := inner_parts(received)) or not received:
            self.inner.absorb(parts)
        self._decoded.clear()


def _is_inner(payload: bytes) -> bool:
    return bool(payload) and payload[0] == _INNER


def inner_parts(received: Sequence[bytes]) -> list[bytes]:
    return [payload[1:] for payload in received if _is_inner(payload)]


def _beside_reports(received: Sequence[bytes], own: list[bytes], parts: Sequence[bytes]) -> list[bytes]:
    relayed = [payload for payload in received if not _is_inner(payload)]
    return [*relayed, *own, *(bytes([_INNER]) + part for part in parts)]
