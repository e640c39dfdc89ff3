"""`skillkit update`."""

from typing import TYPE_CHECKING

import click

from skillkit.cli import options
from skillkit.cli.report import report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session
from skillkit.install.gate import Screening
from skillkit.install.update import UpdateRequest, update
from skillkit.merge.conflicts import OnConflict
from skillkit.sources.fetcher import SourceAccess

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@options.subcommand(
    "update",
    "skillkit update --dry-run",
    "skillkit update resize-components --conflict markers",
    "skillkit update --source gh:acme/skills --version '^2'",
)
@options.skills
@options.sources
@options.conflict
@options.version("Follow this range from now on.")
@click.option("--allow-downgrade", is_flag=True, help="Take upstream's version even if it is lower.")
@click.option(
    "--follow", metavar="FOLDER|ID", help="If SKILL was moved or renamed upstream, name its new folder or id there."
)
@options.strict
@options.scanner
@options.yes
@options.allow_http
@options.dry_run
def command(
    session: Session,
    skills: tuple[str, ...],
    sources: tuple[str, ...],
    conflict: str,
    version: str | None,
    allow_downgrade: bool,
    follow: str | None,
    strict: bool,
    scanner: "Scanner | None",
    yes: bool,
    allow_http: bool,
) -> int:
    """Merge upstream changes with local edits.

    It fetches the newest allowed version of each installed skill from its source. Unless you choose otherwise, a skill
    with a conflict is left untouched, since an agent would read conflict markers as instructions. The other skills are
    still updated. `sync` does this too, among its other steps.
    """
    request = UpdateRequest(
        skills, OnConflict(conflict), version, allow_downgrade, follow, sources, Screening(strict, scanner)
    )
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run)
    plan = update(session.project, request, access, TerminalReviewer(session, ask=not yes))
    return report(session, plan, nothing="no skills are installed here")
