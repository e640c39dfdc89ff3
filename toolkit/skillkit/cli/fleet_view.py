"""A fleet's status on a terminal: what needs attention, most urgent first, then the inventory, then each project."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from skillkit.base.credentials import redact
from skillkit.base.errors import SkillkitError
from skillkit.base.text import count, join_truncated, make_printable
from skillkit.cli.columns import measure_width, wrap
from skillkit.cli.console import Console, Styled
from skillkit.fleet.rows import (
    SKILLKIT,
    Flag,
    FleetReport,
    FleetState,
    ProjectRow,
    SkillRow,
    describe_version_change,
    is_rollback,
)

_WIDTH = 80
_WIDEST_NAME = 32
_MOST_NAMES = 30
_URGENT_SECTIONS = {
    Flag.CONFLICT: ("Would conflict with the next update", "bad"),
    Flag.POLICY: ("Against the policy", "bad"),
    Flag.MISSING: ("Missing, though in the lock", "bad"),
    Flag.ABSENT: ("Declared, but absent", "warn"),
    Flag.EDITED: ("Edited, and not accepted", "warn"),
    Flag.BEHIND: ("Behind", "warn"),
    Flag.UNDECLARED: ("To be removed by the next sync", "warn"),
    Flag.DEPRECATED: ("Deprecated", "warn"),
}

# Something to say, and the location of a project that it is true of.
_Statement = tuple[str, str]


class FleetView:
    """Prints a report. If it `is_filtered` to a few skills, each project's line gives their versions and sources."""

    def __init__(self, console: Console, report: FleetReport, *, is_filtered: bool) -> None:
        self._console = console
        self._report = report
        self._is_filtered = is_filtered
        self._names = {location: _make_safe(name) for location, name in report.shorten_locations().items()}
        self._width = max(40, min(console.width, _WIDTH))

    def print(self) -> None:
        projects = self._report.projects
        self._print_headline()
        errors = ((_describe_error(error), row.location) for row in projects for error in row.errors)
        self._print_section("Could not be read", "bad", errors)
        for flag, (title, style) in _URGENT_SECTIONS.items():
            self._print_section(title, style, self._list_flagged(flag))
        unmerged = (
            (f"merge the branch {row.unmerged_branch}", row.location) for row in projects if row.unmerged_branch
        )
        self._print_section("Not using skillkit until a branch is merged", "warn", unmerged)
        self._print_section("Standards behind", "warn", self._list_old_standards())
        self._print_section("Not rolled back yet", "warn", self._list_rollbacks())
        self._print_section("A newer release is outside the range", "note", self._list_newer_releases())
        self._print_section("The same edit in several projects, which belongs upstream", "note", self._list_edits())
        copies = ((_make_safe(each.name), location) for each in self._report.copies for location in each.projects)
        self._print_section("Copied by hand into several repositories, which could share it", "note", copies)
        if not (self._is_filtered or self._console.quiet):
            self._print_section("Skipped", "note", self._list_skipped())
            self._print_section("Installed by other tools", "note", self._list_other_skills(FleetState.UNMANAGED))
            self._print_section("The projects' own skills", "note", self._list_other_skills(FleetState.OWN))
        warnings = ((_make_safe(warning), row.location) for row in projects for warning in row.warnings)
        self._print_section("Warnings", "warn", warnings)
        self._print_projects(_describe_each_skill if self._is_filtered else _summarise_project)

    def _print_headline(self) -> None:
        projects = self._report.projects
        needy, total = sum(project.needs_attention for project in projects), count(len(projects), "project")
        if needy:
            self._console.print_result(
                Styled(f"{needy:,} of {total} {'needs' if needy == 1 else 'need'} attention", "bold")
            )
        else:
            self._console.print_result(Styled(f"Nothing needs attention in {total}", "good"))

    def _list_flagged(self, flag: Flag) -> Iterator[_Statement]:
        for row, skill in self._report.list_skills():
            if flag in skill.flags and not (flag is Flag.BEHIND and is_rollback(skill)):
                yield _make_safe(f"{skill.id}  {skill.explain(flag)}"), row.location

    def _list_skipped(self) -> Iterator[_Statement]:
        """Yield the skipped skills, apart from those that a more urgent section has listed."""
        for row, skill in self._report.list_skills():
            if skill.flags[:1] == [Flag.SKIPPED]:
                yield _make_safe(f"{skill.id}  {skill.explain(Flag.SKIPPED)}"), row.location

    def _list_old_standards(self) -> Iterator[_Statement]:
        for row in self._report.projects:
            if (standards := row.standards) and standards.is_outdated and not is_rollback(standards):
                yield _make_safe(f"{standards.source}  {describe_version_change(standards)}"), row.location

    def _list_rollbacks(self) -> Iterator[_Statement]:
        for row in self._report.projects:
            for skill in filter(is_rollback, row.skills):
                yield _make_safe(f"{skill.id}  {describe_version_change(skill)}"), row.location
            if row.standards and is_rollback(row.standards):
                yield _make_safe(f"{row.standards.source}  {describe_version_change(row.standards)}"), row.location

    def _list_newer_releases(self) -> Iterator[_Statement]:
        yield from self._list_flagged(Flag.NEWER)
        for row in self._report.projects:
            if row.standards and row.standards.newer:
                yield _make_safe(f"{row.standards.source}  {row.standards.newer}"), row.location

    def _list_edits(self) -> Iterator[_Statement]:
        for edit in self._report.edits:
            if len(edit.projects) > 1:
                subject = _make_safe(f"{edit.skill}  {join_truncated(edit.changes, 3)}  (edit {edit.id[:7]})")
                yield from ((subject, location) for location in edit.projects)

    def _list_other_skills(self, state: FleetState) -> Iterator[_Statement]:
        for row in self._report.projects:
            for skill in (each for each in row.other_skills if each.state == state):
                source = _describe_source(skill) if skill.installed_by else None
                yield _make_safe("  ".join(filter(None, (skill.id, skill.version, source)))), row.location

    def _print_section(self, title: str, style: str, statements: Iterable[_Statement]) -> None:
        """Print one section of the report.

        Statements that are true of the same projects are printed together, followed by the names of those projects.
        """
        projects_by_text: dict[str, list[str]] = {}
        for text, location in dict.fromkeys(statements):
            projects_by_text.setdefault(text, []).append(self._names[location])
        texts_by_projects: dict[tuple[str, ...], list[str]] = {}
        for text, names in sorted(projects_by_text.items()):
            texts_by_projects.setdefault(tuple(names), []).append(text)
        if texts_by_projects:
            self._console.print_result()
            self._console.print_result(Styled(title, style))
        for projects, texts in texts_by_projects.items():
            for line in "\n".join(texts).split("\n"):
                self._print_wrapped(line, "  ", "  ")
            self._print_wrapped(join_truncated(projects, _MOST_NAMES), "    in ", "       ", "bold")

    def _print_projects(self, describe: Callable[[ProjectRow], list[str]]) -> None:
        """Print each project's name, and beside it the lines that `describe` gives."""
        if not self._report.projects or self._console.quiet:
            return
        width = min(max(map(measure_width, self._names.values())), _WIDEST_NAME, self._width // 2) + 2
        self._console.print_result()
        for row in sorted(self._report.projects, key=lambda row: not row.needs_attention):
            name, style = self._names[row.location], "" if row.needs_attention else "dim"
            if measure_width(name) + 2 > width:
                self._print_wrapped(name, "", "")
                name = ""
            for line in describe(row):
                self._print_wrapped(_make_safe(line), name + " " * (width - measure_width(name)), " " * width, style)
                name = ""

    def _print_wrapped(self, text: str, first_indent: str, indent: str, style: str = "") -> None:
        for number, line in enumerate(wrap(text, self._width - len(indent))):
            self._console.print_result(indent if number else first_indent, Styled(line, style))


def _make_safe(text: str) -> str:
    """Remove credentials and line breaks from a repository's text, so that it can't fake a line of the report."""
    return re.sub(r"[\t\n]", " ", make_printable(redact(text)))


def _describe_error(error: SkillkitError) -> str:
    return f"{_make_safe(error.message)}\nhint: {_make_safe(error.hint)}"


def _describe_source(skill: SkillRow) -> str:
    if skill.state == FleetState.OWN:
        return f"its own, in {skill.path}"
    if skill.installed_by in (SKILLKIT, None):
        return f"from {skill.source}" if skill.source else ""
    return f"from {skill.source or 'an unknown source'}, by {skill.installed_by}"


def _describe_each_skill(row: ProjectRow) -> list[str]:
    """Return a line for each skill of a project, with its versions, its flags and its source."""
    lines = []
    for skill in row.all_skills:
        parts = (skill.id, skill.full_version, ", ".join(skill.flags), _describe_source(skill))
        lines.append("  ".join(filter(None, parts)))
    return lines or ["could not be read"]


def _summarise_project(row: ProjectRow) -> list[str]:
    """Return one line with the numbers of a project's skills, and its standards.

    A skill is counted only under its most urgent flag, so that the numbers never add up to more than the total.
    """
    if row.problems and not row.all_skills:
        return ["could not be read"]
    flags = Counter(skill.flags[0] for skill in row.skills if skill.flags)
    counts = ", ".join(f"{flags[flag]} {flag}" for flag in Flag if flags[flag])
    managed = count(len(row.skills), "skill") + (f": {counts}" if counts else "")
    own = sum(skill.state == FleetState.OWN for skill in row.other_skills)
    others = {"skipped": len(row.skipped), "of its own": own, "from other tools": len(row.other_skills) - own}
    parts = [managed if row.is_managed else "doesn't use skillkit"]
    parts += [f"{number:,} {kind}" for kind, number in others.items() if number]
    if row.standards:
        parts.append(f"standards {row.standards.current or 'not pinned'}")
    if row.problems:
        parts.append(count(len(row.errors), "error"))
    return ["; ".join(parts)]
