"""Carrying out the tasks that a study's store lacks: in this process, in several, or on a Dask cluster."""

import hashlib
import inspect
import json
import logging
import os
import pickle
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import joblib
from boltons.iterutils import chunked_iter
from threadpoolctl import ThreadpoolController

from wsnmerge.errors import InputError
from wsnmerge.files import write_whole
from wsnmerge.kinds import FAMILIES
from wsnmerge.results.files import FORMAT_VERSION, check_version, to_json
from wsnmerge.results.folder import versions
from wsnmerge.scenario import plugins
from wsnmerge.scenario.settings.scenario import Scenario

_PACKAGE = Path(__file__).parents[1]
Progress: TypeAlias = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
Answers: TypeAlias = Generator[tuple[str, Any], None, None]
_log = logging.getLogger("wsnmerge")
CONNECT_SECONDS = 10
_SUBMITTED_AT_ONCE = 5000


def fingerprint(*parts: Any, within: Scenario | None = None) -> str:
    """A hash of JSON values. It stays the same when the folder of the scenario `within` is moved."""
    folder = json.dumps(str(within.document.folder))[1:-1] if within else ""
    return hashlib.sha256(to_json(parts).replace(folder, "").encode()).hexdigest()[:32]


@cache
def package_fingerprint() -> str:
    """A hash of the part of wsnmerge's source that computes results."""
    sources = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.py")}
    computing = sorted(name for name in sources if not name.startswith(("cli/", "report/")))
    return fingerprint([(name, sources[name].read_text(encoding="utf-8")) for name in computing])


def code_fingerprint() -> str:
    """A hash of wsnmerge, the versions of its libraries, and the source of users' own kinds."""
    own: list[str] = []
    for kind in (kind for family in FAMILIES.values() for kind in family.values()):
        if not kind.__module__.startswith("wsnmerge.") and kind.__module__ != "__main__":
            with suppress(KeyError, OSError, TypeError):
                own.append(inspect.getsource(sys.modules[kind.__module__]))
        elif kind.__module__ == "__main__":
            # A script or notebook also holds the sweep's values, which must be free to change.
            for method in filter(inspect.isfunction, vars(kind).values()):
                with suppress(OSError):
                    own.append(inspect.getsource(method))
    digests = [plugin.digest for plugin in plugins.loaded()]
    return fingerprint(package_fingerprint(), versions(), sorted({*own, *digests}))


@dataclass(frozen=True)
class Store:
    """A JSON file for each finished run, in a results folder. Without a folder nothing is kept."""

    folder: str | PathLike[str] | None

    def _path(self, key: str) -> Path | None:
        name = Path("store", key[:2], f"{key}.json")
        return None if self.folder is None else Path(self.folder, name).expanduser()

    def get(self, key: str) -> Any:
        """The answer kept under `key`, or None. A damaged file counts as missing, and is written anew."""
        if path := self._path(key):
            with suppress(FileNotFoundError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
                check_version(entry := json.loads(path.read_bytes()), path)
                # The first stores of version 1 have no digests.
                whole = "digest" not in entry or entry["digest"] == fingerprint(entry["answer"])
                return entry["answer"] if whole and entry["key"] == key else None
        return None

    def put(self, key: str, answer: Any) -> None:
        if path := self._path(key):
            entry = {"format_version": FORMAT_VERSION, "key": key, "digest": fingerprint(answer)}
            write_whole(path, to_json(entry | {"answer": answer}).encode())


@dataclass(frozen=True)
class TaskFailure:
    cause: str
    refusal: InputError | None = None
    """The error itself, where the user's input is at fault."""


@dataclass(frozen=True, eq=False)
class Task:
    """`function(inputs, *arguments)`, which gives plain or numpy values in dicts and lists."""

    key: str
    """A fingerprint of all that decides the answer."""
    function: Callable[..., Any]
    inputs: Any
    """Large, and the same object for many tasks, so that it is packed for the workers once."""
    arguments: tuple[Any, ...]


@cache
def _thread_pools() -> Any:
    import sklearn  # noqa: F401  # Only libraries that are loaded already can be limited.

    return ThreadpoolController()


def one_thread() -> Any:
    """Keep numerical libraries to one thread, since the rounding of a sum depends on how it is split.

    The limit starts at once. As a context manager it ends with the block.
    """
    return _thread_pools().limit(limits=1)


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
        jobs = joblib.cpu_count() if self.jobs in (None, -1) else self.jobs
        if self.scheduler is not None:
            arriving = _on_cluster(missing, self.scheduler)
        else:
            arriving = _here(missing) if jobs == 1 else _in_processes(missing, jobs)
        with closing(arriving):
            for done, (key, answer) in enumerate(arriving, 1):
                answers[key] = answer
                if not isinstance(answer, TaskFailure):
                    self.store.put(key, answer)
                tell(done, len(missing))
        return answers


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The answer as the store would give it back (NaN as None), or the TaskFailure."""
    try:
        return json.loads(to_json(function(*arguments)))
    except InputError as error:
        return TaskFailure(str(error), error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return TaskFailure(f"{type(error).__name__}: {error} ({where})")


def _here(tasks: Sequence[Task]) -> Answers:
    with one_thread():
        for task in tasks:
            yield task.key, _attempt(task.function, task.inputs, *task.arguments)


def _packed(tasks: Sequence[Task], send: Callable[[bytes], Any] = bytes) -> Iterator[tuple[str, bytes, Any]]:
    """Each task as a worker takes it. Pickles only travel between processes, and are never saved."""
    distinct = {id(task.inputs): task.inputs for task in tasks}
    sent = {number: send(cloudpickle.dumps(inputs)) for number, inputs in distinct.items()}
    for task in tasks:
        yield task.key, cloudpickle.dumps((task.function, task.arguments)), sent[id(task.inputs)]


def _in_worker(key: str, task: bytes, inputs: bytes) -> tuple[str, Any]:
    def call() -> Any:
        function, arguments = pickle.loads(task)  # First, because a scenario brings its plugins along.
        return function(pickle.loads(inputs), *arguments)

    one_thread()  # Never lifted: another thread of this worker may be in the middle of a task.
    return key, _attempt(call)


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
    jobs = max(2, min(jobs, len(tasks)))  # A last task still gets a worker: it may have ended one before.

    def in_pool(batch: list[Task]) -> Answers:
        watched = {"backend": "loky", "initializer": _end_with, "initargs": (os.getpid(),)}
        pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, **watched)
        arriving = pool(starmap(joblib.delayed(_in_worker), _packed(batch)))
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
    return _in_worker(key, task, inputs)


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


def _on_cluster(tasks: Sequence[Task], address: str) -> Answers:
    """Each task's key and answer as it ends. Dask repeats the work of a lost worker."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        if not client.nthreads():
            _log.info("The scheduler has no workers yet. Waiting for one.")
        # As a task and not scattered, the inputs survive the loss of every worker that holds them.
        submit = partial(client.submit, pure=False)
        with warnings.catch_warnings(action="ignore"):  # Dask warns of large ones.
            for batch in chunked_iter(_packed(tasks, partial(submit, bytes)), _SUBMITTED_AT_ONCE):
                keys = {submit(_attempt_if_same_code, package_fingerprint(), *own): own[0] for own in batch}
                for future in as_completed(list(keys), loop=client.loop):  # type: ignore[no-untyped-call]
                    key = keys.pop(future)
                    try:
                        yield future.result()
                    except KilledWorker:
                        yield key, TaskFailure("Every worker that tried it died, perhaps for lack of memory.")
                    except CancelledError as error:
                        advice = "Run the same command again to go on."
                        raise ConnectionError(f"The scheduler at {address} was lost. {advice}") from error
