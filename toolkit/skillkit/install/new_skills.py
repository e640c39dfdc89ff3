"""Telling the user of the skills that a source has gained since they last installed or updated from it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from skillkit.base.errors import SkillkitError
from skillkit.base.text import join_truncated
from skillkit.install.candidate import Candidate
from skillkit.project.lock import LockEntry
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.source import Snapshot

_MOST_SHOWN = 20


def remember_skills(fetcher: Fetcher, snapshot: Snapshot) -> None:
    """Store the names of the source's skills in the cache, so that the next update can tell which are new."""
    fetcher.cache.put_names(_make_cache_key(fetcher, snapshot), _list_names(snapshot))


def describe_new_skills(
    fetcher: Fetcher, upstreams: Iterable[tuple[LockEntry, Candidate]], arriving: Collection[str]
) -> Iterator[str]:
    """Yield a note for each source that has gained skills. `arriving` names skills that are being installed anyway.

    If it is unknown which skills a source had before, the note lists those that are not installed. Each source's
    skill names are then stored in the cache, so a skill is reported as new only once.
    """
    changed_sources, taken = {}, {*arriving}
    for entry, candidate in upstreams:
        taken.add(candidate.skill.name)
        if candidate.skill.contents or candidate.snapshot.pin != entry.pin:
            changed_sources[candidate.snapshot.origin] = entry, candidate.snapshot
    for origin, (entry, snapshot) in changed_sources.items():
        source = fetcher.get_source(origin)
        have = taken | {each.upstream_name for each in fetcher.project.lock.values() if source.is_same_as(each.origin)}
        others = [skill for skill in snapshot.skills if skill.name not in have and not skill.problem]
        known = _recall_names(fetcher, entry, snapshot) if others else set()
        new = snapshot.describe([skill for skill in others if skill.name not in (known or ())])
        remember_skills(fetcher, snapshot)
        if shown := dict.fromkeys(skill.id for skill in new if not skill.is_internal):
            what = "also" if known is None else "new"
            yield f"{what} in {origin}, and not installed: {join_truncated(shown, _MOST_SHOWN)}"


def _recall_names(fetcher: Fetcher, entry: LockEntry, snapshot: Snapshot) -> set[str] | None:
    """Return the names of the skills that the source had last time, or None if they are unknown.

    They come from the cache, or else from the pinned version.
    """
    remembered = fetcher.cache.get_names(_make_cache_key(fetcher, snapshot))
    if remembered is not None:
        return remembered
    with suppress(SkillkitError):  # The source may have lost the pinned version, which is no reason to stop.
        if earlier := fetcher.get_source(entry.origin).open_pin(entry.pin):
            return _list_names(earlier)
    return None


def _list_names(snapshot: Snapshot) -> set[str]:
    return {skill.name for skill in snapshot.skills}


def _make_cache_key(fetcher: Fetcher, snapshot: Snapshot) -> str:
    return "\0".join((os.fspath(fetcher.project.root), snapshot.origin.location, snapshot.origin.path))
