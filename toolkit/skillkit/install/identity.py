"""Finding an installed skill in its source, where it may be in the same folder, or have been moved or renamed.

A namesake is another skill with the same name. It is never mistaken for a new version of the installed skill.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.git.sparse import is_checked_out
from skillkit.install.candidate import Candidate
from skillkit.install.likeness import guess_successor, is_newly_renamed, resembles
from skillkit.install.renames import (
    add_previous_owners,
    find_renamed_skill,
    find_skill_before_rename,
    is_name_not_given_up_yet,
    make_follow_command,
)
from skillkit.project.checkout import open_checkout
from skillkit.project.lock import LockEntry
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill, drop_duplicates
from skillkit.sources.source import Snapshot


class GoneError(SkillkitError):
    """A source no longer has an installed skill.

    `has_successor` says that the source has another skill which may be this skill under a new name.
    """

    code = ErrorCode.GONE_UPSTREAM
    has_successor = False


def make_candidate(fetcher: Fetcher, snapshot: Snapshot, skill: SourceSkill) -> Candidate:
    """Return a candidate for a loaded skill, which also lists the source's other skills that have or had its name.

    The lock remembers those skills, so that a later update doesn't mistake one of them for this skill.
    """
    snapshot = snapshot.get_skill_snapshot(skill)
    near = fetcher.open_whole_source(snapshot).narrow(skill.folder)
    others = [other for other in near.find_named(skill.name) if other.folder != skill.folder]
    namesakes = tuple(other.folder for other in _drop_installed_copies(fetcher, snapshot, others))
    # A renamed skill that is outside the version range may be a later version of this very skill, so it doesn't count.
    previous_owners_of_name = tuple(other for other in near.find_renamed(skill.name) if not other.problem)
    return Candidate(skill, snapshot, namesakes, previous_owners_of_name)


def find_upstream(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> tuple[Snapshot, SourceSkill]:
    """Find an installed skill in its source, and return the snapshot that holds it and the skill as listed there.

    `snapshot` may cover only one folder of the source. The whole source is searched if the skill has left that folder.
    """
    whole = fetcher.open_whole_source(snapshot)
    if entry.upstream_folder is None:
        entry = _add_upstream_folder(fetcher, entry, snapshot)
        entry = add_previous_owners(fetcher, entry, whole.narrow(entry.upstream_folder or ""))
    near = whole.narrow(entry.upstream_folder or "")
    # A rename comes first, since a new skill may have taken the old name and folder.
    claims = _drop_installed_copies(fetcher, near, near.find_renamed(entry.upstream_name))
    found = find_renamed_skill(fetcher, entry, near, claims) or find_skill_before_rename(fetcher, entry, near)
    if found is None:
        in_place = (
            skill for skill in snapshot.find_named(entry.upstream_name) if skill.folder == entry.upstream_folder
        )
        found = next(in_place, None) or _require_moved_skill(fetcher, entry, whole, near)
        if _would_mix_two_skills(fetcher, entry, snapshot, found):
            message = f"{entry.id} was kept as it is: another skill in {entry.origin} was renamed to {found.name}"
            raise _make_error_with_choices(entry, message, found)
        if is_name_not_given_up_yet(entry, near) and _may_have_edits(fetcher, entry):
            message = f"{entry.id} was kept as it is: in {near.tag} of {entry.origin}, another skill has that name"
            raise _make_error_with_choices(entry, message, found)
    if paths.is_within(found.folder, snapshot.origin.path):
        return snapshot, found
    fetcher.admit(whole.origin)
    return whole, found


def is_in_same_folder(fetcher: Fetcher, entry: LockEntry, candidate: Candidate) -> bool:
    """Return whether the candidate has the installed skill's source, folder and name. This fetches nothing."""
    skill, source = candidate.skill, fetcher.get_source(candidate.snapshot.origin)
    return (
        (entry.upstream_name, entry.upstream_folder) == (skill.name, skill.folder)
        and source.provides_update(entry, skill)
        and source.shares_root_with(entry.origin)
        and not candidate.may_have_taken_name(entry)
    )


def is_version_of_installed(fetcher: Fetcher, entry: LockEntry, candidate: Candidate) -> bool:
    """Return whether the candidate is a version of the installed skill, which may have been moved or renamed."""
    skill, snapshot = candidate.skill, candidate.snapshot
    source = fetcher.get_source(snapshot.origin)
    has_its_name = entry.upstream_name == skill.name or skill.succeeds(entry)
    if not has_its_name or not source.provides_update(entry, skill):
        return False
    if is_in_same_folder(fetcher, entry, candidate):
        return not _would_mix_two_skills(fetcher, entry, snapshot, skill)
    origin = replace(snapshot.origin, path=entry.origin.path) if source.shares_root_with(entry.origin) else entry.origin
    try:
        found_in, found = find_upstream(fetcher, entry, fetcher.reopen(origin, snapshot.range).open_tag(snapshot.tag))
    except SkillkitError:
        return skill.tree.digest == entry.digest
    # Files are compared, since two addresses may lead to one folder, and identical copies count as one skill.
    return found_in.load([found])[0].tree.digest == skill.tree.digest


def _would_mix_two_skills(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot, listed: SourceSkill) -> bool:
    """Return whether an update would merge the user's edits into an unrelated skill.

    That happens if upstream deleted the installed skill, and renamed another skill to its name.
    """
    # A skill without `renamed-from` was not renamed. But a catalogue's index may leave that field out, so a skill from
    # a catalogue has to be loaded to find out.
    if not listed.renamed_from and not snapshot.keeps_releases:
        return False
    if not _may_have_edits(fetcher, entry):
        return False
    [skill] = [listed] if listed.contents else snapshot.load([listed])
    return not skill.problem and is_newly_renamed(fetcher, entry, skill) and not resembles(fetcher, entry, skill)


def _may_have_edits(fetcher: Fetcher, entry: LockEntry) -> bool:
    """Return whether a skill has edits, or can't be compared because git has not checked it out."""
    project = fetcher.project
    return not is_checked_out(project.get_folder(entry.id)) or open_checkout(project).inspect(entry).is_edited


def _require_moved_skill(fetcher: Fetcher, entry: LockEntry, whole: Snapshot, near: Snapshot) -> SourceSkill:
    """Return an installed skill at its new folder in the source, or raise an error that says why it can't be found."""
    for folder, error in near.unsearched.items():
        if paths.is_within(entry.upstream_folder or "", folder):
            raise error
    same_name = _drop_installed_copies(fetcher, whole, whole.find_named(entry.upstream_name))
    moved = _pick_moved_skill(
        fetcher, entry, whole, same_name, {skill.folder for skill in near.find_named(entry.upstream_name)}
    )
    if moved:
        return moved
    if same_name:
        raise _make_doubt_error(entry, same_name)
    others = _drop_installed_copies(fetcher, near, near.skills)
    raise _make_gone_error(entry, near.tag, guess_successor(fetcher, entry, near, others))


def _pick_moved_skill(
    fetcher: Fetcher, entry: LockEntry, whole: Snapshot, same_name: Sequence[SourceSkill], near: Collection[str]
) -> SourceSkill | None:
    """Return the skill in `same_name` that is the installed skill in a new folder, or None if that is in doubt.

    `near` has the folders of those skills that lie in the part of the source which was searched at installation. Such a
    folder is new unless the lock lists it as a namesake. Any other folder, such as one in another submodule, may have
    existed all along, so it counts only if its files are the locked ones.
    """
    folders = {skill.folder for skill in same_name}
    # If a namesake's folder is gone too, a new folder may belong to that namesake.
    if entry.upstream_folder is not None and folders.issuperset(entry.namesakes):
        unknown = set(near) - set(entry.namesakes)
        new = drop_duplicates(whole.load([skill for skill in same_name if skill.folder in unknown]))
        if len(new) == 1 and (new[0].problem or resembles(fetcher, entry, new[0])):
            return new[0]
    identical = drop_duplicates(skill for skill in whole.load(same_name) if skill.tree.digest == entry.digest)
    return identical[0] if identical else None


def _add_upstream_folder(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> LockEntry:
    """Return the entry with `upstream_folder` filled in, which skillkit's first release didn't record."""
    with suppress(SkillkitError):
        pinned = fetcher.get_source(replace(entry.origin, path="")).load_locked(entry)
        for skill in drop_duplicates(each for each in pinned if paths.is_within(each.folder, entry.origin.path)):
            if skill.tree.digest == entry.digest:
                namesakes = tuple(other.folder for other in pinned if other.folder != skill.folder)
                return replace(entry, upstream_folder=skill.folder, namesakes=namesakes)
    # The pinned version can't be fetched, so look for the name in `snapshot`. If the skill had a namesake when it was
    # installed, the first release stored the skill's own folder as the origin, so `snapshot` leaves that namesake out.
    listed = _drop_installed_copies(fetcher, snapshot, snapshot.find_named(entry.upstream_name))
    skills = drop_duplicates(snapshot.load(listed))
    at_same_id = [skill for skill in skills if skill.id == entry.upstream_id] or skills
    return replace(entry, upstream_folder=at_same_id[0].folder) if len(at_same_id) == 1 else entry


def _drop_installed_copies(fetcher: Fetcher, snapshot: Snapshot, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
    """Return the skills without those that are this project's installed copies.

    A project that installs from one of its own folders would otherwise find those copies in the source.
    """
    project = fetcher.project
    if not skills or snapshot.find_folder_on_disk(skills[0]) is None:
        return list(skills)
    names = {skill.name for skill in skills}
    installed = {paths.resolve(project.get_folder(each.id)) for each in project.lock.values() if each.name in names}
    return [skill for skill in skills if not installed or snapshot.find_folder_on_disk(skill) not in installed]


def _make_gone_error(entry: LockEntry, tag: str | None, successor: SourceSkill | None) -> GoneError:
    absence = f"is not in {tag} of" if tag else "is no longer in"  # The tag may be older than the skill.
    message = f"{entry.id} {absence} {entry.origin}, so it was kept as it is"
    if successor:
        message += f": it may have been renamed to {successor.id}"
    return _make_error_with_choices(entry, message, successor)


def _make_doubt_error(entry: LockEntry, same_name: Sequence[SourceSkill]) -> GoneError:
    place = f" at {entry.upstream_folder}" if entry.upstream_folder else ""
    message = (
        f"{entry.id} is no longer in {entry.origin}{place}, so it was kept as it is: "
        f"the skill of that name in {join_truncated(skill.folder or '.' for skill in same_name)} may be another skill"
    )
    return _make_error_with_choices(entry, message, same_name[0])


def _make_error_with_choices(entry: LockEntry, message: str, successor: SourceSkill | None) -> GoneError:
    """Return an error whose hint offers to follow the skill or to remove it.

    `--follow` is offered even without a `successor`, since no guess can find a skill that was renamed and rewritten.
    """
    condition = "if it is the same skill" if successor else "if it was renamed"
    follow, remove = make_follow_command(entry, successor), Command("remove", entry.name)
    error = GoneError(message, Hint(f"{condition}, run ", follow, "; or drop it with ", remove))
    error.has_successor = successor is not None
    return error
