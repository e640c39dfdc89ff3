"""Every command of the command line."""

import click

from skillkit.cli.app import skillkit


def all_commands(context=None):
    """Each command's context, the top one first."""
    context = context or click.Context(skillkit, info_name="skillkit", terminal_width=110)
    yield context
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            yield from all_commands(click.Context(context.command.get_command(context, name), context, name))
