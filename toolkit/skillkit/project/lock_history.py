"""Working out which locked version a skill on disk came from, if the checkout's record doesn't say.

That is so for a skill that an earlier release of skillkit installed.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf

from skillkit.base.diff import find_drift
from skillkit.base.errors import SkillkitError
from skillkit.base.tree import File, Tree
from skillkit.base.user_cache import Cache
from skillkit.project.drift import InstalledSkill, inspect_installed
from skillkit.project.lock import LockEntry, parse_lock
from skillkit.project.project import Project

_MOST_COMMITS = 100
_MOST_VERSIONS_COMPARED = 10


class LockHistory:
    """The earlier versions of the lock file in this checkout.

    `read_version` returns a lock entry's files, or an empty tree if they are not available.
    """

    def __init__(self, project: Project, read_version: Callable[[LockEntry], Tree]) -> None:
        self._project = project
        self._read_version = read_version

    def recognise(self, installed: InstalledSkill) -> InstalledSkill:
        """Work out which locked version a skill's files came from, and return the skill compared with that version.

        An edited skill is matched with the version from which it differs in the fewest lines. `installed.entry` wins a
        tie.
        """
        entry = self._find_unedited_version(installed)
        if entry is None:
            versions = self.list_versions_to_compare(installed) or [installed.entry]
            entry = min(versions, key=lambda version: self._count_differing_lines(version, installed.contents.tree))
        return installed if entry is installed.entry else inspect_installed(self._project, entry)

    def list_versions(self, skill_id: str) -> list[LockEntry]:
        """Return one entry for each set of files that the skill was locked with, newest first."""
        versions: list[LockEntry] = []
        for entry in (lock[skill_id] for lock in self._locks if skill_id in lock):
            if all(entry.files != newer.files for newer in versions):
                versions.append(entry)
        return versions

    def list_versions_to_compare(self, installed: InstalledSkill) -> list[LockEntry]:
        """Return the locked versions that an edited skill may have started from.

        The result is empty if there is only one possibility.
        """
        others = [entry for entry in self.list_versions(installed.entry.id) if entry.files != installed.entry.files]
        if not others or self._find_unedited_version(installed):
            return []
        return [installed.entry, *others[:_MOST_VERSIONS_COMPARED]]

    def _find_unedited_version(self, installed: InstalledSkill) -> LockEntry | None:
        tree = installed.contents.tree
        for entry in self.list_versions(installed.entry.id):
            if not find_drift(entry.files, tree):
                return entry
        if _came_from_the_cache(installed):
            return replace(
                installed.entry, digest=tree.digest, files=tree.get_hashes(), tag=None, version=None, accepted=None
            )
        return None

    def _count_differing_lines(self, version: LockEntry, tree: Tree) -> float:
        """Return how many lines the user would have changed, had they started from `version`."""
        original = self._read_version(version)
        if not original:
            return inf
        total = 0
        for path in find_drift(version.files, tree):
            old, new = _count_lines(original.get(path)), _count_lines(tree.get(path))
            total += (old - new).total() + (new - old).total()
        return total

    @cached_property
    def _locks(self) -> list[dict[str, LockEntry]]:
        from skillkit.git.repository import TrustedRepository

        path, locks = self._project.lock_path, []
        repository = TrustedRepository(path.parent)
        for blob in repository.list_visited_file_versions(path.name, _MOST_COMMITS):
            with suppress(SkillkitError):  # Somebody may have committed a lock with conflict markers.
                locks.append(parse_lock(repository.read_blob(blob)))
        return locks


def _came_from_the_cache(installed: InstalledSkill) -> bool:
    """Return whether the cache had exactly the skill's files before the newest of them was written to its folder.

    If so, they are a version that was installed, and have no edits. Being in the cache is not enough, since an edited
    skill is cached too when another project installs it from this folder.
    """
    tree = installed.contents.tree
    stored = Cache(read_only=True).find_time_stored(tree.digest)
    return stored is not None and any(stored <= (installed.folder / path).stat().st_mtime for path in tree)


def _count_lines(file: File | None) -> Counter[bytes]:
    return Counter(file.read().splitlines() if file else ())
