"""`skillkit update`: merge newer upstream versions into installed skills."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.base.errors import SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.install.by_source import describe_sources, select_by_source
from skillkit.install.candidate import Candidate, make_downgrade_error
from skillkit.install.dependencies import Required, fetch_required, plan_required
from skillkit.install.gate import POLICY_ONLY, Screening
from skillkit.install.new_skills import describe_new_skills
from skillkit.install.original import Originals, cache_candidates, fetch_merge_base
from skillkit.install.planner import InstallPlanner, make_changed_while_fetching_error
from skillkit.install.upstream import fetch_followed_skill, fetch_newest_allowed, run_per_source
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.lock import LockEntry
from skillkit.project.nested import report_nested_projects
from skillkit.project.project import Project
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Plan
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.unfinished_merges import warn_of_unfinished_merges


@dataclass(frozen=True)
class UpdateRequest:
    """The arguments of `update`. `follow` is the folder or id in the source that one skill was moved or renamed to."""

    skills: Sequence[str] = ()
    on_conflict: OnConflict = OnConflict.SKIP
    version: str | None = None
    allow_downgrade: bool = False
    follow: str | None = None
    sources: Sequence[str] = ()
    screening: Screening = POLICY_ONLY


@dataclass(frozen=True)
class FetchedUpdates:
    """All that was read from the sources. `upstreams` pairs each lock entry with what its source has now."""

    upstreams: Sequence[tuple[LockEntry, Candidate | SkillkitError]]
    required: Required
    originals: Originals
    notes: Sequence[str]


def update(project: Project, request: UpdateRequest, access: SourceAccess, ui: Reviewer) -> Plan:
    """Merge the newest allowed version of each named skill with its local edits."""
    if not request.skills:
        report_nested_projects(project)
    fetched = fetch_upstreams(Fetcher(project, access), request)
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = plan_update(current, fetched, request, Choices(request.on_conflict))
        if choices := ui.choose(plan):
            plan = plan_update(current, fetched, request, choices)
        add_link_steps(current, plan)
        ui.review(plan)
        apply(current, plan, dry_run=access.read_only)
        warn_of_unfinished_merges(current, plan)
    return plan


def fetch_upstreams(fetcher: Fetcher, request: UpdateRequest) -> FetchedUpdates:
    """Fetch the new versions and the merge bases, and store them in the cache.

    This runs before the project is locked, so no other command waits for it.
    """
    entries, originals = select_by_source(fetcher.project, request.skills, request.sources), Originals(fetcher)
    if request.follow and (len(entries) != 1 or not request.skills):
        raise UsageError(
            "--follow needs exactly one skill", Hint("name it: ", Command("update", "SKILL", "--follow", "FOLDER"))
        )
    originals.fetch_for_checkout()

    def fetch(entry: LockEntry) -> Candidate:
        if request.follow:
            candidate = fetch_followed_skill(fetcher, entry, request.follow, request.version)
        else:
            candidate = fetch_newest_allowed(fetcher, entry, request.version)
        fetch_merge_base(fetcher, originals, entry, candidate)
        return candidate

    upstreams = run_per_source(fetcher, entries, fetch)
    found = [(entry, candidate) for entry, candidate in upstreams if isinstance(candidate, Candidate)]
    required = fetch_required(
        fetcher, [candidate for entry, candidate in found if not candidate.has_locked_files(entry)]
    )
    cache_candidates(fetcher, [*(candidate for _, candidate in found), *required.values()])
    return FetchedUpdates(upstreams, required, originals, list(describe_new_skills(fetcher, found, required)))


def plan_update(project: Project, fetched: FetchedUpdates, request: UpdateRequest, choices: Choices) -> Plan:
    planner, changed = InstallPlanner(project, fetched.originals, choices, request.screening), []
    for entry, candidate in track(planner.order_updates(fetched.upstreams), "Merging"):
        try:
            if isinstance(candidate, SkillkitError):
                raise candidate
            current = _reread_entry(project, entry, candidate)
            if candidate.is_lower_than(current) and not (request.allow_downgrade or request.version):
                raise make_downgrade_error(current, candidate)
            outcome = planner.update(current, candidate)
        except SkillkitError as error:
            planner.refuse(entry.id, error)
        else:
            if outcome and outcome.after is not None and not candidate.has_locked_files(entry):
                changed.append(candidate)
    plan_required(planner, changed, fetched.required)
    planner.plan.notes += fetched.notes
    if request.version:
        from skillkit.install.save import warn_of_outdated_declarations

        _explain_which_sources_get_range(planner.plan, [entry for entry, _ in fetched.upstreams], request)
        warn_of_outdated_declarations(planner.plan, project)
    return planner.plan


def _explain_which_sources_get_range(plan: Plan, entries: Sequence[LockEntry], request: UpdateRequest) -> None:
    sources = describe_sources(entries)
    message = f"the version range {request.version} applies to the skills from {' and '.join(sources)}"
    if len(sources) > 1 and not (request.skills or request.sources):
        plan.cautions.append(f"{message}; to apply it to only one source, add --source")
    elif sources:
        plan.notes.append(message)


def _reread_entry(project: Project, entry: LockEntry, candidate: Candidate) -> LockEntry:
    """Return the skill's present lock entry.

    Raise if another command removed the entry during the fetch, or changed its origin or pin, unless that command made
    this same update.
    """
    now = project.lock.get(entry.id)
    if now is None or now.origin != entry.origin or now.pin not in (entry.pin, candidate.pin):
        raise make_changed_while_fetching_error(entry)
    return now
