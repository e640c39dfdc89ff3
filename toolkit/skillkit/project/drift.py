"""How a skill differs from what the lock says was installed, or from what its template generated."""

import enum
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base.diff import FileChangeKind, find_drift
from skillkit.base.errors import LimitError
from skillkit.base.frozen import frozen
from skillkit.base.spool import Spool
from skillkit.base.tree import File, FileHash, Tree
from skillkit.project.checkout_record import locate_skill
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.project.storage import DISK, Storage
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import INSTALLERS_FILES, Reason

if TYPE_CHECKING:
    from skillkit.project.records import GenerationRecord


class InstalledState(enum.StrEnum):
    CLEAN = "clean"
    MODIFIED = "modified"
    ACCEPTED = "accepted"
    MISSING = "missing"
    # `inspect_installed` never gives the states below. Only `status` reports them.
    NOT_CHECKED_OUT = "not-checked-out"
    PENDING = "pending"
    LEFTOVER = "leftover"


@frozen
class InstalledSkill:
    """An installed skill as it is now."""

    entry: LockEntry
    folder: Path
    state: InstalledState
    changes: Mapping[str, FileChangeKind]
    contents: Contents
    storage: Storage = DISK

    @property
    def is_edited(self) -> bool:
        return self.state in (InstalledState.MODIFIED, InstalledState.ACCEPTED)


def is_missing(project: Project, entry: LockEntry) -> bool:
    """Return whether an installed skill is gone. Its files are read only if it has no SKILL.md."""
    if project.storage.is_file(project.get_folder(entry.id) / SKILL_MD):
        return False
    return inspect_installed(project, entry).state is InstalledState.MISSING


def inspect_installed(project: Project, entry: LockEntry, spool: Spool | None = None) -> InstalledSkill:
    """Compare an installed skill with its lock entry. Raises `NotCheckedOutError` if git has left out any of it."""
    folder, storage = locate_skill(project, entry), project.storage
    if not storage.is_folder(folder):
        return InstalledSkill(entry, folder, InstalledState.MISSING, {}, Contents(Tree()), storage)
    contents = read_installed(folder, entry, spool, storage)
    changes = find_drift(entry.files, contents.tree)
    if not contents.tree and Reason.SYMLINK not in contents.left_out.values():
        state = InstalledState.MISSING  # git leaves the folder behind when it holds an ignored file.
    elif not changes:
        state = InstalledState.CLEAN
    elif entry.accepted and not find_drift(entry.accepted, contents.tree):
        state = InstalledState.ACCEPTED
    else:
        state = InstalledState.MODIFIED
    return InstalledSkill(entry, folder, state, changes, contents, storage)


def is_generated_skill_edited(project: Project, folder: Path, record: "GenerationRecord") -> bool:
    """Return whether a generated skill differs from what its template generated.

    A retrofitted skill always counts as edited, since its body is not the template's.
    """
    contents = read_in_place(folder, record.render, storage=project.storage)
    return record.is_retrofitted or bool(find_drift(record.render.get_hashes(), contents.tree))


def read_installed(folder: Path, entry: LockEntry, spool: Spool | None = None, storage: Storage = DISK) -> Contents:
    """Read an installed skill's files, in order to compare or merge them.

    This works like `read_in_place`, but also uses the exec bits that were recorded with accepted edits.
    """
    contents = _read(folder, entry.files, spool, storage)
    recorded = {**entry.files, **entry.accepted} if entry.accepted else entry.files
    return _apply_modes(folder, contents, recorded, storage)


def read_in_place(
    folder: Path, tracked: Collection[str], spool: Spool | None = None, storage: Storage = DISK
) -> Contents:
    """Read a skill's files in order to merge into them.

    Symlinks belong to the user and are not followed. A file in `tracked` is read even if an ignore rule matches it. If
    `tracked` maps paths to files or hashes, its exec bits are used wherever those on disk can't be trusted.
    """
    contents = _read(folder, tracked, spool, storage)
    return _apply_modes(folder, contents, tracked, storage) if isinstance(tracked, Mapping) else contents


def _read(folder: Path, tracked: Collection[str], spool: Spool | None, storage: Storage) -> Contents:
    volume = storage.open_volume(folder, spool or Spool())
    try:
        return read_contents(volume, "", exclude=INSTALLERS_FILES, include=tracked, follow_links=False)
    except LimitError as error:
        raise LimitError(f"{folder.name} can't be read: {error}", error.hint) from None


def _apply_modes(
    folder: Path, contents: Contents, recorded: Mapping[str, FileHash | File], storage: Storage
) -> Contents:
    tree = storage.apply_recorded_modes(folder, contents.tree, recorded)
    return contents if tree is contents.tree else replace(contents, tree=tree)
