"""Leaves with oblique cuts: whether they hold any point, and how far they reach.

Both take the bounds of `CutTree.bounds`. A leaf with one oblique face has a closed form; the others need
linear programs, which are solved many in one call, since a call costs far more than a small program.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.spaces.core.domain import Domain

MAX_POLYTOPES = 20_000
"""The most pieces in an overlay with several oblique directions, where each costs a linear program."""

_THINNEST = 1e-9
"""In shares of the ranges. Thinner leaves are rounding errors between cuts that only touch."""
_VARIABLES_A_CALL = 4000


@dataclass(frozen=True)
class _Polytope:
    """`faces @ x <= limits` and `low <= x <= high`, where x counts in shares of the ranges."""

    faces: Floats
    limits: Floats
    low: Floats
    high: Floats

    @staticmethod
    def of(low: Floats, high: Floats, normals: Floats, domain: Domain) -> "_Polytope":
        size, span = len(domain), domain.span
        limits = np.concatenate([high[size:], -low[size:]])
        used = np.isfinite(limits)
        faces = np.concatenate([normals, -normals])[used]
        length = np.maximum(np.linalg.norm(faces * span, axis=1), 1e-300)
        limits = (limits[used] - faces @ domain.low) / length
        # The solver takes a huge bound for an infinite one, which is wrong on the inner side.
        start, end = ((corner[:size] - domain.low) / span for corner in (low, high))
        return _Polytope(faces * span / length[:, None], limits, start.clip(max=1e9), end.clip(min=-1e9))

    def with_margin(self) -> "_Polytope":
        """With one more variable: the distance to the nearest face, up to 1."""
        faces = np.column_stack([self.faces, np.ones(len(self.faces))])
        return _Polytope(faces, self.limits, np.append(self.low, -np.inf), np.append(self.high, 1.0))


def inhabited(low: Floats, high: Floats, normals: Floats, domain: Domain) -> Bools:
    """Whether each leaf has room between its faces."""
    size = len(domain)
    found: Bools = np.all(low <= high, axis=1)
    face, limit, faces = _first_faces(low, high, normals)
    least = _least_terms(face, low[:, :size], high[:, :size]).sum(axis=1)
    found &= (faces != 1) | (limit - least > _THINNEST * np.linalg.norm(face * domain.span, axis=1))
    hard = np.flatnonzero(found & (faces > 1))
    programs = [_Polytope.of(low[leaf], high[leaf], normals, domain).with_margin() for leaf in hard]
    widest = -np.eye(size + 1)[np.full(len(hard), size)]
    found[hard] = _minimise(programs, widest)[:, size] > _THINNEST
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
    shapes = [_Polytope.of(low[leaf], high[leaf], normals, domain) for leaf in hard]
    _, first, own = np.unique(group[hard], return_index=True, return_inverse=True)
    leading = _extremes([shapes[leaf] for leaf in first.tolist()], np.ones((len(first), size), dtype=bool))
    wanted = ((leading[0] > 0) | (leading[1] < 1))[own]
    wanted[first] = False
    reached = _extremes(shapes, wanted)
    reached[:, first] = leading
    reached = domain.low + domain.span * reached
    box_low[hard], box_high[hard] = np.clip(reached, box_low[hard], box_high[hard])
    box_high[~found] = box_low[~found]
    return box_low, box_high


def _first_faces(low: Floats, high: Floats, normals: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """One oblique face of each leaf, as `face @ x <= limit`, and how many it has."""
    size = normals.shape[1]
    limits = np.concatenate([high[:, size:], -low[:, size:]], axis=1)
    first = limits.argmin(axis=1)
    return np.concatenate([normals, -normals])[first], limits.min(axis=1), np.isfinite(limits).sum(axis=1)


def _least_terms(face: Floats, low: Floats, high: Floats) -> Floats:
    return face * np.where(face > 0, low, np.where(face < 0, high, 0.0))


def _extremes(shapes: Sequence[_Polytope], wanted: Bools) -> Floats:
    """The least and the greatest coordinates of each polytope where `wanted`, and elsewhere of its box."""
    size = wanted.shape[1]
    reached = np.array([[shape.low for shape in shapes], [shape.high for shape in shapes]])
    reached = reached.reshape(2, len(shapes), size)
    # Each solution is a corner, which mostly shows that other sides of the box are reached as well.
    open_ = np.array([wanted, wanted])
    for column in range(size):
        for side, sign in enumerate((1.0, -1.0)):
            todo = np.flatnonzero(open_[side, :, column])
            costs = sign * np.eye(size)[np.full(len(todo), column)]
            corners = _minimise([shapes[leaf] for leaf in todo.tolist()], costs)
            reached[side, todo, column] = corners[:, column]
            open_[:, todo] &= corners != reached[:, todo]
    return reached


def _minimise(shapes: Sequence[_Polytope], costs: Floats) -> Floats:
    """For each polytope, a point of least cost."""
    points = np.empty(costs.shape)
    step = max(1, _VARIABLES_A_CALL // costs.shape[1])
    for start in range(0, len(shapes), step):
        from scipy.optimize import linprog  # Slow to import, and most runs have no oblique cut.
        from scipy.sparse import csr_array

        batch = shapes[start : start + step]
        faces = np.concatenate([shape.faces for shape in batch])
        owner = np.repeat(np.arange(len(batch)), [len(shape.faces) for shape in batch])
        rows, columns = np.nonzero(faces)
        size = faces.shape[1]
        solution = linprog(
            costs[start : start + step].ravel(),
            csr_array(
                (faces[rows, columns], (rows, owner[rows] * size + columns)), (len(faces), len(batch) * size)
            ),
            np.concatenate([shape.limits for shape in batch]),
            bounds=np.concatenate([np.column_stack([shape.low, shape.high]) for shape in batch]),
            options={"presolve": False},
        )
        if not solution.success:
            raise ArithmeticError(f"An element with oblique cuts could not be measured: {solution.message}")
        points[start : start + step] = solution.x.reshape(len(batch), size)
    return points
