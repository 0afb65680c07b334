"""Linear classifiers as polytopes, with an element for each class."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.space import DecisionSpace

MAX_PIECES = 100_000


def from_linear(
    coef: Floats,
    intercept: Floats,
    domain: Domain,
    classes: tuple[str, ...],
    columns: Ints | Sequence[int] | None = None,
) -> DecisionSpace:
    """The class with the greatest `coef @ x + intercept`; with one row, the second where that is positive.

    `columns` places the model's own classes among `classes`.
    """
    own = len(classes) if columns is None else len(columns)
    if own == 2 and len(coef) == 1:
        coef, intercept = np.vstack([np.zeros_like(coef), coef]), np.append(0.0, intercept)
    first, second = np.triu_indices(own, 1)
    duels = _Duels(coef[second] - coef[first], intercept[first] - intercept[second], own)

    def play(best: int, challenger: int) -> None:
        if challenger == own:
            return duels.builder.leaf(best)
        for winner in duels.outcomes(best, challenger):
            play(winner, challenger + 1)
        return None

    play(0, 1)
    return duels.space(domain, classes, columns)


def from_one_against_one(
    coef: Floats, intercept: Floats, domain: Domain, classes: tuple[str, ...]
) -> DecisionSpace:
    """The class that wins most duels, as in libsvm: a row for each pair, positive where its first wins."""
    duels = _Duels(-coef, intercept, len(classes))

    def play(losses: list[int], open_pairs: list[tuple[int, int]]) -> None:
        # A class that has the fewest losses and no duel left cannot be overtaken. A tie goes to the first.
        leader = losses.index(min(losses))
        pair = next((pair for pair in open_pairs if leader in pair), None)
        if pair is None:
            return duels.builder.leaf(leader)
        for winner in duels.outcomes(*pair):
            after = [count + (index == sum(pair) - winner) for index, count in enumerate(losses)]
            play(after, [other for other in open_pairs if other != pair])
        return None

    play([0] * len(classes), list(duels.row))
    return duels.space(domain, classes, None)


class _Duels:
    """Builds a tree of cuts between two classes each. The first wins where `normal @ x <= threshold`."""

    def __init__(self, normals: Floats, thresholds: Floats, classes: int) -> None:
        self.normals = np.ascontiguousarray(normals, dtype=np.float64)
        self.thresholds = thresholds
        self.row = {pair: row for row, pair in enumerate(combinations(range(classes), 2))}
        self.builder = TreeBuilder()

    def outcomes(self, first: int, second: int) -> Iterator[int]:
        """The possible winners. The caller adds the subtree of each before it asks for the next."""
        if len(self.builder.nodes) > 2 * MAX_PIECES or len(self.row) > 400:
            raise InputError(
                f"A linear model with so many classes needs more than {MAX_PIECES:,} pieces. Approximate it "
                "within a `budget`: `from_sklearn(model, ranges, budget=1000)`."
            )
        row = self.row[first, second]
        if not self.normals[row].any():
            yield first if self.thresholds[row] >= 0 else second
            return
        cut = self.builder.cut(self.normals.shape[1] + row, self.thresholds[row])
        yield first
        self.builder.turn(cut)
        yield second

    def space(
        self, domain: Domain, classes: tuple[str, ...], columns: Ints | Sequence[int] | None
    ) -> DecisionSpace:
        values = np.eye(len(classes))[slice(None) if columns is None else np.asarray(columns)]
        return DecisionSpace(domain, classes, self.builder.tree(self.normals), values)
