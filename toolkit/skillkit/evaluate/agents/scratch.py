"""Throwaway projects, and the programs that run in them."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from skillkit.base import disk, paths
from skillkit.base.process_tree import ProcessTree, stop_detached
from skillkit.base.tree import Tree
from skillkit.git.environment import drop_repository_variables
from skillkit.git.standalone import create_empty_repository

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Output:
    """What a running program prints. It goes to files, since a pipe would stay open while any child has it."""

    process: ProcessTree
    folder: Path
    deadline: float

    def read_lines(self) -> Iterator[str]:
        """Yield each line of stdout as soon as it is whole, until the program exits. Raises `TimeoutError`."""
        with open(self.folder / "stdout", "rb") as stream:
            rest, has_exited = b"", False
            while not has_exited:
                time.sleep(_POLL_SECONDS)
                has_exited = self.process.exit_code is not None
                *whole, rest = (rest + stream.read()).split(b"\n")
                yield from (line.decode(errors="replace") for line in whole)
                if not has_exited and time.monotonic() > self.deadline:
                    raise TimeoutError
            yield rest.decode(errors="replace")

    def read_all(self) -> str:
        """Wait for the program to exit, and return what it printed on both streams. Raises `TimeoutError`."""
        return "\n".join([*self.read_lines(), self.stderr])

    @property
    def stderr(self) -> str:
        return (self.folder / "stderr").read_text("utf-8", "replace")


class ScratchSpace:
    """A temporary folder for scratch projects, which any thread may use.

    `close` stops the programs that are still running in it, and deletes it.
    """

    def __init__(self, timeout: float) -> None:
        self._temporary = TemporaryDirectory(prefix="skillkit-", ignore_cleanup_errors=True)
        self.folder = paths.resolve(self._temporary.name)
        self._timeout = timeout
        self._running: set[ProcessTree] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def add_project(self) -> "ScratchProject":
        """Return a new project, which lasts as long as this space."""
        project = ScratchProject(self, Path(mkdtemp(dir=self.folder)))
        project.temporary_folder.mkdir(parents=True)
        return project

    @contextmanager
    def open_project(self) -> Iterator["ScratchProject"]:
        """Yield a new project, which is deleted when the block ends."""
        project = self.add_project()
        try:
            yield project
        finally:
            if not self._is_closed:
                stop_detached(project.root)
                disk.delete_what_can_be(str(project.folder))

    @contextmanager
    def run(
        self, command: Sequence[str], project: "ScratchProject", variables: Mapping[str, str], stdin: str
    ) -> Iterator[Output]:
        """Start a program. Leaving the block stops it, and all that it started."""
        # Some agents believe PWD rather than their working folder.
        environment = {**drop_repository_variables(os.environ), **variables, "PWD": str(project.root)}
        with self._lock, ExitStack() as files:
            if self._is_closed:
                raise InterruptedError
            folder = Path(mkdtemp(dir=project.folder))
            (folder / "stdin").write_bytes(stdin.encode())
            modes = {"stdin": "rb", "stdout": "ab", "stderr": "ab"}
            streams = [files.enter_context(open(folder / name, mode)) for name, mode in modes.items()]
            process = ProcessTree(command, project.root, environment, streams)
            self._running.add(process)
        try:
            yield Output(process, folder, time.monotonic() + self._timeout)
        finally:
            self._stop(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            running = list(self._running)
        with ThreadPoolExecutor(max(len(running), 1)) as pool:  # Each may take a second to end.
            list(pool.map(self._stop, running))
        stop_detached(self.folder)
        self._temporary.cleanup()

    def _stop(self, process: ProcessTree) -> None:
        process.stop()
        with self._lock:
            self._running.discard(process)


@dataclass(frozen=True)
class ScratchProject:
    """A throwaway project for an agent to work in, at `root`.

    `folder` contains `root`, and also the files that the agent must not change, such as its transcript.
    """

    space: ScratchSpace
    folder: Path

    @property
    def work_folder(self) -> Path:
        """The parent of `root` and `temporary_folder`, and the only folder in which a sandbox has to allow writing."""
        return self.folder / "work"

    @property
    def root(self) -> Path:
        return self.work_folder / "project"

    @property
    def temporary_folder(self) -> Path:
        return self.work_folder / "tmp"

    def create(self, files: Tree) -> None:
        disk.write_tree(self.root, files)
        # Agents look for skills and instructions upward, as far as the root of a repository.
        create_empty_repository(self.root)
