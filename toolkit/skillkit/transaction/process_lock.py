"""Keeping two commands from changing the same files at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillkit.base.progress import notice

_QUIET_SECONDS = 2


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock. The system releases it when the process ends, however that happens."""
    from filelock import FileLock, Timeout

    lock = FileLock(os.fspath(path))
    try:
        lock.acquire(timeout=_QUIET_SECONDS, poll_interval=0.01)
    except Timeout:
        notice("waiting for another skillkit command to finish")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
