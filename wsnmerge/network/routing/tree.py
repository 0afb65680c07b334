"""A routing tree."""

import networkx as nx

from wsnmerge.arrays import Ints

NO_PARENT = -1


class Tree:
    """Who sends to whom. The lists have an entry for each node and, last, for the sink."""

    def __init__(self, parents: Ints) -> None:
        """`parents` has NO_PARENT for the sink, and for nodes that are down or cut off."""
        self.parents: list[int] = parents.tolist()
        self.sink = len(parents) - 1
        graph = nx.DiGraph()
        graph.add_node(self.sink)
        graph.add_edges_from((parent, node) for node, parent in enumerate(self.parents) if parent >= 0)
        self.order = [self.sink]
        """The sink and all that reach it, each after its parent."""
        self.children: list[list[int]] = [[] for _ in self.parents]
        self.hops = [0] * len(parents)
        for parent, children in nx.bfs_successors(graph, self.sink):
            self.order += children
            self.children[parent] = children
            for child in children:
                self.hops[child] = self.hops[parent] + 1
        self.heights = [0] * len(parents)
        """The most hops from a leaf up to each node."""
        for node in self.order[:0:-1]:
            parent = self.parents[node]
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)
