"""Declaring commands, and the options that several of them share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from skillkit.base.errors import UsageError
from skillkit.cli import complete
from skillkit.cli.app import SkillkitCommand, format_examples
from skillkit.cli.session import Session, add_common_options, make_session_option, warn_of_argument

if TYPE_CHECKING:
    from click.types import OptionHelpExtra

    from skillkit.lint.scanner import Scanner


def subcommand(name: str, *example_lines: str) -> Callable[[Callable[..., int]], click.Command]:
    """Return a decorator that makes a command of a function which takes the `Session` and returns the exit code."""

    def decorate(function: Callable[..., int]) -> click.Command:
        command = click.command(name, cls=SkillkitCommand, epilog=format_examples(example_lines))(
            click.pass_obj(function)
        )
        return add_common_options(command)

    return decorate


def _parse_answers(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for pair in pairs:
        if "=" not in pair[1:]:
            raise UsageError(f"--data {pair} gives no value", "write it as --data KEY=VALUE")
        key, _, value = pair.partition("=")
        key = key.strip()
        if answers.get(key, value) != value and not context.resilient_parsing:
            warn_of_argument(
                f"--data gives {key!r} several values, so only the last one is used; write a list as [a, b]"
            )
        answers[key] = value
    return answers


def _validate_range(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is not None and not context.resilient_parsing:
        from skillkit.base.versions import Range

        Range.parse(text)
    return text


def _note_conflict_option(context: click.Context, option: click.Parameter, choice: str) -> str:
    """Record whether the user gave --conflict, since a terminal asks about conflicts only when they didn't."""
    is_given = context.get_parameter_source("conflict") is not ParameterSource.DEFAULT
    context.ensure_object(Session).has_conflict_option = is_given
    return choice


def _make_scanner(context: click.Context, option: click.Parameter, command: str | None) -> "Scanner | None":
    if command is None or context.resilient_parsing:
        return None
    from skillkit.lint.scanner import Scanner

    return Scanner(command)


def version(purpose: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    return click.option("--version", metavar="RANGE", callback=_validate_range, help=purpose)


def agents(purpose: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Return the -a option. `purpose` starts its help, as in "Run this agent"."""
    return click.option(
        "-a",
        "--agent",
        "agents",
        metavar="AGENT",
        multiple=True,
        shell_complete=complete.agents,
        help=f"{purpose}, such as claude-code; repeat for more.",
    )


class NumberOption(click.Option):
    """An option whose help gives its range in words, where click would write "1<=x<=64"."""

    def get_help_extra(self, ctx: click.Context) -> "OptionHelpExtra":
        extra, kind = super().get_help_extra(ctx), self.type
        if isinstance(kind, click.IntRange | click.FloatRange):
            lowest = f"{'above' if kind.min_open else 'at least'} {kind.min}"
            extra["range"] = lowest if kind.max is None else f"{lowest}, at most {kind.max}"
        return extra


dry_run = make_session_option("--dry-run", is_flag=True, help="Show what would happen, and write nothing.")
yes = click.option("-y", "--yes", is_flag=True, help="Ask nothing.")
allow_http = click.option("--allow-http", is_flag=True, help="Allow unencrypted http to other machines.")
offline = click.option("--offline", is_flag=True, help="Use only the cache and local sources.")
trust = click.option(
    "--trust", is_flag=True, help="Let the template run tasks and extensions, and see the environment."
)
data = click.option(
    "--data", metavar="KEY=VALUE", multiple=True, callback=_parse_answers, help="Answer a template's question."
)
sign = click.option("--sign", "key", metavar="KEY", type=click.Path(), help="Sign with this SSH key.")
scanner = click.option(
    "--scanner",
    metavar="COMMAND",
    envvar="SKILLKIT_SCANNER",
    callback=_make_scanner,
    help="Run this security scanner on a copy of each skill, and fail if its SARIF report has errors. "
    "SKILLKIT_SCANNER sets a default.",
)
strict = click.option("--strict", is_flag=True, help="Refuse a skill with a safety error, instead of asking.")
conflict = click.option(
    "--conflict",
    type=click.Choice(["skip", "markers", "ours", "theirs", "both"]),
    callback=_note_conflict_option,
    default="skip",
    help="What to do on a conflict: skip the skill, write conflict markers, take your side or upstream's, or keep "
    "what both sides added. By default you are asked, and without a terminal the skill is skipped.",
)
sources = click.option(
    "--source",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="Take only the skills from this source; repeat for more.",
)
skills = click.argument("skills", metavar="[SKILL]...", nargs=-1, shell_complete=complete.skills)
