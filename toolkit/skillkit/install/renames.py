"""Updating a skill that its author renamed, and marked with `metadata.renamed-from`.

The old name may later be given to a new skill. So a lock entry lists, in `previous_owners_of_name`, the skills that had
already given up its name when it was installed. Only a `renamed-from` that is new since then is followed.

An older release can't say what a skill will be called later. So a rollback follows the installed skill's own
`renamed-from`, in the other direction.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.install.candidate import Candidate
from skillkit.install.likeness import list_earlier_names, resembles
from skillkit.project.drift import InstalledSkill, inspect_installed
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.builds import choose_matching_builds
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill, drop_duplicates
from skillkit.sources.source import Snapshot
from skillkit.transaction.plan import Step, delete_folder

T = TypeVar("T", bound=Candidate | SkillkitError)


def find_renamed_skill(
    fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot, claims: Sequence[SourceSkill]
) -> SourceSkill | None:
    """Return the skill that the installed one was renamed to, or None.

    `claims` are the source's skills whose `renamed-from` has the installed skill's name.
    """
    claims = [skill for skill in claims if skill.succeeds(entry)]
    if not claims:
        return None
    in_place = [skill for skill in snapshot.find_named(entry.upstream_name) if skill.folder == entry.upstream_folder]
    # The `renamed-from` is about another skill if this one is still in its folder and unchanged, or if several skills
    # had the name.
    if in_place and (entry.namesakes or snapshot.load(in_place)[0].tree.digest == entry.digest):
        return None
    if in_place and all(skill.problem for skill in claims):
        return None  # No version under the new name is in the range.
    installed = SourceSkill(entry.upstream_id, entry.upstream_folder or "")
    skills = drop_duplicates(choose_matching_builds(installed, snapshot.load(claims)))
    if entry.namesakes:
        skills = [skill for skill in skills if resembles(fetcher, entry, skill)]
    if len(skills) > 1:
        names = join_truncated(skill.id for skill in skills)
        message = (
            f"{entry.id} was kept as it is: several skills in {entry.origin} say that they were renamed from it: "
            f"{names}"
        )
        hint = Hint("choose with ", make_follow_command(entry, skills[0]))
        raise SkillkitError(message, hint, code=ErrorCode.AMBIGUOUS)
    return skills[0] if skills else None


def find_skill_before_rename(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> SourceSkill | None:
    """Return the source's skill that is the installed skill under one of its earlier names, or None.

    That is the case if `snapshot` is from before the rename, or if the author has undone the rename.
    """

    def find_named(name: str) -> list[SourceSkill]:
        return [skill for skill in snapshot.find_named(name) if not skill.problem]

    same_name, is_rollback = find_named(entry.upstream_name), _is_earlier_release(snapshot, entry)
    if same_name and not is_rollback:
        return None
    earlier_names = list_earlier_names(fetcher, entry)
    if any(set(skill.renamed_from) & set(earlier_names) for skill in same_name):
        return None  # The skill already had its present name in that release.
    listed = next(filter(None, map(find_named, earlier_names)), [])
    installed = SourceSkill(entry.upstream_id, entry.upstream_folder or "")
    skills = drop_duplicates(choose_matching_builds(installed, snapshot.load(listed))) if listed else []
    if len(skills) != 1:
        return None
    [skill] = skills
    if not is_rollback:
        # Instead of undoing the rename, the author may have deleted this skill and given its old name to a new skill.
        return skill if resembles(fetcher, entry, skill) and not _was_name_reused(fetcher, entry, skill.name) else None
    # The author may have added `renamed-from` only some releases after the rename.
    is_under_present_name = any(resembles(fetcher, entry, each) for each in snapshot.load(same_name))
    return None if is_under_present_name and not resembles(fetcher, entry, skill) else skill


def is_name_not_given_up_yet(entry: LockEntry, snapshot: Snapshot) -> bool:
    """Return whether `snapshot` is an earlier release, in which the installed skill's name belongs to another skill."""
    if not entry.previous_owners_of_name or not _is_earlier_release(snapshot, entry):
        return False
    return not snapshot.find_renamed(entry.upstream_name)


def _is_earlier_release(snapshot: Snapshot, entry: LockEntry) -> bool:
    if snapshot.tag == entry.tag:
        return False
    from skillkit.sources.tags import is_lower_tag

    return is_lower_tag(snapshot.tag, entry.tag)


def _was_name_reused(fetcher: Fetcher, entry: LockEntry, name: str) -> bool:
    """Return whether another skill in the source had `name` when `entry` was locked, or is installed under it."""
    lock = fetcher.project.lock
    if any(each.upstream_name == name and each.origin.is_same_place(entry.origin) for each in lock.values()):
        return True
    with suppress(SkillkitError):
        if pinned := fetcher.get_source(replace(entry.origin, path="")).open_pin(entry.pin):
            return bool(pinned.narrow(entry.upstream_folder or "").find_named(name))
    return False


def add_previous_owners(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> LockEntry:
    """Return the entry with `previous_owners_of_name` filled in.

    skillkit's first release doesn't record that field, and drops it when it rewrites a lock.
    """
    name = entry.upstream_name
    claims = [skill for skill in snapshot.find_renamed(name) if not skill.problem]
    if not claims:
        return entry
    with suppress(SkillkitError):
        if pinned := fetcher.get_source(replace(entry.origin, path="")).open_pin(entry.pin):
            holders = pinned.narrow(entry.upstream_folder or "").find_renamed(name)
            return replace(entry, previous_owners_of_name=tuple(skill.name for skill in holders))
    # Without the pinned version, only the text tells whether the installed skill gave the name up or took it over.
    takers = snapshot.load([skill for skill in snapshot.find_named(name) if skill.folder == entry.upstream_folder])
    if not takers or takers[0].tree.digest == entry.digest:
        return entry
    is_taker = resembles(fetcher, entry, takers[0])
    if is_taker == any(resembles(fetcher, entry, skill) for skill in snapshot.load(claims)):
        message = (
            f"{entry.id} was kept as it is: the lock doesn't say whether it is the skill now named {name} in "
            f"{entry.origin}, or the skill that was renamed to {claims[0].name}"
        )
        first, second = (make_follow_command(entry, skill) for skill in (takers[0], claims[0]))
        raise SkillkitError(message, Hint("choose with ", first, " or ", second), code=ErrorCode.AMBIGUOUS)
    return replace(entry, previous_owners_of_name=tuple(skill.name for skill in claims)) if is_taker else entry


def make_follow_command(entry: LockEntry, skill: SourceSkill | None = None) -> Command:
    return Command("update", entry.name, "--follow", (skill.folder or ".") if skill else "NEW-NAME")


def order_renames_first(upstreams: Sequence[tuple[LockEntry, T]]) -> list[tuple[LockEntry, T]]:
    """Sort the updates so that a renamed skill frees its old name before another skill takes that name.

    Skills that swap names keep their order.
    """
    new_names = {
        entry.id: found.skill.name
        for entry, found in upstreams
        if isinstance(found, Candidate) and found.skill.name != entry.upstream_name
    }
    waiting = [pair for pair in upstreams if pair[0].id in new_names]
    ordered = []
    while waiting:
        held = {entry.name for entry, _ in waiting}
        ready = {entry.id for entry, _ in waiting if new_names[entry.id] not in held} or new_names.keys()
        ordered += [pair for pair in waiting if pair[0].id in ready]
        waiting = [pair for pair in waiting if pair[0].id not in ready]
    return [*ordered, *(pair for pair in upstreams if pair[0].id not in new_names)]


def find_unedited_twin(project: Project, candidate: Candidate) -> InstalledSkill | None:
    """Return the unedited skill that was already installed from the candidate's folder under its new name, or None.

    After a rename that the source didn't announce, `sync` and `install --all` install the skill a second time under the
    new name. The first installation, which has the user's edits, may replace that twin.
    """
    skill = candidate.skill
    for entry in project.lock.values():
        has_its_name = entry.name == entry.upstream_name == skill.name
        is_from_there = entry.upstream_folder == skill.folder and entry.origin.is_same_place(candidate.snapshot.origin)
        if has_its_name and is_from_there and not candidate.may_have_taken_name(entry):
            twin = inspect_installed(project, entry)
            return None if twin.is_edited or is_link(twin.folder) else twin
    return None


def make_removal_steps(installed: InstalledSkill) -> list[Step]:
    """Return the steps that delete a skill. It is backed up, since it may hold files that no source has."""
    if not installed.folder.is_dir():
        return []
    home = ids.find_home(installed.folder, installed.entry.id)
    return [delete_folder(installed.folder, installed.contents, backup=True, prune_to=home)]
