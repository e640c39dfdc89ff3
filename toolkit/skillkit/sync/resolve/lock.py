"""Rebuilding the lock from both sides of a merge, skill by skill."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.tree import LONG_PIN_DIGITS, File, FileHash, Tree, shorten_pin
from skillkit.base.versions import is_lower
from skillkit.merge.conflicts import Choices
from skillkit.merge.trees import Base, merge
from skillkit.project.drift import InstalledState, inspect_installed, is_missing
from skillkit.project.lock import LockEntry, dump_lock, parse_lock
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD, read_document, set_name
from skillkit.sources.tags import parse_tag
from skillkit.sync.resolve.draft import RUN_AGAIN, ResolutionDraft, make_conflict_error
from skillkit.sync.resolve.sides import MergeSides
from skillkit.sync.resolve.unsettled import is_unsettled
from skillkit.transaction.plan import Action, Outcome

Lock = dict[str, LockEntry]


def rebuild_lock(draft: ResolutionDraft) -> None:
    """Rebuild the lock with the changes of both sides of the merge, if both sides changed it."""
    path = draft.project.lock_path
    current = draft.parse_current(path, parse_lock)
    sides = draft.read_sides(path, parse_lock).map(lambda lock: lock or {})
    if not (sides.is_contested or draft.is_conflicted(path)):
        return
    # A lock that can be read and differs from both sides was merged by git or by an earlier `resolve`. The user may
    # have changed it since, so only the skills that both sides changed are looked at again.
    is_one_side = current in (sides.ours, sides.theirs)
    starts_over = current is None or (is_one_side and draft.git.is_under_way)
    entries = {} if starts_over else dict(current or {})

    project = _reopen_with_lock(draft.project, {**sides.base, **sides.theirs, **sides.ours})
    for skill in _group_by_skill(project, sides):
        skill_ids = [entry.id for entry in (skill.ours, skill.theirs) if entry]
        chosen = next(filter(None, map((current or {}).get, skill_ids)), None)
        if skill.is_contested and (starts_over or chosen):
            entries.pop(chosen.id if chosen else "", None)
            entry = ContestedEntry(draft, project, skill, chosen).settle()
        elif starts_over:
            entry = _settle_uncontested(draft, project, skill)
        elif is_one_side and _is_on_disk(project, skill.merged):
            # The merge was committed with one side's lock, but with the other side's files too.
            entries.pop(chosen.id if chosen else "", None)
            entry = skill.merged
        else:
            entry = None
        if entry:
            entries[entry.id] = entry

    _report_name_collisions(draft, project, entries)
    draft.rebuild(path, dump_lock(entries.values()), "combined the skills of both sides")


def _reopen_with_lock(project: Project, lock: Lock) -> Project:
    """Return the project as it would be with another lock.

    That matters because some skills can be found only through their lock entries.
    """
    view = project.reopen()
    view.lock = dict(lock)
    return view


def _group_by_skill(project: Project, sides: MergeSides[Lock]) -> Iterator[MergeSides[LockEntry | None]]:
    """Yield each skill's entries in the base and on both sides, even if a side moved or renamed the skill."""
    ours, theirs = (_index_by_base_id(project, sides.base, lock) for lock in (sides.ours, sides.theirs))
    for skill_id in sorted({*sides.base, *ours, *theirs}):
        yield MergeSides(sides.base.get(skill_id), ours.get(skill_id), theirs.get(skill_id))


def _index_by_base_id(project: Project, base: Lock, lock: Lock) -> dict[str, LockEntry]:
    """Return one side's lock entries, keyed by the id that each skill had in the merge's base.

    A skill that the side added is keyed by its own id.
    """
    gone: dict[str, list[LockEntry]] = {}
    for entry in base.values():
        if entry.id not in lock:
            gone.setdefault(entry.upstream_name, []).append(entry)
    indexed = {}
    for entry in lock.values():
        earlier = _find_earlier_entry(project, entry, gone) if gone and entry.id not in base else None
        if earlier:
            gone[earlier.upstream_name].remove(earlier)
        indexed[(earlier or entry).id] = entry
    return indexed


def _find_earlier_entry(project: Project, entry: LockEntry, gone: dict[str, list[LockEntry]]) -> LockEntry | None:
    """Return the lock entry that a skill had before it was moved or renamed, or None.

    `gone` has the entries to choose from, keyed by their upstream name.
    """
    names = (entry.upstream_name, *read_document(inspect_installed(project, entry).contents.tree).renamed_from)
    return next((old for name in names for old in gone.get(name, ()) if old.origin.is_same_place(entry.origin)), None)


def _settle_uncontested(
    draft: ResolutionDraft, project: Project, skill: MergeSides[LockEntry | None]
) -> LockEntry | None:
    """Return the lock entry to keep for a skill that at most one side of the merge changed.

    Return None if that side removed the skill, or if it added the skill and the user has since deleted its files.
    """
    entry = skill.merged
    if entry is None or entry == skill.base or inspect_installed(project, entry).state is not InstalledState.MISSING:
        return entry
    revision = draft.git.revisions.ours if entry == skill.ours else draft.git.revisions.theirs
    folder = project.get_folder(entry.id)
    if skill.base is None and draft.git.read(revision, folder / SKILL_MD) is not None:
        draft.plan.add(Outcome(entry.id, Action.REMOVED, project.show(folder), "its files were deleted"))
        return None
    draft.plan.warnings.append(Hint(f"{entry.id} is in the lock but not on disk; ", Command("install"), " restores it"))
    return entry


def _is_on_disk(project: Project, entry: LockEntry | None) -> bool:
    as_locked = (InstalledState.CLEAN, InstalledState.ACCEPTED)
    return entry is not None and inspect_installed(project, entry).state in as_locked


def _report_name_collisions(draft: ResolutionDraft, project: Project, entries: Lock) -> None:
    """Report a conflict for two skills that share a name. Raise if one skill's folder is inside another's."""
    if nested := sorted(paths.list_parent_folders(entries) & entries.keys()):
        message = f"one side installed the skill {nested[0]}, and the other a skill in a category of that name"
        raise make_conflict_error(message, Hint("delete the folder of one of them, and ", RUN_AGAIN))
    by_name: dict[str, LockEntry] = {}
    for entry in entries.values():
        if (other := by_name.setdefault(entry.name, entry)) is not entry:
            message = f"{other.id} and {entry.id} have the same name, and an agent would load only one"
            rename, remove = Command("mv", "SKILL", "NEW-ID"), Command("remove", "SKILL")
            hint = Hint("rename one with ", rename, " or delete one with ", remove, ", and ", RUN_AGAIN)
            error = make_conflict_error(message, hint)
            draft.plan.add(Outcome(entry.id, Action.CONFLICT, project.show(project.get_folder(entry.id)), error=error))


class ContestedEntry:
    """Chooses the lock entry for a skill that both sides changed, going by the files that git left on disk.

    `current` is the skill's entry in the lock on disk, if that lock can be read.
    """

    def __init__(
        self, draft: ResolutionDraft, project: Project, sides: MergeSides[LockEntry | None], current: LockEntry | None
    ) -> None:
        self._draft = draft
        self._project = project
        self._sides = sides
        self._current = current
        self._entries = [entry for entry in (sides.ours, sides.theirs) if entry]

    def settle(self) -> LockEntry | None:
        """Return the entry to keep, or None to drop the skill.

        Anything that the user must check is reported in the plan.
        """
        placed = self._choose_location()
        installed = inspect_installed(self._project, placed)
        if len(self._entries) == 1 and installed.state is InstalledState.MISSING:
            self._record_resolution(placed, "one side removed it, and its files are gone", Action.REMOVED)
            return None

        tree = installed.contents.tree
        options = [self._combine_with_choices(placed, entry, tree) for entry in self._list_possible_releases()]
        if installed.state is InstalledState.MISSING:
            self._draft.plan.warnings.append(Hint(f"{placed.id} is not on disk; ", Command("install"), " restores it"))
            return self._record_resolution(options[0], "the lock has the newer side's version")
        if is_unsettled(self._draft, installed):
            return options[-1]  # Its conflicted files are reported later. The next run decides, once they are settled.
        return self._choose_by_files(options, placed, tree)

    def _choose_by_files(self, options: list[LockEntry], placed: LockEntry, tree: Tree) -> LockEntry:
        """Return the entry that describes the files on disk. `options` has one or two releases, the newer first."""
        for option in options:
            if not find_drift(option.files, tree):
                return self._settle_unedited(option)
        for entry in filter(None, (self._current, *self._entries)):
            if not find_drift(_get_expected_hashes(entry), tree):
                same_release = next((option for option in options if option.digest == entry.digest), None)
                kept = same_release or self._combine_with_choices(placed, entry, tree)
                return self._record_resolution(
                    replace(kept, accepted=entry.accepted), "its files match one side of the merge"
                )

        chosen = options[0] if len(options) == 1 else self._choose_between_releases(options, tree)
        if chosen is None:
            # With the older release in the lock, `update` brings whatever of the newer one is still missing.
            older = options[-1]
            message = f"the two sides have different releases of {older.id}, and its files match neither"
            update = Command("update", older.name)
            hint = Hint(f"the lock now has {_format_version(older)}: run ", update, ", and read ", Command("diff"))
            return self._record_conflict(older, message, hint)
        if not any(entry.accepted for entry in self._entries):
            return self._record_resolution(chosen, "its edits are kept")
        if self._is_merge_of_what_was_accepted(tree):
            return self._record_resolution(
                replace(chosen, accepted=tree.get_hashes()), "the accepted edits stay accepted"
            )
        message = f"{chosen.id} has edits that were accepted before the merge, and the merge changed them"
        hint = Hint("review them with ", Command("diff", chosen.name), ", then run ", Command("accept", chosen.name))
        return self._record_conflict(chosen, message, hint)

    def _settle_unedited(self, entry: LockEntry) -> LockEntry:
        """Return the entry of a skill that has no edits, and report a conflict if accepted edits went missing.

        git pairs renamed files by their similarity, so it may have put a moved skill's edits into a similar skill.
        """
        base = self._sides.base
        left_behind = [side for side in self._entries if side.id != entry.id and side.accepted]
        if base is None or all(side.accepted == base.accepted for side in left_behind) or entry == self._current:
            return self._record_resolution(entry, "the lock has the version that is on disk")
        message = f"one side accepted edits to {left_behind[0].id}, which is now {entry.id} and doesn't have them"
        hint = Hint(
            Command("status"), " shows whether git put them into another skill; move them here, and ", RUN_AGAIN
        )
        return self._record_conflict(entry, message, hint)

    def _choose_location(self) -> LockEntry:
        """Return the lock entry that decides the skill's id and folder.

        A side whose folder exists on disk is preferred, and then a side that moved the skill.
        """
        base_id = self._sides.base.id if self._sides.base else None
        present = [entry for entry in self._entries if not is_missing(self._project, entry)]
        moved = [entry for entry in present or self._entries if entry.id != base_id]
        if len({entry.id for entry in moved}) > 1 and present:
            message = f"one side moved {base_id} to {moved[0].id}, and the other to {moved[1].id}"
            self._record_conflict(moved[0], message, Hint("delete one of the two folders, and ", RUN_AGAIN))
        return (moved or present or self._entries)[0]

    def _list_possible_releases(self) -> list[LockEntry]:
        """Return the one or two releases of the skill that the merged lock could record.

        There are two, the newer first, only if the two sides updated to different releases.
        """
        base = self._sides.base
        changed = [entry for entry in self._entries if not base or entry.digest != base.digest]
        repinned = [entry for entry in self._entries if not base or entry.pin != base.pin]
        releases = changed or repinned or list(self._entries)
        if _is_older(releases[0], releases[-1]):
            releases.reverse()
        return releases if releases[0].digest != releases[-1].digest else releases[:1]

    def _combine_with_choices(self, placed: LockEntry, release: LockEntry, tree: Tree) -> LockEntry:
        """Return a release's lock entry, with the id, range, ref and `is_synced` that either side chose."""
        entry = replace(release, id=placed.id, place=placed.place, accepted=None, is_synced=self._is_synced())
        followed = self._sides.map(lambda side: (side.origin, side.range) if side else None)
        if (choice := followed.merged) and not followed.is_contested and choice[0].is_same_place(entry.origin):
            entry = replace(entry, origin=choice[0], range=choice[1])
        if entry.name != release.name and SKILL_MD in tree:
            # The lock has the hash of SKILL.md under the name that it was installed with.
            with suppress(SkillkitError):
                if release.files[SKILL_MD].has_same_content(set_name(tree, release.name)[SKILL_MD]):
                    entry = replace(entry, files={**entry.files, SKILL_MD: tree[SKILL_MD].hash})
        return entry

    def _is_synced(self) -> bool:
        """Return whether `sync` may remove the skill once it is no longer declared.

        If the sides differ, the side that changed the flag wins. If the skill is new and one side installed it by hand,
        `sync` may not remove it.
        """
        marks = {entry.is_synced for entry in self._entries}
        if len(marks) == 1:
            return marks.pop()
        return self._sides.base is not None and not self._sides.base.is_synced

    def _choose_between_releases(self, options: list[LockEntry], tree: Tree) -> LockEntry | None:
        """Return the release of the side whose commit has every file in `tree` as it is now.

        If neither side does, return the skill's entry in the lock on disk, unless that is the older of the `options`.
        In all other cases return None.
        """
        revisions = self._draft.git.revisions
        for revision, entry in ((revisions.ours, self._sides.ours), (revisions.theirs, self._sides.theirs)):
            if entry and self._read_committed_files(revision, entry, tree.get_hashes()) is not None:
                return next(option for option in options if option.digest == entry.digest)
        if self._current and self._current.digest != options[-1].digest:
            return replace(self._current, accepted=None)
        return None

    def _is_merge_of_what_was_accepted(self, tree: Tree) -> bool:
        """Return whether merging the two sides' accepted files gives exactly `tree`.

        This uses skillkit's own merge, which is more careful than git's.
        """
        revisions, sides = self._draft.git.revisions, self._sides
        if not (sides.ours and sides.theirs):
            return False
        ours = self._read_committed_files(revisions.ours, sides.ours, _get_expected_hashes(sides.ours))
        theirs = self._read_committed_files(revisions.theirs, sides.theirs, _get_expected_hashes(sides.theirs))
        if ours is None or theirs is None:
            return False
        base = Base.from_tree(Tree())
        if start := sides.base:
            hashes = _get_expected_hashes(start)
            base = Base(hashes, lambda path: self._read_committed_file(revisions.base, start, path, hashes[path]))
        merged = merge(base, ours, theirs, Choices())
        return not merged.conflicts and not find_drift(merged.tree.get_hashes(), tree)

    def _read_committed_files(self, revision: str, entry: LockEntry, hashes: Mapping[str, FileHash]) -> Tree | None:
        """Return a skill's files as one side of the merge committed them.

        Return None if they don't match the given hashes.
        """
        files = {}
        for path, file_hash in hashes.items():
            if (file := self._read_committed_file(revision, entry, path, file_hash)) is None:
                return None
            files[path] = file
        return Tree(files)

    def _read_committed_file(self, revision: str, entry: LockEntry, path: str, file_hash: FileHash) -> File | None:
        data = self._draft.git.read(revision, self._project.get_folder(entry.id) / path)
        file = File.from_bytes(data or b"", executable=file_hash.executable)
        return file if data is not None and file_hash.has_same_content(file) else None

    def _record_resolution(self, entry: LockEntry, detail: str, action: Action = Action.RESOLVED) -> LockEntry:
        if entry != self._current:
            self._draft.plan.add(Outcome(entry.id, action, self._show_folder(entry), detail, _format_version(entry)))
        return entry

    def _record_conflict(self, entry: LockEntry, message: str, hint: str) -> LockEntry:
        error = make_conflict_error(message, hint)
        self._draft.plan.add(Outcome(entry.id, Action.CONFLICT, self._show_folder(entry), error=error))
        return entry

    def _show_folder(self, entry: LockEntry) -> str:
        return self._project.show(self._project.get_folder(entry.id))


def _get_expected_hashes(entry: LockEntry) -> Mapping[str, FileHash]:
    """Return the hashes with which `status --check` passes: the accepted files, or else the installed ones."""
    return entry.accepted or entry.files


def _is_older(first: LockEntry, second: LockEntry) -> bool:
    first_tag, second_tag = parse_tag(first.tag), parse_tag(second.tag)
    if first_tag and second_tag and first_tag.prefix == second_tag.prefix:
        return is_lower(first_tag.version, second_tag.version)
    return is_lower(first.version, second.version)


def _format_version(entry: LockEntry) -> str:
    return entry.tag or entry.version or shorten_pin(entry.pin, digits=LONG_PIN_DIGITS)
