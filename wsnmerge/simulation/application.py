"""The family of users' own processes."""

import inspect
from abc import abstractmethod
from typing import Any

from wsnmerge.kinds import Kind
from wsnmerge.network.environment import Story
from wsnmerge.simulation.node import Node, Server


class Application(Kind, family="application"):
    """SimPy processes that run on every node and on the server, beside each strategy."""

    def __init_subclass__(cls, **options: Any) -> None:
        for name in ("run", "serve"):
            method = vars(cls).get(name)
            if inspect.isfunction(method) and not inspect.isgeneratorfunction(inspect.unwrap(method)):
                raise TypeError(
                    f"`{cls.__name__}.{name}` must be a generator. Let it `yield` events, such as a timeout."
                )
        super().__init_subclass__(**options)

    @abstractmethod
    def run(self, node: Node) -> Story:
        """A node's life. It is started at each boot, and interrupted at a death or a crash."""

    def serve(self, server: Server) -> Story:
        """The server's part, if there is one. It is started once."""
        yield from ()
