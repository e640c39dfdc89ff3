"""The checkout's record: for each skill, the lock entry from which skillkit last wrote it on this disk.

The lock says what a project should have, and git changes it. This file says what was written here, and only skillkit
changes it. It has the lock's format, so in most checkouts the two files are identical.
"""

from pathlib import Path

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.project.lock import LockEntry, parse_lock
from skillkit.project.project import Project


def locate_checkout_record(project: Project) -> Path:
    return project.local_dir / "installed.json"


def locate_skill(project: Project, entry: LockEntry) -> Path:
    """Return the folder of the skill that `entry` describes, which need not be in the lock any more."""
    if entry.place and entry.place.home:
        return project.root / entry.place.home / entry.id
    return project.get_folder(entry.id)


def read_checkout_record(project: Project) -> dict[str, LockEntry]:
    """Return the entries of the checkout's record, by id.

    There are none in a commit, a new clone, or a checkout that only an earlier release of skillkit has written to.
    """
    path = locate_checkout_record(project)
    data = project.read(path) if project.storage.exists_in_checkout(path) else None
    if data is None:
        return {}
    if data == project.read(project.lock_path):
        return project.lock
    try:
        return parse_lock(data, project.show(path))
    except SkillkitError as error:
        if error.code is not ErrorCode.DAMAGED_FILE:
            raise
        hint = "delete that file; skillkit then works out again which versions are on this disk"
        raise SkillkitError(error.message, hint, code=error.code) from None
