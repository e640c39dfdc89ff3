"""`skillkit diff`."""

import click

from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.failures import exit_code, print_errors, with_error
from skillkit.cli.session import Session
from skillkit.install.diff import diff
from skillkit.sources.fetcher import Access


@options.subcommand("diff", "skillkit diff resize-components", "skillkit diff --upstream")
@options.skills
@click.option("--upstream", is_flag=True, help="Show what an update would bring, instead of local edits.")
@options.offline
@options.allow_http
def command(session: Session, skills: tuple[str, ...], upstream: bool, offline: bool, allow_http: bool) -> int:
    """Show local edits, or what an update would bring.

    Both are against the skill as it was installed.
    """
    console, found = session.console, diff(session.project, skills, Access(offline, allow_http), upstream=upstream)
    for each in found:
        for callout in each.callouts:
            console.result(Styled(f"{each.id}: {callout}", "warn"))
        console.diff(each.text)
    if not found:
        console.note("upstream has nothing new" if upstream else "there are no local edits")
    errors = [each.error for each in found]
    print_errors(console, errors)
    described = [
        with_error({"id": each.id, "files": each.changes, "diff": each.text, "callouts": each.callouts}, [each.error])
        for each in found
    ]
    console.emit(with_error({"skills": described}, errors))
    return exit_code(errors)
