"""Where a project's files are: on this disk, or in a commit that isn't checked out."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from skillkit.base import paths, symlinks
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, FolderVolume, Kind, Volume
from skillkit.skill.exclusions import is_lfs_pointer


class Storage(Protocol):
    """Paths are absolute. Symlinks are followed, except by `exists` and `is_link`."""

    def holds(self, path: Path) -> bool:
        """Whether this is the storage to ask about `path`."""
        ...

    def read(self, path: Path) -> bytes | None: ...

    def exists(self, path: Path) -> bool: ...

    def is_file(self, path: Path) -> bool: ...

    def is_folder(self, path: Path) -> bool: ...

    def is_link(self, path: Path) -> bool: ...

    def volume(self, folder: Path, spool: Spool) -> Volume: ...


class Disk:
    def holds(self, path: Path) -> bool:
        return True

    def read(self, path: Path) -> bytes | None:
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)

    def is_folder(self, path: Path) -> bool:
        return os.path.isdir(path)

    def is_link(self, path: Path) -> bool:
        return symlinks.is_link(path)

    def volume(self, folder: Path, spool: Spool) -> Volume:
        return FolderVolume(folder, spool)


DISK = Disk()


class Committed:
    """A commit, as if it were checked out at `root`. Nothing else exists, so no symlink leads to a file on the disk.

    `files` are the paths of all that the commit holds.
    """

    def __init__(self, root: Path, commit: Volume, files: Collection[str]) -> None:
        self.root = root
        self._files = files
        self._commit: Volume | None = commit

    def close(self) -> None:
        """Let go of the commit, and so of its git process, though projects that were read from it live on."""
        self._commit, self._files = None, ()

    def files_below(self, folder: Path) -> list[str]:
        prefix = f"{self._inside(folder)}/".lstrip("/")
        return [path.removeprefix(prefix) for path in self._files if path.startswith(prefix)]

    def holds(self, path: Path) -> bool:
        return self._inside(path) is not None

    def read(self, path: Path) -> bytes | None:
        found, kind = self._find(path)
        if kind is Kind.FILE:
            return self._open().read(found).read()
        if self.exists(path):
            message = f"{self._inside(path)} is not a file, or is a symlink that leads to none in the repository"
            raise SkillkitError(message, "commit the file itself", code=ErrorCode.BAD_FILE)
        return None

    def exists(self, path: Path) -> bool:
        return self._inside(path) in ("", ".git") or self._kind(path) is not None

    def is_link(self, path: Path) -> bool:
        return self._kind(path) is Kind.LINK

    def is_file(self, path: Path) -> bool:
        return self._find(path)[1] is Kind.FILE

    def is_folder(self, path: Path) -> bool:
        return self._find(path)[1] is Kind.FOLDER

    def volume(self, folder: Path, spool: Spool) -> Volume:
        found, kind = self._find(folder)
        if kind is not Kind.FOLDER:
            raise FileNotFoundError(f"{self._inside(folder) or folder} is not a folder in the commit")
        return _CommittedFolder(self._open(), found)

    def _kind(self, path: Path) -> Kind | None:
        folder, kind = self._find(path.parent)
        return self._open().entries(folder).get(path.name) if kind is Kind.FOLDER else None

    def _find(self, path: Path) -> tuple[str, Kind | None]:
        inside = self._inside(path)
        if inside is None:
            return "", None
        try:
            return self._open().follow(inside)
        except BadLinkError:
            return "", None

    def _inside(self, path: Path) -> str | None:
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

    def entries(self, folder: str) -> Mapping[str, Kind]:
        return self._commit.entries(paths.join(self._folder, folder))

    def follow(self, path: str) -> tuple[str, Kind]:
        target, kind = self._commit.follow(paths.join(self._folder, path))
        if not paths.is_within(target, self._folder):
            raise BadLinkError(BadLinkError.LEAVES)
        return target.removeprefix(self._folder).lstrip("/"), kind

    def read(self, path: str) -> File:
        folder, _, name = paths.join(self._folder, path).rpartition("/")
        if self._commit.entries(folder).get(name) not in (Kind.FILE, Kind.LINK):
            raise FileNotFoundError(f"{folder}/{name} is not a file in the commit")
        file = self._commit.read(paths.join(folder, name))
        # A checkout has the large file in place of its pointer. The pointer gives its hash, which is enough to compare.
        if is_lfs_pointer(file) and (oid := re.search(rb"oid sha256:([0-9a-f]{64})", file.read())):
            return replace(file, sha256=oid[1].decode(), content=file.read())
        return file
