"""Bringing along the skills that arriving skills need."""

from collections.abc import Iterable
from dataclasses import replace

from skillkit.base.errors import SkillkitError
from skillkit.install.planner import Arrival, Planner
from skillkit.project.origin import SourceKind
from skillkit.skill import ids
from skillkit.sources.fetcher import Fetcher


def add_required(planner: Planner, arrivals: Iterable[Arrival]) -> None:
    """Plan what `arrivals` need from their own sources, and what that needs in turn. A skill that is there stays."""
    entries = (*planner.project.lock.values(), *planner.plan.locked.values())
    present = {entry.upstream_name for entry in entries if entry}
    present |= {ids.name_of(outcome.id) for outcome in planner.plan.outcomes}
    queue = list(arrivals)
    for arrival in queue:
        for name in arrival.offer.requires:
            if name in present or planner.vacancies.holder_of(name):
                continue
            present.add(name)
            try:
                if needed := _find(planner.fetcher, arrival, name):
                    planner.add(needed, needed.offer.id, f"required by {arrival.offer.name}")
                    queue.append(needed)
                else:
                    planner.plan.warnings.append(f"{arrival.offer.id} requires {name}, which is not in its source")
            except SkillkitError as error:
                planner.plan.refuse(name, name, error)


def _find(fetcher: Fetcher, arrival: Arrival, name: str) -> Arrival | None:
    snapshot, origin = arrival.snapshot, arrival.snapshot.origin
    # A range chooses a git source's revision. Elsewhere it is one skill's version, and no concern of the others.
    version_range = arrival.range if origin.kind is SourceKind.GIT else None
    if version_range != arrival.range or (origin.path and not snapshot.named(name)):
        snapshot = fetcher.reopen(replace(origin, path=""), version_range)
    offers = snapshot.named(name)
    return Arrival(offers[0].downloaded(), snapshot, version_range) if offers else None
