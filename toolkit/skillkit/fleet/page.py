"""The fleet's report as one HTML page, which loads nothing else."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

from skillkit.base import disk
from skillkit.base.credentials import redact
from skillkit.base.hints import Command
from skillkit.base.html_templates import make_html_environment
from skillkit.base.text import count, make_printable
from skillkit.base.versions import Version, parse_version
from skillkit.fleet.rows import (
    NEEDS_NO_ATTENTION,
    Flag,
    FleetReport,
    FleetState,
    ProjectRow,
    SkillRow,
    StandardsRow,
    shorten_source,
)
from skillkit.sources.tags import extract_version

_THEME = Path(__file__).with_name("theme")
_CATALOGUE_STYLES = Path(__file__).parents[1] / "publish/catalogue/theme/base.css"


class _Meaning(NamedTuple):
    tone: str  # A CSS class.
    text: str


_LEGEND = {
    Flag.UNKNOWN: _Meaning("bad", "The repository or the skill's source could not be read."),
    Flag.CONFLICT: _Meaning("bad", "The next update would stop at the project's edits."),
    Flag.POLICY: _Meaning("bad", "The policy forbids it, or requires it though the project lists it under skip."),
    Flag.MISSING: _Meaning("bad", "It is in the lock, and its files are not committed."),
    Flag.ABSENT: _Meaning("warn", "It is declared, and not installed yet."),
    Flag.EDITED: _Meaning("warn", "It has edits that were not accepted."),
    Flag.BEHIND: _Meaning(
        "warn", "The next sync would bring another version, which is an earlier one after a rollback."
    ),
    Flag.UNDECLARED: _Meaning("warn", "The next sync would remove it."),
    Flag.UNMERGED: _Meaning("warn", "The branch that makes the project use skillkit is not merged yet."),
    Flag.DEPRECATED: _Meaning("warn", "Its source has retired it."),
    Flag.NEWER: _Meaning("plain", "Its source has a later release, which is outside the project's range."),
    Flag.SKIPPED: _Meaning("plain", "It is declared, and the project chose to do without it."),
    Flag.ACCEPTED: _Meaning("good", "It has edits that the project accepted."),
}
_URGENCY = {flag: rank for rank, flag in enumerate(Flag)}


class _Column(NamedTuple):
    """A column of the matrix: one skill from one source, or one of the two special columns that are defined below.

    Skills with the same name from two sources have a column each.
    """

    id: str
    source: str = ""
    kind: str = "skill"


_STANDARDS = _Column("Standards", kind="standards")
_OTHER_SKILLS = _Column("Other skills", kind="others")


class _Note(NamedTuple):
    """One thing that is wrong in a project, and what to do about it. A note without a `flag` is a warning."""

    flag: Flag | None
    subject: str
    detail: str = ""
    commands: Sequence[str] = ()
    edit: str | None = None


class _Line(NamedTuple):
    """One project on the page. A skill's cell has two rows if the project installed it twice, under two names."""

    project: ProjectRow
    cells: Sequence[Sequence[SkillRow | StandardsRow]]
    notes: Sequence[_Note]


class _InventoryRow(NamedTuple):
    """One row of the inventory: a skill from one source, and the projects that have each of its versions."""

    skill: SkillRow
    projects_by_version: dict[str, list[str]]


def write_page(report: FleetReport, path: Path) -> None:
    """Write the page to `path`. It is written piece by piece, since the page of thousands of projects is large."""
    columns, lines = _build_matrix(report)
    totals = Counter(flag for project in report.projects for flag in project.flags)
    environment = make_html_environment(_THEME, finalize=_make_safe)
    environment.filters |= {
        "counted": count,
        "csp_hash": _hash_for_csp,
        "as_written": _keep_as_written,
        "highest_first": _sort_by_version,
    }
    pieces = environment.get_template("fleet.html").generate(
        report=report,
        names=report.shorten_locations(),
        columns=columns,
        namesakes={skill_id for skill_id, number in Counter(each.id for each in columns).items() if number > 1},
        lines=lines,
        inventory=_list_inventory(report),
        totals={flag: totals[flag] for flag in Flag if totals[flag]},
        legend=_LEGEND,
        needs_no_attention=NEEDS_NO_ATTENTION,
        written_at=datetime.now(UTC),
        styles=_CATALOGUE_STYLES.read_text("utf-8") + (_THEME / "fleet.css").read_text("utf-8"),
        script=(_THEME / "fleet.js").read_text("utf-8"),
    )
    with disk.open_replacement(path, durable=False) as stream:
        stream.writelines(piece.encode() for piece in pieces)


def _build_matrix(report: FleetReport) -> tuple[list[_Column], list[_Line]]:
    """Return the matrix's columns and lines, each with the most urgent first, since few of them fit on a screen."""
    # A skipped skill that the project doesn't have has no source, so it takes the first source seen for its id.
    first_source: dict[str, str] = {}
    for skill in (skill for project in report.projects for skill in project.skills):
        first_source.setdefault(skill.upstream_id, shorten_source(skill.source or ""))

    def sort_into_cells(project: ProjectRow) -> dict[_Column, list[SkillRow | StandardsRow]]:
        cells: dict[_Column, list[SkillRow | StandardsRow]] = {}
        if project.standards:
            cells[_STANDARDS] = [project.standards]
        if project.other_skills:
            cells[_OTHER_SKILLS] = list(project.other_skills)
        for skill in (*project.skills, *project.skipped):
            source = shorten_source(skill.source) if skill.source else first_source.get(skill.upstream_id, "")
            cells.setdefault(_Column(skill.upstream_id, source), []).append(skill)
        return cells

    projects = sorted(report.projects, key=lambda project: _rank_urgency(set(project.flags) - NEEDS_NO_ATTENTION))
    all_cells = list(map(sort_into_cells, projects))
    flags: dict[_Column, set[Flag]] = {}
    for column, rows in (cell for cells in all_cells for cell in cells.items()):
        flags.setdefault(column, set()).update(flag for row in rows for flag in row.flags)
    columns = sorted(flags, key=lambda column: (_rank_urgency(flags[column]), column.kind == "skill", column))
    return columns, [
        _Line(project, [cells.get(column, ()) for column in columns], list(_list_notes(project)))
        for project, cells in zip(projects, all_cells, strict=True)
    ]


def _rank_urgency(flags: Iterable[Flag]) -> int:
    return min(map(_URGENCY.__getitem__, flags), default=len(_URGENCY))


def _list_notes(project: ProjectRow) -> Iterator[_Note]:
    """Yield a note for each thing that is wrong in a project.

    Errors come first, then an unmerged branch, the other flags by urgency, and the warnings. All the absent skills
    share one note, since one `sync` deals with them all. So do those that are behind, and those no longer declared.
    """
    options = ["-C", project.folder] if project.folder else []
    for error in project.errors:
        yield _Note(Flag.UNKNOWN, error.message, error.hint)
    if project.unmerged_branch:
        yield _Note(Flag.UNMERGED, f"merge the branch {project.unmerged_branch}, which makes the project use skillkit")
    for flag in (each for each in Flag if each is not Flag.UNKNOWN and each not in NEEDS_NO_ATTENTION):
        skills = [skill for skill in project.all_skills if flag in skill.flags]
        if flag in (Flag.ABSENT, Flag.BEHIND, Flag.UNDECLARED):
            subjects = [skill.id for skill in skills]
            subjects += ["the standards"] if project.standards and flag in project.standards.flags else []
            reasons = dict.fromkeys(skill.undeclared for skill in skills if skill.undeclared)
            if subjects:
                detail = "; ".join(reasons) if flag is Flag.UNDECLARED else ""
                yield _Note(flag, ", ".join(subjects), detail, [Command("sync").quote(options)])
            continue
        for skill in skills:
            commands = [command.quote(options) for command in _list_next_commands(flag, skill)]
            yield _Note(flag, skill.id, skill.explain(flag), commands, skill.edit)
    for warning in project.warnings:
        yield _Note(None, warning)


def _list_next_commands(flag: Flag, skill: SkillRow) -> list[Command]:
    """Return the commands to suggest for a problem that is flagged on a skill."""
    match flag:
        case Flag.CONFLICT:
            return [Command("update", skill.id)]
        case Flag.MISSING:
            return [Command("install")]
        case Flag.EDITED:
            return [Command("diff", skill.id), Command("accept", skill.id)]
        case Flag.DEPRECATED:
            return [Command("remove", skill.id)]
    return [Command("check")]


def _list_inventory(report: FleetReport) -> list[_InventoryRow]:
    """Return a row for each skill and source that some project has, the most widespread first."""
    rows: dict[tuple[str, str, str], _InventoryRow] = {}
    for project, skill in report.list_skills():
        if skill.state in (FleetState.ABSENT, FleetState.SKIPPED):
            continue
        key = (skill.upstream_id, shorten_source(skill.source or ""), skill.installed_by or "")
        version = skill.full_version or "no version"
        projects = rows.setdefault(key, _InventoryRow(skill, {})).projects_by_version.setdefault(version, [])
        # A project is listed once, even if it has a copy of the skill for each agent.
        if projects[-1:] != [project.location]:
            projects.append(project.location)
    by_id = sorted(rows.values(), key=lambda row: row.skill.upstream_id)
    return sorted(by_id, key=lambda row: -sum(map(len, row.projects_by_version.values())))


def _sort_by_version(projects_by_version: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """Return the versions with their projects, the highest first. Labels that are not versions come last."""

    def rank(label: str) -> tuple[bool, Version | None, str]:
        first_word = label.partition(" ")[0]  # A tag may be followed by the version that the skill states.
        version = parse_version(extract_version(first_word))
        return version is not None, version, label

    return sorted(projects_by_version.items(), key=lambda item: rank(item[0]), reverse=True)


def _make_safe(value: object) -> object:
    """Remove the credentials from a text, and spell out the characters that hide or reorder text.

    HTML escaping would leave those characters. A `Markup` value comes from the page itself, so it is not changed.
    """
    return make_printable(redact(value)) if isinstance(value, str) and not isinstance(value, Markup) else value


def _keep_as_written(line: str) -> Markup:
    """Return a line of a diff for the page, without removing credentials.

    Its secrets were already masked when the edit was recorded.
    """
    return escape(make_printable(line))


def _hash_for_csp(text: str) -> str:
    """Return the hash by which a content security policy allows one script or one stylesheet."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
