"""`skillkit install SOURCE`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from skillkit.agents.link_steps import add_link_steps
from skillkit.agents.table import agents_named
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, UsageError
from skillkit.base.progress import track
from skillkit.install.dependencies import add_required
from skillkit.install.planner import Candidate, InstallPlanner, downgrade_error, is_downgrade
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.drift import inspect
from skillkit.project.lock import Locked
from skillkit.project.origin import SourceKind
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.sources.choose import Picker, choose
from skillkit.sources.fetcher import Access, Fetcher
from skillkit.sources.offer import Snapshot, SourceSkill
from skillkit.transaction.apply import apply, locked
from skillkit.transaction.plan import Plan
from skillkit.transaction.reviewer import Reviewer


class Request(NamedTuple):
    source: str
    skills: Sequence[str] = ()
    everything: bool = False
    version: str | None = None
    as_id: str | None = None
    replace: bool = False
    force: bool = False
    on_conflict: OnConflict = OnConflict.SKIP
    agents: Sequence[str] = ()


def install(project: Project, request: Request, access: Access, ui: Reviewer, *, picker: Picker | None = None) -> Plan:
    """Fetching and choosing come first, so that no other command waits on the network or on a prompt."""
    agents = [agent.name for agent in agents_named(request.agents)]
    as_id = ids.parse_id(request.as_id) if request.as_id is not None else None
    fetcher = Fetcher(project, access)
    snapshot, name = fetcher.open_typed(request.source, request.version)
    chosen = choose(snapshot, [name] if name else request.skills, everything=request.everything, picker=picker)
    if as_id and len(chosen) != 1:
        raise UsageError(f"--as names one skill, and {len(chosen)} were chosen", "choose one with -s")
    chosen = fetcher.download(chosen)
    for offer in chosen:
        if isinstance(offer.problem, IntegrityError):
            raise offer.problem
    candidates = [Candidate(offer, _narrowed(snapshot, offer), request.version) for offer in chosen]

    with locked(project, dry_run=access.read_only) as current:
        plan = _Installer(InstallPlanner(current, fetcher, Choices(request.on_conflict)), request, as_id).plan(
            candidates
        )
        if choices := ui.choose(plan):
            plan = _Installer(InstallPlanner(current, fetcher, choices), request, as_id).plan(candidates)
        plan.warnings += snapshot.warnings
        add_link_steps(current, plan, agents)
        ui.review(plan)
        if not access.read_only:
            apply(current, plan)
    return plan


def offered(project: Project, request: Request, access: Access) -> list[SourceSkill]:
    """What `install` could take from the source."""
    snapshot, name = Fetcher(project, replace(access, inspect_only=True)).open_typed(request.source, request.version)
    return choose(snapshot, [name] if name else request.skills, everything=True)


def _narrowed(snapshot: Snapshot, offer: SourceSkill) -> Snapshot:
    """Where a source has several skills of one name, the lock must say which folder was meant."""
    if len(snapshot.named(offer.name)) > 1 and snapshot.origin.kind in (SourceKind.FOLDER, SourceKind.GIT):
        return replace(snapshot, origin=replace(snapshot.origin, path=offer.where))
    return snapshot


class _Installer:
    def __init__(self, planner: InstallPlanner, request: Request, as_id: str | None) -> None:
        self._planner = planner
        self._project = planner.project
        self._request = request
        self._as_id = as_id
        self._by_name = {entry.name: entry for entry in self._project.lock.values()}
        self._by_upstream_name: dict[str, list[Locked]] = {}
        for entry in sorted(self._project.lock.values(), key=lambda entry: entry.is_renamed):
            self._by_upstream_name.setdefault(entry.upstream_name, []).append(entry)

    def plan(self, candidates: Sequence[Candidate]) -> Plan:
        arrived = []
        for candidate in track(candidates, "Verifying"):
            try:
                self._plan_one(candidate)
                arrived.append(candidate)
            except SkillkitError as error:
                self._planner.refuse(self._as_id or candidate.offer.id, error)
        add_required(self._planner, arrived)
        return self._planner.plan

    def _plan_one(self, candidate: Candidate) -> None:
        offer, request = candidate.offer, self._request
        skill_id = self._as_id or offer.id
        if offer.problem:
            raise offer.problem
        namesake = self._by_name.get(ids.name_of(skill_id))
        earlier = [namesake] if self._as_id else self._by_upstream_name.get(offer.name, [])
        same = next((entry for entry in earlier if entry and _is_update_of(entry, candidate)), None)
        self._refuse_onto_itself(candidate, skill_id, same or namesake)
        if same:
            is_unasked = candidate.snapshot.origin.kind is SourceKind.CATALOGUE and not (
                request.version or request.force
            )
            if is_unasked and is_downgrade(same, candidate):
                raise downgrade_error(same, candidate)
            if same.range and not request.version:
                self._planner.plan.warnings.append(f"{same.id} no longer follows {same.range}; --version sets a range")
            self._planner.renew(same, candidate, to=self._as_id, discard_edits=request.force)
        elif namesake:
            self._require_leave_to_replace(namesake, skill_id)
            self._planner.renew(namesake, candidate, to=skill_id, discard_edits=True)
        else:
            self._planner.add(candidate, skill_id)

    def _require_leave_to_replace(self, entry: Locked, skill_id: str) -> None:
        if not self._request.replace:
            hint = f"keep both with --as {skill_id}-2, or switch to this one with --replace"
            raise SkillkitError(f"{entry.id} is already installed from {entry.origin}", hint, code=ErrorCode.NAME_TAKEN)
        if not self._request.force and inspect(self._project, entry).is_edited:
            message = f"{entry.id} has your edits, which replacing it would discard"
            raise SkillkitError(message, "add --force, which backs them up first", code=ErrorCode.EDITED)

    def _refuse_onto_itself(self, candidate: Candidate, skill_id: str, entry: Locked | None) -> None:
        origin, project = candidate.snapshot.origin, self._project
        if origin.kind is not SourceKind.FOLDER:
            return
        existing = project.folder_of(entry.id) if entry else self._planner.names_in_use.holder_of(ids.name_of(skill_id))
        if existing and paths.real(existing) == paths.real(project.root / origin.location / candidate.offer.where):
            message = f"{project.show(existing)} is both the source and the destination, so it was left alone"
            raise SkillkitError(
                message, "run this in the project that should get the skill", code=ErrorCode.SAME_FOLDER
            )


def _is_update_of(entry: Locked, candidate: Candidate) -> bool:
    origin, offer = candidate.snapshot.origin, candidate.offer
    if SourceKind.ARCHIVE is entry.origin.kind is origin.kind and entry.upstream_id == offer.id:
        return True
    return entry.upstream_name == offer.name and entry.origin.is_same_source(origin)
