"""`skillkit link`."""

import click

from skillkit.cli import options
from skillkit.cli.report import report
from skillkit.cli.session import Session
from skillkit.install.link import LinkRequest, link
from skillkit.merge.conflicts import OnConflict


@options.subcommand("link", "skillkit link", "skillkit link -a claude-code -a gemini", "skillkit link --remove")
@options.agents("Link the skills for this agent")
@click.option(
    "--copy/--no-copy", default=None, help="Give the agents copies instead of symlinks, or go back to symlinks."
)
@click.option("--remove", is_flag=True, help="Remove the links of the agents named with -a, or of all agents.")
@click.option("--force", is_flag=True, help="Replace copies that were edited, after backing them up.")
@click.option("--take-edits", is_flag=True, help="Merge the edits that were made in copies back into the skills.")
@click.option(
    "--conflict",
    type=click.Choice([choice.value for choice in OnConflict]),
    default="skip",
    show_default=True,
    help="What --take-edits does on a conflict. Ours is the skill, and theirs is its copy.",
)
@options.dry_run
def command(
    session: Session,
    agents: tuple[str, ...],
    copy: bool | None,
    remove: bool,
    force: bool,
    take_edits: bool,
    conflict: str,
) -> int:
    """Put skills where agents look for them.

    It links each skill into the folders that the agents read. Your choice of agents is saved, so that later commands
    keep the links up to date.

    -a takes an agent's name, such as claude-code, codex, cursor or kiro, or the folder that an agent reads, such as
    .acme/skills. Without -a, the saved agents are used. If there are none, the links go in .agents/skills, which many
    agents read.
    """
    request = LinkRequest(agents, copy, remove, force, take_edits, OnConflict(conflict))
    plan = link(session.project, request, dry_run=session.dry_run)
    return report(session, plan, nothing="no link needs to change")
