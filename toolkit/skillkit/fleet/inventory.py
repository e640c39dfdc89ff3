"""The skills in a fleet that skillkit doesn't manage: each project's own, and those that other tools installed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillkit.base import limits, paths
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.spool import Spool
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.fleet.fleet import attempt, drop_traceback
from skillkit.fleet.repository import FetchedRepository
from skillkit.fleet.rows import FleetState, HandCopies, ProjectRow, SkillRow
from skillkit.lint import engine
from skillkit.lint.rules.all_rules import ADMISSION_RULES
from skillkit.lint.subject import Subject
from skillkit.project.installers.find import OtherInstalls, find_other_installs, list_adopted_copies
from skillkit.project.installers.folders import AgentSkillFolder, find_skills_folders, list_skills_in
from skillkit.project.installers.record import OtherInstall
from skillkit.project.nested import find_nested
from skillkit.project.project import Project
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD, parse_document
from skillkit.skill.exclusions import INSTALLERS_FILES
from skillkit.skill.similarity import Wording

# Where a repository keeps the skills that it offers to others.
_OFFERED = "skills"
_OTHER_TOOLS_LOCKS = ("skills-lock.json", "apm.lock.yaml")


@dataclass(slots=True)
class _SimilarSkills:
    """A group of projects' own skills that have one name and similar text. `wording` is that of the first skill."""

    wording: Wording
    repository_by_project: dict[str, object] = field(default_factory=dict)


class Inventory:
    """Lists the unmanaged skills of one project after another, and notices own skills that were copied by hand."""

    def __init__(self) -> None:
        self._own_by_name: dict[str, list[_SimilarSkills]] = {}

    def add_other_skills(self, repository: FetchedRepository, project: Project, row: ProjectRow) -> ProjectRow:
        """Return `row` with the unmanaged skills of `project` added, and with what went wrong in finding them."""
        homes = find_skills_folders(project)
        folders = list_skills_in(project, homes, with_locked=False)
        repository.expect([*(each.path for each in folders), *(project.root / name for name in _OTHER_TOOLS_LOCKS)])
        if _OFFERED not in homes and not project.storage.is_link(project.root / _OFFERED):
            folders += list_skills_in(project, [_OFFERED], with_locked=False)
        installs = find_other_installs(project)

        row_root = repository.root / row.folder
        managed = {row_root / skill.path for skill in row.skills if skill.path} | list_adopted_copies(project)
        skills = list(row.other_skills)
        for folder in (each for each in folders if each.path not in managed):
            install = installs.by_folder.get(project.storage.follow(folder.path))
            skills.append(self._read_skill(repository, project, row, folder, install))
        return _add_doubts(replace(row, other_skills=skills), project, installs)

    def _read_skill(
        self,
        repository: FetchedRepository,
        project: Project,
        row: ProjectRow,
        folder: AgentSkillFolder,
        install: OtherInstall | None,
    ) -> SkillRow:
        """Return the row of an unmanaged skill. It is the project's own unless there is a record of its `install`."""
        head = project.storage.read_head(folder.path / SKILL_MD, limits.SKILL_MD_BYTES)
        document = parse_document(File.from_bytes(head))
        path, version = paths.make_relative(folder.path, repository.root / row.folder), document.version
        skill = SkillRow(folder.id, folder.id, FleetState.OWN, path=path, version=version, current=version)
        if install is None:
            group = self._find_similar_skills(folder.name, Wording.from_document(document))
            group.repository_by_project[row.location] = repository.place.make_key("")[0]
            return skill
        source = install.origin.location if install.origin else None
        skill = replace(skill, state=FleetState.UNMANAGED, installed_by=install.tool, source=source)
        findings = attempt(lambda: _check_against_policy(repository.root, project, folder, path, install))
        if isinstance(findings, SkillkitError):
            return replace(skill, error=findings)
        return replace(skill, findings=findings)

    def _find_similar_skills(self, name: str, wording: Wording) -> _SimilarSkills:
        """Return the group of similar skills that a project's own skill belongs to.

        If it resembles no skill seen so far, it starts a new group.
        """
        groups = self._own_by_name.setdefault(name, [])
        group = next((each for each in groups if each.wording.is_like(wording)), None)
        if group is None:
            groups.append(group := _SimilarSkills(wording))
        return group

    def list_hand_copies(self) -> list[HandCopies]:
        """Return the skills that seem to be copied by hand into several repositories, the most widespread first."""
        copies = [
            HandCopies(name, list(group.repository_by_project))
            for name, groups in self._own_by_name.items()
            for group in groups
            if len(set(group.repository_by_project.values())) > 1
        ]
        return sorted(copies, key=lambda each: (-len(each.projects), each.name))


def group_unmanaged_projects(repository: FetchedRepository) -> dict[Project, list[Project]]:
    """Map each project of a repository to the unmanaged projects whose skills the report lists under it.

    An unmanaged project has a skills folder but no lock or settings, so it gets no row of its own. It is listed under
    the nearest project that contains it, or else under the repository's first project.
    """
    projects = repository.list_projects()
    top, start = projects[0].open_other(repository.root), repository.root / repository.place.address.origin.path
    groups: dict[Project, list[Project]] = {project: [] for project in projects}
    for other in (top.open_other(start), *find_nested(top, start).projects):
        if other not in groups:
            around = (project for project in reversed(projects) if other.root.is_relative_to(project.root))
            groups[next(around, projects[0])].append(other)
    return groups


def _check_against_policy(
    root: Path, project: Project, folder: AgentSkillFolder, shown: str, install: OtherInstall
) -> list[Finding]:
    """Return the policy's findings for a skill that another tool installed. `root` is the repository's root."""
    if not any(policy.limits_installs for policy in project.policies):
        return []
    inside = paths.make_relative(project.storage.follow(folder.path), root)
    # An agent can run the files that the skill's .skillignore names, so they are checked too.
    volume = project.storage.open_volume(root, Spool())
    contents = read_contents(volume, inside, exclude=INSTALLERS_FILES, use_skillignore=False)
    subject = Subject(folder.id, shown, contents, engine.build_context(project), other_install=install)
    return engine.check_skill(subject, ADMISSION_RULES, is_trusted=False)


def _add_doubts(row: ProjectRow, project: Project, installs: OtherInstalls) -> ProjectRow:
    """Return `row` with a warning for each record of another tool that can't be read or checked.

    If a tool's whole lock can't be read and a policy limits installs, that is an error, as it is in `check`.
    """
    warnings = [*row.warnings, *_describe_doubts(installs)]
    if installs.unreadable and any(policy.limits_installs for policy in project.policies):
        return replace(row, warnings=warnings, problems=[*row.problems, *map(drop_traceback, installs.unreadable)])
    return replace(row, warnings=warnings)


def _describe_doubts(installs: OtherInstalls) -> Iterator[str]:
    for error in installs.unreadable:
        yield f"{error.message}, so the skills that it lists may be shown as the project's own"
    yield from dict.fromkeys(each.fault.message for each in installs.by_folder.values() if each.fault)
    for file in sorted(set(installs.absent.values())):
        names = join_truncated(sorted(name for name, listed_in in installs.absent.items() if listed_in == file))
        yield f"{file} lists skills that are not committed, so they were not checked: {names}"
