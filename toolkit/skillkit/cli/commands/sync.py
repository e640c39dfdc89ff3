"""`skillkit sync`."""

from typing import TYPE_CHECKING, Any

import click

from skillkit.base.hints import Command, Hint
from skillkit.cli import options
from skillkit.cli.console import Console
from skillkit.cli.report import remind_to_link, report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session
from skillkit.install.gate import Screening
from skillkit.merge.conflicts import OnConflict
from skillkit.sources.fetcher import SourceAccess
from skillkit.sync.sync import SyncRequest, sync

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner
    from skillkit.scaffold.questions import Question


class _LazyInterviewer:
    """Asks a template's question on the terminal. The prompts' library is slow to import, and rarely needed here."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def ask(self, question: "Question") -> Any:
        from skillkit.cli.prompts import TerminalInterviewer

        with self._console.without_progress():
            return TerminalInterviewer().ask(question)


@options.subcommand("sync", "skillkit sync", "skillkit sync --check", "skillkit sync --conflict markers")
@click.option("--check", is_flag=True, help="Write nothing. If anything is out of date, say what, and exit 1.")
@options.conflict
@options.data
@options.trust
@options.strict
@options.scanner
@options.yes
@options.allow_http
@options.dry_run
def command(
    session: Session,
    check: bool,
    conflict: str,
    data: dict[str, Any],
    trust: bool,
    strict: bool,
    scanner: "Scanner | None",
    yes: bool,
    allow_http: bool,
) -> int:
    """Bring the project up to its standards and declared skills.

    This is the one command for staying up to date. It takes the newest standards that your range allows, and merges
    their templates into generated skills. It installs or generates the skills that the standards or
    skillkit.yaml declare. It updates every installed skill within its range, follows renamed and replaced skills, and
    keeps the links up to date.

    It removes only skills that it added itself, or that are no longer in skillkit.lock. It never removes a skill that
    you have edited.
    """
    can_ask = session.console.can_ask and not (yes or check or session.dry_run)
    interviewer = _LazyInterviewer(session.console) if can_ask else None
    request = SyncRequest(OnConflict(conflict), check, data, trust, Screening(strict, scanner), interviewer=interviewer)
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run)
    plan = sync(session.project, request, access, TerminalReviewer(session, ask=not yes))
    nothing = Hint(
        "nothing is declared or installed here; to declare skills, run ", Command("install", "SOURCE", "--save")
    )
    code = report(session, plan, nothing=nothing)
    if not plan.link_changes:
        remind_to_link(session, plan)
    return code
