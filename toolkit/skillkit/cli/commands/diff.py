"""`skillkit diff`."""

from typing import Any

import click

from skillkit.base.hints import Command, Hint
from skillkit.cli import capabilities, options
from skillkit.cli.console import Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.install.diff import Difference, diff
from skillkit.sources.fetcher import SourceAccess
from skillkit.transaction.links.copies import EDITED_COPY_HINT, CopyState


@options.subcommand("diff", "skillkit diff resize-components", "skillkit diff --upstream")
@options.skills
@click.option("--upstream", is_flag=True, help="Show what an update would bring, instead of local edits.")
@options.offline
@options.allow_http
def command(session: Session, skills: tuple[str, ...], upstream: bool, offline: bool, allow_http: bool) -> int:
    """Show local edits, or what an update would bring.

    Either way, the comparison starts from the skill as it was installed. Edits to the copies that `link` made count as
    local edits.
    """
    console = session.console
    report = diff(session.project, skills, SourceAccess(offline, allow_http), upstream=upstream)
    found, copies = report.skills, report.copies
    for each in found:
        for callout in each.callouts:
            console.print_result(Styled(f"{each.id}: {callout}", "warn"))
        console.print_diff(each.diff.lines)
    for copy in copies:
        console.print_diff(copy.diff.lines)
        hint = (
            EDITED_COPY_HINT if copy.state is CopyState.EDITED else Hint("bring it up to date with ", Command("link"))
        )
        console.print_note(Hint(f"the copy {copy.path} is {copy.state}; ", hint))
    if not found and not copies:
        console.print_note("upstream has nothing new for installed skills" if upstream else "there are no local edits")
    errors = [each.error for each in found]
    print_errors(console, errors)
    described = [_to_json(each) for each in found]
    described_copies = [
        {"id": each.id, "state": each.state, "path": each.path, "files": each.changes, "diff": each.diff.text}
        for each in copies
    ]
    console.emit(add_error({"skills": described, "copies": described_copies}, errors))
    return exit_code(errors)


def _to_json(difference: Difference) -> dict[str, Any]:
    document = {
        "id": difference.id,
        "files": difference.changes,
        "diff": difference.diff.text,
        "callouts": difference.callouts,
        "capabilities": [capabilities.to_json(each) for each in difference.capabilities],
    }
    return add_error(document, [difference.error])
