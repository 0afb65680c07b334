"""Trees that users give, or work out from a networkx graph."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import networkx as nx
import numpy as np
from pydantic import PositiveInt, field_validator

from wsnmerge.arrays import Bools, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.graphs import site_graph
from wsnmerge.kinds import OrNone
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.routing.central import Central
from wsnmerge.network.topology import NO_PARENT, Topology


class Routing(Central):
    """A rule that gives each node its parent. It is asked again whenever the tree needs repair."""

    _is_fixed: ClassVar[bool] = False
    """Whether the tree stays as it is when nodes stop or move, and so just loses their links."""

    renew: Annotated[PositiveInt | None, OrNone] = None
    """The rounds after which the tree is built anew in any case, for a rule that goes by the batteries."""

    @abstractmethod
    def tree(self, graph: "nx.DiGraph[str]") -> Mapping[str, str]:
        """`{node: parent}`, from the usable links between the running nodes and sinks.

        Nodes have `pos`, `sink` and `battery`; edges have `distance`, `delivery`, `etx` and `energy`.
        A node that is left out has no route.
        """

    def renewal(self) -> int | None:
        return self.renew

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        names, numbers, count = mac.traffic.names, mac.traffic.numbers, mac.nodes
        parents = np.full(len(names), NO_PARENT)
        if not (up[:count].any() and up[count:].any()):
            return parents
        graph = site_graph(names, topology.links.points, count, topology.columns(topology.usable(), names))
        charges = [*mac.ledger.charges().tolist(), *mac.ledger.left[count:]]
        nx.set_node_attributes(graph, dict(zip(names, charges, strict=True)), "battery")
        graph.remove_nodes_from([name for name, runs in zip(names, up, strict=True) if not runs])
        chosen = self.tree(graph)
        if not isinstance(chosen, Mapping):
            raise self._error(f"must be a dict of each node's parent, not a {type(chosen).__name__}.")
        self._check_names(chosen, numbers, count)
        for node, parent in chosen.items():
            parents[numbers[node]] = numbers[parent]
        children = np.flatnonzero(parents != NO_PARENT)
        broken = children[(topology.delivery(children, parents[children]) == 0) | ~up[parents[children]]]
        has_changed = topology.links.have_moved or not up.all()
        if len(broken) and not (self._is_fixed and has_changed):
            raise self._error(
                f"takes the link from '{names[broken[0]]}' to '{names[parents[broken[0]]]}', which does not "
                "exist or is too weak. Choose another parent, or a channel that reaches farther."
            )
        parents[broken] = parents[~up] = NO_PARENT
        return parents

    def _check_names(self, parents: Mapping[str, str], numbers: Mapping[str, int], count: int) -> None:
        for name in (*parents, *parents.values()):
            if name not in numbers:
                raise self._error(f"names {name!r}, which is no node. {suggest(str(name), numbers)}")
        if sink := next((name for name in parents if numbers[name] >= count), None):
            raise self._error(f"gives the sink '{sink}' a parent. Write each node's parent, toward the sink.")
        tree = nx.DiGraph(list(parents.items()))
        if not nx.is_directed_acyclic_graph(tree):
            loop = [child for child, _ in nx.find_cycle(tree)]
            raise self._error(f"has a loop: {' → '.join([*loop, loop[0]])}. Lead it to a sink.")

    def _error(self, fault: str) -> InputError:
        return InputError(f"The tree of `{self.kind}` {fault}", key="network.routing")


class Given(Routing, kind="given"):
    """Your own tree. A node whose parent is down, or out of reach after a move, has no route."""

    _is_fixed = True

    parents: dict[str, str]
    """Each node's parent, such as `{a: sink, b: a}`. In Python, also a graph of child-parent edges."""

    @field_validator("parents", mode="before")
    @classmethod
    def _from_a_graph(cls, value: Any) -> Any:
        if not isinstance(value, nx.DiGraph):
            return value
        for node, degree in value.out_degree:
            if degree > 1:
                raise ValueError(f"'{node}' has {degree} parents. Edges run from a child to its one parent.")
        return dict(list(value.edges))

    def tree(self, graph: "nx.DiGraph[str]") -> Mapping[str, str]:
        """The given parents."""
        return self.parents
