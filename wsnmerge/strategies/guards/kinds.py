"""How much a collector lets each message count."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import Kind
from wsnmerge.rows import Rows
from wsnmerge.work import Work

_DRAWS, _VOTES, _MOST_VOTERS = 24, 5, 800


@dataclass(frozen=True, eq=False)
class Claim:
    """One message, as its collector sees it."""

    payload: bytes
    weight: float
    """How much it would count: the readings that it claims, or the mass of its elements."""
    nodes: int
    """The size of its sender's subtree."""
    heaviest: float
    """The most that one sound node can weigh; infinite if that is not known."""
    draw: Callable[[int], Rows]
    """About so many readings like those that it describes, in shares of the ranges, with its classes."""


class Guard(Kind, family="guard"):
    """What limits one node's effect on a merged model."""

    at_sink: ClassVar[bool] = False
    """True if it must see each node's message apart, so that relays pass them on unmerged."""

    @abstractmethod
    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        """For each message that a collector has received, a factor from 0 to 1 on its weight."""


class Unguarded(Guard, kind="none"):
    """A message counts for whatever it claims."""

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        return [1.0] * len(claims)


class Cap(Guard, kind="cap"):
    """A message that claims more than its sender's subtree could have read counts as one node's."""

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        work.operations += 4 * len(claims)
        # Not as the whole subtree's: the sender's own repeats have drowned what its children sent.
        return [c.heaviest / c.weight if c.weight > c.nodes * c.heaviest else 1.0 for c in claims]


class Median(Cap, kind="median"):
    """Each node's message goes whole to the sink. That caps them, and leaves out those that agree with the
    others less than half as often as the median one does."""

    at_sink = True

    def weigh(self, claims: Sequence[Claim], work: Work) -> Sequence[float]:
        kept = np.ones(len(claims), bool)
        if len(claims) > 2:
            drawn = [claim.draw(_DRAWS) for claim in claims]
            # The second look is without those left out, which had pulled their neighbours down.
            for _ in range(2):
                agreement = _agreement(drawn, kept)
                if (kept := agreement >= np.median(agreement) / 2).all():
                    break
        return list(kept * super().weigh(claims, work))


def _agreement(drawn: Sequence[Rows], voting: Bools) -> Floats:
    """For each message, how often the other messages' readings nearest to its own have the same class."""
    rows, sender = Rows.join(drawn), np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])
    voters = np.flatnonzero(voting[sender])
    voters = voters[:: len(voters) // _MOST_VOTERS + 1]
    x, agreement = rows.x / (rows.x.std(axis=0) + 0.01), np.ones(len(drawn))
    for message in np.unique(sender):
        own, others = sender == message, voters[sender[voters] != message]
        if len(others) > _VOTES:
            apart = (x[others] ** 2).sum(axis=1) - 2 * x[own] @ x[others].T
            near = others[apart.argpartition(_VOTES)[:, :_VOTES]]
            agreement[message] = (rows.y[near] == rows.y[own, None]).mean()
    return agreement
