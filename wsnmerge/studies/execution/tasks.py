"""A unit of a study, and how it is carried out in any process."""

import json
import pickle
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
from threadpoolctl import ThreadpoolController

from wsnmerge.errors import InputError
from wsnmerge.results.files import to_json

Progress: TypeAlias = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


@dataclass(frozen=True)
class TaskFailure:
    cause: str
    refusal: InputError | None = None
    """The error itself, where the user's input is at fault."""

    @staticmethod
    def of(error: Exception) -> "TaskFailure":
        if isinstance(error, InputError):
            return TaskFailure(str(error), error)
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return TaskFailure(f"{type(error).__name__}: {error} ({where})")


@dataclass(frozen=True, eq=False)
class Task:
    """`function(inputs, *arguments)`, which gives plain or numpy values in dicts and lists."""

    key: str
    """A fingerprint of all that decides the answer."""
    function: Callable[..., Any]
    inputs: Any
    """Large, and the same object for many tasks, so that it is packed for the workers once."""
    arguments: tuple[Any, ...]

    def pack(self) -> bytes:
        """All but the inputs, for a worker. Pickles only travel between processes, and are never saved."""
        return bytes(cloudpickle.dumps((self.function, self.arguments)))


def packed_inputs(tasks: Iterable[Task]) -> dict[int, bytes]:
    """The tasks' distinct inputs as bytes, by their `id`."""
    distinct = {id(task.inputs): task.inputs for task in tasks}
    return {number: cloudpickle.dumps(inputs) for number, inputs in distinct.items()}


@cache
def _thread_pools() -> Any:
    import sklearn  # noqa: F401  # Only libraries that are loaded already can be limited.

    return ThreadpoolController()


def one_thread() -> Any:
    """Keep numerical libraries to one thread, since the rounding of a sum depends on how it is split.

    The limit starts at once. As a context manager it ends with the block.
    """
    return _thread_pools().limit(limits=1)


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The answer as the store would give it back (NaN as None), or the TaskFailure."""
    try:
        return json.loads(to_json(function(*arguments)))
    except Exception as error:
        return TaskFailure.of(error)


def _unpack_and_call(task: bytes, inputs: bytes) -> Any:
    function, arguments = pickle.loads(task)  # First, because a scenario brings its plugins along.
    return function(pickle.loads(inputs), *arguments)


def attempt_in_worker(key: str, task: bytes, inputs: bytes) -> tuple[str, Any]:
    one_thread()  # Never lifted: another thread of this worker may be in the middle of a task.
    return key, attempt(_unpack_and_call, task, inputs)
