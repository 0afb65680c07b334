"""Just-in-time compilation of the few loops that profiles name. `NUMBA_DISABLE_JIT=1` runs them as Python."""

import logging
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

CONSTANTS = (int, float, tuple, np.generic, np.ndarray)
"""The kinds of global value that a compiled function may read. They become part of its machine code."""
_OPTIONS = {"no_cpython_wrapper": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
"""Alike for callers and callees: numba compiles a callee anew for each set of options that calls it."""


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code for later runs where possible.

    It must reach the package's constants and other compiled functions by their own names, not as
    `module.name`, so that the cache sees them change.
    """

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        return machine_code(*arguments, **named)

    checksum = call.__dict__["checksum"] = _checksum(function)
    # numba names a cache file after the function, and by itself notices changes in that one's file alone.
    function.__qualname__ += f"_{checksum:08x}"
    try:
        machine_code = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        machine_code = numba.njit(**_OPTIONS)(function)
    # Compiled callers get an overload: a plain `njit` is compiled anew for each constant that they pass it.
    overload(call, _OPTIONS, strict=False)(lambda *types, **named: function)
    return cast(Function, call)


def _checksum(function: Callable[..., Any]) -> int:
    """Of the function's file, and of the constants and compiled functions that this file has imported."""
    parts = [Path(function.__code__.co_filename).read_bytes()]
    for value in function.__globals__.values():
        if isinstance(value, CONSTANTS):
            parts.append(repr(value.tolist() if isinstance(value, np.ndarray) else value).encode())
        elif hasattr(value, "__wrapped__"):
            parts.append(repr(getattr(value, "checksum", None)).encode())
    return zlib.crc32(b"\n".join(parts))


@cache
def _announce() -> None:
    logging.getLogger("wsnmerge").info("Compiling the inner loops, which later runs reuse.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("wsnmerge."):
            _announce()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
