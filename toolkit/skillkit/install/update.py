"""`skillkit update`: merge newer upstream versions into installed skills."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.agents.link_steps import add_link_steps
from skillkit.base.errors import SkillkitError
from skillkit.base.progress import track
from skillkit.base.text import join_truncated
from skillkit.install.dependencies import add_required
from skillkit.install.planner import Candidate, InstallPlanner, downgrade_error, is_downgrade
from skillkit.install.upstream import newest_allowed, not_installed, per_source
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.sources.fetcher import Access, Fetcher
from skillkit.transaction.apply import apply, locked
from skillkit.transaction.plan import Action, Plan
from skillkit.transaction.reviewer import Reviewer


@dataclass(frozen=True)
class Request:
    skills: Sequence[str] = ()
    on_conflict: OnConflict = OnConflict.SKIP
    version: str | None = None
    allow_downgrade: bool = False


def update(project: Project, request: Request, access: Access, ui: Reviewer) -> Plan:
    fetcher = Fetcher(project, access)
    with locked(project, dry_run=access.read_only) as current:
        plan = plan_update(current, fetcher, request, Choices(request.on_conflict))
        if choices := ui.choose(plan):
            plan = plan_update(current, fetcher, request, choices)
        add_link_steps(current, plan)
        ui.review(plan)
        if not access.read_only:
            apply(current, plan)
    return plan


def plan_update(project: Project, fetcher: Fetcher, request: Request, choices: Choices) -> Plan:
    planner = InstallPlanner(project, fetcher, choices)
    has_licence_policy = any(policy.licenses is not None for policy in project.policies)

    def fetch(entry: Locked) -> Candidate:
        candidate = newest_allowed(project, fetcher, entry, request.version)
        is_same = (candidate.offer.pin, candidate.offer.id) == (entry.pin, entry.upstream_id)
        needs_no_download = is_same and not has_licence_policy and project.folder_of(entry.id).is_dir()
        # An index need not give versions, but the same digest means the same version.
        offer = replace(candidate.offer, version=entry.version) if needs_no_download else candidate.offer.downloaded()
        return replace(candidate, offer=offer)

    candidates, changed = [], []
    for entry, candidate in track(per_source(select_installed(project, request.skills), fetch), "Merging"):
        try:
            if isinstance(candidate, SkillkitError):
                raise candidate
            _plan_one(planner, entry, candidate, request)
            candidates.append(candidate)
            if planner.plan.outcomes[-1].action is not Action.UNCHANGED and entry.id in planner.plan.locked:
                changed.append(candidate)
        except SkillkitError as error:
            planner.refuse(entry.id, error)
    add_required(planner, changed)
    _mention_other_skills(planner, candidates)
    return planner.plan


def _plan_one(planner: InstallPlanner, entry: Locked, candidate: Candidate, request: Request) -> None:
    if candidate.offer.problem:
        raise candidate.offer.problem
    if is_downgrade(entry, candidate) and not (request.allow_downgrade or request.version):
        raise downgrade_error(entry, candidate)
    if candidate.offer.contents is None:
        planner.keep(entry, candidate)
    else:
        planner.renew(entry, candidate)


def _mention_other_skills(planner: InstallPlanner, candidates: Sequence[Candidate]) -> None:
    planned = {entry.upstream_id for entry in planner.plan.locked.values() if entry}
    for snapshot in {candidate.snapshot.origin: candidate.snapshot for candidate in candidates}.values():
        if others := [each for each in not_installed(planner.project, snapshot) if each not in planned]:
            planner.plan.notes.append(f"also in {snapshot.origin}, and not installed: {join_truncated(others, 20)}")
