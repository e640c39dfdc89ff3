"""A commit's files as a `Volume`. Listing them fetches the commit, and reading them fetches what is still missing."""

import subprocess
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import IO, NamedTuple

from skillkit.base import git, limits, paths
from skillkit.base.errors import IntegrityError, LimitError, SourceError
from skillkit.base.spool import Spool
from skillkit.base.tree import CHUNK_BYTES, File
from skillkit.base.volume import Kind, ListedVolume
from skillkit.project.settings import SETTINGS_FILE
from skillkit.skill.document import is_near_miss
from skillkit.sources.git.fetch import Clone
from skillkit.sources.gitmodules import GITMODULES, declared_submodules

_SUBMODULE = "160000"
_KINDS = {"120000": Kind.LINK, _SUBMODULE: Kind.OTHER}
_EXECUTABLE = "100755"


class _Blob(NamedTuple):
    mode: str
    id: str


class _UnavailableError(Exception):
    """An object was not fetched, or is damaged."""


class Commit:
    """A submodule is an entry of the kind `OTHER`. `Checkout` puts its files there."""

    def __init__(self, clone: Clone, spool: Spool, expected_folders: Callable[[], Iterable[str]]) -> None:
        self.connection = clone.connection
        self._clone = clone
        self._spool = spool
        self._expected_folders = expected_folders
        self._reader: _BlobReader | None = None
        self._failure: SourceError | None = None

    def entries(self, folder: str) -> Mapping[str, Kind]:
        return self._volume.entries(folder)

    def follow(self, path: str) -> tuple[str, Kind]:
        return self._volume.follow(path)

    def read(self, path: str) -> File:
        # 1. The file is there already, unless the server filtered it out.
        with suppress(_UnavailableError):
            return self._read_blob(path)
        # 2. Ask for it, together with the others that will be read.
        self._raise_earlier_failure()
        self._clone.fetch_blobs(self._blobs_wanted_with(path))
        with suppress(_UnavailableError):
            return self._read_blob(path)
        # 3. The server doesn't give single files, or the cache is damaged.
        self._fetch_whole()
        try:
            return self._read_blob(path)
        except _UnavailableError:
            raise self._damaged() from None

    @cached_property
    def submodules(self) -> dict[str, str]:
        """The commit that is recorded for each submodule, by its path."""
        return {path: blob.id for path, blob in self._blobs.items() if blob.mode == _SUBMODULE}

    @cached_property
    def submodule_urls(self) -> dict[str, str]:
        return declared_submodules(self)

    @cached_property
    def _volume(self) -> ListedVolume:
        # A strong reference would make a cycle, and git would run on until the garbage collector came by.
        commit = weakref.proxy(self)
        kinds = {path: _KINDS.get(blob.mode, Kind.FILE) for path, blob in self._blobs.items()}
        return ListedVolume(kinds, lambda path: commit.read(path))

    @cached_property
    def _blobs(self) -> dict[str, _Blob]:
        self._raise_earlier_failure()
        try:
            self._clone.fetch()
        except SourceError as error:
            self._failure = error
            raise
        with suppress(_UnavailableError):
            return self._list_blobs()
        self._fetch_whole()
        try:
            return self._list_blobs()
        except _UnavailableError:
            raise self._damaged() from None

    def _list_blobs(self) -> dict[str, _Blob]:
        listing = git.run(*self._clone.options, "ls-tree", "-r", "-z", "--full-tree", self._clone.commit)
        if listing.returncode:
            raise _UnavailableError
        blobs = {}
        for row in filter(None, listing.stdout.decode(errors="surrogateescape").split("\0")):
            details, _, path = row.partition("\t")
            mode, _, blob_id = details.split()
            blobs[path] = _Blob(mode, blob_id)
        return blobs

    def _blobs_wanted_with(self, path: str) -> set[str]:
        """What listing the skills reads, and the files in the expected folders."""
        folders = set(self._expected_folders())
        if not self._is_read_by_listing(path):
            folders.add(path.rpartition("/")[0] or path)  # A symlink led here, and may lead to its neighbours too.
        return {
            blob.id
            for other, blob in self._blobs.items()
            if _KINDS.get(blob.mode) is not Kind.OTHER
            and (self._is_read_by_listing(other) or not folders.isdisjoint((other, *paths.parents(other), "")))
        }

    def _is_read_by_listing(self, path: str) -> bool:
        is_link = _KINDS.get(self._blobs[path].mode) is Kind.LINK
        return is_link or path in (SETTINGS_FILE, GITMODULES) or is_near_miss(path.rpartition("/")[2])

    def _read_blob(self, path: str) -> File:
        blob = self._blobs[path]
        self._reader = self._reader or _BlobReader(self._clone)
        try:
            return self._spool.from_chunks(self._reader.chunks(blob.id, path), executable=blob.mode == _EXECUTABLE)
        except (_UnavailableError, LimitError):
            self._reader = None  # It may be in the middle of a file, and wouldn't see a new clone.
            raise

    def _fetch_whole(self) -> None:
        try:
            self._clone.fetch_whole()
        except SourceError as error:
            self._failure = error
            raise

    def _raise_earlier_failure(self) -> None:
        """Twenty skills from a repository that is down should wait for it once."""
        if self._failure:
            raise self._failure

    def _damaged(self) -> IntegrityError:
        return IntegrityError(f"commit {self._clone.commit} of {self._clone.shown} is damaged", "run the command again")


class _BlobReader:
    """One `git cat-file`, which answers for any number of files and ends when this object goes."""

    def __init__(self, clone: Clone) -> None:
        self._process = git.start(*clone.options, "cat-file", "--batch")
        weakref.finalize(self, _stop, self._process, clone)

    def chunks(self, blob_id: str, path: str) -> Iterator[bytes]:
        questions, answers = self._process.stdin, self._process.stdout
        assert questions
        assert answers
        try:
            questions.write(f"{blob_id}\n".encode())
            questions.flush()
            size = int(answers.readline().split()[2])  # For an object that it lacks, git gives no size.
        except (OSError, IndexError, ValueError):
            raise _UnavailableError from None
        limits.check_file_size(path, size)
        return _content(answers, size)


def _stop(process: subprocess.Popen[bytes], clone: Clone) -> None:
    """`clone` is held until now, since Windows can't delete a folder that git still has open."""
    with suppress(OSError), process:
        process.kill()


def _content(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, CHUNK_BYTES))
        if not chunk:
            raise _UnavailableError
        size -= len(chunk)
        yield chunk
    if stream.read(1) != b"\n":
        raise _UnavailableError
