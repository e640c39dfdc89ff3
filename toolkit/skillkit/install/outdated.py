"""`skillkit outdated`: the newer versions of installed skills. It writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import SkillkitError
from skillkit.base.tree import shorten_pin
from skillkit.install.by_source import select_by_source
from skillkit.install.candidate import Candidate, describe_locked_version
from skillkit.install.upstream import fetch_newest_allowed, run_per_source
from skillkit.project.lock import LockEntry
from skillkit.project.nested import report_nested_projects
from skillkit.project.project import Project
from skillkit.sources.fetcher import Fetcher, SourceAccess


@dataclass(frozen=True, slots=True)
class OutdatedRow:
    """One row of `outdated`.

    `wanted` is the newest version that the locked range or ref allows. `tags` holds those of `current`, `wanted` and
    `latest` that are git tags.
    """

    id: str
    current: str
    wanted: str | None = None
    latest: str | None = None
    is_outdated: bool = False
    deprecated: str | None = None
    error: SkillkitError | None = None
    tags: frozenset[str] = frozenset()


def list_outdated(
    project: Project, words: Sequence[str], access: SourceAccess, sources: Sequence[str] = ()
) -> list[OutdatedRow]:
    """Return the installed, the newest allowed and the latest version of each named skill."""
    fetcher = Fetcher(project, replace(access, read_only=True))
    entries = select_by_source(project, words, sources)
    if not words:
        report_nested_projects(project)
    upstreams = run_per_source(fetcher, entries, lambda entry: fetch_newest_allowed(fetcher, entry))
    return [compare_versions(entry, candidate) for entry, candidate in upstreams]


def compare_versions(entry: LockEntry, candidate: Candidate | SkillkitError) -> OutdatedRow:
    """Return the row of `outdated` for one skill.

    The skill is outdated only if an update would change it, so a new tag alone doesn't count.
    """
    if isinstance(candidate, SkillkitError):
        return OutdatedRow(entry.id, describe_locked_version(entry), error=candidate)
    skill, current = candidate.skill, describe_locked_version(entry)
    is_moved = entry.follows_category and entry.upstream_id != skill.id
    would_change = is_moved or not candidate.has_locked_files(entry)
    wanted = candidate.label
    if would_change and wanted == current:
        wanted += f"+{shorten_pin(candidate.pin)}"
    elif not would_change and candidate.snapshot.tag == entry.tag:
        wanted = current
    newest = candidate.snapshot.find_newest_version(skill)
    tags = {entry.tag} if entry.tag else set()
    if candidate.snapshot.tag:
        tags.add(wanted)
    if newest and not candidate.snapshot.keeps_releases:
        tags.add(newest)
    is_outdated = would_change and not candidate.is_lower_than(entry)
    return OutdatedRow(entry.id, current, wanted, newest or wanted, is_outdated, skill.deprecated, tags=frozenset(tags))
