"""`skillkit install` with no source: bring the skills on this disk to what the lock says."""

from collections.abc import Mapping, Sequence
from functools import partial

from skillkit.agents.all_agents import parse_agent_names
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.git.sparse import NOT_CHECKED_OUT, is_checked_out
from skillkit.install.gate import POLICY_ONLY, Screening
from skillkit.install.original import Originals, fetch_locked_files
from skillkit.install.planner import InstallPlanner, make_changed_while_fetching_error
from skillkit.install.upstream import run_per_source
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.checkout import Checkout
from skillkit.project.checkout_record import read_checkout_record
from skillkit.project.drift import InstalledState, is_missing
from skillkit.project.lock import LOCK_FILE, LockEntry
from skillkit.project.project import Project
from skillkit.skill.document import read_document
from skillkit.sources import admission
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Plan
from skillkit.transaction.reviewer import Reviewer


def restore(
    project: Project,
    access: SourceAccess,
    ui: Reviewer,
    *,
    agents: Sequence[str] = (),
    screening: Screening = POLICY_ONLY,
    on_conflict: OnConflict = OnConflict.SKIP,
) -> Plan:
    """Put back missing skills, bring pending ones to the locked version, and remove leftovers.

    This never changes the lock, and it keeps the user's edits.
    """
    if not project.storage.exists(project.lock_path):
        from skillkit.project.installers.find import list_adoptable_skills, suggest_adopting

        foreign = list_adoptable_skills(project)
        hint = suggest_adopting(foreign) if foreign else Hint("name a source: ", Command("install", "SOURCE"))
        if read_checkout_record(project):
            hint = Hint("if it was deleted, get it back from git, or run ", Command("sync"), " for the declared skills")
        raise SkillkitError(f"there is no {LOCK_FILE} to restore from", hint, code=ErrorCode.NO_LOCK)
    names = [agent.name for agent in parse_agent_names(agents)]
    fetcher = Fetcher(project, access)
    originals = Originals(fetcher)
    originals.fetch_for_checkout()
    fetched = _fetch_missing_and_pending(fetcher, Checkout(project, originals.read_version))
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = _plan_restore(InstallPlanner(current, originals, Choices(on_conflict), screening), fetched)
        if choices := ui.choose(plan):
            plan = _plan_restore(InstallPlanner(current, originals, choices, screening), fetched)
        add_link_steps(current, plan, names)
        ui.review(plan)
        apply(current, plan, dry_run=access.read_only)
    return plan


def _fetch_missing_and_pending(fetcher: Fetcher, checkout: Checkout) -> dict[tuple[str, str], Tree | SkillkitError]:
    """Return the locked files of each missing or pending skill, by its id and digest."""
    project = fetcher.project
    awaited = [entry for entry in project.lock.values() if checkout.is_pending(entry) or is_missing(project, entry)]
    return {
        (entry.id, entry.digest): tree
        for entry, tree in run_per_source(fetcher, awaited, partial(_fetch_allowed_files, fetcher))
    }


def _plan_restore(planner: InstallPlanner, fetched: Mapping[tuple[str, str], Tree | SkillkitError]) -> Plan:
    checkout = planner.checkout
    # A skill that moves gives up its place before another takes it.
    entries = sorted(planner.project.lock.values(), key=lambda entry: not checkout.is_moving(entry))
    for entry in track(entries, "Comparing"):
        try:
            if not is_checked_out(planner.project.get_folder(entry.id)):
                planner.keep(entry, f"{NOT_CHECKED_OUT}, and was left alone")
                continue
            installed = checkout.inspect(entry)
            if installed.state is not InstalledState.MISSING and not checkout.is_pending(entry):
                planner.keep(entry, "has your edits, and was left alone" if installed.is_edited else "")
                continue
            tree = fetched.get((entry.id, entry.digest)) or make_changed_while_fetching_error(entry)
            if isinstance(tree, SkillkitError):
                raise tree
            planner.restore(installed, entry, tree)
        except SkillkitError as error:
            planner.refuse(entry.id, error)
    planner.remove_leftovers()
    return planner.plan


def _fetch_allowed_files(fetcher: Fetcher, entry: LockEntry) -> Tree:
    """Return a skill's locked files. Raise if the policy doesn't allow its source, signer or licence."""
    project = fetcher.project
    for origin in (entry.origin, *entry.submodules):
        fetcher.admit(origin)
    needs_signature = admission.needs_signature(project, entry.origin)
    if needs_signature and fetcher.access.offline:
        admission.require_listed_signer(project, entry.id, entry.signer)
    tree = fetch_locked_files(fetcher, entry, use_cache=not needs_signature or fetcher.access.offline)
    admission.require_allowed_license(
        project, entry.origin, entry.id, read_document(tree).get_text("license"), tree, entry.outside_licence
    )
    return tree
