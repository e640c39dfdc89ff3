"""The unmarked copies that another tool made of an adopted skill. Each counts as that skill until it is edited."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillkit.base.errors import SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.symlinks import is_link
from skillkit.base.tree import FileHash, Tree
from skillkit.base.volume import FolderVolume
from skillkit.project.lock import LockEntry
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import COPY_MARKER, INSTALLERS_FILES


class PlainCopy(NamedTuple):
    """A copy that another tool made of an adopted skill.

    It `is_edited` if its files match neither the skill as it is now nor the lock.
    """

    folder: Path
    contents: Contents
    is_edited: bool


def read_plain_copies(root: Path, original: Path, entry: LockEntry) -> list[PlainCopy]:
    """Return the plain copies of the adopted skill in the folder `original`, from the places that `entry` lists.

    A copy is left out if it is missing or unreadable, or has been replaced by a link or a marked copy.
    """
    folders = [root / home / entry.name for home in entry.place.copied_in] if entry.place else []
    copies = []
    for folder in folders:
        is_plain = not is_link(folder) and not os.path.lexists(folder / COPY_MARKER)
        if is_plain and os.path.isfile(folder / SKILL_MD) and os.path.realpath(folder) != os.path.realpath(original):
            with suppress(OSError, SkillkitError):  # What can't be read is never taken for a copy.
                contents = _read(folder, entry)
                known = [entry.files, _read(original, entry).tree.get_hashes() if original.is_dir() else {}]
                is_known = any(has_content(contents.tree, hashes) for hashes in known)
                copies.append(PlainCopy(folder, contents, is_edited=not is_known))
    return copies


def has_content(tree: Tree, hashes: Mapping[str, FileHash]) -> bool:
    """Return whether `tree` has exactly the files in `hashes`, ignoring exec bits, line ends and encodings."""
    return tree.keys() == hashes.keys() and all(hashes[path].has_same_content(file) for path, file in tree.items())


def _read(folder: Path, entry: LockEntry) -> Contents:
    volume = FolderVolume(folder, Spool())
    return read_contents(volume, "", exclude=INSTALLERS_FILES, include=entry.files, follow_links=False)
