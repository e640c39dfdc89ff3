"""Asking installed skills' sources what they have now."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.progress import in_parallel
from skillkit.install.planner import Candidate
from skillkit.project.lock import Locked
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.sources.choose import without_lone_collisions
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.offer import Snapshot, SourceSkill

T = TypeVar("T")


def per_source(entries: Iterable[Locked], work: Callable[[Locked], T]) -> list[tuple[Locked, T | SkillkitError]]:
    """Do `work` for each entry: different sources side by side, and one source's skills in turn, so that it is
    fetched once. A catalogue's skills are separate downloads, which run side by side after its index is in."""

    def attempt(entry: Locked) -> tuple[Locked, T | SkillkitError]:
        try:
            return entry, work(entry)
        except SkillkitError as error:
            return entry, error

    def attempt_all(group: list[Locked]) -> list[tuple[Locked, T | SkillkitError]]:
        if group[0].origin.kind is SourceKind.CATALOGUE:
            return [attempt(group[0]), *in_parallel(attempt, group[1:])]
        return [attempt(entry) for entry in group]

    groups: dict[str, list[Locked]] = {}
    for entry in entries:
        groups.setdefault(entry.origin.location, []).append(entry)
    results = [result for group in in_parallel(attempt_all, list(groups.values())) for result in group]
    return sorted(results, key=lambda result: result[0].id)


def newest_allowed(project: Project, fetcher: Fetcher, entry: Locked, version_range: str | None = None) -> Candidate:
    """What `update` would install. `version_range` takes the place of the locked range or ref."""
    origin = replace(entry.origin, ref=None) if version_range else entry.origin
    version_range = version_range or entry.range
    snapshot = fetcher.reopen(origin, version_range)
    offers = snapshot.named(entry.upstream_name)
    if not offers and origin.path:  # The user pointed at a folder that the skill has since left.
        snapshot = fetcher.reopen(replace(origin, path=""), version_range)
        offers = [each for each in snapshot.named(entry.upstream_name) if not _is_our_copy(project, entry, each)]
    if not offers:
        message = f"{entry.id} is no longer in {entry.origin}, so it was kept as it is"
        raise SkillkitError(message, f"drop it with `skillkit remove {entry.name}`", code=ErrorCode.GONE_UPSTREAM)
    at_same_id = [offer for offer in offers if offer.id == entry.upstream_id]
    sound = [offer for offer in offers if not offer.problem]
    return Candidate(without_lone_collisions(at_same_id or sound or offers)[0], snapshot, version_range)


def _is_our_copy(project: Project, entry: Locked, offer: SourceSkill) -> bool:
    folder = paths.real(project.root / entry.origin.location / offer.where)
    return entry.origin.kind is SourceKind.FOLDER and folder == paths.real(project.folder_of(entry.id))


def is_current(entry: Locked, candidate: Candidate) -> bool:
    """Whether upstream has the locked content at the locked id. A catalogue's digest tells without a download."""
    offer = candidate.offer
    if offer.problem or offer.id != entry.upstream_id:
        return False
    return offer.pin == entry.pin or offer.downloaded().tree.digest == entry.digest


def not_installed(project: Project, snapshot: Snapshot) -> list[str]:
    have = {entry.upstream_name for entry in project.lock.values() if entry.origin.is_same_source(snapshot.origin)}
    return [offer.id for offer in snapshot.offers if offer.name not in have and not offer.problem]
