"""The fewest candidates that cover every node. Arrays have a row for each node, and a column for each."""

import math
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array

from wsnmerge.arrays import Bools, Floats

_OUT_OF_TIME = 1


@dataclass(frozen=True, eq=False)
class Cover:
    chosen: Bools
    at_least: int
    """No plan has fewer. It is the number chosen, unless time ran out."""
    lives_longest: bool
    """Whether it is proven that no plan of this size spares the hungriest node more."""


def fewest(reaches: Bools, energy: Floats, cover: int, seconds: float) -> Cover:
    """Each node must reach `cover` of the chosen, and spends the least `energy` that any of them allows it.

    Of equally small plans, one wins in which the hungriest node spends least.
    """
    end, covered = monotonic() + seconds, _each(reaches, cover)
    found = _solve([covered], 0.8 * seconds)
    at_least = math.ceil(max(found.mip_dual_bound or 0, cover) - 1e-6)
    # A search that is cut short may have no plan yet, or a poor one.
    better = _greedy(reaches, cover)
    if found.x is not None and round(found.fun) <= better.sum():
        better = found.x > 0.5
    while True:
        chosen = _exchanged(better, reaches, energy, cover)
        thriftier = energy < energy[:, chosen].min(axis=1).max()
        no_larger = LinearConstraint(np.ones(len(chosen)), ub=chosen.sum())
        found = _solve([covered, no_larger, _each(thriftier, 1)], end - monotonic())
        if found.x is None:
            return Cover(chosen, at_least, found.status != _OUT_OF_TIME)
        better = found.x > 0.5


def _greedy(reaches: Bools, cover: int) -> Bools:
    chosen = np.zeros(reaches.shape[1], bool)
    while (needy := reaches[:, chosen].sum(axis=1) < cover).any():
        chosen[(reaches[needy] & ~chosen).sum(axis=0).argmax()] = True
    return chosen


def _each(reaches: Bools, times: int) -> Any:
    return LinearConstraint(csr_array(np.unique(reaches, axis=0), dtype=float), lb=times)


def _solve(constraints: list[Any], seconds: float) -> Any:
    ones, options = np.ones(constraints[0].A.shape[1]), {"time_limit": max(seconds, 0), "mip_rel_gap": 0}
    return milp(ones, constraints=constraints, integrality=ones, bounds=(0, 1), options=options)


def _exchanged(chosen: Bools, reaches: Bools, energy: Floats, cover: int) -> Bools:
    """Move one gateway at a time, while that spares the hungriest node, or else all nodes together."""
    while True:
        before = chosen.copy()
        for gateway in np.flatnonzero(before):
            chosen[gateway] = False
            needy = reaches[:, chosen].sum(axis=1) < cover
            places = np.flatnonzero(reaches[needy].all(axis=0) & ~chosen)
            others = energy[:, chosen].min(axis=1, initial=np.inf, keepdims=True)
            spent = np.minimum(energy[:, places], others)
            best = np.lexsort((places != gateway, spent.sum(axis=0).round(9), spent.max(axis=0)))[0]
            chosen[places[best]] = True
        if (chosen == before).all():
            return chosen
