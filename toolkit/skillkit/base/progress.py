"""Reporting progress and notices from running work to the command line. Under the Python API they are dropped.

The watcher and the running command are context variables. `map_in_parallel` passes them on to its threads.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Literal, Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Unit = Literal["items", "bytes"]

DISPLAY_THREAD = "skillkit-display"
_MOST_THREADS = 8


class Watcher(Protocol):
    def show_task(self, label: str, total: int | None, unit: Unit) -> AbstractContextManager[Callable[[int], None]]: ...

    def show_notice(self, message: str) -> None: ...


class RunningCommand:
    """The command that the user typed, whose `name` is stored in the undo history.

    Each transaction that removes or overwrites something adds its project's root to `overwritten_projects`, so that the
    command's report can mention `undo`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.overwritten_projects: list[Path] = []


watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
running_command: ContextVar[RunningCommand | None] = ContextVar("running_command", default=None)


@contextmanager
def show_task(label: str, total: int | None = None, unit: Unit = "items") -> Iterator[Callable[[int], None]]:
    """Show the progress of a task. Yields a function to call with each amount of work done."""
    if current := watcher.get():
        with current.show_task(label, total, unit) as advance:
            yield advance
    else:
        yield lambda amount: None


def track(items: Collection[T], label: str) -> Iterator[T]:
    """Yield the items, and show how many have been handled."""
    with show_task(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


def show_notice(message: str) -> None:
    """Show a message at once, without waiting for the command's result."""
    if current := watcher.get():
        current.show_notice(message)


def map_in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map `work` over `items` on a few threads, for work that waits on the network."""
    if len(items) < 2:
        return [work(item) for item in items]
    # Unlike an executor's threads, these are daemons, so Ctrl-C doesn't wait for a download to end.
    from multiprocessing.pool import ThreadPool

    context = copy_context()
    with ThreadPool(min(len(items), _MOST_THREADS)) as pool:
        return pool.map(lambda item: context.copy().run(work, item), items, chunksize=1)
