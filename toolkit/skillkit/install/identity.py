"""Which of a source's skills an installed one is: the one in the same folder, or the one that moved from there.

A namesake is another skill of the same name. It is never taken for an update.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.install.candidate import Candidate
from skillkit.install.original import locked_skill_md
from skillkit.project.drift import inspect
from skillkit.project.lock import Locked
from skillkit.skill.document import SKILL_MD, Document, parse_document, read_document
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill, without_copies
from skillkit.sources.source import Snapshot

_SHARE_OF_WORDS = 0.4


def candidate_for(fetcher: Fetcher, snapshot: Snapshot, skill: SourceSkill) -> Candidate:
    """A loaded skill, with the namesakes that the lock must remember."""
    snapshot = snapshot.snapshot_of(skill)
    same_name = fetcher.whole(snapshot).near(skill.folder).named(skill.name)
    others = [other for other in same_name if other.folder != skill.folder]
    return Candidate(skill, snapshot, tuple(other.folder for other in _not_installed_copies(fetcher, snapshot, others)))


def find_upstream(fetcher: Fetcher, entry: Locked, snapshot: Snapshot) -> tuple[Snapshot, SourceSkill]:
    """The listed skill that `entry` is in `snapshot`, or else in the rest of that source."""
    if entry.upstream_folder is None:
        entry = _with_folder(fetcher, entry, snapshot)
    for skill in snapshot.named(entry.upstream_name):
        if skill.folder == entry.upstream_folder:
            return snapshot, skill

    whole = fetcher.whole(snapshot)
    near = whole.near(entry.upstream_folder or "")
    for folder, error in near.unsearched.items():
        if paths.is_within(entry.upstream_folder or "", folder):
            raise error
    same_name = _not_installed_copies(fetcher, whole, whole.named(entry.upstream_name))
    moved = _moved_skill(fetcher, entry, whole, same_name, {skill.folder for skill in near.named(entry.upstream_name)})
    if moved is None:
        raise _gone(entry, same_name)
    if paths.is_within(moved.folder, snapshot.origin.path):
        return snapshot, moved
    fetcher.admit(whole.origin)
    return whole, moved


def is_in_same_folder(fetcher: Fetcher, entry: Locked, candidate: Candidate) -> bool:
    """Whether the candidate is plainly a version of the installed skill. Nothing is fetched to find out."""
    skill, source = candidate.skill, fetcher.source_of(candidate.snapshot.origin)
    return (
        (entry.upstream_name, entry.upstream_folder) == (skill.name, skill.folder)
        and source.provides_updates_for(entry, skill)
        and source.shares_root_with(entry.origin)
    )


def is_update_of(fetcher: Fetcher, entry: Locked, candidate: Candidate) -> bool:
    """Whether the candidate is a version of the installed skill, which may have moved."""
    skill, snapshot = candidate.skill, candidate.snapshot
    source = fetcher.source_of(snapshot.origin)
    if entry.upstream_name != skill.name or not source.provides_updates_for(entry, skill):
        return False
    if is_in_same_folder(fetcher, entry, candidate):
        return True
    origin = replace(snapshot.origin, path=entry.origin.path) if source.shares_root_with(entry.origin) else entry.origin
    try:
        found_in, found = find_upstream(fetcher, entry, fetcher.reopen(origin, snapshot.range).at_tag(snapshot.tag))
    except SkillkitError:
        return skill.tree.digest == entry.digest
    # The same folder may have been reached by another way, and identical copies count as one skill.
    return found_in.load([found])[0].tree.digest == skill.tree.digest


def _moved_skill(
    fetcher: Fetcher, entry: Locked, whole: Snapshot, same_name: Sequence[SourceSkill], near: Collection[str]
) -> SourceSkill | None:
    """The skill that `entry` has become, now that its folder is gone. None if that is in doubt.

    The lock knows only the namesakes that were `near`, so a folder in another submodule may not be new at all.
    """
    folders = {skill.folder for skill in same_name}
    # If a namesake's folder is gone too, a new folder may be that one's.
    if entry.upstream_folder is not None and folders.issuperset(entry.namesakes):
        unknown = set(near) - set(entry.namesakes)
        new = without_copies(whole.load([skill for skill in same_name if skill.folder in unknown]))
        if len(new) == 1 and (new[0].problem or _resembles(fetcher, entry, new[0])):
            return new[0]
    identical = without_copies(skill for skill in whole.load(same_name) if skill.tree.digest == entry.digest)
    return identical[0] if identical else None


def _resembles(fetcher: Fetcher, entry: Locked, skill: SourceSkill) -> bool:
    """Whether a skill has the installed one's description, or a fair share of its words.

    One commit may delete a skill and add an unrelated one of its name, which otherwise looks just like a move.
    """
    if entry.files[SKILL_MD].same_content(skill.tree[SKILL_MD]):
        return True
    known = locked_skill_md(fetcher, entry) or inspect(fetcher.project, entry).contents.tree.get(SKILL_MD)
    if known is None:
        return False
    old, new = parse_document(known), read_document(skill.tree)
    old_words, new_words = _words_of(old), _words_of(new)
    is_similar = len(old_words & new_words) >= _SHARE_OF_WORDS * len(old_words | new_words)
    return old.description == new.description or is_similar


def _words_of(document: Document) -> set[str]:
    return set(re.findall(r"\w+", f"{document.description} {document.body}".casefold()))


def _with_folder(fetcher: Fetcher, entry: Locked, snapshot: Snapshot) -> Locked:
    """Work out the folder that an early lock doesn't give."""
    with suppress(SkillkitError):
        pinned = fetcher.source_of(replace(entry.origin, path="")).load_locked(entry)
        for skill in without_copies(each for each in pinned if paths.is_within(each.folder, entry.origin.path)):
            if skill.tree.digest == entry.digest:
                namesakes = tuple(other.folder for other in pinned if other.folder != skill.folder)
                return replace(entry, upstream_folder=skill.folder, namesakes=namesakes)
    # The pin can't be had. Such a lock points at the skill's own folder if it had a namesake when it was installed.
    listed = _not_installed_copies(fetcher, snapshot, snapshot.named(entry.upstream_name))
    skills = without_copies(snapshot.load(listed))
    at_same_id = [skill for skill in skills if skill.id == entry.upstream_id] or skills
    return replace(entry, upstream_folder=at_same_id[0].folder) if len(at_same_id) == 1 else entry


def _not_installed_copies(fetcher: Fetcher, snapshot: Snapshot, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
    """A project that installs from a folder of its own would otherwise find its installed copies in the source."""
    project = fetcher.project
    if not skills or snapshot.path_of(skills[0]) is None:
        return list(skills)
    installed = {
        paths.real(project.folder_of(each.id)) for each in project.lock.values() if each.name == skills[0].name
    }
    return [skill for skill in skills if not installed or snapshot.path_of(skill) not in installed]


def _gone(entry: Locked, same_name: Sequence[SourceSkill]) -> SkillkitError:
    hint = f"drop it with `skillkit remove {entry.name}`"
    if not same_name:
        message = f"{entry.id} is no longer in {entry.origin}, so it was kept as it is"
        return SkillkitError(message, hint, code=ErrorCode.GONE_UPSTREAM)
    import shlex

    folders = [skill.folder or "." for skill in same_name]
    place = f" at {entry.upstream_folder}" if entry.upstream_folder else ""
    message = (
        f"{entry.id} is no longer in {entry.origin}{place}, so it was kept as it is: "
        f"what has its name in {join_truncated(folders)} may be another skill"
    )
    follow = f"skillkit update {entry.name} --follow {shlex.quote(folders[0])}"
    return SkillkitError(message, f"if it is the same, run `{follow}`; or {hint}", code=ErrorCode.GONE_UPSTREAM)
