"""A folder on disk, a git commit and an archive behind one read-only interface.

Discovery and the file filter are written once, against `Volume`.
"""

import enum
import errno
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from skillkit.base import paths, symlinks
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree

_MOST_LINK_HOPS = 40


class EntryKind(enum.Enum):
    FILE = enum.auto()
    FOLDER = enum.auto()
    LINK = enum.auto()
    OTHER = enum.auto()  # A device, a socket or a git submodule.


class BadLinkError(Exception):
    """A symlink can't be stored as a copy. The message completes "the symlink ..."."""

    DANGLING = "points to nothing"
    LOOP = "is part of a loop"
    LEAVES = "leaves the project or source"


class Volume(Protocol):
    """A read-only tree of files. Paths are slash-separated and relative to its root, which is the empty path."""

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]: ...

    def follow(self, path: str) -> tuple[str, EntryKind]:
        """Return the real path and the kind of `path`, with every symlink on the way resolved."""
        ...

    def read(self, path: str) -> File: ...


class FolderVolume:
    """A folder on disk. Unless it is `confined`, symlinks may lead out of it."""

    def __init__(self, root: Path, spool: Spool, *, confined: bool = True) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._spool = spool
        self._confined = confined
        self.is_sparse_by_folder: dict[str, bool] = {}  # A cache for `require_folder_checked_out`.

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        with os.scandir(self._prefix + folder) as found:
            return {entry.name: _classify_entry(entry) for entry in found}

    def follow(self, path: str) -> tuple[str, EntryKind]:
        try:
            mode = os.stat(self._prefix + path).st_mode
        except OSError as error:
            raise BadLinkError(BadLinkError.LOOP if error.errno == errno.ELOOP else BadLinkError.DANGLING) from None
        target = paths.resolve(self._prefix + path)
        if self._confined and not target.is_relative_to(self.root):
            raise BadLinkError(BadLinkError.LEAVES)
        kind = {stat.S_IFDIR: EntryKind.FOLDER, stat.S_IFREG: EntryKind.FILE}.get(stat.S_IFMT(mode), EntryKind.OTHER)
        return ("" if target == self.root else paths.make_relative(target, self.root)), kind

    def read(self, path: str) -> File:
        return self._spool.from_path(self._prefix + path)

    def locate(self, path: str) -> Path:
        return paths.resolve(self.root) / path


def _classify_entry(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_file(follow_symlinks=False):
        return EntryKind.FILE
    if symlinks.is_folder_entry(entry):
        return EntryKind.FOLDER
    return EntryKind.LINK if entry.is_symlink() or symlinks.is_link(entry.path) else EntryKind.OTHER


class ListedVolume:
    """A volume made from a flat list of paths, as git and archives have.

    As in git, a symlink's content is its target.
    """

    def __init__(self, kinds: Mapping[str, EntryKind], read: Callable[[str], File]) -> None:
        self._read = read
        self._folders: defaultdict[str, dict[str, EntryKind]] = defaultdict(dict)
        for path, kind in kinds.items():
            while path:
                folder, _, name = path.rpartition("/")
                known = folder in self._folders
                self._folders[folder][name] = kind
                path, kind = ("" if known else folder), EntryKind.FOLDER

    @classmethod
    def from_tree(cls, tree: Tree) -> "ListedVolume":
        return cls(dict.fromkeys(tree, EntryKind.FILE), tree.__getitem__)

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        return self._folders.get(folder, {})

    def read(self, path: str) -> File:
        return self._read(path)

    def follow(self, path: str) -> tuple[str, EntryKind]:
        return follow_links(self, path)


def follow_links(volume: Volume, path: str) -> tuple[str, EntryKind]:
    """Implement `Volume.follow` for a volume in which a symlink's content is its target."""
    here, kind, ahead, hops = "", EntryKind.FOLDER, path.split("/"), 0
    while ahead:
        name = ahead.pop(0)
        if name == "..":
            if not here:
                raise BadLinkError(BadLinkError.LEAVES)
            here, kind = here.rpartition("/")[0], EntryKind.FOLDER
        elif name not in ("", "."):
            found = volume.list_entries(here).get(name)
            if found is None:
                raise BadLinkError(BadLinkError.DANGLING)
            if found is not EntryKind.LINK:
                here, kind = paths.join(here, name), found
                continue
            target = volume.read(paths.join(here, name)).read_head(4096).decode(errors="replace")
            hops += 1
            if target.startswith("/") or hops > _MOST_LINK_HOPS:
                raise BadLinkError(BadLinkError.LEAVES if target.startswith("/") else BadLinkError.LOOP)
            ahead[:0] = target.split("/")
    return here, kind
