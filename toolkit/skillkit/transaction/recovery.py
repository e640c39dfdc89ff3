"""Ending a transaction: finishing it if it was committed, and rolling it back if not.

The command that began the transaction does this. After a crash, the next command does. Recovery is safe to interrupt
and run again.

Nothing is dropped unless its content is what the journal says; anything else goes to a backup.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from skillkit.base import disk, paths
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.journal import Journal
from skillkit.transaction.seen import read_fingerprint
from skillkit.transaction.workspace import Workspace

BACKED_UP_SKILL_MD = SKILL_MD + ".bak"


class Recovery:
    def __init__(self, project: Project, workspace: Workspace, journal: Journal) -> None:
        self.backups: list[str] = []
        self.warnings: list[str] = []
        self.was_rolled_back = False
        self._project = project
        self._workspace = workspace
        self._journal = journal
        self._root = workspace.root

    @classmethod
    def load_after_crash(cls, project: Project) -> "Recovery":
        workspace = Workspace(project)
        workspace.load()
        journal = Journal(project, workspace)
        for path in (journal.open_path, journal.done_path):
            if path.exists():
                journal.load(path)
        return cls(project, workspace, journal)

    def run(self) -> None:
        # 1. Roll back or finish. The journal goes only after that, so that a crash in here leads to another try.
        if self._journal.open_path.exists():
            self._roll_back()
            self._journal.open_path.unlink()
            self.was_rolled_back = True
        elif self._journal.done_path.exists():
            self._finish()
            self._journal.done_path.unlink()

        # 2. Without a journal, the work folders hold nothing of value.
        self.warnings += self._workspace.clear()

    def _finish(self) -> None:
        for number, rename in enumerate(self._journal.renames):
            # 1. Back up the old content, if the step asked for a backup or if it was edited after the last comparison.
            _, old = self._journal.get_slots(number)
            was_displaced = os.path.lexists(old)
            if was_displaced and rename.backup:
                self._back_up(old, rename.path)
            elif was_displaced and read_fingerprint(old, rename.caches) != rename.old:
                self._back_up(old, rename.path)
                self.warnings.append(
                    f"{rename.path} may have been edited while skillkit was replacing it; "
                    "look for the edit in the backup"
                )

            # 2. Remove the folders that are empty now.
            if rename.prune_to is not None:
                self._remove_empty_parents(rename.source or rename.path, rename.prune_to)

    def _roll_back(self) -> None:
        # 1. Take the renames back, last first, since one may have made room for the next.
        for number, rename in reversed(list(enumerate(self._journal.renames))):
            target = self._root + rename.path
            if rename.source is None:
                self._roll_back_swap(number)
            elif os.path.lexists(target) and not os.path.lexists(self._root + rename.source):
                disk.rename(target, self._root + rename.source)

        # 2. Remove the folders that were made for them, unless somebody has used one since.
        for folder in reversed(self._journal.new_folders):
            with suppress(OSError):
                os.rmdir(self._root + folder)

    def _roll_back_swap(self, number: int) -> None:
        rename, (new, old) = self._journal.renames[number], self._journal.get_slots(number)
        target = self._root + rename.path
        if not os.path.isdir(os.path.dirname(new)):
            return  # The mount is gone, and what is at this path now was never part of the transaction.

        # 1. Take the new content out, if it went in.
        if rename.new is not None and os.path.lexists(target):
            if os.path.lexists(new) and not os.path.lexists(old) and os.lstat(target).st_ino == rename.inode != 0:
                disk.rename(new, old)  # The exchange was made, so this slot holds the old content.
            if not os.path.lexists(new):
                disk.rename(target, new)

        # 2. Put the old content back. If somebody has since put something else at the path, back up the old content.
        if os.path.lexists(old) and not os.path.lexists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            disk.rename(old, target)
        elif os.path.lexists(old) and read_fingerprint(old) != read_fingerprint(target):
            self._back_up(old, rename.path)

        # 3. Back up the new content if it was edited while it was in place.
        if os.path.lexists(new) and read_fingerprint(new, rename.caches) != rename.new:
            # The slot stays, since a second rollback would take its absence for a rename that was made.
            self._back_up(new, rename.path, keep_slot=True)

    @cached_property
    def _backup_folder(self) -> Path:
        return self._project.local_dir / "backups" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def _back_up(self, slot: str, path: str, *, keep_slot: bool = False) -> None:
        """Move a slot's content to the backups, or with `keep_slot` copy it there.

        The backup is named after `path`, without the leading dots that would hide its folders from people. Each
        SKILL.md in it is renamed, so that agents don't load it.
        """
        backup = self._backup_folder / "/".join(part.lstrip(".") for part in path.split("/") if part != "..")
        if backup.name == SKILL_MD:
            backup = backup.with_name(BACKED_UP_SKILL_MD)
        backup = Path(_find_free_name(str(backup)))
        backup.parent.mkdir(parents=True, exist_ok=True)
        if disk.is_folder(slot):
            _rename_skill_files(slot)
        if keep_slot or not disk.is_same_mount(os.path.dirname(slot), str(backup.parent)):
            disk.duplicate(slot, backup)
        else:
            disk.rename(slot, backup)
        self.backups.append(self._project.show(backup))

    def _remove_empty_parents(self, path: str, stop: str) -> None:
        with suppress(OSError):
            for folder in paths.list_parents(path):
                if folder == stop or not paths.is_within(folder, stop):
                    break
                os.rmdir(self._root + folder)


def _rename_skill_files(top: str) -> None:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if disk.is_folder(f"{folder}/{name}")]  # `os.walk` would enter a junction.
        if SKILL_MD in names:
            with suppress(PermissionError):  # The folder is another user's.
                disk.rename(f"{folder}/{SKILL_MD}", _find_free_name(f"{folder}/{BACKED_UP_SKILL_MD}"))


def _find_free_name(path: str) -> str:
    while os.path.lexists(path):
        path += "+"
    return path
