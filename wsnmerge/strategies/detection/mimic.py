"""A small tree that answers like a model which has no short form of its own, such as a forest."""

from wsnmerge.arrays import Floats
from wsnmerge.rows import Schema
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.wire import cut_code
from wsnmerge.strategies.base import Detector, Predictor
from wsnmerge.strategies.detection.detectors import space_detector
from wsnmerge.work import Work

_PROBES = 5000
_BYTES_A_LEAF = 3


def pack_mimic(predictor: Predictor, near: Floats | None, schema: Schema, budget: int) -> bytes:
    """About the largest tree that fits. Most of the model's answers are asked for `near` these readings."""
    answers: list[Floats] = []

    def ask(points: Floats) -> Floats:
        # Every try asks about the same points.
        if not answers:
            answers.append(predictor(schema.as_taken(points)))
        return answers[0]

    domain, leaves = Domain.of(schema.ranges), max(budget // _BYTES_A_LEAF, 1)
    near = None if near is None else schema.numeric(near)
    while True:
        payload = cut_code.encode(probe(ask, domain, schema.classes, leaves, near, _PROBES), fine=False)
        if len(payload) <= budget or leaves == 1:
            return payload
        leaves = max(min(leaves * budget // len(payload), leaves - 1), 1)


def unpack_mimic(payload: bytes, schema: Schema, work: Work) -> Detector:
    work.real_operations += 100 * len(payload)
    return space_detector(cut_code.decode(payload, Domain.of(schema.ranges), schema.classes), schema)
