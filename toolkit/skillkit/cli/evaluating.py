"""The options, the output and the handling of signals that `skillkit test` and `skillkit eval` share."""

import math
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import click

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import count
from skillkit.cli import failures, options
from skillkit.cli.console import Console, error_to_json
from skillkit.evaluate.selection import Untested

_TERMINATION_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")

Decorator = Callable[[Callable[..., int]], Callable[..., int]]

_MOST_ERRORS = 5

endpoint_option = click.option(
    "--endpoint", metavar="URL", help="The model's OpenAI-compatible server. Put its key, if any, in SKILLKIT_API_KEY."
)


def make_number_option(
    flag: str, kind: click.IntRange | click.FloatRange, default: float, purpose: str, metavar: str = "N"
) -> Decorator:
    return click.option(
        flag,
        cls=options.NumberOption,
        metavar=metavar,
        type=kind,
        default=default,
        show_default=True,
        callback=_refuse_nan,
        help=purpose,
    )


def _refuse_nan(context: click.Context, option: click.Parameter, value: float) -> float:
    """Refuse "nan", which click takes to be within any range."""
    if math.isnan(value):
        raise click.BadParameter("nan is not a number")
    return value


def run_options(*, timeout: int, cases_file: str) -> Decorator:
    """Return a decorator that adds the options which say how the runs are made."""
    seconds = click.FloatRange(0, 86_400, min_open=True)
    decorators = (
        click.option("--junit", metavar="FILE", type=click.Path(), help="Also write the results as JUnit XML."),
        make_number_option("--jobs", click.IntRange(1, 64), 4, "How many runs to make at once."),
        make_number_option("--timeout", seconds, timeout, "Give up on a run after this long.", "SECONDS"),
        click.option(
            "--max-runs",
            cls=options.NumberOption,
            metavar="N",
            type=click.IntRange(0),
            help="Refuse to start if more than N runs are needed, not counting cached ones.",
        ),
        click.option("--no-cache", is_flag=True, help="Repeat every run, instead of using cached results."),
        click.option("--init", is_flag=True, help=f"Create a starter {cases_file} in each skill, and run nothing."),
        options.dry_run,
    )

    def decorate(function: Callable[..., int]) -> Callable[..., int]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def announce_runs(console: Console, summary: str, cached: int, untested: Iterable[Untested], *, dry_run: bool) -> None:
    """Say which runs are about to be made, or would be, and which skills have no cases."""
    if cached:
        summary += f"; the cache has {cached:,} more"
    if dry_run:
        console.print_result(f"would make {summary}")
    else:
        console.tell(f"making {summary}")
    if without := [each.skill.id for each in untested if each.reason.code is ErrorCode.NO_CASES]:
        console.warn(f"these skills have no cases, so they were not tested: {', '.join(without)}")


def print_first_errors(console: Console, errors: Iterable[SkillkitError], runner: str) -> None:
    """Print the first few distinct errors.

    There may be very many, if a server puts a request number into each of its errors.
    """
    distinct = list({error.message: error for error in errors}.values())
    failures.print_errors(console, distinct[:_MOST_ERRORS])
    if rest := distinct[_MOST_ERRORS:]:
        console.tell(f"and {count(len(rest), 'more error')} with {runner}; --json gives the error of each case")


def untested_to_json(untested: Iterable[Untested]) -> list[dict[str, Any]]:
    return [{"id": each.skill.id, "reason": error_to_json(each.reason)} for each in untested]


@contextmanager
def treat_signals_as_ctrl_c() -> Iterator[None]:
    """Make the first termination signal raise KeyboardInterrupt.

    Later signals are ignored, so that they can't cut the clean-up short.
    """
    is_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in _TERMINATION_SIGNALS if is_main and hasattr(signal, name)]
    # A signal that is ignored already, as under nohup, stays ignored.
    numbers = [number for number in known if signal.getsignal(number) is not signal.SIG_IGN]

    def interrupt(number: int, frame: FrameType | None) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
