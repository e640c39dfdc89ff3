"""What a check covers: every skill that an agent could load, each with the project that owns it.

This is wider than `Project.skills`, which are the skills that a project manages, links and releases.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.base import paths
from skillkit.project.nested import find_nested, ignored_by_git
from skillkit.project.project import Project, find_root
from skillkit.project.selection import no_skills_in, outside_skill_containing, search_folder, skill_containing
from skillkit.project.skills import LocalSkill, matching_ids, unknown_skill


@dataclass(frozen=True)
class Group:
    """The chosen `skills` of one project, and `all_skills` that it has, to compare them with."""

    project: Project
    skills: Sequence[LocalSkill]
    all_skills: Sequence[LocalSkill]


@dataclass(frozen=True)
class Coverage:
    """`folders` were read. Those that were `skipped` come with the rest of a sentence that says why."""

    groups: Sequence[Group]
    folders: Sequence[str]
    skipped: Mapping[str, str]


def cover(project: Project, words: Sequence[str] = ()) -> Coverage:
    """The skills that `words` name. With no words, those of the project and of the projects inside it."""
    collector = _Collector(project)
    if not words:
        collector.add_project(project)
    for word in words:
        collector.add_word(word)
    return collector.coverage()


class _Collector:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._chosen: dict[str, tuple[Project, LocalSkill]] = {}
        self._folders: list[Path] = []
        self._skipped: dict[Path, str] = {}
        self._nearest: dict[Path, Project | None] = {}
        self._by_folder: dict[Project, dict[Path, LocalSkill]] = {}

    def coverage(self) -> Coverage:
        by_project: dict[Project, list[LocalSkill]] = {}
        for project, skill in self._chosen.values():
            by_project.setdefault(project, []).append(skill)
        # Even with no skills, the project's settings are checked.
        groups = [
            Group(each, skills, self._owned_by(each)) for each, skills in (by_project or {self._project: []}).items()
        ]
        folders = [self._project.show(folder) for folder in dict.fromkeys(self._folders)]
        skipped = {self._project.show(folder): why for folder, why in sorted(self._skipped.items())}
        return Coverage(groups, folders, skipped)

    def add_word(self, word: str) -> None:
        """Try the word as a path first. If no skill is there, try it as an id, a name or a category."""
        path = self._project.path(word)
        exists = os.path.lexists(path)
        if (exists and self._add_path(path)) or self._add_named(word, self._project):
            return
        if not exists:
            named = [self._add_named(word, each) for each in find_nested(self._project).projects]
            if not any(named):
                raise unknown_skill(word, {skill.id for skill in self._project.search.checked_skills})
        elif path.is_dir() and paths.real(path) != self._project.root:
            raise no_skills_in(word)

    def add_project(self, project: Project) -> bool:
        """Add a project with those inside it, and say whether they have any skills."""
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
        named = set(matching_ids(word, {skill.id for skill in project.search.checked_skills}, categories=True))
        return self._add_each(project, [skill for skill in project.search.checked_skills if skill.id in named])

    def _add_path(self, path: Path) -> bool:
        real = paths.real(path)
        project = self._project_around(real if real.is_dir() else real.parent) or self._project
        if real in (project.root, project.settings_path, project.policy_path, project.lock_path):
            return self.add_project(project)
        # By the path as typed too, since a project's skill may be a link to somewhere else.
        for each in dict.fromkeys([self._project, project]):
            inside = skill_containing(self._skills_of(each), path)
            if inside and not (real.is_dir() and inside[0].folder == each.root):
                return self._add_each(each, inside)
        if real.is_dir():
            return self._add_folder(project, real) or self._add_each(
                project, skill_containing(self._skills_of(project), path)
            )
        return self._add_each(project, outside_skill_containing(self._project, real))

    def _add_folder(self, project: Project, folder: Path) -> bool:
        """Everything below a folder, whether or not its project would look there."""
        skills = [skill for skill in project.search.checked_skills if skill.folder.is_relative_to(folder)]
        skills += self._linked_into(project, folder)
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

    def _linked_into(self, project: Project, folder: Path) -> list[LocalSkill]:
        """The skills that an agent finds in a folder through a symlink or a copy, though they lie elsewhere."""
        with os.scandir(folder) as entries:
            targets = {paths.real(entry.path) for entry in entries if entry.is_symlink()}
        for path, target in project.links.items():
            if (place := project.root / path).is_relative_to(folder):
                targets.add(paths.real(place.parent / target))
        return [skill for skill in project.search.checked_skills if skill.real_folder in targets]

    def _add_each(self, project: Project, skills: Sequence[LocalSkill]) -> bool:
        self._add(project, skills)
        self._folders += [skill.folder for skill in skills]
        return bool(skills)

    def _add(self, finder: Project, skills: Iterable[LocalSkill]) -> None:
        for skill in skills:
            owner, owned = self._with_owner(finder, skill)
            self._chosen.setdefault(_real_path(owned), (owner, owned))

    def _note_skipped(self, root: Path, skipped: Mapping[Path, str]) -> None:
        """Record the folders that couldn't be searched, except those that git ignores."""
        by_name = {paths.relative(folder, root): folder for folder in skipped}
        if by_name:
            for name in by_name.keys() - ignored_by_git(root, by_name):
                self._skipped[by_name[name]] = skipped[by_name[name]]

    def _owned_by(self, project: Project) -> list[LocalSkill]:
        return [skill for skill in project.search.checked_skills if self._with_owner(project, skill)[0] is project]

    def _with_owner(self, finder: Project, skill: LocalSkill) -> tuple[Project, LocalSkill]:
        """The project whose policy and lock apply to a skill that `finder` found, and the skill as it knows it."""
        if skill.root != finder.root or _real_path(skill) != str(skill.folder):
            # A link to an installed skill must not make it ours to repair, or spare it the policy on sources.
            installer = self._project_around(skill.real_folder.parent)
            installed = self._skills_of(installer).get(skill.real_folder) if installer else None
            if installer and installed and installer.locked(installed):
                return installer, installed
        if not finder.enclosing and finder.is_in_skills_folder(skill.folder):
            return finder, skill
        owner = self._project_around(skill.folder.parent)
        if owner is None or skill.folder == finder.root:
            return finder, skill
        # A folder with only `.cursor/skills`, say, is a project here, though no other command takes it for a root.
        if owner in finder.enclosing and not owner.is_in_skills_folder(skill.folder):
            return finder, skill
        return owner, self._skills_of(owner).get(skill.folder, skill)

    def _project_around(self, folder: Path) -> Project | None:
        """The nearest project, unless the folder is in a skills folder of one further out."""
        if folder not in self._nearest:
            root = find_root(folder)
            if root is None:
                self._nearest[folder] = self._project if folder.is_relative_to(self._project.root) else None
            else:
                nearest = self._project.at(root)
                around_it = [*reversed(nearest.enclosing), self._project]
                self._nearest[folder] = next((each for each in around_it if each.is_in_skills_folder(folder)), nearest)
        return self._nearest[folder]

    def _skills_of(self, project: Project) -> dict[Path, LocalSkill]:
        if project not in self._by_folder:
            self._by_folder[project] = {skill.folder: skill for skill in project.search.checked_skills}
        return self._by_folder[project]


def _real_path(skill: LocalSkill) -> str:
    """The real folder as text, since making and hashing a Path for each skill is slow."""
    return os.path.normpath(os.path.join(skill.root, skill.inside))
