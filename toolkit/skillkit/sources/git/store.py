"""The cache's objects of one repository, shared by all of its commits, so that none is fetched or kept twice.

git never writes here. It fetches into a temporary repository, whose objects are then moved in by rename. So
concurrent commands need no lock, and one that is killed leaves nothing half-written.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skillkit.base import disk
from skillkit.project.origin import GIT_COMMIT
from skillkit.sources.cache import Cache
from skillkit.sources.git.connection import Connection


class ObjectStore:
    """`objects/` is as git lays it out. `commits/` has an empty file for each commit whose trees are all there.

    `lfs/` has the files from Git LFS, each named by its SHA-256.
    """

    def __init__(self, cache: Cache, connection: Connection) -> None:
        url = connection.shown if "://" in connection.url else connection.url
        self._folder = cache.repositories / hashlib.sha256(os.fsencode(url)).hexdigest()[:24]
        self._cache = cache
        self.objects = self._folder / "objects"
        self.large_files = self._folder / "lfs"

    def commits(self) -> list[str]:
        """Newest first."""
        try:
            with os.scandir(self._folder / "commits") as entries:
                dated = [(entry.stat().st_mtime, entry.name) for entry in entries if GIT_COMMIT.fullmatch(entry.name)]
        except OSError:
            return []
        return [commit for _, commit in sorted(dated, reverse=True)]

    def take(self, objects: Path, commit: str) -> None:
        """Move fetched objects in. Those that can't be moved stay where they are, and are read from there."""
        if self._cache.read_only:
            return
        # git finds a pack by its index, so the index goes last.
        files = sorted(objects.glob("*/*"), key=lambda file: file.suffix == ".idx")
        with suppress(OSError):
            (self._folder / "commits").mkdir(parents=True, exist_ok=True)
            for file in files:
                destination = self.objects / file.relative_to(objects)
                if file.parent.name != "info" and not destination.exists():
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    os.rename(file, destination)
            (self._folder / "commits" / commit).touch()

    def discard(self) -> None:
        if not self._cache.read_only:
            with suppress(OSError):
                disk.delete(self._folder)
