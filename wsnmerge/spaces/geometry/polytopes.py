"""Leaves with oblique cuts: whether they hold any point, and how far they reach.

Both take the bounds of `CutTree.bounds`. A leaf with one oblique face has a closed form; the others need
linear programs, which are solved many in one call, since a call costs far more than a small program.
"""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain

MAX_POLYTOPES = 20_000
"""The most pieces in an overlay with several oblique directions, where each costs a linear program."""

_THINNEST = 1e-9
"""In shares of the ranges. Thinner leaves are rounding errors between cuts that only touch."""
_VARIABLES_A_CALL = 4000


@dataclass(frozen=True)
class _Polytopes:
    """For each row, `faces @ x <= limits` and `low <= x <= high`, where x counts in shares of the ranges."""

    faces: Floats
    limits: Floats
    """Infinite at the faces that a polytope does not have."""
    low: Floats
    high: Floats

    @staticmethod
    def of(low: Floats, high: Floats, normals: Floats, domain: Domain) -> "_Polytopes":
        size, span = len(domain), domain.span
        faces, limits = _faces(low, high, normals)
        length = np.maximum(np.linalg.norm(faces * span, axis=1), 1e-300)
        limits = (limits - faces @ domain.low) / length
        # The solver takes a huge bound for an infinite one, which is wrong on the inner side.
        start, end = ((corner[:, :size] - domain.low) / span for corner in (low, high))
        return _Polytopes(faces * span / length[:, None], limits, start.clip(max=1e9), end.clip(min=-1e9))

    def margins(self) -> Floats:
        """How far a point can lie from all faces of each, up to 1. That distance is one more variable."""
        rows, size = self.low.shape
        faces, low = np.insert(self.faces, size, 1, axis=1), np.insert(self.low, size, -np.inf, axis=1)
        wider = _Polytopes(faces, self.limits, low, np.insert(self.high, size, 1, axis=1))
        return wider.corners(np.arange(rows), size, -1)[:, size]

    def extremes(self, wanted: Bools) -> Floats:
        """The least and the greatest coordinates of each where `wanted`, and elsewhere of its box."""
        reached, open_ = np.array([self.low, self.high]), np.array([wanted, wanted])
        for column in range(wanted.shape[1]):
            for side, sign in enumerate((1, -1)):
                todo = np.flatnonzero(open_[side, :, column])
                corners = self.corners(todo, column, sign)
                reached[side, todo, column] = corners[:, column]
                # A corner mostly shows that other sides of the box are reached as well.
                open_[:, todo] &= corners != reached[:, todo]
        return reached

    def corners(self, which: Ints, column: int, sign: int) -> Floats:
        """For each of these polytopes, a point where `sign` times the coordinate `column` is least."""
        size = self.low.shape[1]
        points, step = np.empty((len(which), size)), max(1, _VARIABLES_A_CALL // size)
        for start in range(0, len(which), step):
            from scipy.optimize import linprog  # Slow to import, and most runs have no oblique cut.
            from scipy.sparse import csr_array

            batch = which[start : start + step]
            owner, face = np.nonzero(np.isfinite(self.limits[batch]))
            rows, columns = np.nonzero(self.faces[face])
            entries = self.faces[face[rows], columns], (rows, owner[rows] * size + columns)
            solution = linprog(
                np.tile(sign * np.eye(size)[column], len(batch)),
                csr_array(entries, (len(face), len(batch) * size)),
                self.limits[batch[owner], face],
                bounds=np.column_stack([self.low[batch].ravel(), self.high[batch].ravel()]),
                options={"presolve": False},
            )
            if not solution.success:
                raise ArithmeticError(f"An oblique element could not be measured: {solution.message}")
            points[start : start + step] = solution.x.reshape(len(batch), size)
        return points


def _faces(low: Floats, high: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """The oblique bounds of each leaf as `faces @ x <= limits`."""
    size = normals.shape[1]
    return np.concatenate([normals, -normals]), np.concatenate([high[:, size:], -low[:, size:]], axis=1)


def inhabited(low: Floats, high: Floats, normals: Floats, domain: Domain) -> Bools:
    """Whether each leaf has room between its faces."""
    size = len(domain)
    found: Bools = np.all(low <= high, axis=1)
    face, limit, faces = _first_faces(low, high, normals)
    least = _least_terms(face, low[:, :size], high[:, :size]).sum(axis=1)
    found &= (faces != 1) | (limit - least > _THINNEST * np.linalg.norm(face * domain.span, axis=1))
    hard = found & (faces > 1)
    found[hard] = _Polytopes.of(low[hard], high[hard], normals, domain).margins() > _THINNEST
    return found


def least_boxes(
    low: Floats, high: Floats, normals: Floats, domain: Domain, group: Ints
) -> tuple[Floats, Floats]:
    """The least box around each leaf; a point for an empty one.

    Where one leaf spans a whole range, the others of its `group` are not narrowed on that attribute. That
    spares most programs of a linear model with many classes, when only the union of a group matters.
    """
    size = len(domain)
    found = inhabited(low, high, normals, domain)
    face, limit, faces = _first_faces(low, high, normals)
    box_low, box_high = low[:, :size].copy(), high[:, :size].copy()

    single = found & (faces == 1)
    face, start, end = face[single], box_low[single], box_high[single]
    room = limit[single] - _least_terms(face, start, end).sum(axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        reach = room[:, None] / np.abs(face)
    box_low[single] = np.where(face < 0, np.maximum(start, end - reach), start)
    box_high[single] = np.where(face > 0, np.minimum(end, start + reach), end)

    hard = np.flatnonzero(found & (faces > 1))
    shapes = _Polytopes.of(low[hard], high[hard], normals, domain)
    _, first, own = np.unique(group[hard], return_index=True, return_inverse=True)
    leads = np.zeros((len(hard), size), dtype=bool)
    leads[first] = True
    leading = shapes.extremes(leads)
    wanted = ((leading[0] > 0) | (leading[1] < 1))[first[own]] & ~leads
    reached = domain.low + domain.span * np.where(leads, leading, shapes.extremes(wanted))
    box_low[hard], box_high[hard] = np.clip(reached, box_low[hard], box_high[hard])
    box_high[~found] = box_low[~found]
    return box_low, box_high


def _first_faces(low: Floats, high: Floats, normals: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """One oblique face of each leaf, as `face @ x <= limit`, and how many it has."""
    faces, limits = _faces(low, high, normals)
    return faces[limits.argmin(axis=1)], limits.min(axis=1), np.isfinite(limits).sum(axis=1)


def _least_terms(face: Floats, low: Floats, high: Floats) -> Floats:
    return face * np.where(face > 0, low, np.where(face < 0, high, 0.0))
