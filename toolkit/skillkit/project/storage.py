"""Where a project's files are: on this disk, or in a commit that isn't checked out."""

import os
import re
import stat
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from skillkit.base import paths, symlinks
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.git import sparse
from skillkit.git.working_tree import find_repository_root
from skillkit.project import file_modes
from skillkit.project.file_modes import Recorded
from skillkit.project.origin import SourceKind, is_remote
from skillkit.skill.exclusions import is_lfs_pointer


class Storage(Protocol):
    """Where a `Project` reads its files. Paths are absolute. Symlinks are followed, except by `exists` and `is_link`.

    Whatever works differently on the disk and in a commit is a method here, so that callers need not tell them apart.
    """

    def holds(self, path: Path) -> bool:
        """Return whether `path` is within this storage, so that it can be read from here."""

    def resolve(self, root: Path) -> Path:
        """Return the real path of a project's root."""

    def is_home(self, folder: Path) -> bool:
        """Return whether `folder` is the user's home folder, which is the global project."""

    def read(self, path: Path) -> bytes | None:
        """Return the content of a file, or None if there is no such file."""

    def read_head(self, path: Path, size: int) -> bytes:
        """Return at most the first `size` bytes of a file. Raises `OSError` if there is no such file."""

    def follow(self, path: Path) -> Path:
        """Return `path` with its symlinks resolved."""

    def list_names(self, folder: Path) -> list[str]:
        """Return the sorted names in a folder, or none if it can't be listed."""

    def exists(self, path: Path) -> bool: ...

    def has_any(self, folder: Path, names: Collection[str]) -> bool:
        """Return whether any of the relative paths `names` exists in `folder`."""

    def is_file(self, path: Path) -> bool: ...

    def is_folder(self, path: Path, *, strict: bool = False) -> bool:
        """Return whether `path` is a folder, even one that a sparse checkout leaves out.

        With `strict`, raise if permission to look is denied.
        """

    def is_link(self, path: Path) -> bool: ...

    def exists_in_checkout(self, path: Path) -> bool:
        """Return whether `path` exists on this disk. Always False if the storage is a commit."""

    def is_left_out_of_checkout(self, folder: Path) -> bool:
        """Return whether a folder that git lists can't be read, because it is not checked out."""

    def locate_on_disk(self, path: Path) -> Path | None:
        """Return the path at which worker processes and other programs can open `path`, or None if they can't."""

    def has_committed_source(self, path: Path) -> bool:
        """Return whether `path` names a source that has to be read from a commit, rather than from the disk."""

    def can_serve_source(self, kind: SourceKind) -> bool:
        """Return whether a source of this kind can be read if it lies inside the project's repository."""

    def can_search_for_skills(self) -> bool:
        """Return whether `Project.skills` can search this storage. It can search the disk, but not a commit."""

    def open_volume(self, folder: Path, spool: Spool) -> Volume: ...

    def list_files_below(self, folder: Path) -> list[str]:
        """Return the paths of all files below `folder`, relative to it."""

    def list_own_files(self, root: Path) -> list[str]:
        """Return the files of the project at `root` that a declaration's `when` is matched against.

        Skills, skillkit's own records, installed packages and whatever git ignores are left out.
        """

    def find_marked_folders(self, start: Path) -> tuple[set[str], dict[str, str]]:
        """Return the folders below `start` that look like projects, and those that were skipped, with the reason."""

    def find_working_tree(self, path: Path) -> Path | None:
        """Return the root of the git working tree around `path`, in which git can be asked for its history."""

    def find_repository_url(self, root: Path) -> str:
        """Return the URL of the repository that the project at `root` is in.

        A policy's `mirrors` are matched against it.
        """

    def lacks_modes(self, folder: Path, tree: Tree) -> bool:
        """Return whether the exec bits of `tree`, which was read from `folder`, are meaningless."""

    def apply_recorded_modes(self, folder: Path, tree: Tree, recorded: Recorded) -> Tree:
        """Return `tree` with the `recorded` exec bits, if this storage doesn't keep exec bits in `folder`."""


class DiskStorage:
    """The files on this machine. A file that git tracks but has not checked out counts as being there.

    These methods don't count such a file, and look only at the disk: `list_names`, `list_files_below`, `is_link`,
    `follow`, `exists_in_checkout` and `is_left_out_of_checkout`.

    For a temporary copy of a repository, `repository` is the URL or the path of the real one.
    """

    def __init__(self, repository: str | None = None) -> None:
        self._repository = repository

    def find_repository_url(self, root: Path) -> str:
        return _find_repository_url(self._repository or str(find_repository_root(root) or root))

    def holds(self, path: Path) -> bool:
        return True

    def resolve(self, root: Path) -> Path:
        return paths.resolve(root)

    def is_home(self, folder: Path) -> bool:
        return folder == paths.locate_home()

    def read(self, path: Path) -> bytes | None:
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return sparse.read_absent_file(path)

    def read_head(self, path: Path, size: int) -> bytes:
        try:
            with open(path, "rb") as stream:
                return stream.read(size)
        except FileNotFoundError:
            if (data := sparse.read_absent_file(path)) is None:
                raise
            return data[:size]

    def follow(self, path: Path) -> Path:
        return paths.resolve(path)

    def list_names(self, folder: Path) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path) or not sparse.is_checked_out(path)

    def has_any(self, folder: Path, names: Collection[str]) -> bool:
        if any(os.path.lexists(f"{folder}/{name}") for name in names):
            return True
        return sparse.is_sparse(folder) and any(self.exists(folder / name) for name in names)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path) or sparse.is_absent_file(path)

    def is_folder(self, path: Path, *, strict: bool = False) -> bool:
        try:
            return stat.S_ISDIR(os.stat(path).st_mode)
        except (OSError, ValueError) as error:
            if strict and isinstance(error, PermissionError):
                raise
            return any(sparse.list_absent_files(path))

    def is_link(self, path: Path) -> bool:
        return symlinks.is_link(path)

    def exists_in_checkout(self, path: Path) -> bool:
        return path.exists()

    def is_left_out_of_checkout(self, folder: Path) -> bool:
        return not folder.is_dir()

    def locate_on_disk(self, path: Path) -> Path | None:
        return path

    def has_committed_source(self, path: Path) -> bool:
        return False

    def can_serve_source(self, kind: SourceKind) -> bool:
        return True

    def can_search_for_skills(self) -> bool:
        return True

    def open_volume(self, folder: Path, spool: Spool) -> Volume:
        return sparse.open_whole_folder(folder, spool)

    def list_files_below(self, folder: Path) -> list[str]:
        return [
            paths.make_relative(Path(parent, name), folder) for parent, _, names in os.walk(folder) for name in names
        ]

    def list_own_files(self, root: Path) -> list[str]:
        from skillkit.project.own_files import list_working_files

        return list_working_files(root)

    def find_marked_folders(self, start: Path) -> tuple[set[str], dict[str, str]]:
        from skillkit.project.project_marks import find_marked_on_disk

        return find_marked_on_disk(start)

    def find_working_tree(self, path: Path) -> Path | None:
        return find_repository_root(path)

    def lacks_modes(self, folder: Path, tree: Tree) -> bool:
        return file_modes.lacks_modes(folder, tree)

    def apply_recorded_modes(self, folder: Path, tree: Tree, recorded: Recorded) -> Tree:
        return file_modes.apply_recorded_modes(folder, tree, recorded)


DISK = DiskStorage()


class CommitStorage:
    """A commit, read as if it were checked out at `root`.

    Nothing outside the commit can be read, so no symlink can lead to a file on the disk. `files` are the paths of all
    the commit's files. `repository` is the URL or the path of the commit's repository.
    """

    def __init__(self, root: Path, commit: Volume, files: Collection[str], repository: str) -> None:
        self.root = root
        self._repository = repository
        self._files = files
        self._commit: Volume | None = commit

    def find_repository_url(self, root: Path) -> str:
        return _find_repository_url(self._repository)

    def close(self) -> None:
        """Release the commit and its git process, even if projects that were read from it are still in use."""
        self._commit, self._files = None, ()

    def list_files_below(self, folder: Path) -> list[str]:
        prefix = f"{self._make_relative(folder)}/".lstrip("/")
        return [path.removeprefix(prefix) for path in self._files if path.startswith(prefix)]

    def holds(self, path: Path) -> bool:
        return self._make_relative(path) is not None

    def read(self, path: Path) -> bytes | None:
        found, kind = self._find(path)
        if kind is EntryKind.FILE:
            return self._open().read(found).read()
        if self.exists(path):
            problem = "is a symlink that leads to no file in the repository" if self.is_link(path) else "is not a file"
            raise SkillkitError(
                f"{self._make_relative(path)} {problem}", "commit the file itself", code=ErrorCode.BAD_FILE
            )
        return None

    def read_head(self, path: Path, size: int) -> bytes:
        found, kind = self._find(path)
        if kind is not EntryKind.FILE:
            raise FileNotFoundError(f"{self._make_relative(path) or path} is not a file in the commit")
        return self._open().read(found).read_head(size)

    def follow(self, path: Path) -> Path:
        found, kind = self._find(path)
        return self.root / found if kind else path

    def list_names(self, folder: Path) -> list[str]:
        found, kind = self._find(folder)
        return sorted(self._open().list_entries(found)) if kind is EntryKind.FOLDER else []

    def exists(self, path: Path) -> bool:
        return self._make_relative(path) in ("", ".git") or self._find_kind(path) is not None

    def has_any(self, folder: Path, names: Collection[str]) -> bool:
        return any(self.exists(folder / name) for name in names)

    def is_link(self, path: Path) -> bool:
        return self._find_kind(path) is EntryKind.LINK

    def is_file(self, path: Path) -> bool:
        return self._find(path)[1] is EntryKind.FILE

    def is_folder(self, path: Path, *, strict: bool = False) -> bool:
        return self._find(path)[1] is EntryKind.FOLDER

    def open_volume(self, folder: Path, spool: Spool) -> Volume:
        found, kind = self._find(folder)
        if kind is not EntryKind.FOLDER:
            raise FileNotFoundError(f"{self._make_relative(folder) or folder} is not a folder in the commit")
        return _CommittedFolder(self._open(), found)

    def exists_in_checkout(self, path: Path) -> bool:
        return False

    def is_left_out_of_checkout(self, folder: Path) -> bool:
        return False

    def locate_on_disk(self, path: Path) -> Path | None:
        return None

    def has_committed_source(self, path: Path) -> bool:
        return self.exists(path)

    def can_serve_source(self, kind: SourceKind) -> bool:
        return kind is SourceKind.FOLDER  # The other kinds open their files by path.

    def can_search_for_skills(self) -> bool:
        return False

    def resolve(self, root: Path) -> Path:
        return root

    def is_home(self, folder: Path) -> bool:
        return False

    def list_own_files(self, root: Path) -> list[str]:
        from skillkit.project.own_files import list_committed_files

        return list_committed_files(self.open_volume(root, Spool()))

    def find_marked_folders(self, start: Path) -> tuple[set[str], dict[str, str]]:
        from skillkit.project.project_marks import find_marked_in_listing

        return find_marked_in_listing(self.list_files_below(start)), {}

    def find_working_tree(self, path: Path) -> Path | None:
        return None  # Only this one commit was fetched.

    def lacks_modes(self, folder: Path, tree: Tree) -> bool:
        return False  # A commit has its exec bits on every system.

    def apply_recorded_modes(self, folder: Path, tree: Tree, recorded: Recorded) -> Tree:
        return tree

    def _find_kind(self, path: Path) -> EntryKind | None:
        folder, kind = self._find(path.parent)
        return self._open().list_entries(folder).get(path.name) if kind is EntryKind.FOLDER else None

    def _find(self, path: Path) -> tuple[str, EntryKind | None]:
        """Follow any symlinks, and return the path within the commit and its kind.

        The kind is None if nothing is there.
        """
        inside = self._make_relative(path)
        if inside is None:
            return "", None
        try:
            return self._open().follow(inside)
        except BadLinkError:
            return "", None

    def _make_relative(self, path: Path) -> str | None:
        """Return `path` relative to the root, or None if it is outside."""
        # Unlike `relative_to`, comparing the parts makes no objects, and this is asked several times for each skill.
        depth = len(self.root.parts)
        return "/".join(path.parts[depth:]) if path.parts[:depth] == self.root.parts else None

    def _open(self) -> Volume:
        assert self._commit, "the commit was closed"
        return self._commit


class _CommittedFolder:
    """One folder of a commit, as a volume of its own."""

    def __init__(self, commit: Volume, folder: str) -> None:
        self._commit = commit
        self._folder = folder

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        return self._commit.list_entries(paths.join(self._folder, folder))

    def follow(self, path: str) -> tuple[str, EntryKind]:
        target, kind = self._commit.follow(paths.join(self._folder, path))
        if not paths.is_within(target, self._folder):
            raise BadLinkError(BadLinkError.LEAVES)
        return target.removeprefix(self._folder).lstrip("/"), kind

    def read(self, path: str) -> File:
        folder, _, name = paths.join(self._folder, path).rpartition("/")
        if self._commit.list_entries(folder).get(name) not in (EntryKind.FILE, EntryKind.LINK):
            raise FileNotFoundError(f"{folder}/{name} is not a file in the commit")
        file = self._commit.read(paths.join(folder, name))
        # A checkout has the large file in place of its pointer. The pointer gives its hash, which is enough to compare.
        if is_lfs_pointer(file) and (oid := re.search(rb"oid sha256:([0-9a-f]{64})", file.read())):
            return replace(file, sha256=oid[1].decode(), content=file.read())
        return file


def _find_repository_url(location: str) -> str:
    """Return the URL that identifies a repository, given its URL or path.

    For a checkout, that is the URL of its remote named "origin", if it has one.
    """
    if is_remote(location):
        return location
    from skillkit.git.repository import Repository

    url = Repository(Path(location)).read_origin_url()
    return url if is_remote(url) else paths.resolve(Path(location, url)).as_uri()
