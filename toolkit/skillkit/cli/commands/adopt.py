"""`skillkit adopt`."""

import click

from skillkit.cli import options
from skillkit.cli.report import report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session
from skillkit.install.adopt.adopt import AdoptRequest, adopt
from skillkit.sources.fetcher import SourceAccess


@options.subcommand(
    "adopt",
    "skillkit adopt --dry-run",
    "skillkit adopt --link",
    "skillkit adopt resize-components --from gh:acme/skills",
)
@options.skills
@click.option("--from", "source", metavar="SOURCE", help="Where SKILL was copied from, if no tool has a record of it.")
@click.option(
    "--link/--no-link",
    default=None,
    help="Whether to turn identical copies in other agents' folders into links. Without either option, you are asked"
    " on a terminal.",
)
@click.option("--remove-records", is_flag=True, help="Remove the other tool's records of the skills, with a backup.")
@options.yes
@options.allow_http
@options.dry_run
def command(
    session: Session,
    skills: tuple[str, ...],
    source: str | None,
    link: bool | None,
    remove_records: bool,
    yes: bool,
    allow_http: bool,
) -> int:
    """Take over skills that were installed some other way.

    It reads the records of `npx skills`, `gh skill`, openskills and apm, and finds the version that each skill started
    from. From then on, `diff` shows your edits and `update` keeps them. The skills are neither moved nor changed.
    """
    request = AdoptRequest(skills, source, link, remove_records)
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run)
    plan = adopt(session.project, request, access, TerminalReviewer(session, ask=not yes))
    nothing = "no other tool installed a skill here; to adopt a skill that was copied by hand, add SKILL --from SOURCE"
    return report(session, plan, nothing=nothing)
