"""A table once its columns have their roles: plain arrays, in the order of the file."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.series.events import Spells
from wsnmerge.rows import Derivation, Forewarning


@dataclass(frozen=True)
class Sensor:
    name: str
    values: tuple[str, ...] | None = None
    """Every value of a nominal attribute, test rows' too; None for a number."""
    declared: bool = False
    """The scenario listed the values."""
    range: tuple[float, float] | None = None
    derived: Derivation | None = None
    codes: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows that cannot be used keep their places, so that dropping one moves no other."""

    sensors: tuple[Sensor, ...]
    x: Floats
    labels: tuple[str, ...]
    y: Ints
    """Indices into `labels`; -1 for a row that cannot be used."""
    labels_declared: bool
    positive: int | None
    in_test_file: Bools
    nodes: tuple[str, ...] | None
    node_of: Ints
    """Indices into `nodes`; -1 for none."""
    taken: Floats
    """When each row was read, in seconds; NaN where that is unknown or not needed."""
    known: Floats
    """When its label was."""
    holds: Ints
    """1 where the condition of an event holds as the row is read, 0 or `UNTOLD`; -1 for a row never read."""
    spells: Spells
    now: Ints | None = None
    """Where `y` lies ahead, the last class that the row's node knew when it took the row; -1 for none."""
    warning: Forewarning | None = None
    clock: tzinfo | None = None
    """The zone in which `taken` is the site's time, if it tells the time of day."""


def rank_within(groups: Ints) -> tuple[Ints, Ints]:
    """Each item's place, from 0, among those of its group; and the size of that group."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    rank, size = np.empty((2, len(groups)), np.int64)
    rank[order] = np.arange(len(groups)) - np.repeat(starts, sizes)
    size[order] = np.repeat(sizes, sizes)
    return rank, size


def last_known(labels: Ints, nodes: Ints, taken: Floats) -> Ints:
    """Each row's label, or else the last one before it at its node, or -1."""
    order = np.lexsort((taken, nodes))
    source = order[np.maximum.accumulate(np.where(labels[order] >= 0, np.arange(len(order)), 0))]
    known = np.empty_like(labels)
    known[order] = np.where(nodes[source] == nodes[order], labels[source], -1)
    return known


def shuffled_blocks(rng: np.random.Generator, count: int, block: int) -> Ints:
    """Places from 0 up, shuffled within blocks: even shares, which later rows cannot change."""
    blocks = -(-count // block)
    places = np.argsort(rng.random((blocks, block)), axis=1) + block * np.arange(blocks)[:, None]
    return places.ravel()[:count]
