"""`skillkit fleet`. Each of its commands has a module of its own."""

import click

from skillkit.cli.app import SkillkitGroup, format_examples
from skillkit.cli.commands import fleet_status, fleet_sync
from skillkit.cli.session import add_common_options


@click.group(
    "fleet",
    cls=SkillkitGroup,
    commands=[fleet_status.command, fleet_sync.command],
    epilog=format_examples(["skillkit fleet status ~/work", "skillkit fleet sync ~/work --pr"]),
)
@add_common_options
def command() -> None:
    """See and update many repositories from one place."""
