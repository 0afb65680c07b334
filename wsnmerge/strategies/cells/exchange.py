"""`cells` as a strategy: its messages up, and the sink's model on its way down."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream, is_fixed
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.geometry.building import TreeBuilder, just_below
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.cells.bits import require, sealed, unsealed
from wsnmerge.strategies.cells.centres import Pool
from wsnmerge.strategies.cells.counts import Grid
from wsnmerge.strategies.cells.plan import Plan, Tally
from wsnmerge.strategies.detection.detectors import space_detector
from wsnmerge.strategies.detection.draws import Evidence, drawn
from wsnmerge.strategies.guards import Guarded, GuardedExchange, Unguarded
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import Learned

STACK_BYTES = 300
_FORGOTTEN = 1e-6
_SMALLEST_TREE, _MOST_LEAVES, _LEAF = 7, 128, 128


class Cells(Guarded, kind="cells"):
    """Each node sends counts on a grid or, from four attributes on, weighted centres, merged with its
    children's in whole numbers. The sink makes the model."""

    uses_learner = "class weights"

    size: float = Field(1, ge=0.25, le=16)
    """How much detail travels. Messages grow with it."""
    scheme: Scheme = Stream()
    """How much each whole message counts at a collector: its own first, then the children's."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if is_fixed(self.scheme):
            raise InputError("`cells` has no masses that could scale β. Leave out `fixed`.", key="scheme")
        return CellsExchange(self, deployment)


def form_of(plan: Plan) -> Grid | Pool:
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
    default_guard = Unguarded()

    def __init__(self, settings: Cells, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._scheme, self.plan = settings.scheme, Plan(self.schema, settings.size)
        self.form = form_of(self.plan)
        no_rows = np.zeros((0, self.plan.columns), int)
        self._nothing: Any = self.form.summarise(no_rows, np.zeros(0, int), Counter())
        self.memory = Memory(settings.history, self._remembered)
        self.smallest_pack = _SMALLEST_TREE

    def _charge(self, tally: Tally, work: Work) -> None:
        work.operations += sum(self.form.operations[loop] * turns for loop, turns in tally.items())
        work.hold_models(self.form.state_bytes)
        work.hold(self.form.state_bytes + self.form.longest + STACK_BYTES)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        # A node counts each reading as it takes it, so the round's readings take no memory.
        return self.summarise(node, round_, rows, work) if rows else None

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        own = self.form.summarise(self.plan.steps(rows.x), rows.y, tally := Counter[str]())
        self._charge(tally, work)
        return own

    def part_in(self, payload: bytes, tally: Tally | None = None) -> Any:
        return self.form.decode(payload, Counter() if tally is None else tally)

    def weight_of(self, part: Any) -> float:
        return float(self.form.sketch(part).counts.sum())

    def lightened(self, part: Any, factor: float, payload: bytes) -> bytes:
        part = self.form.scaled(part, max(round(8 * np.log2(factor)), -250))
        return self.form.encode(part, Counter())

    def draw_from(self, part: Any, count: int) -> Rows:
        return drawn(self.form.sketch(part), count, self.draws)

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> bytes | None:
        if own is None and not received:
            return None
        tally, first = Counter[str](), int(own is not None)
        held = own if first else self._nothing
        shares = newcomers(self._scheme, first + len(received))[first:]
        for message, share in zip(received, shares, strict=True):
            held = self.form.merge(held, self.part_in(message, tally), share, tally)
        message = self.form.encode(held, tally)
        self._charge(tally, work)
        return message

    def _remembered(self, rounds: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        """What has faded to nothing beside the rest of its class would otherwise hold its place for ever."""
        counts, mean, covariance = self.form.join(rounds, shares)
        counts = np.where(counts > np.maximum(_FORGOTTEN * counts.sum(axis=0), 1e-100), counts, 0)
        return Sketch(counts, mean, covariance).take(np.flatnonzero(counts.any(axis=1)))

    def pooled(self, parts: list[Any]) -> Sketch:
        shares = None if self._scheme == Stream() else (self._scheme.impact(len(parts)) + 1e-12).tolist()
        return self.form.join([self.form.sketch(part) for part in parts], shares)

    def learn(self, known: Sketch) -> Learned:
        weights = self.learner.weights_of_counts(known.counts.sum(axis=0), self.schema)
        known = known if weights is None else known._replace(counts=known.counts * weights)
        space, evidence = self.form.space(known, self._seed), Evidence(known, known.counts.sum(axis=0))
        predict = SpaceModel(space, self.schema, 0).predict_proba
        return Learned(predict, space.to_dict, evidence, partial(self._pack, space, evidence))

    def _pack(self, space: Space, evidence: Evidence, budget: int) -> bytes:
        # The same draws in every round, so that an unchanged model gives an unchanged tree.
        near = evidence.balanced(1000, self.schema, np.random.default_rng(self._seed)).x
        return pack_tree(space, near, self.plan, budget)

    def unpack(self, payload: bytes, work: Work) -> Detector:
        made = space_detector(unpack_tree(payload, self.plan), self.schema)
        work.operations += 2 * len(payload)
        return replace(made, work=Work(4 * made.work.operations, peak_bytes=3 * len(payload) // 2))


def pack_tree(model: Space, near: Floats, plan: Plan, budget: int) -> bytes:
    """A tree on the readings' bytes, which a node walks as it arrived: two bytes a node, depth first.

    A cut is a column and the last step that goes left. A leaf is the likeliest class other than the event,
    and the event's odds against it.
    """
    domain, event = plan.domain, plan.schema.positive
    leaves = min((budget + 1) // 4, _MOST_LEAVES)
    space = probe(model.values_at, domain, model.classes, leaves, plan.schema.numeric(near), 5000)
    tree, todo, body = space.tree, [0], []
    while todo:
        node = todo.pop()
        if (axis := tree.axis[node]) != LEAF:
            step = 256 * (tree.threshold[node] - domain.low[axis]) / domain.span[axis]
            body += [axis, np.clip(round(step) - 1, 0, 254)]
            todo += [tree.right[node], tree.left[node]]
            continue
        shares = space.values[tree.element[node]] + 1e-9
        other = int(np.where(np.arange(plan.classes) == event, 0, shares).argmax())
        odds = -128 if event is None else 8 * logit(shares[event] / (shares[event] + shares[other]))
        body += [_LEAF + other, np.clip(np.floor(odds) + 128, 0, 255)]
    return sealed(bytes(map(int, body)), plan.mark)


def unpack_tree(message: bytes, plan: Plan) -> DecisionSpace:
    body, domain, builder = unsealed(message, plan.mark), plan.domain, TreeBuilder()
    require(len(body) % 4 == 2 and len(body) < 4 * _MOST_LEAVES)
    values: list[Floats] = []
    for first, second in zip(body[::2], body[1::2], strict=True):
        require(not builder.finished)
        if first < _LEAF:
            require(first < plan.columns and second < 255)
            edge = domain.low[first] + domain.span[first] * (second + 1) / 256
            builder.cut(first, float(just_below(edge)))
            continue
        require(first - _LEAF < plan.classes)
        builder.leaf(len(values))
        values.append(np.eye(plan.classes)[first - _LEAF])
        if plan.schema.positive is not None:
            share = expit((second - 127.5) / 8)
            values[-1] = (1 - share) * values[-1] + share * np.eye(plan.classes)[plan.schema.positive]
    require(builder.finished)
    tree = builder.tree(np.empty((0, plan.columns)))
    return DecisionSpace(domain, plan.schema.classes, tree, np.array(values))
