"""`skillkit attach`."""

import click

from skillkit.base.errors import UsageError
from skillkit.cli import complete, options
from skillkit.cli.report import report
from skillkit.cli.reviewer import TerminalReviewer
from skillkit.cli.session import Session
from skillkit.merge.conflicts import OnConflict
from skillkit.scaffold.attach.attach import Attachment, AttachRequest, attach
from skillkit.scaffold.attach.refresh import check_imports, refresh
from skillkit.sources.fetcher import SourceAccess
from skillkit.transaction.plan import Action


@options.subcommand(
    "attach",
    'skillkit attach resize scripts/measure.py --when "you need a layout\'s width"',
    'skillkit attach resize references/guide --from ../docs --include "layout/"',
    "skillkit attach resize --refresh",
)
@click.argument("skill", shell_complete=complete.skills)
@click.argument("path", required=False)
@click.option(
    "--from",
    "source",
    metavar="FILE|DIR|URL",
    type=click.Path(readable=False),
    help="Import this documentation into references/, or copy these files into scripts/ or assets/.",
)
@click.option(
    "--when",
    metavar="TEXT",
    help='Say when the agent needs the file. Your words follow "when" in the line that SKILL.md gets.',
)
@click.option("--include", metavar="PATTERN", multiple=True, help="Take only these files of a folder; repeat for more.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out these files of a folder; repeat for more.")
@click.option(
    "--refresh", "is_refresh", is_flag=True, help="Import the documentation again, and merge it with your edits."
)
@click.option(
    "--check",
    "is_check",
    is_flag=True,
    help="With --refresh, write nothing, and say whether the imports are out of date.",
)
@options.conflict
@options.allow_http
@options.dry_run
def command(
    session: Session,
    skill: str,
    path: str | None,
    source: str | None,
    when: str | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    is_refresh: bool,
    is_check: bool,
    conflict: str,
    allow_http: bool,
) -> int:
    """Add a script, a reference or an asset to a skill.

    PATH is where the new file goes, under scripts/, references/ or assets/. Without --from, you get a starter file of
    the kind that PATH's suffix names: .py, .sh, .js or .main.kts for a script, .md for a reference, and .md or .json
    for an asset.
    """
    request = AttachRequest(skill, path, source, when and when.strip(), include, exclude)
    _require_fitting_options(request, is_refresh=is_refresh or is_check, has_conflict=session.has_conflict_option)
    access = SourceAccess(allow_http=allow_http, read_only=session.dry_run or is_check)
    if is_check:
        result = check_imports(session.project, request, access)
    elif is_refresh:
        result = refresh(session.project, request, access, OnConflict(conflict), TerminalReviewer(session))
    else:
        result = attach(session.project, request, access)
    return _report_attachment(session, result)


def _require_fitting_options(request: AttachRequest, *, is_refresh: bool, has_conflict: bool) -> None:
    has_patterns = bool(request.include or request.exclude)
    if is_refresh and request.when is not None:
        raise UsageError(
            "--when is for a new file, and --refresh leaves SKILL.md as it is",
            "edit the line in SKILL.md that points to the file",
        )
    if is_refresh and request.path is None and (has_patterns or request.source is not None):
        raise UsageError(
            "with --refresh, the options --from, --include and --exclude need a PATH",
            "after the skill's name, give the PATH of the import to refresh",
        )
    if not is_refresh and has_patterns and request.source is None:
        raise UsageError(
            "--include and --exclude choose among a folder's files, but no folder was given", "add --from DIR"
        )
    if not is_refresh and has_conflict:
        raise UsageError("--conflict is for merging an import with your edits", "add --refresh, or leave it out")


def _report_attachment(session: Session, result: Attachment) -> int:
    is_refused = result.plan.outcomes[0].action is Action.REFUSED
    files = {} if is_refused else result.files
    more_json = {
        "files": [{"path": path, "action": action} for path, action in sorted(files.items())],
        "left_out": [{"path": path, "reason": reason} for path, reason in sorted(result.left_out.items())],
        "tokens": result.tokens,
    }
    return report(session, result.plan, more_json=more_json)
