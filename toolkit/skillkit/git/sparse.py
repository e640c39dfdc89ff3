"""The files that git tracks but has not checked out, as in a sparse checkout. Such a file is absent, not deleted.

git marks these files `skip-worktree` in its index, in cone mode and outside it. The index's header shows whether any
file can have that mark, so an ordinary checkout never starts git for this.
"""

import os
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, EntryKind, FolderVolume, ListedVolume
from skillkit.git.working_tree import find_git_folder, find_repository_root, read_index_stamp

NOT_CHECKED_OUT = "is not fully checked out"

# Version 2 of the index can't store the `skip-worktree` mark. git writes that version unless it needs a later one.
_HEADER_WITHOUT_MARKS = b"DIRC\0\0\0\2"


class NotCheckedOutError(SkillkitError):
    """A command needs the files at `path`, and git has not checked out some of them."""

    code = ErrorCode.NOT_CHECKED_OUT

    def __init__(self, path: Path) -> None:
        repository, place = _locate(path) or (path, "")
        absent = list_absent_files(path)
        if absent == [""]:
            message, folder = f"git has not checked out {place}", place.rpartition("/")[0] or place
        else:
            message, folder = f"git has not checked out {join_truncated(absent)} in {place or '.'}", place
        command = f"git sparse-checkout add {folder}" if folder else "git sparse-checkout disable"
        super().__init__(message, f"check it out, as with `{command}` in {repository}, and run the command again")


def is_sparse(path: Path) -> bool:
    """Return whether the repository around `path` may have files that are not checked out."""
    return _locate(path) is not None


def is_checked_out(path: Path) -> bool:
    """Return whether all that git tracks at or below `path` is on disk, or was deleted on purpose."""
    return not list_absent_files(path)


def is_absent_file(path: Path) -> bool:
    """Return whether `path` is a file that git tracks but has not checked out."""
    return list_absent_files(path) == [""]


def require_checked_out(path: Path) -> None:
    if not is_checked_out(path):
        raise NotCheckedOutError(path)


def require_folder_checked_out(volume: FolderVolume, folder: str) -> None:
    """Raise if git has not checked out all of a folder in the volume.

    The volume remembers whether each parent folder is in a sparse checkout, so a thousand skills need few lookups.
    """
    parent = folder.rpartition("/")[0]
    if parent not in volume.is_sparse_by_folder:
        volume.is_sparse_by_folder[parent] = is_sparse(volume.root / parent)
    is_own_repository = os.access(f"{volume.root}/{folder}/.git", os.F_OK)
    if is_own_repository or volume.is_sparse_by_folder[parent]:
        require_checked_out(volume.root / folder)


def list_absent_files(path: Path) -> list[str]:
    """Return the files below `path` that git has not checked out, relative to `path`.

    Return `[""]` if `path` is itself such a file, or lies behind a symlink that is not checked out.
    """
    located = _locate(path)
    if located is None:
        return []
    repository, place = located
    marked = _list_marked_files(repository)
    for each in (place, *paths.list_parents(place)):
        at = bisect_left(marked, each)
        if each in marked[at : at + 1] and not os.path.lexists(repository / each):
            return [""]
    # The paths in a folder sort together, between the folder's name with "/" and with the next character, "0".
    below = marked[bisect_left(marked, place + "/") : bisect_left(marked, place + "0")] if place else marked
    start = len(place) + 1 if place else 0
    return [file[start:] for file in below if not os.path.lexists(f"{repository}/{file}")]


def read_absent_file(path: Path) -> bytes | None:
    """Return a file that git has not checked out, from git's index. Return None for any other path.

    Raises `NotCheckedOutError` if a partial clone has not fetched the file's content.
    """
    located = _locate(path)
    if located is None or not is_absent_file(path):
        return None
    from skillkit.git.repository import Repository

    repository, place = located
    data = Repository(repository).read_file(":0", place)
    if data is None:
        raise NotCheckedOutError(path)
    return data


def open_whole_folder(root: Path, spool: Spool, *, confined: bool = True) -> FolderVolume:
    """Return the folder as a volume that also lists the files that git has not checked out, for finding skills."""
    return (_SparseVolume if is_sparse(root) else FolderVolume)(root, spool, confined=confined)


class _SparseVolume(FolderVolume):
    """A folder on disk, together with the files in it that git has not checked out.

    A symlink that is not checked out is listed as a plain file, so the search for skills doesn't follow it.
    """

    def __init__(self, root: Path, spool: Spool, *, confined: bool) -> None:
        super().__init__(root, spool, confined=confined)
        self._absent = ListedVolume(dict.fromkeys(list_absent_files(root), EntryKind.FILE), self.read)

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        absent = self._absent.list_entries(folder)
        if absent and not os.path.isdir(self.locate(folder)):
            return absent
        return {**absent, **super().list_entries(folder)}

    def follow(self, path: str) -> tuple[str, EntryKind]:
        try:
            return super().follow(path)
        except BadLinkError:
            return self._absent.follow(path)

    def read(self, path: str) -> File:
        try:
            return super().read(path)
        except FileNotFoundError:
            if (data := read_absent_file(self.locate(path))) is None:
                raise
            return File.from_bytes(data)


def _locate(path: Path) -> tuple[Path, str] | None:
    """Return the repository around `path` and the path inside it.

    Return None if that repository has no file marked `skip-worktree`.
    """
    repository = find_repository_root(path)
    if repository is None or not _list_marked_files(repository):
        return None
    real = paths.resolve(path)
    if not real.is_relative_to(repository):
        return None
    return repository, paths.make_inner_path(real, repository)


def _list_marked_files(repository: Path) -> Sequence[str]:
    try:
        stamp = read_index_stamp(repository)
        return _ask_for_marked_files(repository, stamp) if stamp else ()
    except (NotADirectoryError, PermissionError):
        return ()  # git can't use this repository either.


@lru_cache(maxsize=16)
def _ask_for_marked_files(repository: Path, index_stamp: tuple[int, int, int]) -> Sequence[str]:
    """Return the sorted paths that are marked `skip-worktree`. `index_stamp` only keys the cache."""
    folder = find_git_folder(repository)
    # With core.splitIndex, most entries are in a second file.
    if not any(map(_may_have_marks, (folder / "index", *folder.glob("sharedindex.*")))):
        return ()
    from skillkit.git.repository import Repository

    return sorted(Repository(repository).list_skipped_files())


def _may_have_marks(index: Path) -> bool:
    with open(index, "rb") as file:
        header = file.read(len(_HEADER_WITHOUT_MARKS))
    return header.startswith(b"DIRC") and header != _HEADER_WITHOUT_MARKS
