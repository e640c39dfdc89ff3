"""Sharing a large job among the processor's cores, where that is cheap and safe.

A forked process starts in milliseconds and already has its parent's data, so only its results need copying. A
spawned one would take longer to import skillkit than the job takes. So without fork the job runs in this process.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from skillkit.base.progress import DISPLAY_THREAD, track

T = TypeVar("T")
S = TypeVar("S")
R = TypeVar("R")

_FEWEST_ITEMS_PER_PROCESS = 100
_MOST_PROCESSES = 4
_ITEMS_PER_BATCH = 50


def map_on_all_cores(work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """Return `[work(item) for item in items]`, using several cores. `label` names the job in the progress bar.

    `work` must be safe to repeat, and its results must be picklable.

    If a worker fails, its items are done again in this process, so any error is raised here as it would have been.
    """
    return read_and_map_on_all_cores(work, lambda result: result, items, label)


def read_and_map_on_all_cores(
    read: Callable[[T], S], work: Callable[[S], R], items: Sequence[T], label: str
) -> list[R]:
    """Return `[work(read(item)) for item in items]`, using several cores as `map_on_all_cores` does.

    It reads a batch of items and then works on that batch, which is a tenth quicker than taking one item at a time.
    """

    def work_on_share(share: Iterable[T]) -> list[R]:
        unread = iter(share)
        results: list[R] = []
        while batch := [read(item) for item in islice(unread, _ITEMS_PER_BATCH)]:
            results += map(work, batch)
        return results

    size = -(-len(items) // _count_processes(len(items)))
    workers: list[_ForkedWorker[R]] = []
    try:
        for start in range(size, len(items), size or 1):
            job = partial(work_on_share, items[start : start + size])
            workers.append(_ForkedWorker(job))
        results = work_on_share(track(items[:size], label))
        for worker in workers:
            results += worker.read_results()
        return results
    finally:
        for worker in workers:
            worker.stop()


def _count_processes(items: int) -> int:
    # macOS's own libraries may crash in a forked process, and a lock that another thread holds would never be freed.
    if sys.platform != "linux" or not hasattr(os, "fork") or items < 2 * _FEWEST_ITEMS_PER_PROCESS:
        return 1
    if sum(thread.name != DISPLAY_THREAD for thread in threading.enumerate()) > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, items // _FEWEST_ITEMS_PER_PROCESS)


class _ForkedWorker(Generic[R]):
    """A forked process that sends its results through a pipe."""

    def __init__(self, job: Callable[[], list[R]]) -> None:
        self._job = job
        self._pid: int | None = None
        reading, writing = os.pipe()
        self._pipe = open(reading, "rb")  # noqa: SIM115 - `stop` closes it.
        with suppress(OSError):  # With no process to be had, the pipe stays empty and the work is done here.
            self._pid = os.fork()
        if self._pid == 0:
            self._run(writing)
        os.close(writing)

    def read_results(self) -> list[R]:
        import pickle

        try:
            results: list[R] = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            return self._job()
        return results

    def stop(self) -> None:
        import signal

        self._pipe.close()
        if self._pid:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)

    def _run(self, writing: int) -> None:
        """Do the work in the child, and exit.

        Whatever happens, the child must not return into its parent's code or run its clean-ups.
        """
        try:
            import pickle

            self._pipe.close()
            data = pickle.dumps(self._job(), pickle.HIGHEST_PROTOCOL)
            with open(writing, "wb") as pipe:
                pipe.write(data)
        finally:
            os._exit(0)
