"""Choosing installed skills by their source, as `--source` does."""

from collections.abc import Iterable, Sequence

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.address import is_same_source
from skillkit.sources.parse_address import parse_address


def select_by_source(project: Project, words: Sequence[str], sources: Sequence[str]) -> list[LockEntry]:
    """Return the installed skills that `words` name. With `sources`, only those from one of these sources count."""
    entries = select_installed(project, words)
    if not sources:
        return entries
    chosen = {entry.id for source in sources for entry in _select_from_source(project, entries, source)}
    return [entry for entry in entries if entry.id in chosen]


def describe_sources(entries: Iterable[LockEntry]) -> list[str]:
    """Return each source's address for a message, followed by the skills that came from it."""
    groups: dict[Origin, list[str]] = {}
    for entry in entries:
        origin = next((known for known in groups if known.is_same_place(entry.origin)), entry.origin)
        groups.setdefault(origin, []).append(entry.id)
    return [f"{origin.location} ({join_truncated(skill_ids)})" for origin, skill_ids in groups.items()]


def _select_from_source(project: Project, entries: Sequence[LockEntry], typed: str) -> list[LockEntry]:
    """Return the entries that came from the source that the user typed, and raise if there are none."""
    # The spelling that `status` shows is tried first, since it works even for a folder that is gone.
    found = [entry for entry in entries if typed in (entry.origin.location, str(entry.origin))]
    if not found:
        origins = [reading.origin for reading in parse_address(typed, project).readings]
        found = [entry for entry in entries if any(_is_from(project, entry, origin) for origin in origins)]
    if not found:
        locations = sorted({entry.origin.location for entry in entries})
        hint = f"their sources are {join_truncated(locations, 10)}" if locations else Hint("see ", Command("status"))
        message = f"none of the selected skills is from {typed}" if entries else "no skills are installed here"
        raise SkillkitError(message, hint, code=ErrorCode.NOT_INSTALLED)
    return found


def _is_from(project: Project, entry: LockEntry, origin: Origin) -> bool:
    """Return whether a skill came from a source, and from the folder in it that `origin` names."""
    folder = entry.upstream_folder or entry.origin.path
    return is_same_source(project, origin, entry.origin) and paths.is_within(folder, origin.path)
