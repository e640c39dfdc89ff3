"""The journal: a list of renames that is written before the first of them, so that all can be undone.

`.skillkit/local/work/` holds it, with two slots per rename: `N.new` for what goes in and `N.old` for what comes out.
Which of them exist tells how far a rename got. Renaming the journal to `done.json` is the commit.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillkit.base import disk, jsonfile, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.jsonfile import expect
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD

FORMAT_VERSION = 1
BACKED_UP_SKILL_MD = SKILL_MD + ".bak"
# So that no agent or installer loads a skill that is still being staged.
STAGED_SKILL_MD = SKILL_MD + ".skillkit-staged"


class Rename(NamedTuple):
    """One change at `path`: staged content goes in (`inode` is the new folder's), or `source` moves there, or,
    with neither, it is deleted. All paths are relative to the project's root."""

    path: str
    inode: int | None = None
    source: str | None = None
    backup: bool = False
    prune_to: str | None = None


class Journal:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = os.path.join(project.root, "")
        self.work = project.work_dir
        self._open = self.work / "journal.json"
        self._done = self.work / "done.json"
        self._renames: Sequence[Rename] = ()
        self._new_folders: Sequence[str] = ()
        self._since = 0
        self._backup_dir: Path | None = None
        self.backups: list[str] = []

    def slot(self, number: int, side: str) -> str:
        return f"{self.work}/{number}.{side}"

    def begin(self, renames: Sequence[Rename], since: int) -> None:
        """`since` is when the plan read the files. Whatever is displaced and was written after that is backed up."""
        wanted = paths.folders_of(rename.path for rename in renames if rename.inode is not None or rename.source)
        self._new_folders = sorted(folder for folder in wanted if not os.path.lexists(self._root + folder))
        self._renames, self._since = renames, since
        rows = [[each.path, each.inode, each.source, each.backup, each.prune_to] for each in renames]
        document = {"version": FORMAT_VERSION, "since": since, "folders": self._new_folders, "renames": rows}
        with disk.replacing(self._open) as stream:
            stream.write(jsonfile.compact(document))
        disk.sync_folder(self.work)

    def perform(self, number: int) -> None:
        rename, new, old = self._renames[number], self.slot(number, "new"), self.slot(number, "old")
        target = self._root + rename.path
        if rename.source is None and rename.inode is None:
            os.rename(target, old)
            return
        if os.path.dirname(rename.path) in self._new_folders:
            os.makedirs(os.path.dirname(target), exist_ok=True)
        if rename.source:
            os.rename(self._root + rename.source, target)
        elif not os.path.lexists(target):
            os.rename(new, target)
        elif not _is_folder(target) and not _is_folder(new):
            disk.duplicate(target, old)
            os.replace(new, target)
        elif disk.exchange(Path(new), Path(target)):
            os.rename(new, old)
        else:
            os.rename(target, old)
            os.rename(new, target)

    def commit(self) -> None:
        for folder in {os.path.dirname(rename.path) for rename in self._renames}:
            disk.sync_folder(Path(self._root + folder))
        os.rename(self._open, self._done)
        disk.sync_folder(self.work)

    def settle(self) -> bool:
        """Finish a committed transaction, or undo any other, and clear the work folder. True if it was undone.

        Safe to interrupt and run again.
        """
        undone = self._open.exists()
        if undone or self._done.exists():
            journal = self._open if undone else self._done
            self._load(journal)
            if undone:
                self._undo(journal.stat().st_mtime_ns)
            else:
                self._finish()
            os.unlink(journal)
        disk.delete(self.work)
        return undone

    def _finish(self) -> None:
        for number, rename in enumerate(self._renames):
            old = self.slot(number, "old")
            if os.path.lexists(old) and (rename.backup or _written_after(old, self._since)):
                self._back_up(old, rename.path)
            if rename.prune_to is not None:
                self._prune(rename.source or rename.path, rename.prune_to)

    def _undo(self, staged_at: int) -> None:
        for number, rename in reversed(list(enumerate(self._renames))):
            target = self._root + rename.path
            if rename.source is None:
                self._undo_swap(number, rename, staged_at)
            elif os.path.lexists(target) and not os.path.lexists(self._root + rename.source):
                os.rename(target, self._root + rename.source)
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                os.rmdir(self._root + folder)

    def _undo_swap(self, number: int, rename: Rename, staged_at: int) -> None:
        target, new, old = self._root + rename.path, self.slot(number, "new"), self.slot(number, "old")
        if rename.inode is not None and os.path.lexists(target):
            if os.path.lexists(new) and not os.path.lexists(old) and os.lstat(target).st_ino == rename.inode != 0:
                os.rename(new, old)  # The exchange was made, so this slot holds the old folder.
            if not os.path.lexists(new):
                os.rename(target, new)
        if os.path.lexists(old) and not os.path.lexists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.rename(old, target)
        elif os.path.lexists(old) and (_is_folder(old) or rename.inode is None):
            self._back_up(old, rename.path)  # Somebody has put something else there since.
        if os.path.lexists(new) and _written_after(new, staged_at):
            self._back_up(new, rename.path, keep=True)

    def _back_up(self, slot: str, path: str, *, keep: bool = False) -> None:
        """With `keep` the slot stays, since undoing again would take its absence for a rename that was made."""
        if self._backup_dir is None:
            stamp = time.strftime("%Y%m%d-%H%M%S") + "-" + os.urandom(2).hex()
            self._backup_dir = self._project.local_dir / "backups" / stamp
        backup = self._backup_dir / "/".join(part.lstrip(".") for part in path.split("/"))
        while os.path.lexists(backup):
            backup = backup.with_name(backup.name + "+")
        backup.parent.mkdir(parents=True, exist_ok=True)
        for file in _files_in(slot):
            if os.path.basename(file) == SKILL_MD:
                os.rename(file, _free_name(file.removesuffix(SKILL_MD) + BACKED_UP_SKILL_MD))
        if backup.name == SKILL_MD:
            backup = backup.with_name(BACKED_UP_SKILL_MD)
        (disk.duplicate if keep else os.rename)(slot, backup)
        self.backups.append(self._project.show(backup))

    def _prune(self, path: str, stop: str) -> None:
        with suppress(OSError):
            for folder in paths.parents(path):
                if folder == stop or not paths.is_within(folder, stop):
                    break
                os.rmdir(self._root + folder)

    def _load(self, journal: Path) -> None:
        hint = f"move what you need out of {self._project.show(self.work)}, then delete that folder"
        with jsonfile.reading(
            journal.read_bytes(), self._project.show(journal), version=FORMAT_VERSION, hint=hint
        ) as raw:
            self._since = expect(raw.get("since"), int, "since")
            self._new_folders = [jsonfile.safe_path(folder) for folder in expect(raw.get("folders"), list, "folders")]
            rows = [expect(row, list, "a rename") for row in expect(raw.get("renames"), list, "renames")]
            self._renames = [
                Rename(jsonfile.safe_path(path), inode, source and jsonfile.safe_path(source), backup, prune_to)
                for path, inode, source, backup, prune_to in rows
            ]


def inside_project(project: Project, path: Path) -> str:
    root = os.path.join(project.root, "")
    relative = str(path).removeprefix(root).replace(os.sep, "/")
    if not str(path).startswith(root) or not paths.is_safe(relative):
        raise SkillkitError(f"{path} is not a place inside the project that can be changed", "change it by hand")
    return relative


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _files_in(path: str) -> Iterator[str]:
    if not _is_folder(path):
        yield path
        return
    for folder, _, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in names)


def _written_after(path: str, moment: int) -> bool:
    return any(os.lstat(file).st_mtime_ns > moment for file in _files_in(path))


def _free_name(path: str) -> str:
    while os.path.lexists(path):
        path += "+"
    return path
