"""The base of exchanges that add something to another."""

from collections.abc import Sequence
from typing import Any

from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Exchange, Predictor
from wsnmerge.work import Work


class Wrapper(Exchange):
    """It does as the exchange inside does, wherever a subclass does not step in."""

    def __init__(self, inner: Exchange) -> None:
        self.inner = inner
        self.combines, self.sends, self.sends_on_change = inner.combines, inner.sends, inner.sends_on_change
        self.sense_every, self.arrivals, self.threshold = inner.sense_every, inner.arrivals, inner.threshold
        self.is_fixed, self.has_sink_model = inner.is_fixed, inner.has_sink_model
        self.false_alarms_per_week = inner.false_alarms_per_week

    @property
    def unwrapped(self) -> Exchange:
        return self.inner.unwrapped

    def unwrapped_payload(self, payload: bytes) -> bytes | None:
        return self.inner.unwrapped_payload(payload)

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return self.inner.notes

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        return self.inner.train(node, round_, rows, work)

    def compose(
        self, node: int, own: Any, received: Sequence[bytes], work: Work
    ) -> bytes | list[bytes] | None:
        return self.inner.compose(node, own, received, work)

    def absorb(self, received: Sequence[bytes]) -> None:
        self.inner.absorb(received)

    def predictors(self) -> Sequence[Predictor | None]:
        return self.inner.predictors()

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        return self.inner.screen(received, nodes, work)

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        return self.inner.differs(last, new, work)

    def downlink(self) -> bytes | None:
        return self.inner.downlink()

    def hear(self, node: int, payload: bytes, work: Work) -> None:
        self.inner.hear(node, payload, work)

    def detector(self, node: int) -> Predictor | None:
        return self.inner.detector(node)

    def repeat(self, cycle: int, rounds: int) -> None:
        self.inner.repeat(cycle, rounds)

    def sink_bytes(self) -> int | None:
        return self.inner.sink_bytes()

    def node_models(self, most: int) -> list[tuple[int, Predictor, dict[str, Any]]]:
        return self.inner.node_models(most)

    def model_json(self) -> dict[str, Any] | None:
        return self.inner.model_json()
