"""Keeping two commands from changing the same files at once.

The system releases these locks when the process ends, however that happens. Where there is `flock` it is called
directly, since filelock takes about 40 ms to import and can't lock a folder.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillkit.base.progress import show_notice

_QUIET_SECONDS = 2
_POLL_SECONDS = 0.01
_WAITING = "waiting for another skillkit command to finish"


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock on a file, which is created if it is missing. The holder may delete the file.

    On a network disk the lock also keeps out other machines.
    """
    while sys.platform != "win32":
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            if not _flock(descriptor):
                break
            if _is_still_at(descriptor, path):
                yield
                return
        finally:
            os.close(descriptor)
    with _lock_with_filelock(path):
        yield


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Wait for an exclusive lock on a folder, among the commands on this machine. Nothing is written in it."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if _flock(descriptor):
                yield
                return
        finally:
            os.close(descriptor)
    import tempfile

    name = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:32]
    with _lock_with_filelock(Path(tempfile.gettempdir(), f"skillkit-{name}.lock")):
        yield


def _is_still_at(descriptor: int, path: Path) -> bool:
    """Return whether the file that was just locked is still at `path`.

    If the previous holder deleted the file, locking it has no effect on other processes.
    """
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


def _flock(descriptor: int) -> bool:
    """Wait for an exclusive lock. Return False if the file system doesn't support `flock`."""
    import fcntl

    quiet_until = time.monotonic() + _QUIET_SECONDS
    while time.monotonic() < quiet_until:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # Some network disks report a lock that is held as EACCES.
            time.sleep(_POLL_SECONDS)
        except OSError:
            return False
        else:
            return True
    show_notice(_WAITING)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return True


@contextmanager
def _lock_with_filelock(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(os.fspath(path))
    try:
        lock.acquire(timeout=_QUIET_SECONDS, poll_interval=_POLL_SECONDS)
    except Timeout:
        show_notice(_WAITING)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
