"""The journal: a list of renames that is written before the first of them, so that all can be rolled back.

Each rename has two slots in a work folder: `N.new` for the new content and `N.old` for the content that it replaces or
deletes. Recovery tells how far a rename got by which of its slots exist.

Renaming `journal.json` to `done.json` is the commit.
"""

import errno
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from skillkit.base import disk, jsonfile, paths
from skillkit.base.jsonfile import expect
from skillkit.project.project import Project
from skillkit.transaction.seen import NOTHING
from skillkit.transaction.workspace import Workspace

FORMAT_VERSION = 2

# A journal of version 1 has no fingerprints. This value matches no content, so whatever recovery would drop is
# backed up instead.
_UNKNOWN = "unknown"


class Rename(NamedTuple):
    """One change at `path`, as the journal records it.

    If `new` is set, staged content is moved to `path`. If `source` is set, that path is moved there. With neither,
    `path` is deleted.

    `old` and `new` are hashes from `compute_fingerprint`, of what the plan saw and of the staged content. Neither
    covers the `caches`. If the staged content replaces something, `inode` is the staged content's inode, by which
    recovery can tell whether the two were swapped. `work` is the number of the work folder. Paths are relative to the
    project's root.
    """

    path: str
    work: int = 0
    old: str = NOTHING
    new: str | None = None
    inode: int = 0
    source: str | None = None
    backup: bool = False
    prune_to: str | None = None
    caches: Collection[str] = ()


class Journal:
    def __init__(self, project: Project, workspace: Workspace) -> None:
        self.open_path = project.work_dir / "journal.json"
        self.done_path = project.work_dir / "done.json"
        self.renames: Sequence[Rename] = ()
        self.new_folders: Sequence[str] = ()
        self._project = project
        self._workspace = workspace
        self._root = workspace.root

    def get_slots(self, number: int) -> tuple[str, str]:
        """Return where a rename's new content and its old content are kept."""
        return self._workspace.get_slots(self.renames[number].work, number)

    def begin(self, renames: Sequence[Rename]) -> None:
        # 1. Write down everything that is about to happen, and make sure that it is on disk.
        arrivals = (rename.path for rename in renames if rename.new is not None or rename.source)
        self.new_folders = sorted(
            each for each in paths.list_parent_folders(arrivals) if not os.path.lexists(self._root + each)
        )
        self.renames = renames
        document = {"version": FORMAT_VERSION, "folders": self.new_folders, "renames": renames}
        with disk.open_replacement(self.open_path) as stream:
            jsonfile.write_compact(document, stream)
        disk.sync_folder(self.open_path.parent)

        # 2. Only now may the project change. Sorting put each folder after its parent.
        for folder in self.new_folders:
            with suppress(FileExistsError):
                os.mkdir(self._root + folder)

    def perform(self, number: int, *, is_folder: bool) -> None:
        """Make one rename. `is_folder` says that its staged content is a folder."""
        rename, (new, old) = self.renames[number], self.get_slots(number)
        target = self._root + rename.path
        if rename.source:
            _move(self._root + rename.source, target)
        elif rename.new is None:
            disk.rename(target, old)
        elif rename.old != NOTHING or not _put_in_free_place(new, target, is_folder):
            _swap(new, target, old, may_exchange=rename.inode != 0)

    def commit(self) -> None:
        # 1. The renames reach the disk before the commit that says that they were all made.
        for folder in {rename.path.rpartition("/")[0] for rename in self.renames}:
            disk.sync_folder(self._root + folder)

        # 2. From here on, recovery finishes the transaction instead of rolling it back.
        disk.rename(self.open_path, self.done_path)
        disk.sync_folder(self.done_path.parent)

    def load(self, path: Path) -> None:
        shown, hint = self._project.show(path), self._workspace.hint
        with jsonfile.read_versioned(path.read_bytes(), shown, version=FORMAT_VERSION, hint=hint) as raw:
            self.new_folders = [
                self._project.parse_link_path(folder) for folder in expect(raw.get("folders"), list, "folders")
            ]
            rows = [expect(row, list, "a rename") for row in expect(raw.get("renames"), list, "renames")]
            self.renames = [self._parse(_upgrade_row(row) if raw["version"] == 1 else row) for row in rows]

    def _parse(self, row: list[Any]) -> Rename:
        if len(row) != len(Rename._fields):
            raise ValueError("a rename has too few or too many parts")
        rename = Rename(*row)
        for path in (rename.path, *filter(None, (rename.source, rename.prune_to))):
            self._project.parse_link_path(path)
        if expect(rename.work, int, "a work folder") not in range(len(self._workspace.folders)):
            raise ValueError("a rename is in a work folder that is not listed")
        expect(rename.caches, list, "a list of caches")
        return rename


def _upgrade_row(row: list[Any]) -> list[Any]:
    path, inode, source, backup, prune_to = row
    return list(Rename(path, 0, _UNKNOWN, None if inode is None else _UNKNOWN, inode, source, backup, prune_to, []))


def _move(source: str, target: str) -> None:
    if os.path.lexists(target) and not disk.is_same_entry(source, target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    disk.rename(source, target)


def _put_in_free_place(new: str, target: str, is_folder: bool) -> bool:
    """Rename `new` to `target`, which is expected not to exist. Return False if it does exist."""
    # Renaming a folder fails if the target has any content, so only a file needs this check.
    if not is_folder and os.path.lexists(target):
        return False
    try:
        disk.rename(new, target)
    except OSError:
        if os.path.lexists(target):
            return False
        raise
    return True


def _swap(new: str, target: str, old: str, *, may_exchange: bool) -> None:
    """Move `new` to `target`, and move what was at `target` to `old`.

    This uses whichever method leaves `target` missing for the shortest time.
    """
    if not os.path.lexists(target):
        disk.rename(new, target)
    elif may_exchange and disk.exchange(new, target):
        disk.rename(new, old)
    elif disk.can_replace(new, target):
        disk.duplicate(target, old)
        disk.replace(new, target)
    else:
        disk.rename(target, old)
        disk.rename(new, target)
