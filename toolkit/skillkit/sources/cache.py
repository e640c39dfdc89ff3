"""The user's cache: trees by digest. Entries appear by rename, so concurrent runs share it without a lock.

It is safe to delete. Whatever is read from it is verified, and a damaged entry is dropped.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import disk, jsonfile
from skillkit.base.progress import notice
from skillkit.base.spool import Spool
from skillkit.base.tree import Extent, Tree

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

_LAYOUT = "v1"
_LONGEST_HEADER = 16 * 1024 * 1024


def cache_dir() -> Path:
    if configured := os.environ.get("SKILLKIT_CACHE_DIR"):
        return Path(os.path.abspath(os.path.expanduser(configured)), _LAYOUT)
    import platformdirs

    return platformdirs.user_cache_path("skillkit", appauthor=False) / _LAYOUT


class Cache:
    """A tree is one file: a JSON line that lists its paths, sizes and exec bits, then the contents end to end."""

    def __init__(self, *, read_only: bool = False) -> None:
        self.folder = cache_dir()
        self.repositories = self.folder / "repositories"
        self.read_only = read_only

    def scratch_folder(self) -> "TemporaryDirectory[str]":
        """A temporary folder from which files can enter the cache by rename, if the cache can be written."""
        from tempfile import TemporaryDirectory

        if not self.read_only:
            with suppress(OSError):
                self.repositories.mkdir(parents=True, exist_ok=True)
                return TemporaryDirectory(prefix=".skillkit-", dir=self.repositories, ignore_cleanup_errors=True)
        return TemporaryDirectory(prefix="skillkit-", ignore_cleanup_errors=True)

    def get(self, digest: str, spool: Spool) -> Tree | None:
        path = self._path(digest)
        try:
            with open(path, "rb") as stream:
                header = stream.readline(_LONGEST_HEADER)
            files, offset = {}, len(header)
            for name, size, executable in json.loads(header):
                files[jsonfile.safe_path(name)] = spool.from_extent(Extent(path, offset), size, executable=executable)
                offset += size
            if (tree := Tree(files)).digest == digest and offset == os.path.getsize(path):
                return tree
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, RecursionError, OverflowError):
            pass
        if not self.read_only:
            with suppress(OSError):
                disk.delete(path)
        return None

    def put(self, tree: Tree) -> None:
        """A cache that can't be written costs only speed, so that is a notice and not a failure."""
        path = self._path(tree.digest)
        if self.read_only or os.path.exists(path):
            return
        header = json.dumps([(name, file.size, file.executable) for name, file in tree.items()])
        try:
            with disk.replacing(path, durable=False) as stream:
                stream.write(header.encode() + b"\n")
                for file in tree.values():
                    stream.writelines(file.chunks())
        except OSError as error:
            self.read_only = True
            notice(f"the cache in {self.folder} can't be written ({error.strerror}); set SKILLKIT_CACHE_DIR to move it")

    def _path(self, digest: str) -> str:
        return f"{self.folder}/trees/{digest.removeprefix('sha256:')}"
