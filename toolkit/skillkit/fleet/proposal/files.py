"""The files of a commit in the scratch repository. Those that the server left out are fetched when they are read."""

from collections.abc import Iterable, Mapping

from skillkit.base import limits, progress
from skillkit.base.errors import IntegrityError
from skillkit.base.tree import File
from skillkit.base.volume import EntryKind, ListedVolume
from skillkit.fleet.proposal.scratch import ScratchRepository


class CommitFiles:
    """A commit as a `Volume`. Call `load` before reading many files, so that one request brings them all."""

    def __init__(self, scratch: ScratchRepository, commit: str) -> None:
        self.commit = commit
        self.listing = scratch.list_tree(commit)
        self.kinds = {path: entry.kind for path, entry in self.listing.items()}
        self._scratch = scratch
        self._volume = ListedVolume(self.kinds, self.read)
        self._contents: dict[str, bytes] = {}

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        return self._volume.list_entries(folder)

    def follow(self, path: str) -> tuple[str, EntryKind]:
        return self._volume.follow(path)

    def read(self, path: str) -> File:
        self.load([path])
        entry = self.listing[path]
        return File.from_bytes(self._contents[entry.id], executable=entry.is_executable)

    def load(self, paths: Iterable[str]) -> None:
        """Read files into memory, after fetching those that are missing."""
        entries = {path: self.listing[path] for path in paths if self.kinds[path] is not EntryKind.OTHER}
        wanted = {entry.id: path for path, entry in entries.items() if entry.id not in self._contents}
        if not wanted:
            return
        sizes, remote = self._scratch.read_sizes(wanted), self._scratch.target.remote
        if remote and (missing := [blob for blob in wanted if blob not in sizes]):
            with progress.show_task(f"Fetching files of {remote.shown}"):
                remote.connection.fetch_blobs(self._scratch, missing)
            sizes = self._scratch.read_sizes(wanted)
        for blob, path in wanted.items():
            if blob not in sizes:
                message = f"commit {self.commit[:12]} of {self._scratch.shown} lists {path}, but git lacks its content"
                raise IntegrityError(message, "run `git fsck` there")
            limits.check_file_size(path, sizes[blob])
        self._contents |= self._scratch.read_blobs(wanted)
