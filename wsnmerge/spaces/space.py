"""Decision spaces: a partition of the attributes, and a row of class shares for each element."""

import re
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.files import write_whole
from wsnmerge.spaces.geometry.building import just_below, one_box
from wsnmerge.spaces.geometry.cut_tree import CutTree
from wsnmerge.spaces.geometry.flowchart import Flowchart, Located
from wsnmerge.spaces.geometry.footprints import Footprints
from wsnmerge.spaces.geometry.mimic import mimic
from wsnmerge.spaces.geometry.partition import UNCOVERED, Partition, rows_at
from wsnmerge.spaces.output.saving import FORMAT, as_rules, file_content, flat

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wsnmerge.spaces.output.estimator import SpaceClassifier


class Space(ABC):
    """A decision space, or a mixture of them."""

    domain: Domain
    classes: tuple[str, ...]
    fuzzy: bool = False
    """Whether its values are degrees of membership, each from 0 to 1, which need not add up to 1."""
    from_dict: ClassVar[Callable[[Mapping[str, Any]], "Space"]]
    """The space that `to_dict` gave, or one written as boxes. The package sets it, as it needs all kinds."""

    @abstractmethod
    def values_at(self, points: Any) -> Floats:
        """A row of class shares for each point; NaN where the space does not cover it.

        Points are rows in the order of the attributes, or a DataFrame with a column for each. There, a
        nominal column may stand as it is. NaN is a missing reading.
        """

    @property
    @abstractmethod
    def tagged(self) -> bool:
        """Whether it tells guaranteed elements from conjectured ones. If not, all count as guaranteed."""

    @abstractmethod
    def guaranteed_at(self, points: Any) -> Bools:
        """For each point, whether a guaranteed element covers it."""

    @abstractmethod
    def expand(self, budget: int | None = None) -> "DecisionSpace":
        """As one partition: exact, or approximate where that needs more than `budget` elements."""

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.domain.attributes

    @property
    def _summary(self) -> str:
        return f"over {reprlib.repr(self.attributes)}, for {reprlib.repr(self.classes)}"

    def elements_at(self, points: Floats) -> Ints | None:
        """The element at each point; None if it has no elements of its own."""
        return None

    def parts(self, total: Callable[["DecisionSpace"], float]) -> list[tuple["DecisionSpace", float]]:
        """Every decision space in it, with the factor by which its counts are scaled."""
        return [(self.expand(), 1.0)]

    def _approximated(self, budget: int) -> "DecisionSpace":
        """Within a budget of elements. Where it has footprints, most probes are drawn from them."""
        parts, near = self.parts(counted), None
        if all(counted(part) and part.attributes == self.attributes for part, _ in parts):
            prints = [part.footprints.scaled(scale) for part, scale in parts if part.footprints]
            near = Footprints.join(prints).sample(20_000, np.random.default_rng(0))
        tags = self.guaranteed_at if self.tagged else None
        tree, values, agreement, guaranteed = mimic(
            self.values_at, self.domain, budget, near, fuzzy=self.fuzzy, guaranteed_at=tags
        )
        space = DecisionSpace(self.domain, self.classes, tree, values, agreement=agreement)
        return replace(space, guaranteed=guaranteed, fuzzy=self.fuzzy)

    def to_dict(self) -> dict[str, Any]:
        """Everything in it, as versioned JSON data."""
        return {"format": FORMAT, **flat(self.expand())}

    def save(self, path: Path | str) -> None:
        """Write it as the suffix says: .json (whole), .geojson, .txt (rules), .png, .pdf or .svg."""
        write_whole(Path(path), file_content(self, Path(path)))

    def rules(self, digits: int | None = None) -> str:
        """An IF ... THEN rule for each element, exact or with so many significant digits."""
        return as_rules(self.expand(), digits)

    def _repr_html_(self) -> str:
        from wsnmerge.spaces.output.plot import notebook_html  # matplotlib is slow to import.

        return notebook_html(self, self._listed())

    def _listed(self) -> list[Sequence[str]]:
        """A table of what it is made of, with a heading."""
        rules = re.findall(r"^IF (.*?) THEN (.*?)$", str(self), re.MULTILINE | re.DOTALL)
        return [("If", "Then"), *rules] if rules else []

    def plot(
        self,
        attributes: Sequence[str] | None = None,
        at: Mapping[str, float] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the likeliest class over two attributes. The others are held `at` values, else mid-range."""
        from wsnmerge.spaces.output.plot import plot  # matplotlib is slow to import.

        return plot(self, attributes, at or {}, ax)

    @property
    def classes_(self) -> np.ndarray:
        """The classes as labels: numbers or truth values where all names spell such, else text."""
        if set(self.classes) <= {"False", "True"}:
            return np.array([name == "True" for name in self.classes])
        for kind in (int, float):
            with suppress(ValueError):
                if all(str(kind(name)) == name for name in self.classes):
                    return np.array([kind(name) for name in self.classes])
        return np.array(self.classes)

    def predict_proba(self, points: Any) -> Floats:
        """`values_at`, by its scikit-learn name. Fuzzy values are scaled to add up to 1."""
        values = self.values_at(points)
        if not self.fuzzy:
            return values
        total = values.sum(axis=1, keepdims=True)
        return np.asarray(values / np.where(total > 0, total, np.nan))

    def predict(self, points: Any) -> np.ndarray:
        """The likeliest of `classes_` at each point; None where the space does not cover it."""
        values = self.predict_proba(points)
        labels: np.ndarray = self.classes_[values.argmax(axis=1)]
        uncovered = np.isnan(values[:, 0])
        if uncovered.any():
            labels = labels.astype(object)
            labels[uncovered] = None
        return labels

    def classifier(self) -> "SpaceClassifier":
        """As a scikit-learn estimator, for pipelines and scoring."""
        from wsnmerge.spaces.output.estimator import SpaceClassifier  # scikit-learn is slow to import.

        return SpaceClassifier(self).fit()


@dataclass(frozen=True, eq=False, repr=False)
class DecisionSpace(Space):
    domain: Domain
    classes: tuple[str, ...]
    partition: Partition
    values: Floats
    """A row of class shares for each element."""
    mass: Floats | None = None
    """The masses that a stream has added up; None where they come from the elements."""
    support: Floats | None = None
    """The number of readings in each element, where known."""
    footprints: Footprints | None = None
    readings: float | None = None
    """The number of readings behind an overlay, whose elements each count all of their sources' readings."""
    agreement: float | None = None
    """For an approximation, the share of fresh probes at which it predicts the class that its source does."""
    guaranteed: Bools | None = None
    """For each element, whether it is guaranteed or only conjectured. None stands for all guaranteed."""
    fuzzy: bool = False
    gaps: Flowchart | None = None
    """How the model that it came from decides a row with missing readings."""

    def __repr__(self) -> str:
        return f"<DecisionSpace: {len(self.values):,} elements {self._summary}>"

    def __str__(self) -> str:
        short = isinstance(self.partition, CutTree) and len(self.partition.leaves) <= 200
        return self.rules(digits=6) if short else repr(self)

    @property
    def tree(self) -> CutTree:
        if not isinstance(self.partition, CutTree):
            raise InputError("This needs a space made of cuts, not a map. Save a map as .json or .geojson.")
        return self.partition

    @cached_property
    def lengths(self) -> Floats:
        """The length of each element's projection on each attribute, within the ranges."""
        return self.partition.lengths(self.domain, len(self.values))

    @cached_property
    def volumes(self) -> Floats:
        """The volume of each element within the ranges."""
        return self.partition.volumes(self.domain, len(self.values))

    @property
    def total_support(self) -> float:
        if self.readings is not None:
            return self.readings
        return 0.0 if self.support is None else float(self.support.sum())

    def values_at(self, points: Any) -> Floats:
        return self.locate(self.domain.points(points)).rows(self.values, np.nan)

    @property
    def is_boxes(self) -> bool:
        return isinstance(self.partition, CutTree) and self.partition.is_boxes

    @property
    def tagged(self) -> bool:
        return self.guaranteed is not None

    @property
    def tags(self) -> Bools:
        """`guaranteed`, also where the space is not tagged."""
        return np.ones(len(self.values), dtype=bool) if self.guaranteed is None else self.guaranteed

    def guaranteed_at(self, points: Any) -> Bools:
        return self.locate(self.domain.points(points)).all(self.tags)

    def elements_at(self, points: Floats) -> Ints:
        return self.partition.locate(points)

    def locate(self, points: Floats) -> Located:
        """A row with gaps follows the model's rule, else goes both ways by readings, else is uncovered."""
        element, missing = self.partition.locate(points), np.isnan(points)
        if not missing.any() or (chart := self.gaps or self._by_readings) is None:
            return Located(element)
        return chart.locate(points, np.flatnonzero(missing.any(axis=1)), element)

    @cached_property
    def _by_readings(self) -> Flowchart | None:
        tree = self.partition
        if self.support is None or not isinstance(tree, CutTree) or len(tree.normals):
            return None
        return Flowchart.by_readings(tree, self.support)

    def expand(self, budget: int | None = None) -> "DecisionSpace":
        if budget is None or len(self.values) <= budget:
            return self
        return self._approximated(budget)

    @cached_property
    def reset(self) -> "DecisionSpace":
        """Without the masses of a stream, and with its counts scaled to a total of 1."""
        total, prints = self.total_support or 1.0, self.footprints
        return replace(
            self,
            mass=None,
            support=None if self.support is None else self.support / total,
            footprints=None if prints is None else prints.scaled(1 / (prints.count.sum() or 1.0)),
            readings=None if self.readings is None else 1.0,
        )

    def widened(self, classes: tuple[str, ...]) -> "DecisionSpace":
        """Over all these classes, with a share of 0 for those that it lacks."""
        return replace(self, classes=classes, values=widened(self.values, self.classes, classes))

    def measured(self, readings: Floats, footprints: bool = True) -> "DecisionSpace":
        """With the support, and the footprints, that these readings give its elements."""
        element, count = self.partition.locate(readings), len(self.values)
        support = np.bincount(element + 1, minlength=count + 1)[1:].astype(np.float64)
        prints = Footprints.measure(readings, element, count, self.domain) if footprints else None
        return replace(self, support=support, footprints=prints, readings=None)

    def within(self, low: Floats, high: Floats) -> "DecisionSpace":
        """Uncovered outside the box from `low` to `high`, both ends included."""
        box = one_box(just_below(low), np.asarray(high, dtype=float))
        partition, inside, own = box.overlay(self.partition, self.domain)
        return self.cut_to(partition, np.where(inside == UNCOVERED, UNCOVERED, own), self.domain)

    def only(self, kept: Bools) -> "DecisionSpace":
        """Uncovered where an element is not `kept`."""
        return self.cut_to(self.partition, np.where(kept, np.arange(len(kept)), UNCOVERED), self.domain)

    def cut_to(
        self, partition: Partition, own: Ints, domain: Domain, guaranteed: Bools | None = None
    ) -> "DecisionSpace":
        """What is left in a finer `partition`, whose elements each stay part of their `own` one, or go.

        Those that are not `guaranteed` become a conjectured element apart from the rest of their own.
        """
        sure = rows_at(self.tags, own, False) & (True if guaranteed is None else guaranteed)
        piece = np.where(own == UNCOVERED, UNCOVERED, 2 * own + ~sure)
        pieces = np.unique(piece[own != UNCOVERED])
        kept, second = pieces // 2, np.diff(pieces // 2, prepend=-1) == 0
        prints = None
        if self.footprints is not None and domain.attributes == self.attributes:
            prints = replace(self.footprints[kept], count=self.footprints.count[kept] * ~second)
        return DecisionSpace(
            domain,
            self.classes,
            partition.relabelled(np.where(own == UNCOVERED, UNCOVERED, np.searchsorted(pieces, piece))),
            self.values[kept],
            support=None if self.support is None else self.support[kept],
            footprints=prints,
            readings=self.total_support if second.any() and self.support is not None else self.readings,
            guaranteed=pieces % 2 == 0 if self.tagged or guaranteed is not None else None,
            fuzzy=self.fuzzy,
        )


def counted(space: DecisionSpace) -> float:
    """The readings behind its footprints."""
    return 0.0 if space.footprints is None else float(space.footprints.count.sum())


def united_classes(spaces: Sequence[Space]) -> tuple[str, ...]:
    """Every class, in order of first appearance; sorted if each space's are, as scikit-learn's are."""
    lists = list(dict.fromkeys(space.classes for space in spaces))
    names = list(dict.fromkeys(name for classes in lists for name in classes))
    if len(lists) > 1:
        for key in (float, str):
            with suppress(ValueError):
                if all(sorted(classes, key=key) == list(classes) for classes in lists):
                    return tuple(sorted(names, key=key))
    return tuple(names)


def widened(values: Floats, own: tuple[str, ...], classes: tuple[str, ...]) -> Floats:
    """Shares of the classes `own` as shares of all `classes`."""
    if own == classes:
        return values
    column = {name: index for index, name in enumerate(classes)}
    wide = np.zeros((len(values), len(classes)))
    wide[:, [column[name] for name in own]] = values
    return wide
