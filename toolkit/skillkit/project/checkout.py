"""Which version of each skill is on this disk. That is not always the one in the lock.

If git tracks a skill, a pull or a branch switch changes its files and its lock entry together, so the lock is right.
If git doesn't, only the lock changes, and the files still come from the entry in the checkout's record. Such a skill is
*pending* if the lock has another version or place for it, and a *leftover* if the lock no longer has it.

Code that looks for the user's edits, or merges them, must get the skill from `Checkout.inspect`. Otherwise it may
compare the files with the wrong version, and mistake upstream's changes for edits.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import Tree
from skillkit.git.working_tree import UnknownTrackingError, find_ignored_files, is_tracked
from skillkit.project.checkout_record import locate_skill, read_checkout_record
from skillkit.project.drift import InstalledSkill, InstalledState, inspect_installed
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, read_document

if TYPE_CHECKING:
    from skillkit.project.lock_history import LockHistory

# Returns the files that a lock entry describes, or an empty tree if they aren't at hand. It never uses the network.
ReadVersion = Callable[[LockEntry], Tree]


def read_cached_version(entry: LockEntry) -> Tree:
    from skillkit.base.user_cache import Cache

    return Cache(read_only=True).get(entry.digest) or Tree()


@lru_cache(maxsize=4)
def open_checkout(project: Project) -> "Checkout":
    """Return the project's `Checkout`.

    It is cached, so that callers who ask about one skill each don't read the whole checkout again.
    """
    return Checkout(project)


class Checkout:
    """The installed skills as they are on this disk. If the project is read from a commit, no skill is pending."""

    def __init__(self, project: Project, read_version: ReadVersion = read_cached_version) -> None:
        self._project = project
        self._read_version = read_version

    def inspect(self, entry: LockEntry) -> InstalledSkill:
        """Return the skill on disk for a lock entry, or for a leftover's entry.

        The result's `entry` is the one that the files came from, which may differ from the argument. So the result's
        `changes` are only the user's edits.
        """
        stray = self._strays.get(entry.id)
        if stray and stray.entry == entry:
            return stray
        if entry.id in self._pending:
            return self._pending[entry.id]
        if stray:  # Its folder holds another skill.
            return InstalledSkill(
                entry, locate_skill(self._project, entry), InstalledState.MISSING, {}, Contents(Tree())
            )
        return inspect_installed(self._project, entry)

    def is_pending(self, entry: LockEntry) -> bool:
        """Return whether a locked skill is not yet on disk as the lock describes it.

        That is so if the disk has another version of it, has it in another folder, or has another skill in its folder.
        """
        return entry.id in self._pending or entry.id in self._strays

    def is_moving(self, entry: LockEntry) -> bool:
        """Return whether a locked skill is still on disk under another id."""
        return entry.id in self._pending and self._pending[entry.id].entry.id != entry.id

    def require_locked_version(self, entry: LockEntry) -> None:
        """Raise if a skill is not yet at the locked version.

        This is for commands that assume that the skill's files came from `entry`.
        """
        if self.is_pending(entry):
            message = f"{entry.id} is not yet at the version in the lock"
            raise SkillkitError(message, Hint("run ", Command("install"), " first"), code=ErrorCode.DRIFT)

    @property
    def strays(self) -> list[InstalledSkill]:
        """The pending skills and the leftovers."""
        return list(self._strays.values())

    @cached_property
    def leftovers(self) -> list[InstalledSkill]:
        still_locked = {installed.entry.id for installed in self._pending.values()}
        return [stray for stray in self.strays if stray.entry.id not in still_locked]

    def list_record_changes(self) -> dict[str, LockEntry | None]:
        """Return the changes that bring the checkout's record up to date with the disk.

        They are entries by id, with None for an entry to drop.
        """
        actual = {**self._project.lock, **{stray.entry.id: stray.entry for stray in self.strays}}
        present = {key: entry for key, entry in actual.items() if self._record.get(key) == entry or self._has(entry)}
        return {key: present.get(key) for key in {*self._record, *present} if self._record.get(key) != present.get(key)}

    def list_versions_to_fetch(self) -> Iterator[LockEntry]:
        """Yield the lock entries whose files must be fetched to bring pending skills to the locked version.

        Those files are needed to tell which version of a skill is on disk, to match the skill with its entry in the
        lock, and to merge the user's edits.
        """
        for installed in self._unexplained:
            if installed.entry.id not in self._record:
                yield from self._history.list_versions_to_compare(installed)
        for stray in self.strays:
            if stray.is_edited:
                yield stray.entry
        if self.strays:
            yield from self._awaited

    @cached_property
    def _record(self) -> dict[str, LockEntry]:
        return read_checkout_record(self._project)

    @cached_property
    def _history(self) -> "LockHistory":
        from skillkit.project.lock_history import LockHistory

        return LockHistory(self._project, self._read_version)

    @cached_property
    def _unexplained(self) -> list[InstalledSkill]:
        """The skills on disk that git doesn't track and that the lock doesn't account for.

        Each is compared with its entry in the checkout's record. Without one, it is compared with its latest entry in
        the lock, and `_strays` then works out which version its files came from.
        """
        project = self._project
        if not (self._record or project.storage.exists_in_checkout(project.lock_path)):
            return []
        found = []
        for skill_id in sorted({*self._record, *project.lock}):
            written, locked = self._record.get(skill_id), project.lock.get(skill_id)
            if written and locked and _is_same_version(written, locked):
                continue
            try:
                installed = self._inspect_if_unexplained(written, locked)
            except (SkillkitError, OSError):
                if written:
                    # Otherwise the skill would be mistaken for the locked version, and the record would lose the true
                    # version.
                    raise
                continue  # A command that needs this skill reads it again, and reports the error then.
            if installed:
                found.append(installed)
        return [*found, *self._find_unrecorded_leftovers()]

    def _inspect_if_unexplained(self, written: LockEntry | None, locked: LockEntry | None) -> InstalledSkill | None:
        entry = written or locked
        if entry is None or not self._has(entry) or _is_tracked(locate_skill(self._project, entry)):
            return None
        if locked and inspect_installed(self._project, locked).state in (InstalledState.CLEAN, InstalledState.ACCEPTED):
            return None
        return inspect_installed(self._project, entry)

    def _find_unrecorded_leftovers(self) -> Iterator[InstalledSkill]:
        """Yield the leftovers that the checkout's record lacks, since an earlier skillkit release installed them."""
        project, record = self._project, self._record
        if record and not any(self._has(entry) for entry in project.lock.values() if entry.id not in record):
            return
        unknown = [skill for skill in project.skills if skill.id not in project.lock and skill.id not in record]
        untracked = {
            paths.make_relative(each.folder, project.root): each for each in unknown if not _is_tracked(each.folder)
        }
        # A skill that git neither tracks nor ignores is one that the user has just written.
        for path in find_ignored_files(project.root, untracked):
            for entry in self._history.list_versions(untracked[path].id)[:1]:
                with suppress(SkillkitError, OSError):
                    yield inspect_installed(project, entry)

    @cached_property
    def _strays(self) -> dict[str, InstalledSkill]:
        """The skills whose files came from an entry that is not in the lock, by the id that they have on disk."""
        strays = {}
        for installed in self._unexplained:
            skill_id = installed.entry.id
            written = installed if skill_id in self._record else self._history.recognise(installed)
            if written.state is not InstalledState.MISSING and written.entry is not self._project.lock.get(skill_id):
                strays[skill_id] = written
        return strays

    @cached_property
    def _awaited(self) -> list[LockEntry]:
        """The lock entries whose skills are missing from the disk, or whose folders hold a stray."""
        return [entry for entry in self._project.lock.values() if entry.id in self._strays or not self._has(entry)]

    @cached_property
    def _pending(self) -> dict[str, InstalledSkill]:
        """The skills on disk that are earlier or later versions of locked skills, by their ids in the lock."""
        if not self._strays:
            return {}
        pending: dict[str, InstalledSkill] = {}
        unpaired, trees = dict(self._strays), {entry.id: self._read_version(entry) for entry in self._awaited}
        for is_same_skill in _SAME_SKILL_TESTS:
            for entry in (each for each in self._awaited if each.id not in pending):
                matches = [each for each in unpaired.values() if is_same_skill(each, entry, trees[entry.id])]
                if matches:
                    pending[entry.id] = unpaired.pop(matches[0].entry.id)
        return pending

    def _has(self, entry: LockEntry) -> bool:
        return self._project.storage.exists_in_checkout(locate_skill(self._project, entry) / SKILL_MD)


def find_other_version(entry: LockEntry, tree: Tree, among: Sequence[InstalledSkill]) -> InstalledSkill | None:
    """Return the skill in `among` that is another version of the locked skill `entry`, or None.

    `tree` has the files of `entry`.
    """
    return next((stray for test in _SAME_SKILL_TESTS for stray in among if test(stray, entry, tree)), None)


def _is_same_version(written: LockEntry, locked: LockEntry) -> bool:
    homes = {entry.place and entry.place.home for entry in (written, locked)}
    return written is locked or (written.files == locked.files and len(homes) == 1)


def _is_tracked(folder: Path) -> bool:
    """Return whether git tracks a skill's SKILL.md. If git can't tell, return True, so that the skill is left alone."""
    try:
        return is_tracked(paths.resolve(folder) / SKILL_MD)
    except UnknownTrackingError:
        return True


def _was_renamed(stray: InstalledSkill, entry: LockEntry, tree: Tree) -> bool:
    """Return whether the skill on disk and `entry` are one skill, before and after upstream renamed it.

    Either may be the newer, since a branch switch can go back in time.
    """

    def has_become(old: LockEntry, new: LockEntry, new_tree: Tree) -> bool:
        had_its_name = SKILL_MD in new_tree and old.upstream_name in read_document(new_tree).renamed_from
        return had_its_name and new.upstream_name not in (old.upstream_name, *old.previous_owners_of_name)

    written = stray.entry
    is_renamed = has_become(written, entry, tree) or has_become(entry, written, stray.contents.tree)
    return is_renamed and written.origin.is_same_place(entry.origin)


def _has_same_upstream(stray: InstalledSkill, entry: LockEntry, tree: Tree) -> bool:
    """Return whether the skill on disk and `entry` are the same skill upstream, even if moved or renamed locally."""
    written = stray.entry
    if written.upstream_name != entry.upstream_name or written.upstream_folder in entry.namesakes:
        return False
    if written.origin.is_same_place(entry.origin) and written.previous_owners_of_name == entry.previous_owners_of_name:
        return True
    # A repository may have moved, and each version of an archive has an address of its own.
    from skillkit.skill.similarity import are_alike

    trees = (stray.contents.tree, tree)
    return all(SKILL_MD in each for each in trees) and are_alike(*map(read_document, trees))


def _has_same_upstream_and_id(stray: InstalledSkill, entry: LockEntry, tree: Tree) -> bool:
    return stray.entry.id == entry.id and _has_same_upstream(stray, entry, tree)


def _can_give_way(stray: InstalledSkill, entry: LockEntry, tree: Tree) -> bool:
    """Return whether `entry` may replace the skill on disk because they have the same name and the skill has no edits.

    An edited skill is never replaced on its name alone, since its edits might then be merged into an unrelated skill.
    """
    return stray.entry.name == entry.name and not stray.is_edited


# The best evidence comes first. A rename beats an equal id, since a new skill may have taken the old name.
_SAME_SKILL_TESTS = (_was_renamed, _has_same_upstream_and_id, _has_same_upstream, _can_give_way)
