"""`skillkit outdated`: the newer versions of installed skills. It writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import SkillkitError
from skillkit.install.planner import Candidate, is_downgrade, label
from skillkit.install.upstream import is_current, newest_allowed, per_source
from skillkit.project.lock import Locked
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.fetcher import Access, Fetcher


@dataclass(frozen=True, slots=True)
class Versions:
    """`wanted` is the newest version that the locked range or ref allows."""

    id: str
    current: str
    wanted: str | None = None
    latest: str | None = None
    is_outdated: bool = False
    deprecated: str | None = None
    error: SkillkitError | None = None


def outdated(project: Project, words: Sequence[str], access: Access) -> list[Versions]:
    fetcher = Fetcher(project, replace(access, read_only=True))
    results = per_source(
        select_installed(project, words), lambda each: _versions(each, newest_allowed(project, fetcher, each))
    )
    return [
        Versions(entry.id, label(entry.tag, entry.version, entry.pin), error=each)
        if isinstance(each, SkillkitError)
        else each
        for entry, each in results
    ]


def _versions(entry: Locked, candidate: Candidate) -> Versions:
    if candidate.offer.pin != entry.pin and not candidate.offer.version:
        candidate = replace(candidate, offer=candidate.offer.downloaded())
    offer, snapshot = candidate.offer, candidate.snapshot
    if offer.problem:
        raise offer.problem
    current = label(entry.tag, entry.version, entry.pin)
    is_same = entry.tag == snapshot.tag and (offer.version in (None, entry.version)) and is_current(entry, candidate)
    wanted = current if is_same else candidate.label
    if wanted == current and not is_same:
        wanted += f"+{label(None, None, snapshot.pin_of(offer))}"
    follows_tags = snapshot.origin.kind is SourceKind.GIT and bool(snapshot.tag or not offer.version)
    latest = (snapshot.newest_tag if follows_tags else offer.newest) or wanted
    return Versions(
        entry.id, current, wanted, latest, not is_same and not is_downgrade(entry, candidate), offer.deprecated
    )
