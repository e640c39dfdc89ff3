"""`skillkit split`."""

import click

from skillkit.author.split import split
from skillkit.cli import complete, options
from skillkit.cli.report import report
from skillkit.cli.session import Session


@options.subcommand("split", 'skillkit split resize --section Tablets --when "the target is a tablet"')
@click.argument("skill", shell_complete=complete.skills)
@click.option("--section", metavar="HEADING", required=True, help="The heading of the section to move.")
@click.option("--when", metavar="TEXT", help='Completes the pointer, "Read this file when ...".')
@options.dry_run
def command(session: Session, skill: str, section: str, when: str | None) -> int:
    """Move a section of SKILL.md into references/.

    Its links are repaired, and a pointer stays under its heading.
    """
    return report(session, split(session.project, skill, section, when=when, dry_run=session.dry_run))
