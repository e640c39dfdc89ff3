"""`skillkit release`."""

from typing import Any

import click

from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.report import print_messages
from skillkit.cli.session import Session
from skillkit.publish.release import Bump, Changed, ReleaseRequest, release, write_release_notes
from skillkit.transaction.plan import Action, Outcome


@options.subcommand(
    "release", "skillkit release --bump minor > notes.md", "skillkit release --check --since origin/main"
)
@options.skills
@click.option(
    "--bump", type=click.Choice([*map(str, Bump)]), help="The part of the version to raise. The default is patch."
)
@click.option("--since", metavar="REF", help="Compare with this git ref, instead of the last release tag.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if content changed and the version didn't.")
@options.dry_run
def command(session: Session, skills: tuple[str, ...], bump: str | None, since: str | None, check: bool) -> int:
    """Raise the versions of the skills that changed.

    It compares your own skills with the last release tag, and prints a summary for the release notes. It neither
    commits nor tags.
    """
    console, request = session.console, ReleaseRequest(skills, Bump(bump) if bump else None, since, check)
    summary = release(session.project, request, dry_run=session.dry_run)
    plan = summary.plan
    if notes := write_release_notes(summary):
        console.print_result(notes)
    elif not plan.errors:
        console.print_note(f"no skill has changed since {summary.since or 'its last release'}")
    for outcome in plan.outcomes:
        if outcome.action is Action.UPDATED:
            verb = "would raise" if session.dry_run else "raised"
            console.tell(Styled(verb, "good"), f" {outcome.id} to {outcome.version}")
    print_messages(console, plan)
    if not (session.dry_run or plan.errors) and any(outcome.action is Action.UPDATED for outcome in plan.outcomes):
        console.print_note("to finish the release, commit the changes, add a git tag, and push both")
    print_errors(console, plan.errors)

    outcomes = {outcome.id: outcome for outcome in plan.outcomes}
    described = [_to_json(each, outcomes.pop(each.id, None)) for each in summary.changed]
    described += [_to_json(Changed(each.id, None, None), each) for each in outcomes.values()]
    document = {"dry_run": session.dry_run, "since": summary.since, "skills": described, "removed": summary.removed}
    console.emit(add_error(document | {"notes": notes}, plan.errors))
    return exit_code(plan.errors)


def _to_json(skill: Changed, outcome: Outcome | None) -> dict[str, Any]:
    document = {
        "id": skill.id,
        "version": skill.version,
        "action": outcome.action if outcome else Action.UNCHANGED,
        "since": skill.since,
        "previous": skill.previous and {"id": skill.previous.id, "version": skill.previous.version},
        "files": skill.files,
    }
    return add_error(document, [outcome.error] if outcome else [])
