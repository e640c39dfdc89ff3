"""Turning streams and paths into `File`s within a fixed amount of memory."""

import hashlib
import os
import stat
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

from skillkit.base import limits
from skillkit.base.tree import CHUNK_BYTES, HAS_EXEC_BITS, Extent, File

_HEAD_BYTES = 64
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


class Spool:
    """Keeps small files in memory until its budget is spent, and everything else on disk."""

    def __init__(self, budget: int = 16 * limits.MIB) -> None:
        self._budget = budget
        self._overflows: dict[int, _Overflow] = {}

    def from_path(self, path: str) -> File:
        descriptor = os.open(path, _READ_FLAGS)
        try:
            status = os.fstat(descriptor)
            limits.check_file_size(path, status.st_size)
            executable = HAS_EXEC_BITS and bool(status.st_mode & stat.S_IXUSR)
            first = os.read(descriptor, min(status.st_size + 1, CHUNK_BYTES))
            if len(first) == status.st_size and self._spend(len(first)):
                return File.from_bytes(first, executable=executable)
            digest, size, has_cr = hashlib.sha256(first), len(first), b"\r" in first
            while chunk := os.read(descriptor, CHUNK_BYTES):
                digest.update(chunk)
                size += len(chunk)
                has_cr = has_cr or b"\r" in chunk
            extent = Extent(path, head=first[:_HEAD_BYTES], may_have_cr=has_cr)
            return File(digest.hexdigest(), size, executable, extent)
        finally:
            os.close(descriptor)

    def from_chunks(self, chunks: Iterable[bytes], *, executable: bool = False) -> File:
        stream = iter(chunks)
        first, second = next(stream, b""), next(stream, None)
        if second is None and self._spend(len(first)):
            return File.from_bytes(first, executable=executable)
        thread = threading.get_ident()  # One file per thread lets downloads run side by side.
        if thread not in self._overflows:
            self._overflows[thread] = _Overflow()
        return self._overflows[thread].append(chain((first, second or b""), stream), executable)

    def _spend(self, size: int) -> bool:
        if size > self._budget:
            return False
        self._budget -= size
        return True


class _Overflow:
    """A temporary file that is deleted once no `File` refers to it."""

    def __init__(self) -> None:
        import tempfile

        descriptor, self.path = tempfile.mkstemp(prefix="skillkit-")
        os.close(descriptor)
        weakref.finalize(self, _discard, self.path)

    def append(self, chunks: Iterable[bytes], executable: bool) -> File:
        digest = hashlib.sha256()
        with open(self.path, "ab") as stream:
            start = stream.tell()
            for chunk in chunks:
                digest.update(chunk)
                stream.write(chunk)
            return File(digest.hexdigest(), stream.tell() - start, executable, Extent(self.path, start, self))


def _discard(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
