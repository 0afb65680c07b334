"""Carrying out a study's tasks, in parallel and resumably."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias

import joblib

from wsnmerge.errors import InputError
from wsnmerge.studies.execution.cluster import on_cluster
from wsnmerge.studies.execution.store import Store
from wsnmerge.studies.execution.tasks import (
    Progress,
    Task,
    TaskFailure,
    attempt,
    attempt_in_worker,
    one_thread,
    packed_inputs,
)

Answers: TypeAlias = Generator[tuple[str, Any], None, None]
_log = logging.getLogger("wsnmerge")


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
