"""`skillkit fleet sync`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, render_hint
from skillkit.base.text import count
from skillkit.cli import capabilities, findings, fleet_options, options
from skillkit.cli.console import DRY_RUN_NOTE, Console, Styled
from skillkit.cli.failures import add_error, exit_code
from skillkit.cli.proposals import (
    add_delivery_options,
    describe_commit_place,
    make_delivery,
    proposal_to_json,
    style_proposal_action,
)
from skillkit.cli.report import format_id_and_version, format_version, phrase_action, plan_json, reword_tag
from skillkit.cli.session import Session
from skillkit.fleet.fleet import Fleet
from skillkit.fleet.proposal.propose import Proposal, ProposalAction
from skillkit.install.gate import Screening
from skillkit.project.project import Project
from skillkit.transaction.plan import Action, Outcome

if TYPE_CHECKING:
    from skillkit.fleet.sync_project import SyncedProject
    from skillkit.lint.scanner import Scanner


@options.subcommand(
    "sync",
    "skillkit fleet sync ~/work --dry-run",
    "skillkit fleet sync --from repos.txt --pr",
    "skillkit fleet sync --from canaries.txt --version '^2' --pr",
    "gh repo list acme | skillkit fleet sync --from - --shard 2/8 --pr",
)
@fleet_options.add_place_options
@click.option(
    "--standards", metavar="SOURCE", type=click.Path(), help="First set each project's standards, as `init` does."
)
@options.version(
    "Set the range of the standards in each project, such as ^2. An exact version holds them at that release."
)
@add_delivery_options
@click.option(
    "--jobs",
    cls=options.NumberOption,
    metavar="N",
    type=click.IntRange(1, 64),
    default=4,
    show_default=True,
    help="How many repositories to fetch or push at once.",
)
@click.option("--strict", is_flag=True, help="Leave out any skill that has a safety error.")
@options.scanner
@options.dry_run
def command(
    session: Session,
    fleet: Fleet,
    standards: str | None,
    version: str | None,
    push: bool,
    pr: bool,
    jobs: int,
    strict: bool,
    scanner: "Scanner | None",
) -> int:
    """Sync each repository, on the branch skillkit/sync.

    It commits the result on that branch, and changes no working tree, index or default branch. A skill with a conflict
    is left out, and a repository that fails doesn't stop the others. In both cases the command fails at the end.
    """
    from skillkit.fleet.sync import FleetSyncRequest, sync_fleet  # `fleet status` has no use for all that this imports.

    console, delivery = session.console, make_delivery(session, push=push, pr=pr, allow_http=fleet.allow_http)
    request = FleetSyncRequest(delivery, Screening(strict, scanner), standards, version, jobs)
    rows, errors, unpushed = [], [], 0
    for repository in sync_fleet(fleet, request, Project.find(session.directory)):
        proposal = repository.proposal
        for project in repository.projects:
            narrowed = _narrow_proposal(project, proposal, is_untouched=project.folder in repository.untouched_folders)
            with console.without_progress():
                _print_project(console, project, narrowed, session.dry_run)
            rows.append(_make_project_json(project, narrowed))
        errors += repository.errors
        unpushed += bool(proposal.commit and not proposal.is_pushed)
    if session.dry_run:
        console.print_note(DRY_RUN_NOTE)
    elif unpushed and not delivery.push:
        console.print_note(f"nothing left this machine; add --push to push {count(unpushed, 'commit')}, or --pr")
    if failed := sum(row["error"] is not None for row in rows):
        console.tell(Styled(f"{failed:,} of {count(len(rows), 'project')} had errors", "bad"), always=not console.json)
    console.emit(add_error({"dry_run": session.dry_run, "projects": rows}, errors))
    return exit_code(errors)


def _narrow_proposal(project: "SyncedProject", proposal: Proposal, *, is_untouched: bool) -> Proposal:
    """Return the repository's proposal as it applies to one project, which may have failed or have no changes."""
    if project.error:
        return Proposal(proposal.branch, proposal.base_branch, ProposalAction.FAILED)
    if is_untouched:
        proposal = Proposal(proposal.branch, proposal.base_branch)
    if proposal.error and proposal.action is ProposalAction.UNCHANGED:
        return replace(proposal, action=ProposalAction.FAILED)
    if proposal.commit is None and project.errors:
        is_conflict = all(error.code is ErrorCode.CONFLICT for error in project.errors)
        return replace(proposal, action=ProposalAction.CONFLICT if is_conflict else ProposalAction.FAILED)
    return proposal


def _print_project(console: Console, project: "SyncedProject", proposal: Proposal, dry_run: bool) -> None:
    remark = "" if project.is_managed else " (it has no skillkit.yaml or skillkit.lock)"
    console.print_done(
        style_proposal_action(proposal, dry_run), " ", Styled(project.location, "bold"), Styled(remark, "dim")
    )
    downgraded = project.downgraded
    if project.new_standards and proposal.action is not ProposalAction.UNCHANGED:
        console.print_done(f"  {'would set' if dry_run else 'set'} the standards to {project.new_standards}")
    for outcome in project.changed if proposal.action is not ProposalAction.UNCHANGED else ():
        if outcome is project.plan.pin_outcome and project.new_standards and not outcome.detail:
            # There is no earlier release to name, as when a project is onboarded, so "updated" would mislead.
            console.print_done(f"  the standards {'would be' if dry_run else 'are now'} at {outcome.version}")
            continue
        details = ", ".join(filter(None, ("a downgrade" if outcome in downgraded else "", outcome.detail)))
        detail = Styled(f" ({details})", "dim") if details else ""
        console.print_done(f"  {_describe_change(reword_tag(outcome, project.plan), dry_run)}", detail)
        if outcome.capabilities:
            console.print_done("    ", capabilities.summarise(outcome.capabilities))
        findings.tell(console, outcome.findings)
    for outcome in project.left_out:
        console.print_done("  ", Styled("would leave out" if dry_run else "left out", "bad"), f" {outcome.id}")
    if place := describe_commit_place(proposal, dry_run):
        console.print_done(f"  {place}")
    for warning in (*project.plan.cautions, *project.plan.warnings, *proposal.warnings):
        console.warn(f"{project.location}: {warning}")
    for error in {each.message: each for each in filter(None, (*project.errors, proposal.error))}.values():
        console.print_error(_reword_error(error, project, proposal))


def _describe_change(outcome: Outcome, dry_run: bool) -> str:
    """Return what happened to a skill or the standards, in words which show that the version is the new one."""
    verb = phrase_action(outcome.action, dry_run)
    version = format_version(outcome)
    if outcome.version and outcome.action is Action.UPDATED:
        return f"{verb} {outcome.id} to {version}"
    if outcome.version and outcome.action is Action.MERGED:
        return f"{verb} {version} into {outcome.id}"
    return f"{verb} {format_id_and_version(outcome)}"


def _reword_error(error: SkillkitError, project: "SyncedProject", proposal: Proposal) -> SkillkitError:
    """Return the error with its project named, since stderr may be read without the list of projects on stdout.

    Some errors can only be put right inside the project: a conflict, a template's unanswered question, an edited copy
    of a skill, and a name that is already taken. Their hints send the user to a checkout.
    """
    message, hint, location = error.message, error.hint, project.location
    branch_has_standards = project.new_standards and proposal.commit
    first = f"merge {proposal.branch} to get the new standards; then " if branch_has_standards else ""
    if error.code is ErrorCode.CONFLICT and "--conflict" in hint:
        hint = f"{first}run {render_hint(Command('sync'))} in a checkout of that repository, and choose what to keep"
    elif error.code in (ErrorCode.MISSING_ANSWER, ErrorCode.EDITED, ErrorCode.NAME_TAKEN):
        hint = f"{first}in a checkout of that project, {hint}"
    return SkillkitError(message if location in message else f"{location}: {message}", hint)


def _make_project_json(project: "SyncedProject", proposal: Proposal) -> dict[str, Any]:
    plan = plan_json(project.plan, dry_run=False)
    document = {
        "location": project.location,
        "path": project.folder or ".",
        "managed": project.is_managed,
        **proposal_to_json(proposal),
        "standards": plan.get("standards"),
        "downgrade": bool(project.downgraded),
        "skills": plan["skills"],
        "warnings": [*plan["warnings"], *proposal.warnings],
        "error": None,
    }
    return add_error(document, [*project.errors, proposal.error])
