"""From the SKILL, CATEGORY and PATH arguments of a command to the skills that they mean."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.project.lock import Locked
from skillkit.project.project import Project, find_root
from skillkit.project.skills import LocalSkill, found_below, in_skills_folders, matching_ids, unknown_skill
from skillkit.skill.document import SKILL_MD, is_near_miss


def select(project: Project, words: Sequence[str]) -> list[LocalSkill]:
    """The skills that `words` name, in or outside the project. No words name all of the project's.

    A file stands for the skill that it is part of, if any.
    """
    if not words:
        return project.skills
    chosen: dict[Path, LocalSkill] = {}
    for word in words:
        skills = _by_id(project, word, categories=True) or _by_path(project, word)
        chosen |= {skill.folder: skill for skill in skills}
    return list(chosen.values())


def select_one(project: Project, word: str) -> LocalSkill:
    """One of the project's skills."""
    skills = _by_id(project, word, categories=False) or _holding(project.skills, project.path(word))
    if len(skills) > 1:
        raise SkillkitError(
            f"{word} is in {join_truncated(skill.shown for skill in skills)}", "give its path", code=ErrorCode.AMBIGUOUS
        )
    if not skills:
        raise unknown_skill(word, [skill.id for skill in project.skills])
    return skills[0]


def select_installed(project: Project, words: Sequence[str]) -> list[Locked]:
    """The lock entries that `words` name, missing skills too. No words name all."""
    chosen: dict[str, Locked] = {}
    for word in words:
        found = matching_ids(word, project.lock, categories=True)
        if not found:
            skill = select_one(project, word)
            if not project.locked(skill):
                message = f"{skill.shown} was not installed by skillkit"
                raise SkillkitError(
                    message, "`skillkit status` lists the installed skills", code=ErrorCode.NOT_INSTALLED
                )
            found = [skill.id]
        chosen |= {skill_id: project.lock[skill_id] for skill_id in found}
    return [entry for _, entry in sorted((chosen if words else project.lock).items())]


def _by_id(project: Project, word: str, *, categories: bool) -> list[LocalSkill]:
    found = set(matching_ids(word, {skill.id for skill in project.skills}, categories=categories))
    return [skill for skill in project.skills if skill.id in found]


def _holding(skills: Iterable[LocalSkill], path: Path) -> list[LocalSkill]:
    """The innermost skill that `path` is part of, in a list that is empty if there is none."""
    real = paths.real(path)
    above = {*path.parents, path, *real.parents, real} if os.path.lexists(path) else set()
    return sorted((skill for skill in skills if skill.folder in above), key=lambda skill: len(skill.folder.parts))[-1:]


def _by_path(project: Project, word: str) -> list[LocalSkill]:
    path = project.path(word)
    if not os.path.lexists(path):
        raise unknown_skill(word, [skill.id for skill in project.skills])
    real = paths.real(path)
    if real in (project.root, project.settings_path, project.policy_path):
        return project.skills
    below = [skill for skill in project.skills if skill.folder.is_relative_to(real)]
    if skills := below or _holding(project.skills, path):
        return skills
    if not real.is_dir():
        return _around(project, real)
    if skills := _elsewhere(project, real):
        return skills
    raise SkillkitError(
        f"there are no skills in {word}", f"a skill is a folder with a {SKILL_MD}", code=ErrorCode.NO_SKILLS
    )


def _around(project: Project, file: Path) -> list[LocalSkill]:
    """The skill that holds a file, outside the project's skills folders."""
    root = find_root(file.parent)
    for folder in file.parents:
        if (folder / SKILL_MD).is_file() or (folder == file.parent and is_near_miss(file.name)):
            return _holding(_elsewhere(project, folder), file)
        if folder == root:
            break
    return []


def _elsewhere(project: Project, folder: Path) -> list[LocalSkill]:
    """The skills in a folder that the project's own search doesn't cover."""
    other = Project(find_root(folder) or folder)
    prefix = project.show(other.root).removesuffix("/") + "/" if other.root != project.root else ""
    if other.root != project.root and other.skills_folders:
        skills = in_skills_folders(other.root, other.skills_folders, prefix)
        if below := [skill for skill in skills if skill.folder.is_relative_to(folder)]:
            return below
    return found_below(other.root, "" if folder == other.root else paths.relative(folder, other.root), prefix)
