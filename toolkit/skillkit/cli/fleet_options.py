"""The arguments and options that say which repositories a `fleet` command is about."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from skillkit.base import paths
from skillkit.base.errors import UsageError
from skillkit.base.streams import is_terminal
from skillkit.cli import options
from skillkit.cli.session import Session
from skillkit.fleet.fleet import Fleet
from skillkit.fleet.places import Shard, find_places, parse_list
from skillkit.project.project import Project

_OPTIONS = (
    click.argument("words", metavar="[PLACE]...", nargs=-1, type=click.Path()),
    click.option(
        "--from",
        "lists",
        metavar="FILE",
        multiple=True,
        type=click.Path(allow_dash=True),
        help="Read the places from FILE, one on each line. Give - to read stdin.",
    ),
    click.option(
        "--shard",
        metavar="I/N",
        default="1/1",
        help="Split the places into N equal parts, and take only part number I.",
    ),
    click.option(
        "--trust-host",
        "hosts",
        metavar="HOST",
        multiple=True,
        help="Allow your git credentials to be used for sources on HOST. The hosts of the places are already allowed.",
    ),
    click.option(
        "--trust-folder",
        "folders",
        metavar="DIR",
        multiple=True,
        type=click.Path(),
        help="Allow remote repositories to use sources in this folder on your disk.",
    ),
    options.allow_http,
)


def add_place_options(function: Callable[..., int]) -> Callable[..., int]:
    """Decorate a command with the arguments and options that name repositories.

    The command gets those repositories as a `Fleet`, in its second argument. Put this decorator below `subcommand`.
    """

    @functools.wraps(function)
    def command(
        session: Session,
        words: tuple[str, ...],
        lists: tuple[str, ...],
        shard: str,
        hosts: tuple[str, ...],
        folders: tuple[str, ...],
        allow_http: bool,
        **others: Any,
    ) -> int:
        if session.is_global:
            raise UsageError("a fleet is made of repositories, so -g doesn't apply", "drop -g")
        here, part = Project.find(session.directory), Shard.parse(shard)
        listed = [word for name in lists for word in _read_list(name, here)]
        named = find_places([*words, *listed] or ["."], here.cwd)
        trusted_folders = [paths.resolve(here.resolve_typed_path(folder)) for folder in folders]
        session.console.watch()
        return function(session, Fleet(named, part, hosts, trusted_folders, allow_http), **others)

    decorated: Callable[..., int] = command
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _read_list(name: str, here: Project) -> list[str]:
    if name != "-":
        return parse_list(_read_file(here.resolve_typed_path(name), name), name)
    if sys.stdin is None or is_terminal(sys.stdin):
        raise UsageError(
            "--from - reads the list from stdin, but nothing is piped in", "pipe the list in, or give --from a file"
        )
    return parse_list(sys.stdin.buffer.read(), "stdin")


def _read_file(path: Path, shown: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        hint = "give --from a file with a checkout or a git URL on each line"
        raise UsageError(f"{shown} can't be read: {error.strerror}", hint) from None
