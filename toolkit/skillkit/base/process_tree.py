"""Stopping a program together with everything that it has started. psutil is slow to import, so import this late."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

_GRACE_SECONDS = 1.0

if sys.platform == "win32":
    from skillkit.base.windows_job import CREATE_SUSPENDED, Job


def stop_with_children(process: subprocess.Popen[bytes]) -> None:
    """Stop a program and all that it started, and return once the program is gone.

    If the program leads a process group, the whole group is stopped, including processes whose parent has exited.
    """
    # A signal to the group doesn't reach a child in a session of its own, which is how agents run commands.
    descendants = _list_descendants(process)
    # SIGTERM comes first, so that a program which is saving a renewed sign-in can finish.
    if not _signal_group(process, signal.SIGTERM):
        process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    for descendant in (*descendants, *_list_descendants(process)):
        with suppress(psutil.Error):
            descendant.kill()
    if sys.platform != "win32":
        _signal_group(process, signal.SIGKILL)
    process.kill()
    process.wait()


def _list_descendants(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    if process.poll() is None:
        with suppress(psutil.Error):
            return psutil.Process(process.pid).children(recursive=True)
    return []


def _signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    """Send a signal to the process group that a program leads. Returns False if it leads none."""
    if sys.platform != "win32":
        # macOS raises PermissionError if the group has only zombie processes.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
            return True
    return False


def stop_detached(folder: Path) -> None:
    """Kill every process that has no terminal and whose working directory is in `folder`.

    This catches a process that started a session of its own and whose parent has exited. `folder` must be private to
    skillkit. On Windows this does nothing.
    """
    if sys.platform == "win32":  # On Windows, no process can leave the job object.
        return
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            # A process with a terminal is the user's own, such as a shell that they opened in the folder.
            if Path(process.cwd()).is_relative_to(folder) and process.terminal() is None:
                process.kill()


class ProcessTree:
    """A running program, together with the processes that it starts.

    Ctrl-C in the terminal doesn't reach the program. The caller must call `stop`, even after the program has exited.
    """

    def __init__(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str], streams: Sequence[IO[bytes]]
    ) -> None:
        stdin, stdout, stderr = streams
        self._stopping = threading.Lock()
        self._is_stopped = False
        if sys.platform == "win32":
            # The program starts suspended, so that it can't start a child before it is in the job object.
            flags = CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            flags = 0
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            creationflags=flags,
        )
        if sys.platform == "win32":
            try:
                self._job = Job.adopt_and_resume(self._process.pid)
            except OSError:
                self._process.kill()
                raise

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def stop(self) -> None:
        """Stop the program and all that it started. Any thread may call this, any number of times."""
        with self._stopping:
            if self._is_stopped:
                return
            if sys.platform == "win32":
                self._job.end()  # A job also holds the processes whose parent has exited.
            stop_with_children(self._process)
            self._is_stopped = True
