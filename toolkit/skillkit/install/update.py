"""`skillkit update`: merge newer upstream versions into installed skills."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import SkillkitError
from skillkit.base.progress import track
from skillkit.base.text import some
from skillkit.install.dependencies import add_required
from skillkit.install.planner import Arrival, Planner, downgrade_error, is_downgrade
from skillkit.install.upstream import newest_allowed, not_installed, per_source
from skillkit.merge.conflicts import OnConflict
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.fetcher import Access, Fetcher
from skillkit.transaction.apply import Review, carry_out
from skillkit.transaction.plan import Action, Plan


@dataclass(frozen=True)
class Request:
    skills: Sequence[str] = ()
    on_conflict: OnConflict = OnConflict.SKIP
    version: str | None = None
    allow_downgrade: bool = False


def update(project: Project, request: Request, access: Access, *, review: Review | None = None) -> Plan:
    fetcher = Fetcher(project, access)
    return carry_out(
        project, lambda current: plan_update(current, fetcher, request), dry_run=access.read_only, review=review
    )


def plan_update(project: Project, fetcher: Fetcher, request: Request) -> Plan:
    planner = Planner(project, fetcher, request.on_conflict)
    has_licence_policy = any(policy.licenses is not None for policy in project.policies)

    def fetch(entry: Locked) -> Arrival:
        arrival = newest_allowed(project, fetcher, entry, request.version)
        is_same = (arrival.offer.pin, arrival.offer.id) == (entry.pin, entry.upstream_id)
        needs_no_download = is_same and not has_licence_policy and project.folder_of(entry.id).is_dir()
        # An index need not give versions, but the same digest means the same version.
        offer = replace(arrival.offer, version=entry.version) if needs_no_download else arrival.offer.downloaded()
        return replace(arrival, offer=offer)

    arrivals, changed = [], []
    for entry, arrival in track(per_source(select_installed(project, request.skills), fetch), "Merging"):
        try:
            if isinstance(arrival, SkillkitError):
                raise arrival
            _plan_one(planner, entry, arrival, request)
            arrivals.append(arrival)
            if planner.plan.outcomes[-1].action is not Action.UNCHANGED and entry.id in planner.plan.locked:
                changed.append(arrival)
        except SkillkitError as error:
            planner.refuse(entry.id, error)
    add_required(planner, changed)
    _mention_other_skills(planner, arrivals)
    return planner.plan


def _plan_one(planner: Planner, entry: Locked, arrival: Arrival, request: Request) -> None:
    if arrival.offer.problem:
        raise arrival.offer.problem
    if is_downgrade(entry, arrival) and not (request.allow_downgrade or request.version):
        raise downgrade_error(entry, arrival)
    if arrival.offer.contents is None:
        planner.keep(entry, arrival)
    else:
        planner.renew(entry, arrival)


def _mention_other_skills(planner: Planner, arrivals: Sequence[Arrival]) -> None:
    planned = {entry.upstream_id for entry in planner.plan.locked.values() if entry}
    for snapshot in {arrival.snapshot.origin: arrival.snapshot for arrival in arrivals}.values():
        if others := [each for each in not_installed(planner.project, snapshot) if each not in planned]:
            planner.plan.notes.append(f"also in {snapshot.origin}, and not installed: {some(others, 20)}")
