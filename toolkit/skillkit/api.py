"""The Python API. Import these names from `skillkit`.

These functions neither print nor prompt, but on a terminal git or ssh may ask for credentials. `project` is any folder
in the project, and relative paths start from it.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillkit.author import check
from skillkit.author import list as listing
from skillkit.base.errors import SkillkitError, UsageError, from_os_error
from skillkit.base.findings import Finding
from skillkit.install import install, restore, update
from skillkit.merge.conflicts import OnConflict
from skillkit.project.project import Project
from skillkit.publish import pack
from skillkit.scaffold import new
from skillkit.sources.fetcher import SourceAccess
from skillkit.transaction.apply import recover
from skillkit.transaction.plan import Plan
from skillkit.transaction.reviewer import Reviewer

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Skill:
    """A skill in a project. `description` is None if it can't be read."""

    id: str
    name: str
    category: str
    description: str | None
    version: str | None
    path: Path


@dataclass(frozen=True)
class Change:
    """What happened to one skill, or to a link or copy through which an agent sees it.

    `action` is as in `--json`. `error` is set if the change was refused or has a conflict.
    """

    id: str
    action: str
    path: Path
    error: SkillkitError | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Archive:
    """A packed archive, and the ids of the skills in it."""

    path: Path
    size: int
    sha256: str
    skills: tuple[str, ...]


def new_skill(
    skill_id: str,
    description: str | None = None,
    *,
    template: str | None = None,
    data: Mapping[str, object] | None = None,
    project: StrPath = ".",
) -> Path:
    """Generate a skill, and return its folder.

    Copier's warnings and `sys.stderr` are silenced while it renders, so call this from one thread at a time.
    """
    with _open_project(project) as opened:
        plan = new.create_skill(
            opened, new.NewSkillRequest(skill_id, description, template, data or {}), SourceAccess()
        )
        _raise_worst(plan.errors)
        return opened.root / plan.outcomes[0].path


def list_skills(*, project: StrPath = ".") -> list[Skill]:
    """Return a list of the project's skills, sorted by id."""
    with _open_project(project) as opened:
        return [
            Skill(each.id, each.name, each.category, each.description, each.version, opened.root / each.path)
            for each in listing.list_skills(opened)
        ]


def check_skills(*skills: StrPath, targets: Sequence[str] = (), project: StrPath = ".") -> list[Finding]:
    """Return the findings for the skills, categories or paths given, or for the whole project.

    Raises if the check is incomplete, as when one of a skill's files can't be read.
    """
    with _open_project(project) as opened:
        report = check.check(opened, [os.fspath(skill) for skill in skills], targets)
        _raise_worst(report.errors)
        return list(report.findings)


def pack_skills(*skills: StrPath, output: StrPath | None = None, project: StrPath = ".") -> Archive:
    """Check and pack the skills, categories or paths given, or the whole project."""
    with _open_project(project) as opened:
        request = pack.PackRequest([os.fspath(skill) for skill in skills], os.fspath(output) if output else None)
        packed = pack.pack(opened, request)
        return Archive(packed.path, packed.size, packed.sha256, tuple(each.skill.id for each in packed.skills))


def install_skills(
    source: StrPath | None = None, *skills: str, version: str | None = None, project: StrPath = "."
) -> list[Change]:
    """Install the named skills or categories from `source`, or all of its skills if none is named.

    With no `source`, restore all the skills in the lock. A skill that is refused doesn't stop the others, so look at
    each `Change.error`.
    """
    if source is None and (skills or version):
        raise UsageError("`skills` or `version` was given without a `source`", "name a source, or leave them out")
    with _open_project(project) as opened:
        if source is None:
            return _list_changes(opened, restore.restore(opened, SourceAccess(), Reviewer()))
        request = install.InstallRequest(os.fspath(source), skills, everything=not skills, version=version)
        return _list_changes(opened, install.install(opened, request, SourceAccess(), Reviewer()))


def update_skills(
    *skills: str, conflict: Literal["skip", "markers", "ours", "theirs", "both"] = "skip", project: StrPath = "."
) -> list[Change]:
    """Merge the newest allowed upstream version into the skills named, or into all. Look at each `Change.error`."""
    with _open_project(project) as opened:
        return _list_changes(
            opened,
            update.update(opened, update.UpdateRequest(skills, OnConflict(conflict)), SourceAccess(), Reviewer()),
        )


@contextmanager
def _open_project(folder: StrPath) -> Iterator[Project]:
    try:
        project = Project.find(folder)
        recover(project)
        yield project.reopen()
    except OSError as error:
        raise from_os_error(error) from error


def _raise_worst(errors: Sequence[SkillkitError]) -> None:
    """Raise the error with the highest exit code. Do nothing if there are no errors."""
    if errors:
        raise max(errors, key=lambda error: error.exit_code)


def _list_changes(project: Project, plan: Plan) -> list[Change]:
    return [
        Change(each.id, each.action.value, project.root / each.path, each.error, tuple(each.findings))
        for each in plan.everything
    ]
