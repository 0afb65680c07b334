"""Carrying out a study's tasks: in this process, in several, or on a Dask cluster."""

import json
import logging
import os
import pickle
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import joblib
from threadpoolctl import ThreadpoolController

from wsnmerge.errors import InputError
from wsnmerge.results.files import to_json
from wsnmerge.studies.store import Store, package_fingerprint

Progress: TypeAlias = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
Answers: TypeAlias = Generator[tuple[str, Any], None, None]
_log = logging.getLogger("wsnmerge")
CONNECT_SECONDS = 10
_SUBMITTED_AT_ONCE = 5000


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


@dataclass(frozen=True)
class Workers:
    """Where a study runs, and what it tells of its progress."""

    store: Store
    jobs: int | None = None
    """The number of processes; None for one on each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are used instead."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"{self.jobs} jobs cannot do the work. Write 1 or more, or -1 for all cores.")

    def perform(self, tasks: Iterable[Task]) -> dict[str, Any]:
        """Each task's answer or TaskFailure, by key. Answers are stored as they arrive; failures are not."""
        distinct = {task.key: task for task in tasks}
        answers = {key: answer for key in distinct if (answer := self.store.get(key)) is not None}
        missing = [task for key, task in distinct.items() if key not in answers]
        if answers:
            _log.info("Reusing %d finished runs of %d.", len(answers), len(distinct))
        if not missing:
            return answers
        tell = self.progress or (lambda done, total: None)
        tell(0, len(missing))  # Reused runs are not counted, or the time left would be too short.
        with closing(self._start(missing)) as arriving:
            for done, (key, answer) in enumerate(arriving, 1):
                answers[key] = answer
                if not isinstance(answer, TaskFailure):
                    self.store.put(key, answer)
                tell(done, len(missing))
        return answers

    def _start(self, tasks: Sequence[Task]) -> Answers:
        if self.scheduler is not None:
            return on_cluster(tasks, self.scheduler)
        jobs = joblib.cpu_count() if self.jobs in (None, -1) else self.jobs
        # A last task still gets a worker: it may be left because it ended one.
        return _here(tasks) if jobs == 1 else _in_processes(tasks, max(2, min(jobs, len(tasks))))


def _here(tasks: Sequence[Task]) -> Answers:
    with one_thread():
        for task in tasks:
            yield task.key, attempt(task.function, task.inputs, *task.arguments)


def _end_with(parent: int) -> None:
    """Make this worker end when the study's process does, even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix" and os.getpid() != parent:
        threading.Thread(target=watch, daemon=True).start()


def _in_processes(tasks: Sequence[Task], jobs: int) -> Answers:
    pending = {task.key: task for task in tasks}
    inputs = packed_inputs(tasks)

    def in_pool(batch: list[Task]) -> Answers:
        pool = joblib.Parallel(
            jobs,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=_end_with,
            initargs=(os.getpid(),),
        )
        arriving = pool(
            joblib.delayed(attempt_in_worker)(t.key, t.pack(), inputs[id(t.inputs)]) for t in batch
        )
        try:
            for key, answer in arriving:
                del pending[key]
                yield key, answer
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that Ctrl-C cancels.
                arriving.close()

    while pending:
        try:
            yield from in_pool(list(pending.values()))
        except BrokenExecutor:
            _log.warning("A worker was lost. Its work is done again.")
            # Alone, a task that ends its own worker shows itself, and takes no other with it.
            for suspect in list(pending.values())[:jobs]:
                try:
                    yield from in_pool([suspect])
                except BrokenExecutor:
                    del pending[suspect.key]
                    yield suspect.key, TaskFailure("Its worker process died, perhaps for lack of memory.")


def _attempt_if_same_code(code: str, key: str, task: bytes, inputs: bytes) -> tuple[str, Any]:
    if code != package_fingerprint():  # Its answer would be stored as if this version had given it.
        raise InputError("A Dask worker has another version of wsnmerge. Install this one, and restart it.")
    return attempt_in_worker(key, task, inputs)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it: pip install 'wsnmerge[cluster]'") from None
    try:
        if not address.strip():  # Dask would start a cluster of its own.
            raise ValueError("no address")
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Start one with `dask scheduler`, "
            "and give the address that it prints, as tcp://HOST:PORT."
        ) from error


def on_cluster(tasks: Sequence[Task], address: str) -> Generator[tuple[str, Any], None, None]:
    """Each task's key and answer as it ends. Dask repeats the work of a lost worker."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        if not client.nthreads():
            logging.getLogger("wsnmerge").info("The scheduler has no workers yet. Waiting for one.")
        # As a task and not scattered, the inputs survive the loss of every worker that holds them.
        with warnings.catch_warnings(action="ignore"):
            sent = {at: client.submit(bytes, own, pure=False) for at, own in packed_inputs(tasks).items()}
        keys: dict[Any, str] = {}
        arriving = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

        def submit(task: Task) -> None:
            arguments = (package_fingerprint(), task.key, task.pack(), sent[id(task.inputs)])
            future = client.submit(_attempt_if_same_code, *arguments, pure=False)
            keys[future] = task.key
            arriving.add(future)  # type: ignore[no-untyped-call]

        waiting = iter(tasks)
        for task in islice(waiting, _SUBMITTED_AT_ONCE):
            submit(task)
        for future in arriving:
            key = keys.pop(future)
            try:
                _, answer = future.result()
            except KilledWorker:
                answer = TaskFailure("Every worker that tried it died, perhaps for lack of memory.")
            except CancelledError as error:
                raise ConnectionError(
                    f"The Dask scheduler at {address} was lost. Run the same command again to go on."
                ) from error
            yield key, answer
            for task in islice(waiting, 1):
                submit(task)
