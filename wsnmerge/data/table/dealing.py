"""Which node reads which row."""

import zlib
from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from wsnmerge.arrays import Ints
from wsnmerge.data.recording import Sites
from wsnmerge.data.table.arrays import Examples, shuffled_blocks
from wsnmerge.kinds import Kind
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import key, match, natural, some
from wsnmerge.units import counted


class Deal(Kind, family="deal"):
    overlap: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the rows that a second node, drawn at random, reads too."""

    @abstractmethod
    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        """The node of each row. `labels` are indices into the classes' `names`, or -1."""

    def second_owners(self, owners: Ints, nodes: int, seed: int) -> Ints:
        """Another node for some rows, and -1 for the rest."""
        chosen, step = random_stream(seed, "overlap").random((len(owners), 2)).T
        others = (owners + 1 + (step * (nodes - 1)).astype(np.int64)) % nodes
        return np.where((chosen < self.overlap) & (nodes > 1), others, -1)


class AtRandom(Deal, kind="random"):
    """Equal shares, at random."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return shuffled_blocks(random_stream(seed, "deal"), len(labels), nodes) % nodes


class Stretches(Deal, kind="stretches"):
    """Equal stretches of the table: the first to the first node, and so on."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return np.arange(len(labels)) * nodes // len(labels)


class Skew(Deal, kind="skew"):
    """Each class is spread over the nodes in shares of its own, drawn from a Dirichlet distribution."""

    alpha: Annotated[float, Field(ge=0.001, le=1e6)] = 0.5
    """Near 0, a class goes to one node; at 100, almost evenly to all."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        draws = random_stream(seed, "deal").random(len(labels))
        owners = _pick(np.ones(nodes), draws)
        for label, name in enumerate(names):
            # By name, so that a class that turns up later leaves the others' shares alone.
            rng = random_stream(seed, "skew", zlib.crc32(key(name).encode()))
            owners[labels == label] = _pick(rng.dirichlet(np.full(nodes, self.alpha)), draws[labels == label])
        return owners


class Shares(Deal, kind="shares"):
    """Unequal shares, at random."""

    shares: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (1.0, 2.0)
    """The nodes' relative shares, in order; a short list repeats."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return _pick(np.resize(self.shares, nodes), random_stream(seed, "deal").random(len(labels)))


def _pick(weights: np.ndarray, draws: np.ndarray) -> Ints:
    edges = np.cumsum(weights / weights.max())
    return np.asarray(np.searchsorted(edges[:-1], draws * edges[-1], side="right"))


def owners_by_name(examples: Examples, names: tuple[str, ...], sites: Sites, notes: list[str]) -> Ints:
    """The layout's node for each row of a table whose nodes have `names`; -1 where there is none."""
    every = sites.places or sites.names
    places = np.array(match(names, every))
    if (places < 0).any() and not (sites.named and (places >= 0).any()):
        # A table that fits beside the sinks loses no node to them.
        every = sites.names if len(names) <= len(sites.names) else every
        order = sorted(range(len(names)), key=lambda index: natural(names[index]))
        places[order] = np.where(np.arange(len(names)) < len(every), np.arange(len(names)), -1)
        pairs = [f"{names[index]} at {every[places[index]]}" for index in order if places[index] >= 0]
        fact = f"The table's nodes take the layout's places in the order of their names: {some(pairs, 3)}."
        notes.append(Note("places-in-order", fact))
    numbers = {name: number for number, name in enumerate(sites.names)}
    nodes = np.array([*(numbers.get(name, -1) for name in every), -1])[places]
    for lost, why in ((places < 0, "that the layout lacks"), ((places >= 0) & (nodes < 0), "that are sinks")):
        if lost.any():
            rows = counted(np.append(lost, False)[examples.node_of].sum(), "row")
            listed = sorted((names[index] for index in np.flatnonzero(lost)), key=natural)
            notes.append(Note("dropped-rows", f"Dropped {rows} of nodes {why}: {some(listed)}."))
    return np.asarray(np.append(nodes, -1)[examples.node_of])
