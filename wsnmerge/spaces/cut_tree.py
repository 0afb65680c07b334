"""A partition as a tree of cuts."""

from dataclasses import dataclass

from wsnmerge.arrays import Floats, Ints

LEAF = -1
UNCOVERED = -1


@dataclass(frozen=True, eq=False)
class CutTree:
    """Arrays with a row for each tree node. Node 0 is the root, and children come after their parent.

    A point goes left where its coordinate is at most the threshold. The outer leaves reach to infinity, so a
    reading beyond the ranges is still classified; a space that covers less says so with uncovered leaves.
    """

    axis: Ints
    """LEAF, the index of an attribute, or the number of attributes plus the index of a row of `normals`."""
    threshold: Floats
    left: Ints
    right: Ints
    element: Ints
    """At a leaf, its element or UNCOVERED. Several leaves may share one."""
    normals: Floats
    """A row for each oblique direction, whose coordinate is the dot product with the point."""
