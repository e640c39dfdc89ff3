"""`skillkit contribute`."""

import click

from skillkit.base.hints import Command, Hint
from skillkit.cli import complete, options
from skillkit.cli.console import DRY_RUN_NOTE
from skillkit.cli.drawing import describe_left_out
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.proposals import (
    add_delivery_options,
    describe_commit_place,
    make_delivery,
    proposal_to_json,
    style_proposal_action,
)
from skillkit.cli.session import Session
from skillkit.fleet.contribute import ContributeRequest, Contribution, contribute
from skillkit.sources.fetcher import SourceAccess


@options.subcommand(
    "contribute",
    "skillkit contribute resize-components --dry-run",
    "skillkit contribute resize-components --to ../skills",
    "skillkit contribute resize-components --pr -m 'Ask design before resizing'",
)
@click.argument("skill", shell_complete=complete.skills)
@click.option("--to", metavar="DIR", type=click.Path(), help="Commit in this checkout of the source.")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message; its first line is the title.")
@add_delivery_options
@options.allow_http
@options.dry_run
def command(
    session: Session, skill: str, to: str | None, message: str | None, push: bool, pr: bool, allow_http: bool
) -> int:
    """Offer a skill's local edits to its source.

    The edits are merged onto the source's newest commit, and committed on the branch skillkit/contribute-NAME. No
    checked-out file changes, here or in the source.
    """
    project, console = session.project, session.console
    delivery = make_delivery(session, push=push, pr=pr, allow_http=allow_http)
    request = ContributeRequest(skill, delivery, None if to is None else project.resolve_typed_path(to), message)
    result = contribute(project, request, SourceAccess(allow_http=allow_http, read_only=session.dry_run))
    proposal = result.proposal
    _print(session, result)
    if proposal.commit and not (delivery.push or proposal.is_pushed or session.dry_run):
        console.print_note("add --push to push it, or --pr to open a pull request too")
    for warning in proposal.warnings:
        console.warn(warning)
    print_errors(console, [proposal.error])
    if session.dry_run:
        console.print_note(DRY_RUN_NOTE)
    document = {
        "dry_run": session.dry_run,
        "id": result.id,
        **proposal_to_json(proposal),
        "folder": result.folder,
        "files": result.changes,
        "diff": result.diff.text,
        "left_out": result.left_out,
        "warnings": proposal.warnings,
    }
    console.emit(add_error(document, [proposal.error]))
    return exit_code([proposal.error])


def _print(session: Session, result: Contribution) -> None:
    console, proposal = session.console, result.proposal
    console.print_done(style_proposal_action(proposal, session.dry_run), f" {result.id}")
    for path, change in result.changes.items():
        console.print_done(f"  {change} {path}")
    if result.left_out:
        console.print_done("  ", describe_left_out(result.left_out))
    if session.dry_run:
        console.print_diff(result.diff.lines)
    if place := describe_commit_place(proposal, session.dry_run):
        console.print_result(place)
    elif not result.changes:
        when = " once they reach the release or branch that you follow"
        console.print_note(Hint("upstream already has these edits; run ", Command("update", result.id), when))
