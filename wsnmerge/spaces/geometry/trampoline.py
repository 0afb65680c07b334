"""Recursion without Python's stack, since a history of thousands of rounds is as many mixtures deep.

A recursive function is written as a generator, and calls itself by `result = yield function(...)`.
"""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[Any, Any, T]


def unwind(steps: Steps[T]) -> T:
    stack = [steps]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as done:
            stack.pop()
            result = done.value
    return result  # type: ignore[no-any-return]
