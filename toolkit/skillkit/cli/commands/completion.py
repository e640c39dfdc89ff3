"""`skillkit completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from skillkit.cli import options
from skillkit.cli.app import skillkit
from skillkit.cli.session import Session

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@options.subcommand(
    "completion",
    'eval "$(skillkit completion bash)"',
    "skillkit completion fish > ~/.config/fish/completions/skillkit.fish",
)
@click.argument("shell", type=click.Choice(list(_SHELLS)))
def command(session: Session, shell: str) -> int:
    """Print the completion script for a shell.

    It completes commands, options, skill ids, categories, templates and agents.
    """
    script = _SHELLS[shell](skillkit, {}, "skillkit", "_SKILLKIT_COMPLETE").source()
    session.console.result(script)
    session.console.emit({"shell": shell, "script": script})
    return 0
