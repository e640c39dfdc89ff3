"""Sharing a large job among the processor's cores, where that is cheap and safe.

A forked process starts in milliseconds and already has its parent's data, so only its results need copying. A
spawned one would take longer to import skillkit than the job takes. So without fork the job runs in this process.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Generic, TypeVar

from skillkit.base.progress import DISPLAY_THREAD, show_task

T = TypeVar("T")
R = TypeVar("R")

_FEWEST_ITEMS_PER_PROCESS = 100
_MOST_PROCESSES = 4
_ITEMS_PER_BATCH = 25
_FEWEST_BATCHES = 4  # The progress bar moves once for each batch.
_MOST_BATCHES = 256  # A batch's number is passed between the processes as one byte.


def map_on_all_cores(work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """Return `[work(item) for item in items]`, using several cores. `label` names the job in the progress bar.

    `work` must be safe to repeat, and its results must be picklable. If it fails on several items, the error
    for the earliest item is raised, just as it would be on one core.
    """
    return map_batches_on_all_cores(lambda batch: list(map(work, batch)), items, label)


def map_batches_on_all_cores(work: Callable[[Sequence[T]], list[R]], items: Sequence[T], label: str) -> list[R]:
    """Split the items into batches, call `work` on each batch, and return all the results in order.

    This uses several cores as `map_on_all_cores` does, and raises the error of the first batch that fails.

    It suits work that has several steps. Taking a whole batch through one step before the next is about a tenth quicker
    than taking each item through all the steps.
    """
    usual_size = min(_ITEMS_PER_BATCH, len(items) // _FEWEST_BATCHES)
    size = max(usual_size, math.ceil(len(items) / _MOST_BATCHES), 1)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    processes = _count_processes(len(items))
    done = _share_batches(work, batches, processes, label) if processes > 1 else {}
    if missing := [number for number in range(len(batches)) if number not in done]:
        with show_task(label, sum(len(batches[number]) for number in missing)) as advance:
            for number in missing:
                done[number] = work(batches[number])
                advance(len(batches[number]))
    return [result for number in sorted(done) for result in done[number]]


def _share_batches(
    work: Callable[[Sequence[T]], list[R]], batches: Sequence[Sequence[T]], processes: int, label: str
) -> dict[int, list[R]]:
    """Work on the batches in several processes, and return the results by the batch's number.

    Each process starts with one batch of its own, and then takes the next number from a pipe whenever it is free, so
    that a slow process holds up only its current batch. A batch that failed, or that no process reached, has no result.
    """
    queue, queue_input = os.pipe()
    os.write(queue_input, bytes(range(processes, len(batches))))
    os.close(queue_input)

    def take_turns(number: int) -> Iterator[tuple[int, list[R]]]:
        try:
            yield number, work(batches[number])
            while taken := os.read(queue, 1):
                yield taken[0], work(batches[taken[0]])
        except Exception:
            # Emptying the queue stops the other processes. The caller does this batch again, and raises the error then.
            os.read(queue, _MOST_BATCHES)

    with ExitStack() as cleanup:
        cleanup.callback(os.close, queue)
        # A generator does nothing until it is iterated, so each of these runs in its own worker.
        workers = [cleanup.enter_context(_ForkedWorker(take_turns(number))) for number in range(1, processes)]
        done, shown = {}, 0
        with show_task(label, sum(map(len, batches))) as advance:
            for number, results in take_turns(0):
                done[number] = results
                # The bar also counts the batches before this one, which the workers have taken.
                advance(sum(map(len, batches[shown : number + 1])))
                shown = number + 1
            for worker in workers:
                done.update(worker.read_results())
        return done


def _count_processes(items: int) -> int:
    # macOS's own libraries may crash in a forked process, and a lock that another thread holds would never be freed.
    if sys.platform != "linux" or not hasattr(os, "fork") or items < 2 * _FEWEST_ITEMS_PER_PROCESS:
        return 1
    if sum(thread.name != DISPLAY_THREAD for thread in threading.enumerate()) > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, items // _FEWEST_ITEMS_PER_PROCESS)


class _ForkedWorker(Generic[R]):
    """A forked process that runs through the iterator `job`, and sends what it yields through a pipe.

    Use it in a `with` block, at the end of which the process is stopped.
    """

    def __init__(self, job: Iterator[R]) -> None:
        self._pid: int | None = None
        self._parent = os.getpid()
        reading, writing = os.pipe()
        self._pipe = open(reading, "rb")  # noqa: SIM115 - `__exit__` closes it.
        with suppress(OSError):  # If the fork fails, the pipe stays empty, and there are no results.
            self._pid = os.fork()
        if self._pid == 0:
            self._run(job, writing)
        os.close(writing)

    def __enter__(self) -> "_ForkedWorker[R]":
        return self

    def __exit__(self, *_: object) -> None:
        import signal

        self._pipe.close()
        if self._pid:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)

    def read_results(self) -> Iterator[R]:
        """Yield what the job yielded. If the process died, some or all of that is missing."""
        import pickle

        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._pipe)

    def _run(self, job: Iterator[R], writing: int) -> None:
        """Do the work in the child, and exit.

        Whatever happens, the child must not return into its parent's code or run its clean-ups.
        """
        try:
            import pickle

            self._pipe.close()
            # The parent reads only when its own work is done, so writing any sooner would block.
            pickled = []
            for result in job:
                if os.getppid() != self._parent:
                    return  # The parent was killed, so nobody wants the rest.
                pickled.append(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
            with open(writing, "wb") as pipe:
                pipe.writelines(pickled)
        finally:
            os._exit(0)
