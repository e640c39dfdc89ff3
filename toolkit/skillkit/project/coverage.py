"""What a check covers: every skill that an agent could load, each with the project that owns it.

This is wider than `Project.skills`, which are the skills that a project manages, links and releases.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import paths
from skillkit.git.sparse import NOT_CHECKED_OUT, NotCheckedOutError
from skillkit.git.working_tree import find_ignored_folders
from skillkit.project.nested import find_nested
from skillkit.project.project import Project, find_root
from skillkit.project.selection import find_outside_skill, find_skill_containing, make_no_skills_error, search_folder
from skillkit.project.skills import (
    LocalSkill,
    index_by_folder,
    make_unknown_skill_error,
    select_skills_below,
    select_skills_named,
)
from skillkit.skill.document import SKILL_MD


@dataclass(frozen=True)
class ProjectSkills:
    """The `skills` to check in one project. Some rules compare them with the rest of the project's `all_skills`."""

    project: Project
    skills: Sequence[LocalSkill]
    all_skills: Sequence[LocalSkill]


@dataclass(frozen=True)
class Coverage:
    """The skills to check, grouped by project.

    `folders` are the folders that were searched. `skipped` maps each folder that was not searched to the reason.
    """

    groups: Sequence[ProjectSkills]
    folders: Sequence[str]
    skipped: Mapping[str, str]


def find_skills_to_check(project: Project, words: Sequence[str] = ()) -> Coverage:
    """Return the skills that `words` name. With no words, return the skills of the project and its nested projects."""
    collector = _CoverageCollector(project)
    if not words:
        collector.add_project(project)
    for word in words:
        collector.add_word(word)
    if words:
        collector.require_some_checked_out()
    return collector.build_coverage()


class _CoverageCollector:
    """Gathers the skills for a `Coverage`. An `add` method that returns a bool returns whether it found any skill."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._chosen: dict[str, tuple[Project, LocalSkill]] = {}
        self._folders: list[Path] = []
        self._skipped: dict[Path, str] = {}
        self._owners = Owners(project)

    def build_coverage(self) -> Coverage:
        by_project: dict[Project, list[LocalSkill]] = {}
        for project, skill in self._chosen.values():
            if skill.is_checked_out:
                by_project.setdefault(project, []).append(skill)
            else:
                self._skipped[skill.folder] = NOT_CHECKED_OUT
        # Even with no skills, the project's settings are checked.
        groups = [
            ProjectSkills(each, skills, self._owners.list_owned_skills(each))
            for each, skills in (by_project or {self._project: []}).items()
        ]
        folders = [self._project.show(folder) for folder in dict.fromkeys(self._folders)]
        skipped = {self._project.show(folder): why for folder, why in sorted(self._skipped.items())}
        return Coverage(groups, folders, skipped)

    def require_some_checked_out(self) -> None:
        skills = [skill for _, skill in self._chosen.values()]
        if skills and not any(skill.is_checked_out for skill in skills):
            raise NotCheckedOutError(skills[0].folder)

    def add_word(self, word: str) -> None:
        """Add the skills that `word` names.

        It is tried as a path first, and if no skill is there, as an id, a name or a category.
        """
        path = self._project.resolve_typed_path(word)
        exists = os.path.lexists(path)
        if (exists and self._add_path(path)) or self._add_named(word, self._project):
            return
        if not exists:
            named = [self._add_named(word, each) for each in find_nested(self._project).projects]
            if not any(named):
                raise make_unknown_skill_error(word, {skill.id for skill in self._project.search.checked_skills})
        elif path.is_dir() and paths.resolve(path) != self._project.root:
            raise make_no_skills_error(word)

    def add_project(self, project: Project) -> bool:
        """Add a project and the projects inside it."""
        return any([self._add_own(project), self._add_nested(project, project.root)])

    def _add_own(self, project: Project) -> bool:
        self._add(project, project.search.checked_skills)
        self._folders += [project.root / folder for folder in project.search.checked_folders]
        self._note_skipped(project.root, project.search.skipped)
        return bool(project.search.checked_skills)

    def _add_nested(self, project: Project, start: Path) -> bool:
        nested = find_nested(project, start)
        self._skipped |= nested.skipped
        added = [self._add_own(each) for each in nested.projects]
        return any(added)

    def _add_named(self, word: str, project: Project) -> bool:
        return self._add_each(project, select_skills_named(project.search.checked_skills, word, categories=True))

    def _add_path(self, path: Path) -> bool:
        real = paths.resolve(path)
        project = self._owners.find_project_around(real if real.is_dir() else real.parent) or self._project

        # 1. A project's root, or one of its own files, stands for the whole project.
        if real in (project.root, project.settings_path, project.policy_path, project.lock_path):
            return self.add_project(project)

        # 2. A path in a known skill stands for that skill. Our own project is asked first, since one of its skills
        # may be a link to somewhere else. If the path is a folder and the skill around it is the project's root,
        # go on to step 3, since the folder may hold other skills.
        for each in dict.fromkeys([self._project, project]):
            containing = find_skill_containing(self._owners.index_skills_by_folder(each), path)
            if containing and not (real.is_dir() and containing[0].folder == each.root):
                return self._add_each(each, containing)

        # 3. Any other file stands for the skill around it, and a folder for the skills below it or else around it.
        if not real.is_dir():
            return self._add_each(project, find_outside_skill(self._project, real))
        if self._add_folder(project, real):
            return True
        return self._add_each(project, find_skill_containing(self._owners.index_skills_by_folder(project), path))

    def _add_folder(self, project: Project, folder: Path) -> bool:
        """Add every skill below a folder, even those outside the project's usual skills folders."""
        skills = select_skills_below(project.search.checked_skills, folder)
        skills += self._find_linked_skills(project, folder)
        has_nested = False
        if not project.is_in_skills_folder(folder):
            skipped: dict[Path, str] = {}
            skills += search_folder(self._project, folder, skipped)
            self._note_skipped(folder, skipped)
            has_nested = self._add_nested(project, folder)
        self._add(project, skills)
        if skills:
            self._folders.append(folder)
        return bool(skills) or has_nested

    def _find_linked_skills(self, project: Project, folder: Path) -> list[LocalSkill]:
        """Return the skills that an agent finds in a folder through a symlink or a copy, though they lie elsewhere."""
        with os.scandir(folder) as entries:
            targets = {paths.resolve(entry.path) for entry in entries if entry.is_symlink()}
        for path, target in project.links.items():
            if (place := project.root / path).is_relative_to(folder):
                targets.add(paths.resolve(place.parent / target))
        return [skill for skill in project.search.checked_skills if skill.real_folder in targets]

    def _add_each(self, project: Project, skills: Sequence[LocalSkill]) -> bool:
        self._add(project, skills)
        self._folders += [skill.folder for skill in skills]
        return bool(skills)

    def _add(self, finder: Project, skills: Iterable[LocalSkill]) -> None:
        for skill in skills:
            owner, owned = self._owners.find(finder, skill)
            self._chosen.setdefault(owned.real_path, (owner, owned))

    def _note_skipped(self, root: Path, skipped: Mapping[Path, str]) -> None:
        """Record the folders that couldn't be searched, except those that git ignores."""
        by_name = {paths.make_relative(folder, root): folder for folder in skipped}
        if by_name:
            for name in by_name.keys() - find_ignored_folders(root, by_name):
                self._skipped[by_name[name]] = skipped[by_name[name]]


class Owners:
    """Finds the project whose policy and lock apply to a skill. `project` is the one that the user is in."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._nearest: dict[Path, Project | None] = {}
        self._by_folder: dict[Project, dict[Path, LocalSkill]] = {}

    def find(self, finder: Project, skill: LocalSkill) -> tuple[Project, LocalSkill]:
        """Return the project that owns a skill, and the skill as that project lists it.

        `finder` is the project whose search found the skill.
        """
        # 1. A symlink to an installed skill belongs to the project that installed it. Otherwise `--fix` would edit
        # the skill, and the policy on sources wouldn't apply.
        is_behind_symlink = skill.root != finder.root or skill.real_path != str(skill.folder)
        if is_behind_symlink and (installed := self._find_installed(skill)):
            return installed

        # 2. In the usual case, the skill is in a skills folder of a project that has no other around it.
        if not finder.enclosing and finder.is_in_skills_folder(skill.folder):
            return finder, skill

        # 3. Otherwise it belongs to the project around its folder, if there is one.
        owner = self.find_project_around(skill.folder.parent)
        if owner is None or skill.folder == finder.root:
            return finder, skill
        # `find_root` passes over a folder that has only `.cursor/skills`, say, but a check counts it as a project.
        if owner in finder.enclosing and not owner.is_in_skills_folder(skill.folder):
            return finder, skill
        return owner, self.index_skills_by_folder(owner).get(skill.folder, skill)

    def list_owned_skills(self, project: Project) -> list[LocalSkill]:
        return [skill for skill in project.search.checked_skills if self.find(project, skill)[0] is project]

    def find_project_around(self, folder: Path) -> Project | None:
        """Return the nearest project around `folder`, or None if there is none.

        If `folder` is inside a skills folder of an outer project, return the outer project instead.
        """
        if folder not in self._nearest:
            root = find_root(folder)
            if root is None:
                self._nearest[folder] = self._project if folder.is_relative_to(self._project.root) else None
            else:
                nearest = self._project.open_other(root)
                around_it = [*reversed(nearest.enclosing), self._project]
                self._nearest[folder] = next((each for each in around_it if each.is_in_skills_folder(folder)), nearest)
        return self._nearest[folder]

    def index_skills_by_folder(self, project: Project) -> dict[Path, LocalSkill]:
        if project not in self._by_folder:
            self._by_folder[project] = index_by_folder(project.search.checked_skills)
        return self._by_folder[project]

    def _find_installed(self, skill: LocalSkill) -> tuple[Project, LocalSkill] | None:
        """Return the project that installed the skill, and the skill as that project lists it.

        Symlinks to the skill's folder are resolved first.
        """
        project = self.find_project_around(skill.real_folder.parent)
        if project is None:
            return None
        installed = self.index_skills_by_folder(project).get(skill.real_folder)
        return (project, installed) if installed and project.find_lock_entry(installed) else None


def find_skills_with_deletions(project: Project) -> list[Path]:
    """Return the SKILL.md of each skill that has lost a file since the last commit.

    If a SKILL.md itself is gone, return only the project's root, since other skills may require that skill.
    """
    from skillkit.git.repository import TrustedRepository

    repository = find_root(project.root, [".git"])
    if repository is None:
        return []
    # The working tree is compared, since `git commit --all` stages into an index of its own.
    deleted = TrustedRepository(repository).list_deleted_files()
    places: list[Path] = []
    for name in deleted:
        file = repository / name
        if not file.is_relative_to(project.root):
            continue
        if file.name == SKILL_MD:
            return [project.root]
        folders = (folder for folder in file.parents if folder.is_relative_to(project.root))
        places += [folder / SKILL_MD for folder in folders if os.path.isfile(folder / SKILL_MD)]
    return list(dict.fromkeys(places))
