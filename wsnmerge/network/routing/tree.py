"""A routing tree."""

from wsnmerge.arrays import Ints

NO_PARENT = -1


class RoutingTree:
    """Who sends to whom. The lists have an entry for each node and then for each sink, which is a root."""

    def __init__(self, parents: Ints, nodes: int) -> None:
        """`parents` has NO_PARENT for sinks, and for nodes that are down. Nodes in a loop get it too."""
        given: list[int] = parents.tolist()
        below: list[list[int]] = [[] for _ in given]
        for node, parent in enumerate(given):
            if parent != NO_PARENT:
                below[parent].append(node)
        self.sinks = range(nodes, len(given))
        self.parents = [NO_PARENT] * len(given)
        self.children: list[list[int]] = [[] for _ in given]
        self.hops = [0] * len(given)
        order = list(self.sinks)
        for parent in order:
            self.children[parent] = below[parent]
            order += below[parent]
            for child in below[parent]:
                self.parents[child], self.hops[child] = parent, self.hops[parent] + 1
        self.order = order[len(self.sinks) :]
        """The nodes that reach a sink, each after its parent."""
        self.heights = [0] * len(given)
        """The most hops from a leaf up to each node."""
        for node in reversed(self.order):
            parent = self.parents[node]
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)
        self.depth = max(self.heights)
