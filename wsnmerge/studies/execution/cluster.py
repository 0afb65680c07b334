"""Carrying out tasks on a Dask cluster."""

import logging
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.studies.execution.store import package_fingerprint
from wsnmerge.studies.execution.tasks import Task, TaskFailure, attempt_in_worker, packed_inputs

CONNECT_SECONDS = 10
_SUBMITTED_AT_ONCE = 5000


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
