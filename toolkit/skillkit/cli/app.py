"""The `skillkit` group. A command's module is imported only when that command runs."""

import re
from collections.abc import Sequence
from copy import copy
from importlib import import_module

import click

from skillkit.base.about import __version__
from skillkit.cli.session import Session, add_common_options, warn_of_argument

# Each summary is the first line of the command's own help; a test keeps them the same.
SECTIONS = {
    "Every day": {
        "new": "Generate a skill from a template.",
        "check": "Find what is wrong with skills, and fix what can be.",
        "list": "List skills by category, with their context cost.",
        "pack": "Bundle skills into one archive.",
        "install": "Install skills, or restore those in the lock.",
        "link": "Put skills where agents look for them.",
        "status": "Show which installed skills have local edits.",
        "update": "Merge upstream changes with local edits.",
        "sync": "Bring the project up to its standards and declared skills.",
        "undo": "Take back the last command that changed the project.",
    },
    "Write and release skills": {
        "attach": "Add a script, a reference or an asset to a skill.",
        "test": "Test whether an agent picks a skill when it should.",
        "eval": "Measure whether a skill improves an agent's work.",
        "mv": "Rename or move a skill or a category.",
        "split": "Move a section of SKILL.md into references/.",
        "release": "Raise the versions of the skills that changed.",
        "publish": "Write a catalogue for any static host.",
        "export": "Write a plugin that agents install by themselves.",
    },
    "Work with other people's skills": {
        "search": "Find skills by name, description and keywords.",
        "show": "Show a skill, here or in a source.",
        "audit": "List what a skill can do, here or in a source.",
        "adopt": "Take over skills that were installed some other way.",
        "outdated": "Show newer upstream versions.",
        "diff": "Show local edits, or what an update would bring.",
        "accept": "Record local edits as deliberate.",
        "contribute": "Offer a skill's local edits to its source.",
        "resolve": "Repair skillkit's own files after a git conflict.",
        "remove": "Delete skills, keeping a backup.",
    },
    "Look after many repositories": {
        "init": "Write skillkit.yaml, and pin an organisation's standards.",
        "template": "List, make, test and roll out templates.",
        "fleet": "See and update many repositories from one place.",
    },
    "Set up and troubleshoot": {
        "doctor": "Explain why an agent doesn't see a skill.",
        "cache": "Find the cache, or free its disk space.",
        "schema": "Print a JSON Schema for an editor.",
        "completion": "Print the completion script for a shell.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
ALIASES = {"lint": "check", "validate": "check", "ls": "list", "add": "install", "rm": "remove", "uninstall": "remove"}


def format_examples(lines: Sequence[str]) -> str:
    """Return a help epilog with example commands, which click leaves unwrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


class SkillkitCommand(click.Command):
    def invoke(self, ctx: click.Context) -> object:
        with ctx.ensure_object(Session).track_changes(ctx.command_path.partition(" ")[2]):
            return super().invoke(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._warn_of_dropped_values(ctx, args)
        return super().parse_args(ctx, args)

    def _warn_of_dropped_values(self, ctx: click.Context, args: list[str]) -> None:
        """Warn if an option that takes one value was given several, since click keeps only the last.

        This is no error, because a script may override its own defaults that way.
        To see every value, this parses the arguments with copies of those options that accept several values.
        """
        single = [each for each in self.get_params(ctx) if isinstance(each, click.Option) and not each.multiple]
        parser = self.make_parser(ctx)
        for option in map(copy, single):
            option.multiple = True
            option.add_to_parser(parser, ctx)
        given, _, _ = parser.parse_args(list(args))
        for option in single:
            if len(set(given.get(option.name or "", ()))) > 1:
                names = "/".join([*option.opts, *option.secondary_opts])
                warn_of_argument(f"the option {names} takes one value, so only the last one is used")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(self.epilog or "")


class SkillkitGroup(click.Group, SkillkitCommand):
    pass


class _LazyGroup(SkillkitGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name in COMMANDS:
            _import_yaml_quickly()
            command: click.Command = import_module(f"skillkit.cli.commands.{name}").command
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        from skillkit.base import hints
        from skillkit.base.errors import UsageError, did_you_mean

        hint = did_you_mean(cmd_name, COMMANDS, hints.Hint("see ", hints.Command("--help")))
        raise UsageError(f"{cmd_name!r} is not a command", hint)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, summary in commands.items()])


class _PatternCompiledOnUse:
    """Stands in for the result of `re.compile`, and compiles the pattern only when it is used."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        return getattr(re.compile(self._pattern, self._flags), name)


def _import_yaml_quickly() -> None:
    """Import PyYAML without compiling its patterns, which would take a tenth of an everyday command's time.

    Most of them belong to its parser in Python, and skillkit uses the one in C.
    """
    compile_at_once = re.compile
    re.compile = _PatternCompiledOnUse  # type: ignore[assignment]
    try:
        import_module("yaml")
    finally:
        re.compile = compile_at_once


@click.group(
    cls=_LazyGroup,
    epilog=format_examples(
        [
            "skillkit new ui-flows/resize-components && skillkit pack",
            "skillkit install ../repo-a/dist/resize-components-1.0.skill",
            "skillkit link",
        ]
    ),
)
@click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s", help="Show the version.")
@add_common_options
def skillkit() -> None:
    """Create, check, pack, install and update Agent Skills, without losing anyone's edits."""
