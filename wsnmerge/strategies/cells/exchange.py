"""`cells` as a strategy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream, is_fixed
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.cells import tree
from wsnmerge.strategies.cells.centres import Pool
from wsnmerge.strategies.cells.counts import Grid
from wsnmerge.strategies.cells.form import Form, Tally
from wsnmerge.strategies.cells.plan import Plan
from wsnmerge.strategies.detection.detectors import space_detector
from wsnmerge.strategies.detection.draws import Evidence, drawn
from wsnmerge.strategies.guards import Guarded, GuardedExchange
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import Learned

STACK_BYTES = 300
_FORGOTTEN = 1e-6


class Cells(Guarded, kind="cells"):
    """Each node sends counts on a grid or, from four attributes on, weighted centres, merged with its
    children's in whole numbers. The sink makes the model."""

    uses_learner = "class weights"

    size: float = Field(1, ge=0.25, le=16)
    """How much detail travels. Messages grow with it."""
    scheme: Scheme = Stream()
    """How much each whole message counts at a collector: its own first, then the children's."""

    @property
    def follows_library(self) -> bool:
        return True

    def deploy(self, deployment: Deployment) -> Exchange:
        if is_fixed(self.scheme):
            raise InputError("`cells` has no masses that could scale β. Leave out `fixed`.", key="scheme")
        return CellsExchange(self, deployment)


def form_of(plan: Plan) -> Form[Any]:
    return Grid(plan) if plan.columns <= 3 else Pool(plan)


@lru_cache(maxsize=256)
def newcomers(scheme: Scheme, count: int) -> list[int]:
    """Of 256, what each operand has of itself and all before it; 0 where weights simply add up.

    Merging one by one with these shares gives every operand the scheme's impact, without a buffer.
    """
    if scheme == Stream():
        return [0] * count
    impact = scheme.impact(count) + 1e-300
    return [int(share) for share in np.rint(256 * impact / impact.cumsum()).clip(1, 255)]


class CellsExchange(GuardedExchange[Any]):
    has_evidence = True
    nodes_train = False
    rounding = 2

    def __init__(self, settings: Cells, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._scheme, self.plan = settings.scheme, Plan(self.schema, settings.size)
        self.form = form_of(self.plan)
        no_rows = np.zeros((0, self.plan.columns), int)
        self._nothing = self.form.summarise(no_rows, np.zeros(0, int), Counter())
        self._memory = Memory(settings.history, self._remembered)
        self.smallest_pack = tree.SMALLEST

    def _charge(self, tally: Tally, work: Work) -> None:
        work.operations += sum(self.form.operations[loop] * turns for loop, turns in tally.items())
        work.hold_models(self.form.node_bytes() - self.form.longest)
        work.hold(self.form.node_bytes() + STACK_BYTES)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        # A node counts each reading as it takes it, so the round's readings take no memory.
        return self.summarise(node, round_, rows, work) if rows else None

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        own = self.form.summarise(self.plan.steps(rows.x), rows.y, tally := Counter[str]())
        self._charge(tally, work)
        return own

    def part_in(self, payload: bytes) -> Any:
        return self.form.decode(payload, Counter())

    def weight_of(self, part: Any) -> float:
        return float(self.form.sketch(part).counts.sum())

    def lightened(self, part: Any, factor: float, payload: bytes) -> bytes:
        return self.form.encode(self.form.scaled(part, max(round(8 * np.log2(factor)), -250)), Counter())

    def draw_from(self, part: Any, count: int) -> Rows:
        return drawn(self.form.sketch(part), count, self.draws)

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> bytes | None:
        if own is None and not received:
            return None
        form, tally, first = self.form, Counter[str](), int(own is not None)
        held = own if first else self._nothing
        shares = newcomers(self._scheme, first + len(received))[first:]
        for message, share in zip(received, shares, strict=True):
            held = form.merge(held, form.decode(message, tally), share, tally)
        message = form.encode(held, tally)
        self._charge(tally, work)
        return message

    def _remembered(self, rounds: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        """What has faded to nothing beside the rest of its class would otherwise hold its place for ever."""
        counts, mean, covariance = self.form.join(rounds, shares)
        counts = np.where(counts > np.maximum(_FORGOTTEN * counts.sum(axis=0), 1e-100), counts, 0)
        return Sketch(counts, mean, covariance).take(np.flatnonzero(counts.any(axis=1)))

    def learn(self, parts: list[Any]) -> None:
        arrived = [self.form.sketch(part) for part in parts]
        shares = None if self._scheme == Stream() else (self._scheme.impact(len(arrived)) + 1e-12).tolist()
        self.learned = None
        if not (known := self._memory.update(self.form.join(arrived, shares) if arrived else None)):
            return
        weights = self.learner.weights_of_counts(known.counts.sum(axis=0), self.schema)
        known = known if weights is None else known._replace(counts=known.counts * weights)
        space, evidence = self.form.space(known, self._seed), Evidence(known, known.counts.sum(axis=0))
        predict = SpaceModel(space, self.schema, 0).predict_proba
        self.learned = Learned(predict, space.to_dict, evidence, partial(self._pack, space, evidence))

    def _pack(self, space: Space, evidence: Evidence, budget: int) -> bytes:
        # The same draws in every round, so that an unchanged model gives an unchanged tree.
        near = evidence.balanced(1000, self.schema, np.random.default_rng(self._seed)).x
        return tree.pack_tree(space, near, self.plan, budget)

    def unpack(self, payload: bytes, work: Work) -> Detector:
        made = space_detector(tree.unpack_tree(payload, self.plan), self.schema)
        work.operations += 2 * len(payload)
        return replace(made, work=Work(4 * made.work.operations, peak_bytes=3 * len(payload) // 2))
