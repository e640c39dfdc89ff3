"""`skillkit fleet status`, and its report as JSON and as CSV."""

import io
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from skillkit.base import disk
from skillkit.base.credentials import redact
from skillkit.base.diff import join_diff_lines
from skillkit.base.errors import UsageError
from skillkit.base.text import collapse_to_line, make_printable
from skillkit.cli import findings, fleet_options, options
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.fleet_view import FleetView
from skillkit.cli.session import Session
from skillkit.fleet.fleet import Fleet
from skillkit.fleet.rows import Edit, Flag, FleetReport, ProjectRow, SkillRow, StandardsRow
from skillkit.fleet.status import compute_fleet_status
from skillkit.project.project import Project

_CSV_COLUMNS = "project,name,id,path,installed_by,source,version,tag,current,wanted,latest,state,flags,error"


@options.subcommand(
    "status",
    "skillkit fleet status ~/work",
    "gh repo list acme --limit 1000 | skillkit fleet status --from -",
    "skillkit fleet status --from repos.txt --check --html fleet.html",
    "skillkit fleet status ~/work --skill resize --csv resize.csv",
)
@fleet_options.add_place_options
@click.option(
    "--skill", "skills", metavar="NAME", multiple=True, help="Show only this skill or category, and who has it."
)
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 if anything is behind, missing, no longer declared, or edited and not accepted.",
)
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(),
    help="Also write a web page with a table of projects and skills, and the diffs of local edits.",
)
@click.option(
    "--csv", metavar="FILE", type=click.Path(), help="Also write a CSV file with a row for each skill of each project."
)
@options.dry_run
def command(
    session: Session, fleet: Fleet, skills: tuple[str, ...], check: bool, html: str | None, csv: str | None
) -> int:
    """Show every project's skills in one view.

    A PLACE is a checkout, a folder of checkouts, or a git URL with an optional #REF. Only committed files are read, and
    no repository is changed. A repository that can't be read is listed with its error, and makes the command fail.
    """
    console = session.console
    # The paths are checked before hundreds of repositories are read.
    outputs: list[tuple[str, Path, Callable[[FleetReport, Path], None]]] = [
        (typed, _parse_output_path(session, typed, option), write)
        for option, typed, write in (("--html", html, _write_page), ("--csv", csv, _write_csv))
        if typed is not None
    ]
    if len({path for _, path, _ in outputs}) < len(outputs):
        raise UsageError("--html and --csv name the same file", "give each a file of its own")
    report = compute_fleet_status(fleet, skills, check=check, dry_run=session.dry_run)
    console.stop_watching()
    # The files come first, because printing ends the command if a pipe such as `| head` closes.
    if not session.dry_run:
        for _, path, write in outputs:
            write(report, path)
    if not console.json:
        FleetView(console, report, is_filtered=bool(skills)).print()
    for typed, _, _ in outputs:
        console.print_note(f"{'would write' if session.dry_run else 'wrote'} {typed}")
    print_errors(console, report.failures)
    if console.json:
        document = {
            "projects": list(map(_project_to_json, report.projects)),
            "edits": list(map(_edit_to_json, report.edits)),
            "copies": [{"name": each.name, "projects": each.projects} for each in report.copies],
        }
        console.emit(add_error(document, report.failures))
    return exit_code(report.failures)


def _parse_output_path(session: Session, typed: str, option: str) -> Path:
    path = Project.find(session.directory).resolve_typed_path(typed)
    disk.require_replaceable(path, option)
    return path


def _write_page(report: FleetReport, path: Path) -> None:
    from skillkit.fleet.page import write_page

    write_page(report, path)


def _write_csv(report: FleetReport, path: Path) -> None:
    import csv

    text = io.StringIO()
    # Every cell is quoted, so that a spreadsheet which also splits at semicolons can't start a cell inside one.
    writer = csv.DictWriter(text, _CSV_COLUMNS.split(","), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for row in _list_csv_rows(report):
        writer.writerow({column: _make_text_cell(value or "") for column, value in row.items()})
    with disk.open_replacement(path, durable=False) as stream:
        stream.write(text.getvalue().encode())


def _list_csv_rows(report: FleetReport) -> Iterator[dict[str, str | None]]:
    """Yield a row for each project and skill, and one for each reason why a project's skills may be missing."""
    for project in report.projects:
        for skill in project.all_skills:
            yield {
                "project": project.location,
                "name": skill.name,
                "id": skill.id,
                "path": skill.path,
                "installed_by": skill.installed_by,
                "source": skill.source,
                "version": skill.version,
                "tag": skill.tag,
                "current": skill.current,
                "wanted": skill.wanted,
                "latest": skill.latest,
                "state": skill.state,
                "flags": " ".join(skill.flags),
                "error": skill.error.message if skill.error else None,
            }
        if project.unmerged_branch:
            yield {"project": project.location, "flags": Flag.UNMERGED}
        for message in dict.fromkeys(error.message for error in project.problems):
            yield {"project": project.location, "flags": Flag.UNKNOWN, "error": message}


def _make_text_cell(text: str) -> str:
    """Return the text on one line, with an apostrophe before it if a spreadsheet would take it for a formula."""
    text = make_printable(collapse_to_line(redact(text)))
    is_formula = unicodedata.normalize("NFKC", text).startswith(("=", "+", "-", "@"))  # Full-width signs count too.
    return f"'{text}" if is_formula else text


def _project_to_json(row: ProjectRow) -> dict[str, Any]:
    described = {
        "location": row.location,
        "repository": row.repository,
        "path": row.folder or ".",
        "commit": row.commit,
        "managed": row.is_managed,
        "standards": row.standards and _standards_to_json(row.standards),
        "skills": list(map(_skill_to_json, row.skills)),
        "skipped": [skill.id for skill in row.all_skills if skill.is_skipped],
        "unmerged_branch": row.unmerged_branch,
        "other_skills": list(map(_other_skill_to_json, row.other_skills)),
        "warnings": row.warnings,
        "error": None,
    }
    return add_error(described, row.errors)


def _standards_to_json(row: StandardsRow) -> dict[str, Any]:
    described = {"source": row.source, "current": row.current, "wanted": row.wanted, "outdated": row.is_outdated}
    return described | ({"newer": row.newer} if row.newer else {})


def _skill_to_json(row: SkillRow) -> dict[str, Any]:
    described = {
        "id": row.id,
        "state": row.state,
        "source": row.source,
        "version": row.version,
        "tag": row.tag,
        "current": row.current,
        "wanted": row.wanted,
        "latest": row.latest,
        "newer": row.newer,
        "outdated": row.is_outdated,
        "deprecated": row.deprecated,
        "undeclared": row.undeclared,
        "files": row.changes,
        "edit": row.edit,
        "conflicts": [{"path": path, "reason": reason} for path, reason in row.conflicts.items()],
        "findings": findings.to_json(row.findings),
    }
    return add_error(described, [row.error])


def _other_skill_to_json(row: SkillRow) -> dict[str, Any]:
    described = {
        "name": row.name,
        "path": row.path,
        "installed_by": row.installed_by,
        "source": row.source,
        "version": row.version,
        "findings": findings.to_json(row.findings),
    }
    return add_error(described, [row.error])


def _edit_to_json(edit: Edit) -> dict[str, Any]:
    return {
        "id": edit.id,
        "skill": edit.skill,
        "projects": edit.projects,
        "files": edit.changes,
        "diff": join_diff_lines(edit.diff),
    }
