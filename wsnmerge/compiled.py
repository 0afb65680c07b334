"""Just-in-time compilation of the few loops that profiles name."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code for later runs where possible."""
    # numba's cache notices a change in a function's own file, but not in the files of those that it calls.
    function.__qualname__ += _checksum_of_loops(Path(function.__code__.co_filename).parent)
    try:
        dispatcher = numba.njit(cache=True)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        dispatcher = numba.njit(function)
    # Left alone, numba compiles a function anew for each constant that another one passes it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(numba.types.unliteral, given)], named)
    return cast(Function, dispatcher)


@cache
def _checksum_of_loops(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return f"_{zlib.crc32(b''.join(source for source in sources if b'@compiled' in source)):08x}"


@cache
def _announce() -> None:
    logging.getLogger("wsnmerge").info("Compiling the inner loops, which later runs reuse.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
