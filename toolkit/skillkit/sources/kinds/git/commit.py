"""A commit's files as a `Volume`. Listing them fetches the commit, and reading them fetches what is still missing."""

import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from skillkit.base import paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import IntegrityError, SourceError
from skillkit.base.tree import File
from skillkit.base.volume import EntryKind, ListedVolume
from skillkit.git.blobs import ObjectReader
from skillkit.git.errors import GitError, MissingObjectError
from skillkit.git.repository import TreeEntry
from skillkit.project.lock import LOCK_FILE
from skillkit.project.settings import SETTINGS_FILE
from skillkit.skill.document import is_near_miss
from skillkit.skill.export_record import EXPORT_RECORD
from skillkit.sources.gitmodules import GITMODULES, read_gitmodules
from skillkit.sources.kinds.git.clone import TemporaryClone


class CommitVolume:
    """The files of one commit. A submodule is an entry of the kind `OTHER`, which `VolumeWithSubmodules` fills.

    `expected_folders` returns the folders that will be read, so that their files can be fetched in one request.
    """

    def __init__(
        self, clone: TemporaryClone, reader: ObjectReader, expected_folders: Callable[[], Iterable[str]]
    ) -> None:
        self.connection = clone.connection
        self._clone = clone
        self.reader = reader
        self._expected_folders = expected_folders
        self._failure: SourceError | None = None

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        return self._volume.list_entries(folder)

    def follow(self, path: str) -> tuple[str, EntryKind]:
        return self._volume.follow(path)

    def read(self, path: str) -> File:
        # 1. The file is there already, unless the server filtered it out.
        with suppress(MissingObjectError):
            return self._read_blob(path)
        # 2. Ask for it, together with the others that will be read.
        self._raise_earlier_failure()
        self._clone.fetch_blobs(self._choose_blobs_to_fetch(path))
        with suppress(MissingObjectError):
            return self._read_blob(path)
        # 3. The server doesn't give single files, or the cache is damaged.
        self._fetch_with_files()
        try:
            return self._read_blob(path)
        except MissingObjectError:
            raise self._build_damage_error() from None

    @property
    def files(self) -> Collection[str]:
        return self._listing.keys()

    def prefetch(self, files: Iterable[str]) -> None:
        """Fetch these files, and no others, in one request."""
        if wanted := {self._listing[path].id for path in files if not self._listing[path].is_submodule}:
            self._clone.fetch_blobs(wanted)

    @cached_property
    def submodules(self) -> dict[str, str]:
        """The commit that is recorded for each submodule, by its path."""
        return {path: entry.id for path, entry in self._listing.items() if entry.is_submodule}

    @cached_property
    def submodule_urls(self) -> dict[str, str]:
        return read_gitmodules(self)

    @cached_property
    def _volume(self) -> ListedVolume:
        # A strong reference would make a cycle, which would keep git running until the next garbage collection.
        commit = weakref.proxy(self)
        kinds = {path: entry.kind for path, entry in self._listing.items()}
        return ListedVolume(kinds, lambda path: commit.read(path))

    @cached_property
    def _listing(self) -> dict[str, TreeEntry]:
        self._raise_earlier_failure()
        try:
            self._clone.fetch()
        except SourceError as error:
            self._failure = error
            raise
        with suppress(GitError):
            return self._clone.repository.list_tree(self._clone.commit)
        self._fetch_with_files()  # The cache is damaged.
        try:
            return self._clone.repository.list_tree(self._clone.commit)
        except GitError:
            raise self._build_damage_error() from None

    def _choose_blobs_to_fetch(self, path: str) -> set[str]:
        """Return the ids of the blobs to fetch in the same request as `path`.

        They are the files in the folders that are expected to be read, and the files that listing the skills reads.
        """
        folders = set(self._expected_folders())
        if not self._is_read_by_listing(path):
            folders.add(path.rpartition("/")[0] or path)  # A symlink led here, and may lead to its neighbours too.
        return {
            entry.id
            for other, entry in self._listing.items()
            if not entry.is_submodule
            and (self._is_read_by_listing(other) or not folders.isdisjoint((other, *paths.list_parents(other), "")))
        }

    def _is_read_by_listing(self, path: str) -> bool:
        """Return whether this file may be read to list the source's skills, or to learn where they first came from."""
        if self._listing[path].kind is EntryKind.LINK or path in (SETTINGS_FILE, GITMODULES):
            return True
        name = path.rpartition("/")[2]
        return name in (LOCK_FILE, EXPORT_RECORD) or is_near_miss(name)

    def _read_blob(self, path: str) -> File:
        return self.reader.read_file(self._clone.repository, self._listing[path], path)

    def _fetch_with_files(self) -> None:
        try:
            self._clone.fetch_with_files()
        except SourceError as error:
            self._failure = error
            raise

    def _raise_earlier_failure(self) -> None:
        """Raise the error of an earlier fetch, if one failed.

        Otherwise each skill would wait again for a server that is down.
        """
        if self._failure:
            raise self._failure

    def _build_damage_error(self) -> IntegrityError:
        return IntegrityError(f"commit {self._clone.commit} of {self._clone.shown} is damaged", "run the command again")
