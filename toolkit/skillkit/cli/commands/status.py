"""`skillkit status`."""

import click

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import count, join_truncated
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.failures import exit_code, print_errors, with_error
from skillkit.cli.session import Session
from skillkit.install.status import status
from skillkit.project.drift import State

_STYLES = {State.CLEAN: "good", State.ACCEPTED: "note", State.MODIFIED: "warn", State.MISSING: "bad"}


@options.subcommand("status", "skillkit status --check")
@options.skills
@click.option("--check", is_flag=True, help="Exit 1 if any skill is modified or missing.")
def command(session: Session, skills: tuple[str, ...], check: bool) -> int:
    """Show which installed skills have local edits.

    Each is clean, modified, accepted or missing. It needs no network.
    """
    console, found = session.console, status(session.project, skills)
    for each in found:
        console.result(
            Styled(each.state.ljust(9), _STYLES[each.state]), each.entry.id, Styled(f"  {each.entry.origin}", "dim")
        )
        for path, change in each.changes.items():
            console.result(f"           {change} {path}")
    if not found:
        console.note("no skills are installed here")
    drifted = [each.entry.id for each in found if each.state in (State.MODIFIED, State.MISSING)]
    hint = "keep edits with `skillkit accept SKILL`, and restore what is missing with `skillkit install`"
    errors = [
        SkillkitError(
            f"{count(len(drifted), 'skill')} drifted from the lock: {join_truncated(drifted)}",
            hint,
            code=ErrorCode.DRIFT,
        )
    ]
    errors = errors if check and drifted else []
    print_errors(console, errors)
    described = [
        {"id": each.entry.id, "state": each.state, "path": each.path, "files": each.changes}
        | {"source": str(each.entry.origin), "version": each.entry.tag or each.entry.version}
        for each in found
    ]
    console.emit(with_error({"skills": described}, errors))
    return exit_code(errors)
