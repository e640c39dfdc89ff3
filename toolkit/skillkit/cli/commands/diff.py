"""`skillkit diff`."""

import click

from skillkit.agents.copies import EDITED_COPY_HINT, ComparedCopy, CopyState, compare_copies
from skillkit.cli import options
from skillkit.cli.console import Styled
from skillkit.cli.failures import exit_code, print_errors, with_error
from skillkit.cli.session import Session
from skillkit.install.diff import diff
from skillkit.install.status import select_compared
from skillkit.project.nested import tell_of_nested
from skillkit.sources.fetcher import Access


@options.subcommand("diff", "skillkit diff resize-components", "skillkit diff --upstream")
@options.skills
@click.option("--upstream", is_flag=True, help="Show what an update would bring, instead of local edits.")
@options.offline
@options.allow_http
def command(session: Session, skills: tuple[str, ...], upstream: bool, offline: bool, allow_http: bool) -> int:
    """Show local edits, or what an update would bring.

    Both are against the skill as it was installed. Local edits include those in the copies that `link` made.
    """
    console, project, access = session.console, session.project, Access(offline, allow_http)
    copies: list[ComparedCopy] = []
    if not skills:
        tell_of_nested(project)
    if upstream:
        found = diff(project, skills, access, upstream=True)
    else:
        compared = select_compared(project, skills)
        # Skills that were named only for their copies are not in the lock.
        words = [entry.id for entry in compared.entries] if skills else []
        found = diff(project, words, access) if compared.entries else []
        copies = [copy for copy in compare_copies(project, compared.copies) if copy.state is not CopyState.CLEAN]
    for each in found:
        for callout in each.callouts:
            console.result(Styled(f"{each.id}: {callout}", "warn"))
        console.diff(each.text)
    for copy in copies:
        console.diff(copy.text)
        hint = EDITED_COPY_HINT if copy.state is CopyState.EDITED else "bring it up to date with `skillkit link`"
        console.note(f"the copy {copy.path} is {copy.state}; {hint}")
    if not found and not copies:
        console.note("upstream has nothing new" if upstream else "there are no local edits")
    errors = [each.error for each in found]
    print_errors(console, errors)
    described = [
        with_error({"id": each.id, "files": each.changes, "diff": each.text, "callouts": each.callouts}, [each.error])
        for each in found
    ]
    described_copies = [
        {"id": each.id, "state": each.state, "path": each.path, "files": each.changes, "diff": each.text}
        for each in copies
    ]
    console.emit(with_error({"skills": described, "copies": described_copies}, errors))
    return exit_code(errors)
