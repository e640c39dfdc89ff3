"""Bringing along the skills that arriving skills need."""

from collections.abc import Iterable
from dataclasses import replace

from skillkit.base.errors import SkillkitError
from skillkit.install.planner import Candidate, InstallPlanner
from skillkit.project.origin import SourceKind
from skillkit.skill import ids
from skillkit.sources.fetcher import Fetcher


def add_required(planner: InstallPlanner, candidates: Iterable[Candidate]) -> None:
    """Plan what `candidates` need from their own sources, and what that needs in turn. A skill that is there stays."""
    entries = (*planner.project.lock.values(), *planner.plan.locked.values())
    present = {entry.upstream_name for entry in entries if entry}
    present |= {ids.name_of(outcome.id) for outcome in planner.plan.outcomes}
    queue = list(candidates)
    for candidate in queue:
        for name in candidate.offer.requires:
            if name in present or planner.names_in_use.holder_of(name):
                continue
            present.add(name)
            try:
                if needed := _find(planner.fetcher, candidate, name):
                    planner.add(needed, needed.offer.id, f"required by {candidate.offer.name}")
                    queue.append(needed)
                else:
                    planner.plan.warnings.append(f"{candidate.offer.id} requires {name}, which is not in its source")
            except SkillkitError as error:
                planner.plan.refuse(name, name, error)


def _find(fetcher: Fetcher, candidate: Candidate, name: str) -> Candidate | None:
    snapshot, origin = candidate.snapshot, candidate.snapshot.origin
    # A range chooses a git source's revision. Elsewhere it is one skill's version, and no concern of the others.
    version_range = candidate.range if origin.kind is SourceKind.GIT else None
    if version_range != candidate.range or (origin.path and not snapshot.named(name)):
        snapshot = fetcher.reopen(replace(origin, path=""), version_range)
    offers = snapshot.named(name)
    return Candidate(offers[0].downloaded(), snapshot, version_range) if offers else None
