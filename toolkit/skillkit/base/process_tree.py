"""Starting a program so that it can be stopped together with everything that it starts."""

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


def find_program(name: str) -> Path | None:
    """A program on PATH. Unlike `shutil.which`, this never looks in the current folder, which may be anybody's."""
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").split(";") if sys.platform == "win32" else [""]
    places = (Path(folder, name + suffix) for folder in os.get_exec_path() for suffix in suffixes)
    programs = (path for path in places if path.is_absolute() and os.path.isfile(path) and os.access(path, os.X_OK))
    return next(programs, None)


def stop_detached(folder: Path) -> None:
    """Kill what still works in a private folder. A process that left both its session and its parent is in no tree."""
    if sys.platform == "win32":  # Nothing leaves a job.
        return
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            # One that has a terminal is the user's own, such as a shell that looks around.
            if Path(process.cwd()).is_relative_to(folder) and process.terminal() is None:
                process.kill()


class ProcessTree:
    """It gets no Ctrl-C from the terminal, so whoever starts it must `stop` it, also after it has exited."""

    def __init__(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str], streams: Sequence[IO[bytes]]
    ) -> None:
        stdin, stdout, stderr = streams
        self._stopping = threading.Lock()
        self._is_stopped = False
        if sys.platform == "win32":
            # It starts suspended, or it could start a child before it is in the job.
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
                self._job = Job.resuming(self._process.pid)
            except OSError:
                self._process.kill()
                raise

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def stop(self) -> None:
        """Any thread may call this, any number of times. It returns once the program is gone."""
        with self._stopping:
            if not self._is_stopped:
                self._end()
                self._is_stopped = True

    def _end(self) -> None:
        if sys.platform == "win32":
            self._job.end()
        else:
            # Agents run commands in sessions of their own, which a signal to the group doesn't reach.
            descendants = self._descendants()
            # SIGTERM comes first, so that a program which is saving a renewed sign-in can finish.
            self._signal_group(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            for process in (*descendants, *self._descendants()):
                with suppress(psutil.Error):
                    process.kill()
            self._signal_group(signal.SIGKILL)
        self._process.wait()

    def _descendants(self) -> list[psutil.Process]:
        if self.exit_code is None:
            with suppress(psutil.Error):
                return psutil.Process(self._process.pid).children(recursive=True)
        return []

    def _signal_group(self, number: int) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
                os.killpg(self._process.pid, number)
