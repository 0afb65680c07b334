"""A routing tree."""

import networkx as nx

from wsnmerge.arrays import Ints

NO_PARENT = -1


class RoutingTree:
    """Who sends to whom. The lists are read off the graph once, for the lookups at each hop.

    They have an entry for each node and then for each sink, which is a root.
    """

    def __init__(self, parents: Ints, nodes: int) -> None:
        """`parents` has NO_PARENT for sinks, and for nodes without a route. Nodes in a loop get it too."""
        given: list[int] = parents.tolist()
        self.sinks = range(nodes, len(given))
        self.graph: nx.DiGraph[int] = nx.DiGraph([(sink, NO_PARENT) for sink in self.sinks])
        """An edge from each child to its parent, and from each sink to the server, NO_PARENT."""
        self.graph.add_edges_from(edge for edge in enumerate(given) if edge[1] != NO_PARENT)
        self.parents = [NO_PARENT] * len(given)
        self.children: list[list[int]] = [[] for _ in given]
        self.hops = [0] * len(given)
        self.order: list[int] = []
        """The nodes that reach a sink, each after its parent."""
        for parent, child in nx.bfs_edges(self.graph, NO_PARENT, reverse=True):
            if parent != NO_PARENT:
                self.parents[child], self.hops[child] = parent, self.hops[parent] + 1
                self.children[parent].append(child)
                self.order.append(child)
        self.heights = [0] * len(given)
        """The most hops from a leaf up to each node."""
        self.sizes = [1] * len(given)
        """The nodes of each subtree, with its root."""
        for node in reversed(self.order):
            parent = self.parents[node]
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)
            self.sizes[parent] += self.sizes[node]
        self.depth = max(self.heights)
