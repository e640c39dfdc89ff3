"""Reading many objects from bare repositories through a few long-running git processes."""

import re
import subprocess
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from skillkit.base import limits
from skillkit.base.errors import LimitError
from skillkit.base.spool import Spool
from skillkit.base.tree import CHUNK_BYTES, File
from skillkit.git import runner
from skillkit.git.bare import BareRepository
from skillkit.git.errors import MissingObjectError
from skillkit.git.repository import TreeEntry, decode_losslessly

# The mode of a folder, as a tree object spells it.
FOLDER_MODE = "40000"

# Each process takes three file descriptors, and with tags or submodules every skill may have a repository of its own.
_MOST_PROCESSES = 8


class ObjectReader:
    """Reads files and folders by their ids. Any thread may use it. An absent object raises `MissingObjectError`."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._processes: dict[BareRepository, _CatFile] = {}
        self._lock = threading.Lock()  # Threads that used one process at once would read each other's answers.

    def read_file(self, repository: BareRepository, entry: TreeEntry, path: str) -> File:
        """Return the file that an entry stands for. `path` names it in the error if it is too large."""
        with self._lock:
            if repository not in self._processes:
                if len(self._processes) == _MOST_PROCESSES:
                    del self._processes[next(iter(self._processes))]
                self._processes[repository] = _CatFile(repository)
            try:
                chunks = self._processes[repository].read_chunks(entry.id, path)
                return self._spool.from_chunks(chunks, executable=entry.is_executable)
            except (MissingObjectError, LimitError):
                # The process may be in the middle of a file, and wouldn't see the objects that are fetched next.
                del self._processes[repository]
                raise

    def read_folder(self, repository: BareRepository, tree_id: str) -> dict[str, TreeEntry]:
        """Return the files and subfolders in one tree, by their names. This uses the same process as `read_file`."""
        data = self.read_file(repository, TreeEntry(FOLDER_MODE, tree_id), tree_id).read()
        # Each entry is a mode, a space, a name, a NUL and an id in binary.
        rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree_id) // 2), data)
        return {decode_losslessly(name): TreeEntry(mode.decode(), binary_id.hex()) for mode, name, binary_id in rows}

    def close(self, repository: BareRepository) -> None:
        """End the process that reads a repository. The next read starts another."""
        with self._lock:
            self._processes.pop(repository, None)


class _CatFile:
    """One `git cat-file --batch`, which answers for any number of objects. It ends when this object is dropped."""

    def __init__(self, repository: BareRepository) -> None:
        self._process = runner.start(*repository.git_options, "cat-file", "--batch")
        weakref.finalize(self, _end_process, self._process, repository)

    def read_chunks(self, object_id: str, path: str) -> Iterator[bytes]:
        questions, answers = self._process.stdin, self._process.stdout
        assert questions
        assert answers
        try:
            questions.write(f"{object_id}\n".encode())
            questions.flush()
            size = int(answers.readline().split()[2])  # For an object that it lacks, git gives no size.
        except (OSError, IndexError, ValueError):
            raise MissingObjectError from None
        limits.check_file_size(path, size)
        return _read_content(answers, size)


def _end_process(process: subprocess.Popen[bytes], repository: BareRepository) -> None:
    """End a `git cat-file` process.

    `repository` is passed only to keep its temporary folder alive until now, since Windows can't delete a folder that
    is in use.
    """
    with suppress(OSError), process:
        process.kill()


def _read_content(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, CHUNK_BYTES))
        if not chunk:
            raise MissingObjectError
        size -= len(chunk)
        yield chunk
    if stream.read(1) != b"\n":
        raise MissingObjectError
