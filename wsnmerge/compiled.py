"""Just-in-time compilation of the few loops that profiles name."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code for later runs where possible."""
    try:
        dispatcher = numba.njit(cache=True)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        dispatcher = numba.njit(function)
    # Left alone, numba compiles a function anew for each constant that another one passes it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(numba.types.unliteral, given)], named)
    return cast(Function, dispatcher)


@cache
def _announce() -> None:
    logging.getLogger("wsnmerge").info("Compiling the inner loops, which later runs reuse.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
