"""`skillkit fleet`. Each of its commands has a module of its own."""

import click

from skillkit.cli.app import SkillkitGroup, examples
from skillkit.cli.commands import fleet_status, fleet_sync
from skillkit.cli.session import common_options


@click.group(
    "fleet",
    cls=SkillkitGroup,
    commands=[fleet_status.command, fleet_sync.command],
    epilog=examples(["skillkit fleet status ~/work", "skillkit fleet sync ~/work --pr"]),
)
@common_options
def command() -> None:
    """See and update many repositories from one place."""
