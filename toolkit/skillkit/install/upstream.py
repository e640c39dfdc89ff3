"""Asking installed skills' sources what they have now."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.progress import map_in_parallel
from skillkit.base.text import join_truncated
from skillkit.install.candidate import Candidate
from skillkit.install.identity import find_upstream, make_candidate
from skillkit.install.original import find_locked_skill_md
from skillkit.project.checkout import open_checkout
from skillkit.project.drift import is_missing
from skillkit.project.lock import LockEntry
from skillkit.skill.document import parse_document
from skillkit.sources.choose_skills import find_matching_skills
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.skill import SourceSkill, describe_skill, drop_duplicates
from skillkit.sources.source import Snapshot

T = TypeVar("T")


def run_per_source(
    fetcher: Fetcher, entries: Iterable[LockEntry], work: Callable[[LockEntry], T]
) -> list[tuple[LockEntry, T | SkillkitError]]:
    """Run `work` for each entry, and return each entry with its result or error, sorted by id.

    Different sources are handled in parallel. The skills of one source are handled one after another, so that the
    source is fetched once. A catalogue is the exception: after its first skill, the others are downloaded in parallel.
    """

    def attempt(entry: LockEntry) -> tuple[LockEntry, T | SkillkitError]:
        try:
            return entry, work(entry)
        except SkillkitError as error:
            return entry, error

    def attempt_all(group: list[LockEntry]) -> list[tuple[LockEntry, T | SkillkitError]]:
        if fetcher.get_source(group[0].origin).downloads_each_skill:
            # The first skill fetches the catalogue's index, which the others then share.
            return [attempt(group[0]), *map_in_parallel(attempt, group[1:])]
        return [attempt(entry) for entry in group]

    groups: dict[str, list[LockEntry]] = {}
    for entry in entries:
        groups.setdefault(entry.origin.location, []).append(entry)
        fetcher.get_source(entry.origin).expect(entry)
    results = [result for group in map_in_parallel(attempt_all, list(groups.values())) for result in group]
    return sorted(results, key=lambda result: result[0].id)


def open_upstream(fetcher: Fetcher, entry: LockEntry, version_range: str | None = None) -> Snapshot:
    """Open a skill's source at the newest version that its lock entry allows.

    If `version_range` is given, it is used instead of the lock entry's range or ref.
    """
    if version_range:
        snapshot = fetcher.reopen(replace(entry.origin, ref=None), version_range)
    else:
        snapshot = fetcher.reopen(entry.origin, entry.range)
    return snapshot.resolve_update(entry, may_change_series=bool(version_range))


def fetch_newest_allowed(fetcher: Fetcher, entry: LockEntry, version_range: str | None = None) -> Candidate:
    """Return the version that `update` would install.

    Its files are loaded, unless the pins show that nothing has changed.
    """
    snapshot = open_upstream(fetcher, entry, version_range)
    if unchanged := _describe_if_unchanged(fetcher, entry, snapshot):
        for origin in entry.submodules:
            fetcher.admit(origin)
        return Candidate(unchanged, snapshot, entry.namesakes)
    snapshot, listed = find_upstream(fetcher, entry, snapshot)
    return _load_candidate(fetcher, snapshot, listed)


def fetch_followed_skill(fetcher: Fetcher, entry: LockEntry, word: str, version_range: str | None = None) -> Candidate:
    """Return the candidate that the user named with `update --follow`, as the installed skill's new version.

    `word` is the candidate's folder, id or name in the source.
    """
    snapshot = fetcher.open_whole_source(open_upstream(fetcher, entry, version_range))
    fetcher.admit(snapshot.origin)
    skills = drop_duplicates(snapshot.load(find_matching_skills(snapshot, [word])))
    if len(skills) > 1:
        message = (
            f"{word} matches several skills in {snapshot.origin}: {join_truncated(skill.folder for skill in skills)}"
        )
        raise SkillkitError(message, "give --follow one of those folders", code=ErrorCode.AMBIGUOUS)
    return _load_candidate(fetcher, snapshot, skills[0])


def _load_candidate(fetcher: Fetcher, snapshot: Snapshot, listed: SourceSkill) -> Candidate:
    [skill] = snapshot.load([listed])
    if skill.problem:
        raise skill.problem
    return make_candidate(fetcher, snapshot, skill)


def _describe_if_unchanged(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> SourceSkill | None:
    """Return a description of the source's skill without fetching its files, if it is unchanged since it was locked.

    The locked version must be installed, though it may have local edits. The details come from the locked SKILL.md.
    Return None if the files have to be fetched after all.
    """
    listed = snapshot.find_unchanged(entry) if entry.upstream_folder is not None else None
    # The SKILL.md of a skill that was adopted need not be upstream's, even where nobody edited it.
    if listed is None or entry.adoption or is_missing(fetcher.project, entry):
        return None
    if open_checkout(fetcher.project).is_pending(entry):
        return None
    # A catalogue keeps a renamed skill's releases under the old name, so an unchanged pin doesn't rule out a rename.
    if snapshot.keeps_releases and any(each.succeeds(entry) for each in snapshot.find_renamed(entry.upstream_name)):
        return None
    skill_md = find_locked_skill_md(fetcher, entry)
    if skill_md is None:
        return None
    skill = describe_skill(listed.id, listed.folder, parse_document(skill_md))
    # If `license` points to a file, the policy can be checked only with the skill's files.
    if not all(each.allows_license(skill.license) or entry.outside_licence for each in fetcher.project.policies):
        return None
    skill = replace(skill, version=entry.version or skill.version, outside_licence=entry.outside_licence)
    # A catalogue's index also knows if a later version deprecated the skill.
    deprecated = listed.deprecated if snapshot.keeps_releases else skill.deprecated
    successor = listed.replaced_by if snapshot.keeps_releases else skill.replaced_by
    return replace(skill, deprecated=deprecated, replaced_by=successor, pin=listed.pin, submodules=entry.submodules)
