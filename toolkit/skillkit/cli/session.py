"""One run of the command line: the options that every command takes, and the console and project that they select.

`skillkit --help` imports this module, so the other modules of skillkit are imported only where they are used.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from skillkit.cli.console import Console
    from skillkit.project.project import Project

F = TypeVar("F", bound=Callable[..., Any])


class Session:
    def __init__(self, arguments: Sequence[str] = ()) -> None:
        # Look for the JSON options before click parses the arguments, since a usage error must be printed as JSON too.
        self.json = not {"--json", "--format=json"}.isdisjoint(arguments) or ("--format", "json") in pairwise(arguments)
        self.folders: list[str] = []
        self.directory = "."
        self.is_global = False
        self.quiet = False
        self.dry_run = False
        self.has_conflict_option = False

    @cached_property
    def console(self) -> "Console":
        from skillkit.cli.console import Console

        project_options = ["-C", self.directory] if self.directory != "." else []
        project_options += ["-g"] if self.is_global else []
        return Console(json=self.json, quiet=self.quiet, project_options=project_options)

    @cached_property
    def project(self) -> "Project":
        """The project, recovered from any interrupted command if it can be."""
        from skillkit.project.project import Project

        project = Project.find(self.directory, is_global=self.is_global)
        self.console.watch()
        if project.is_interrupted:
            from skillkit.transaction.apply import recover

            recover(project, dry_run=self.dry_run)
        return project.reopen()

    @contextmanager
    def track_changes(self, command_name: str) -> Iterator[None]:
        """Record the command's name for the undo history, and mention `undo` if it removed or overwrote files."""
        from skillkit.base.hints import Command, Hint
        from skillkit.base.progress import RunningCommand, running_command

        running = RunningCommand(command_name)
        token = running_command.set(running)
        try:
            yield
        finally:
            running_command.reset(token)
        for root in dict.fromkeys(running.overwritten_projects):
            if root.exists():  # `fleet sync` changes temporary copies, which are gone by now.
                undo = Command("undo") if root == self.project.root else Command("undo").aim_at_project(root)
                self.console.print_note(Hint(undo, " takes this back"))

    def note_once(self, topic: str, message: str) -> None:
        """Print a piece of general advice, unless the user has already seen the advice on `topic` in this project."""
        if self.quiet or self.json:
            return
        from skillkit.base.user_cache import Cache

        cache, key = Cache(read_only=self.dry_run), f"notes seen in {self.project.root}"
        seen = cache.get_names(key) or set()
        if topic not in seen:
            self.console.print_note(message)
            cache.put_names(key, seen | {topic})

    def close(self) -> None:
        if "console" in self.__dict__:
            self.console.stop_watching()


def warn_of_argument(message: str) -> None:
    """Print a warning while the arguments are being parsed, when the session doesn't yet know all of its options."""
    from skillkit.cli.console import Console

    Console(json=False, quiet=False).warn(message)


def make_session_option(*flags: str, help: str, **settings: Any) -> Callable[[F], F]:  # noqa: A002 - click's name.
    """Return an option whose value is stored in the session's attribute of the same name.

    If both a group and its command have the option, the user may give it before or after the command's name.
    """

    def remember(context: click.Context, option: click.Parameter, value: object) -> None:
        if value and option.name:
            setattr(context.ensure_object(Session), option.name, value)

    return click.option(*flags, expose_value=False, callback=remember, help=help, **settings)


def _change_directory(context: click.Context, option: click.Parameter, folders: Sequence[str]) -> None:
    """Apply each -C in turn, as git does. The same folder given twice counts once."""
    session = context.ensure_object(Session)
    session.folders += [folder for folder in folders if folder]
    session.directory = os.path.join(*dict.fromkeys(session.folders)) if session.folders else "."


def add_common_options(function: F) -> F:
    options = (
        click.option(
            "-C",
            "directory",
            metavar="DIR",
            type=click.Path(),
            multiple=True,
            expose_value=False,
            callback=_change_directory,
            help="Run as if started in DIR.",
        ),
        make_session_option(
            "-g", "--global", "is_global", is_flag=True, help="Work on your personal skills, in your home folder."
        ),
        make_session_option("--json", is_flag=True, help="Print one JSON object, also on failure."),
        make_session_option("-q", "--quiet", is_flag=True, help="Print only results and errors."),
        click.help_option("-h", "--help", help="Show this help."),
    )
    for option in reversed(options):
        function = option(function)
    return function
