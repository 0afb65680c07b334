"""The sink's model on its way down: a tree on the readings' bytes, which a node walks as it arrived."""

import numpy as np
from scipy.special import expit, logit

from wsnmerge.arrays import Floats
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.geometry.building import TreeBuilder, just_below
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.strategies.cells.bits import require, sealed, unsealed
from wsnmerge.strategies.cells.plan import Plan

SMALLEST, _MOST_LEAVES, _LEAF = 7, 128, 128


def pack_tree(model: Space, near: Floats, plan: Plan, budget: int) -> bytes:
    """Two bytes a node, depth first. A cut is a column and the last step that goes left. A leaf is the
    likeliest class other than the event, and the event's odds against it."""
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
    waiting, values = [], list[Floats]()
    for first, second in zip(body[::2], body[1::2], strict=True):
        if first < _LEAF:
            require(first < plan.columns and second < 255)
            edge = domain.low[first] + domain.span[first] * (second + 1) / 256
            waiting.append(builder.cut(first, float(just_below(edge))))
            continue
        require(first - _LEAF < plan.classes and bool(waiting) == (2 * len(builder.nodes) + 2 < len(body)))
        builder.leaf(len(values))
        values.append(np.eye(plan.classes)[first - _LEAF])
        if plan.schema.positive is not None:
            share = expit((second - 127.5) / 8)
            values[-1] = (1 - share) * values[-1] + share * np.eye(plan.classes)[plan.schema.positive]
        if waiting:
            builder.turn(waiting.pop())
    require(body[-2] >= _LEAF)
    tree = builder.tree(np.empty((0, plan.columns)))
    return DecisionSpace(domain, plan.schema.classes, tree, np.array(values))
