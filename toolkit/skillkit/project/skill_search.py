"""Searching one project for its skills: those that it manages, and those that are only checked."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.agents.table import AGENTS
from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.spool import Spool
from skillkit.project.lock import LOCK_FILE
from skillkit.project.plain_copies import plain_copies
from skillkit.project.skills import LocalSkill, found_below, in_skills_folders
from skillkit.project.storage import DISK
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.exclusions import Reason

if TYPE_CHECKING:
    from skillkit.project.project import Project


def find_skills_folders(project: "Project") -> list[str]:
    """The folder that the settings name, and then the usual ones that exist."""
    configured = [project.settings.skills_dir] if project.settings.skills_dir else []
    is_folder = _is_folder if project.storage is DISK else project.storage.is_folder
    existing = [folder for folder in SKILLS_FOLDERS if is_folder(project.root / folder)]
    return list(dict.fromkeys(configured + [folder for folder in existing if not _holds_only_links(project, folder)]))


def _holds_only_links(project: "Project", folder: str) -> bool:
    """`link` must not turn a repository of skills into a project whose only skills are those links."""
    links = project.links
    if not any(path.startswith(folder + "/") for path in links):
        return False
    names = project.storage.volume(project.root / folder, Spool()).entries("")
    return all(f"{folder}/{name}" in links or name.startswith(".") for name in names)


class SkillSearch:
    """Each search runs once, when its result is first needed.

    A project with no skills folder is a repository of skills, and is searched from its root.
    """

    def __init__(self, project: "Project") -> None:
        self._project = project

    @property
    def managed_skills(self) -> list[LocalSkill]:
        skills, _ = self._managed_and_skipped
        return skills

    @property
    def skipped(self) -> dict[Path, str]:
        """The folders that a search from the root had to pass over, each with the reason."""
        _, skipped = self._managed_and_skipped
        return skipped

    @cached_property
    def checked_skills(self) -> list[LocalSkill]:
        """The managed skills, and then those that `link`, `pack` and `publish` take only when they are named."""
        if not self._unmanaged_folders:
            return self.managed_skills
        known = {skill.real_folder for skill in self.managed_skills}
        others = in_skills_folders(self._project.root, self._unmanaged_folders, self._project.prefix)
        others = [skill for skill in others if skill.real_folder not in known and skill.folder not in self._copies]
        return [*self.managed_skills, *others]

    @property
    def checked_folders(self) -> list[str]:
        """The folders that `checked_skills` come from. The empty one is the root."""
        return [""] if self._starts_at_root else [*self._project.skills_folders, *self._unmanaged_folders]

    @property
    def _starts_at_root(self) -> bool:
        return not self._project.skills_folders and not self._project.is_global

    @cached_property
    def _managed_and_skipped(self) -> tuple[list[LocalSkill], dict[Path, str]]:
        project = self._project
        skipped: dict[Path, str] = {}
        if self._starts_at_root:
            skills = [self._without_links(skill) for skill in found_below(project.root, "", project.prefix, skipped)]
        else:
            skills = in_skills_folders(project.root, project.skills_folders, project.prefix)
        if os.path.lexists(project.lock_path.with_name(LOCK_FILE.upper())):
            with suppress(SkillkitError):  # A damaged lock is reported by the commands that need it.
                skills = self._with_locked_spelling(skills)
        with suppress(SkillkitError):
            skills = self._with_adopted(skills)
        return sorted(skills, key=lambda skill: skill.id), skipped

    def _with_adopted(self, skills: list[LocalSkill]) -> list[LocalSkill]:
        """An adopted skill may lie in any agent's folder, and its unedited copies in others are that one skill."""
        project = self._project
        adopted = [entry for entry in project.lock.values() if entry.place]
        if not adopted:
            return skills
        homes = {entry.place.home for entry in adopted if entry.place and entry.place.home}
        elsewhere = in_skills_folders(project.root, sorted(homes - set(project.skills_folders)), project.prefix)
        elsewhere = [skill for skill in elsewhere if project.locked(skill)]
        real = {skill.real_path for skill in elsewhere}
        others = [skill for skill in skills if skill.real_path not in real and skill.folder not in self._copies]
        return [*others, *elsewhere]

    @cached_property
    def _copies(self) -> set[Path]:
        with suppress(SkillkitError):
            entries = (entry for entry in self._project.lock.values() if entry.place)
            return {
                each.folder for entry in entries for each in plain_copies(self._project, entry) if not each.is_edited
            }
        return set()

    def _with_locked_spelling(self, skills: Iterable[LocalSkill]) -> list[LocalSkill]:
        """Spell ids as the lock does. On a disk that ignores case, `UI/b` lies in `ui/` if that folder came first."""
        locked_ids = {paths.folded(skill_id): skill_id for skill_id in self._project.lock}
        result = []
        for skill in skills:
            skill_id = locked_ids.get(paths.folded(skill.id), skill.id)
            folder = self._project.folder_of(skill_id)
            differs_only_in_case = skill_id != skill.id and folder.is_dir() and folder.samefile(skill.folder)
            result.append(replace(skill, id=skill_id, folder=folder) if differs_only_in_case else skill)
        return result

    def _without_links(self, skill: LocalSkill) -> LocalSkill:
        """A skill that is the whole project has its own links and copies inside it, and they are not its files."""
        if skill.folder != self._project.root:
            return skill
        return replace(skill, exclude={**skill.exclude, **dict.fromkeys(self._project.links, Reason.OTHER_SKILL)})

    @cached_property
    def _unmanaged_folders(self) -> list[str]:
        """The other folders that an agent reads, and `skills/`, where a repository keeps what it offers."""
        project = self._project
        folders = {folder for agent in AGENTS.values() for folder in agent.folders(is_global=project.is_global)}
        if not project.is_global and not self._starts_at_root:
            folders.add("skills")
        unmanaged = sorted(folders - set(project.skills_folders))
        return [folder for folder in unmanaged if _is_folder(project.root / folder)]


def _is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir` in some versions of Python, this raises when there is no permission to tell."""
    try:
        return stat.S_ISDIR(os.stat(path).st_mode)
    except PermissionError:
        raise
    except OSError:
        return False
