"""`skillkit completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from skillkit.cli import options
from skillkit.cli.app import skillkit
from skillkit.cli.session import Session

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
# click ends every word with a space, but after `ui-flows/` the name is still to come.
_NO_SPACE_AFTER_A_CATEGORY = (
    ("COMPREPLY+=($value)", "COMPREPLY+=($value); [[ $value != */ ]] || compopt -o nospace 2>/dev/null"),
    (
        "compadd -U -V unsorted -a completions",
        'compadd -U -V unsorted -S "${${completions[(r)*/]:- }##*/}" -a completions',
    ),
)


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
    for plain, open_ended in _NO_SPACE_AFTER_A_CATEGORY:
        script = script.replace(plain, open_ended)
    session.console.print_result(script)
    session.console.emit({"shell": shell, "script": script})
    return 0
