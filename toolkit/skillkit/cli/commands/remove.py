"""`skillkit remove`."""

import click

from skillkit.cli import complete, options
from skillkit.cli.report import report
from skillkit.cli.session import Session
from skillkit.install.remove import remove


@options.subcommand("remove", "skillkit remove resize-components")
@click.argument("skills", metavar="SKILL...", nargs=-1, required=True, shell_complete=complete.skills)
@click.option("--force", is_flag=True, help="Remove edited and hand-written skills too.")
@options.dry_run
def command(session: Session, skills: tuple[str, ...], force: bool) -> int:
    """Delete skills, keeping a backup.

    Their lock entries, links and emptied categories go too. Also called `rm` and `uninstall`.
    """
    console = session.console

    def confirm(objection: str) -> bool:
        return force or (
            console.can_ask and not session.dry_run and console.confirm(f"{objection}. Back it up and remove it?")
        )

    return report(session, remove(session.project, skills, confirm, dry_run=session.dry_run))
