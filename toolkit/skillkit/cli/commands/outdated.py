"""`skillkit outdated`."""

import click

from skillkit.cli import options
from skillkit.cli.console import Part, Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.install.outdated import OutdatedRow, list_outdated
from skillkit.sources.fetcher import SourceAccess


@options.subcommand("outdated", "skillkit outdated")
@options.skills
@options.sources
@click.option("--check", is_flag=True, help="Exit 1 if an update would change anything.")
@options.allow_http
def command(session: Session, skills: tuple[str, ...], sources: tuple[str, ...], check: bool, allow_http: bool) -> int:
    """Show newer upstream versions.

    For each installed skill, it shows the installed version, the newest version that the skill's range allows, and the
    newest version of all. It writes nothing.
    """
    console = session.console
    found = list_outdated(session.project, skills, SourceAccess(allow_http=allow_http), sources)
    if found:
        header = [Styled(title, "dim") for title in ("skill", "current", "allowed", "newest", "")]
        console.print_table([header, *([each.id, *_format_versions(each), _format_remark(each)] for each in found)])
    else:
        console.print_note("no skills are installed here")
    errors = [each.error for each in found]
    print_errors(console, errors)
    described = [
        {"id": each.id, "current": each.current, "wanted": each.wanted, "latest": each.latest}
        | add_error({"outdated": each.is_outdated, "deprecated": each.deprecated}, [each.error])
        for each in found
    ]
    console.emit(add_error({"skills": described}, errors))
    return exit_code(errors) or int(check and any(each.is_outdated for each in found))


def _format_versions(versions: OutdatedRow) -> list[str]:
    """Return a row's three versions. If the row mixes git tags with a skill's own versions, the tags are marked."""
    labels = [versions.current, versions.wanted, versions.latest]
    is_mixed = any(label and label not in versions.tags for label in labels)
    return [f"tag {label}" if is_mixed and label in versions.tags else label or "?" for label in labels]


def _format_remark(versions: OutdatedRow) -> Part:
    if versions.error:
        return Styled("unknown", "bad")
    remarks = ["update available"] if versions.is_outdated else []
    if versions.deprecated:
        remarks.append(f"deprecated: {versions.deprecated}")
    return Styled("; ".join(remarks), "warn")
