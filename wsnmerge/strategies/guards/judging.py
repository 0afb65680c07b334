"""The weight of a sketch or a space, and readings like those that it describes."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.partition import UNCOVERED
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in, mapped
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Confidence, Equal, Extent, Relative, Support, Weights
from wsnmerge.spaces.wire.refit import Refit
from wsnmerge.strategies.base import Predictor


def counts_readings(weights: Weights) -> bool:
    return weights.varies or isinstance(weights, Support)


def heaviest(weights: Weights, domain: Domain, readings: float) -> float:
    """The most that one sound node can weigh. Other weights than these have no known limit."""
    if counts_readings(weights):
        return readings
    if type(weights) is Extent:
        return float(domain.span.mean())
    return 1.0 if type(weights) in (Relative, Equal, Confidence) else math.inf


def weight_of(part: Sketch | Space, weights: Weights, refitted: bool) -> float:
    if isinstance(part, Sketch):
        return float(part.counts.sum())
    if isinstance(part, Mixture):
        total = sum if part.carries else max
        return total(weight_of(operand, weights, refitted) for operand in part.operands)
    space = part.expand()
    if weights.varies:
        return float(space.footprints.count.sum()) if space.footprints else 0.0
    # A space without masses gets them from its elements, which only a support can overstate.
    readings = space.total_support if isinstance(weights, Support) else 0.0
    if space.mass is None or not len(space.mass):
        return readings
    mass = space.mass
    if refitted and not len(space.tree.normals):
        # A refit heaps mass up in some places. Only the mean over the cover adds up from node to node.
        mass = cast(Floats, Refit(Mixture([space], weights), 1).space(1).mass)
    return max(readings, float(mass.max(initial=0)))


def scaled(part: Sketch | Space, factor: float, weights: Weights) -> Sketch | Space:
    if isinstance(part, Sketch):
        return part._replace(counts=part.counts * factor)

    def scale(space: DecisionSpace) -> DecisionSpace:
        if weights.varies:
            return replace(space, footprints=space.footprints and space.footprints.scaled(factor))
        mass = weights.masses(space) if space.mass is None else space.mass
        if space.support is None:
            return replace(space, mass=mass * factor)
        readings = space.total_support * factor
        return replace(space, mass=mass * factor, support=space.support * factor, readings=readings)

    return mapped(part, scale)


def drawn(sketch: Sketch, count: int, rng: np.random.Generator) -> Rows:
    shares = (sketch.counts / sketch.counts.sum()).ravel()
    element, y = np.divmod(rng.choice(len(shares), count, p=shares), sketch.counts.shape[1])
    return Rows(rng.normal(sketch.mean[element], np.sqrt(sketch.variance[element])), y)


def probed(
    predict: Predictor, schema: Schema, count: int, rng: np.random.Generator, space: Space | None = None
) -> Rows:
    """For a model that does not tell where its readings lie: its answers around the typical reading.

    All models are asked at the same points, except that a `space` is asked within its own ranges. A little
    jitter then decides which points are nearest to each other.
    """
    domain, usual = Domain.of(schema.ranges), np.array([[each.typical for each in schema.attributes]])
    steps = np.random.default_rng(0).normal(0, 0.2, (count, len(domain)))
    low, high = domain.low, domain.high
    if space and len((tree := flat_spaces_in(space)[0].tree).normals) == 0:
        lows, highs = tree.boxes(domain)
        covered = (tree.element[tree.leaves] != UNCOVERED)[:, None]
        low, high = np.where(covered, lows, high).min(axis=0), np.where(covered, highs, low).max(axis=0)
    x = (schema.numeric(usual) + steps * domain.span).clip(low, high)
    x = schema.as_taken(np.where(schema.indicators, steps, x))
    shares, at = predict(x), (schema.numeric(x) - domain.low) / domain.span
    return Rows(rng.normal(at, 1e-4), shares.argmax(axis=1))[~np.isnan(shares[:, 0])]
