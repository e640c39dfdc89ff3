"""Fetching one commit into the cache: its folders first, and then only the files that are read."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillkit.base import disk, progress
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SourceError
from skillkit.base.hints import Command, Hint
from skillkit.base.user_cache import Cache
from skillkit.git.bare import BareRepository, TemporaryRepository, detect_object_format
from skillkit.git.errors import GitError
from skillkit.project.origin import GIT_COMMIT
from skillkit.sources.kinds.git.connection import Connection

_MOST_COMMITS_OFFERED = 16


class Revision(NamedTuple):
    """A commit, and the full name of a ref that points at it.

    The ref is needed because some servers don't let a commit be fetched by its id.
    """

    commit: str
    refname: str | None = None

    @property
    def tag(self) -> str | None:
        if self.refname and self.refname.startswith("refs/tags/"):
            return self.refname.removeprefix("refs/tags/")
        return None


class TemporaryClone:
    """A clone for reading one commit. It borrows the objects in the cache, and adds to them what it fetches."""

    def __init__(self, connection: Connection, cache: Cache, revision: Revision) -> None:
        self.shown = connection.shown
        self.commit = revision.commit
        self.connection = connection
        self._cache = cache
        self._refspec = f"+{revision.refname or revision.commit}:refs/pin"
        self._store = ObjectStore(cache, connection)
        self._repository: BareRepository | None = None

    @property
    def repository(self) -> BareRepository:
        """The repository that has what was fetched. Every fetch but `fetch_blobs` replaces it with a new one."""
        assert self._repository, "nothing was fetched yet"
        return self._repository

    def fetch(self) -> None:
        """Get the commit and its trees, unless the cache has them."""
        cached = self._store.list_commits()
        self._create_repository(cached)
        if self.commit not in cached:
            with progress.show_task(f"Fetching {self.shown}"):
                is_fetched = self._try_shallow_fetch(with_files=False)
            if not is_fetched:
                self.fetch_with_files()
                return
            self.save(self.commit)
        if self._local_objects:
            self.repository.borrow_objects(*filter(Path.is_dir, [self._store.objects]), self._local_objects)

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        """Fetch the `blobs` that the clone lacks, in one request.

        If that fails, nothing is raised and they stay missing.
        """
        with suppress(GitError, SourceError):
            present = self.repository.read_sizes(blobs)
            if missing := [blob for blob in blobs if blob not in present]:
                with progress.show_task(f"Fetching files of {self.shown}"):
                    self.connection.fetch_blobs(self.repository, missing, is_read_in_place=bool(self._local_objects))
                self.save(self.commit)

    def fetch_with_files(self) -> None:
        """Fetch the commit again with all its files, and replace what the cache has of this repository.

        This is the fallback if the server can't send single files, or the cache is damaged.
        """
        self._create_repository()
        with progress.show_task(f"Fetching {self.shown}"):
            if not self._try_shallow_fetch(with_files=True):
                self.fetch_everything()
        if not self._has_commit():
            message = f"{self.shown} doesn't have the commit {self.commit[:12]}"
            hint = Hint(
                "if you gave the commit as URL#COMMIT, check it, or install the URL alone; "
                "otherwise the source's history was rewritten, so run ",
                Command("update"),
            )
            raise SourceError(message, hint, code=ErrorCode.NOT_FOUND)
        self._store.discard()
        self.save(self.commit)

    def fetch_history(self) -> None:
        """Get the commit with all its ancestors and their trees, but no files if the server can leave them out."""
        self._create_repository()
        with progress.show_task(f"Fetching the history of {self.shown}"):
            with suppress(SourceError):
                self._fetch_commit(with_files=False, depth=None)
            if not self._has_commit():
                self.fetch_everything()

    def fetch_everything(self) -> None:
        """Get every branch and tag, with all their history and files.

        This is the last resort. It is needed if the server doesn't support shallow fetches, if it won't send a commit
        by its id, or if the branch has moved since the refs were listed.
        """
        self._create_repository()
        refspecs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        self.connection.fetch(self.repository, refspecs, with_files=True)

    def save(self, commit: str) -> None:
        """Move the fetched objects into the cache and record that it has `commit`, unless the cache is read-only."""
        if not self._cache.read_only:
            self._store.add(self.repository.objects, commit)
            self.repository.borrow_objects(self._store.objects)

    def _try_shallow_fetch(self, *, with_files: bool) -> bool:
        with suppress(SourceError):
            self._fetch_commit(with_files=with_files, depth=1)
            return self._has_commit()
        return False

    def _fetch_commit(self, *, with_files: bool, depth: int | None) -> None:
        self.connection.fetch(
            self.repository,
            [self._refspec],
            with_files=with_files,
            depth=depth,
            accept_shallow=depth is None,
            is_read_in_place=bool(self._local_objects) and not with_files,
        )

    def _has_commit(self) -> bool:
        return self.repository.find_commit(self.commit) is not None

    def _create_repository(self, cached_commits: Sequence[str] = ()) -> None:
        """Create a new temporary repository.

        It borrows the `cached_commits`, so that the server sends only the objects that those commits lack.
        """
        object_format = detect_object_format(self.commit)
        self._repository = TemporaryRepository(self._cache.make_scratch_folder(), self.shown, object_format)
        if cached_commits:
            self._repository.borrow_objects(self._store.objects)
            self._repository.add_shallow_commits(cached_commits[:_MOST_COMMITS_OFFERED])

    @cached_property
    def _local_objects(self) -> Path | None:
        """The folder of the source's own objects, if the source is on this disk."""
        if not self.connection.is_local:
            return None
        folder = self.connection.local_folder
        return next(filter(os.path.isdir, (folder / ".git/objects", folder / "objects")), None)


class ObjectStore:
    """The cache's objects of one repository. All of its commits share them, so none is fetched or kept twice.

    git never writes here. It fetches into a temporary repository, whose objects are then moved in by renaming. So
    commands that run at once need no lock, and one that is killed leaves nothing half-written.

    `objects/` is laid out as in git. `commits/` has an empty file for each commit whose trees are all there. `lfs/` has
    the files from Git LFS, each named by its SHA-256.
    """

    def __init__(self, cache: Cache, connection: Connection) -> None:
        self._folder = cache.repositories / hashlib.sha256(os.fsencode(connection.url_without_login)).hexdigest()[:24]
        self._cache = cache
        self.objects = self._folder / "objects"
        self.large_files = self._folder / "lfs"

    def list_commits(self) -> list[str]:
        """Return the commits that are here, starting with the one that was added last."""
        try:
            with os.scandir(self._folder / "commits") as entries:
                dated = [(entry.stat().st_mtime, entry.name) for entry in entries if GIT_COMMIT.fullmatch(entry.name)]
        except OSError:
            return []
        return [commit for _, commit in sorted(dated, reverse=True)]

    def add(self, objects: Path, commit: str) -> None:
        """Move fetched objects into the cache.

        Those that can't be moved stay where they are, and are read from there.
        """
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
