"""Advice that suggests a skillkit command. The command stays data until the command line prints it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from skillkit.base.shell import format_command_line

# These commands act on no single project, so -C and -g would mean nothing to them.
_COMMANDS_WITHOUT_A_PROJECT = ("cache", "completion")


class Command:
    """A skillkit command for the user to run, such as `Command("accept", skill.name)`."""

    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments

    def aim_at_project(self, root: Path) -> "Command":
        """Return the same command, with a -C that makes it run in the project at `root`."""
        here = Path.cwd()
        return Command(
            "-C", (root.relative_to(here) if root.is_relative_to(here) else root).as_posix(), *self.arguments
        )

    def quote(self, project_options: Sequence[str] = ()) -> str:
        """Return the command as a line to paste into the user's shell.

        `project_options` are the -C or -g of the current run. A command that names its own project doesn't get them.
        """
        needs_project = self.arguments[0] not in ("-C", "-g", *_COMMANDS_WITHOUT_A_PROJECT)
        options = project_options if needs_project and "--help" not in self.arguments else ()
        return format_command_line(["skillkit", *options, *self.arguments])


class Hint(str):
    """A sentence with commands in it, such as `Hint("run ", Command("sync"), " first")`.

    It is an ordinary string to the Python API. To add text, use `+` or nest it in another `Hint`. An f-string keeps
    only the characters, so the command line could no longer add -C or -g.
    """

    parts: tuple[str | Command, ...]

    def __new__(cls, *parts: str | Command) -> Self:
        hint = super().__new__(cls, _render_parts(parts, ()))
        hint.parts = parts
        return hint

    def __add__(self, other: str) -> "Hint":
        return Hint(self, other)

    def __radd__(self, other: str) -> "Hint":
        return Hint(other, self)


def render_hint(text: str | Command, project_options: Sequence[str] = ()) -> str:
    """Return the text with each of its commands quoted for the user's shell and given `project_options`."""
    if isinstance(text, Command):
        return f"`{text.quote(project_options)}`"
    return _render_parts(text.parts, project_options) if isinstance(text, Hint) else text


def _render_parts(parts: Sequence[str | Command], project_options: Sequence[str]) -> str:
    """Join a hint's parts. A command that is the whole hint gets no backticks, so that it is ready to run."""
    if len(parts) == 1 and isinstance(parts[0], Command):
        return parts[0].quote(project_options)
    return "".join(render_hint(part, project_options) for part in parts)
