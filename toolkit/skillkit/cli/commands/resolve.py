"""`skillkit resolve`."""

from typing import Any

from skillkit.cli import options
from skillkit.cli.console import DRY_RUN_NOTE
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.report import print_action, print_messages
from skillkit.cli.session import Session
from skillkit.sync.resolve.resolve import resolve
from skillkit.transaction.plan import Outcome


@options.subcommand("resolve", "git merge feature || skillkit resolve", "skillkit resolve --dry-run")
@options.dry_run
def command(session: Session) -> int:
    """Repair skillkit's own files after a git conflict.

    It rebuilds the lock and the other records from both sides of a merge or rebase, and checks them against the skills'
    files. It names each conflict that you must settle yourself, and it stages nothing.
    """
    console, result = session.console, resolve(session.project, dry_run=session.dry_run)
    plan = result.plan
    for file in result.files:
        print_action(console, file, file.path, dry_run=session.dry_run)
    for skill in plan.outcomes:
        print_action(console, skill, " ".join(filter(None, (skill.id, skill.version))), dry_run=session.dry_run)
    print_messages(console, plan)
    print_errors(console, result.errors)
    if session.dry_run:
        console.print_note(DRY_RUN_NOTE)
    elif not (result.files or result.errors):
        console.print_note("none of skillkit's files is in conflict")
    elif not result.errors:
        console.print_note("nothing was staged; `git add` these files, and finish the merge or rebase")

    document = {
        "dry_run": session.dry_run,
        "files": [_to_json(file) for file in result.files],
        "skills": [{"id": skill.id, "version": skill.version} | _to_json(skill) for skill in plan.outcomes],
        "backups": plan.backups,
        "warnings": plan.warnings,
    }
    console.emit(add_error(document, result.errors))
    return exit_code(result.errors)


def _to_json(outcome: Outcome) -> dict[str, Any]:
    return add_error({"path": outcome.path, "action": outcome.action, "detail": outcome.detail}, [outcome.error])
