"""Turning a command's SKILL, CATEGORY and PATH arguments into the skills that they name."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice
from skillkit.base.text import join_truncated
from skillkit.git.sparse import require_checked_out
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project, find_root
from skillkit.project.skills import (
    LocalSkill,
    find_matching_ids,
    index_by_folder,
    make_unknown_skill_error,
    search_repository,
    select_skills_below,
    select_skills_named,
)
from skillkit.skill.document import SKILL_MD, is_near_miss


def select(project: Project, words: Sequence[str], alternatives: Collection[str] | None = None) -> list[LocalSkill]:
    """Return the skills that `words` name, inside or outside the project.

    With no words, return all the project's skills.

    A word is tried as a path first, and a file stands for the skill that contains it. If no skill is at that path, the
    word is tried as an id, a name or a category. A command that takes only some skills passes their ids as
    `alternatives`, so that the error for a typo suggests only those.
    """
    if not words:
        report_skipped_folders(project, project.search.skipped)
        return project.skills
    chosen: dict[Path, LocalSkill] = {}
    for word in words:
        path = project.resolve_typed_path(word)
        exists = project.storage.exists(path)
        skills = _select_by_path(project, path) if exists else []
        skills = skills or select_skills_named(project.skills, word, categories=True)
        if not skills and not exists:
            known = [skill.id for skill in project.skills] if alternatives is None else alternatives
            raise make_unknown_skill_error(word, known)
        if not skills and path.is_dir() and paths.resolve(path) != project.root:
            raise make_no_skills_error(word)
        chosen |= {skill.folder: skill for skill in skills}
    return list(chosen.values())


def select_one(project: Project, word: str, alternatives: Collection[str] | None = None) -> LocalSkill:
    """Return the skill of this project that `word` names. Raises if it names none or several.

    The word is tried as a skill's folder, then as an id or a name, and then as a path inside a skill.

    A command that takes categories as well as skills passes the ids that it accepts as `alternatives`. The error for a
    typo then suggests one of those ids or their categories.
    """
    path = project.resolve_typed_path(word)
    containing = find_skill_containing(index_by_folder(project.skills), path)
    is_its_folder = containing and containing[0].real_folder == paths.resolve(path)
    skills = containing if is_its_folder else select_skills_named(project.skills, word, categories=False) or containing
    if len(skills) > 1:
        raise SkillkitError(
            f"{word} matches several skills: {join_truncated(skill.shown for skill in skills)}",
            "give the path of one of them",
            code=ErrorCode.AMBIGUOUS,
        )
    if not skills:
        known = [skill.id for skill in project.skills] if alternatives is None else alternatives
        raise make_unknown_skill_error(word, known, categories=alternatives is not None)
    require_checked_out(skills[0].folder)
    return skills[0]


def select_installed(project: Project, words: Sequence[str]) -> list[LockEntry]:
    """Return the lock entries that `words` name, even if their skills are missing.

    With no words, return all entries.
    """
    chosen: dict[str, LockEntry] = {}
    for word in words:
        found = _find_installed_below(project, project.resolve_typed_path(word)) or find_matching_ids(
            word, project.lock, categories=True
        )
        if not found:
            hint = Hint(Command("status"), " lists the installed skills")
            is_category = not select_skills_named(project.skills, word, categories=False)
            if is_category and select_skills_named(project.skills, word, categories=True):
                raise SkillkitError(f"no skill in {word} was installed by skillkit", hint, code=ErrorCode.UNKNOWN_SKILL)
            skill = select_one(project, word, project.lock)
            if not project.find_lock_entry(skill):
                message = f"{skill.shown} was not installed by skillkit in this project"
                if project.storage.exists(project.generation_record_path(skill.name)):
                    update = Command("template", "update", skill.name)
                    hint = Hint("it was generated from a template; ", update, " updates it, and keeps your edits")
                raise SkillkitError(message, hint, code=ErrorCode.NOT_INSTALLED)
            found = [skill.id]
        chosen |= {skill_id: project.lock[skill_id] for skill_id in found}
    return [entry for _, entry in sorted((chosen if words else project.lock).items())]


def find_skill_containing(skills: Mapping[Path, LocalSkill], path: Path) -> list[LocalSkill]:
    """Return a list with the innermost skill that contains `path`, or an empty list if there is none."""
    if not os.path.lexists(path):
        return []
    real = paths.resolve(path)
    folders = skills.keys() & {*path.parents, path, *real.parents, real}
    return [skills[max(folders, key=lambda folder: (len(folder.parts), folder))]] if folders else []


def find_outside_skill(project: Project, file: Path) -> list[LocalSkill]:
    """Return a list with the skill that contains `file`, or an empty list if there is none.

    This is for a file that is outside the project's skills folders.
    """
    root = find_root(file.parent)
    for folder in file.parents:
        if (folder / SKILL_MD).is_file() or (folder == file.parent and is_near_miss(file.name)):
            return find_skill_containing(index_by_folder(_search_outside_project(project, folder)), file)
        if folder == root:
            break
    return []


def search_folder(project: Project, folder: Path, skipped: dict[Path, str]) -> list[LocalSkill]:
    """Return all the skills below `folder`, which need not be a skills folder or be in the project.

    Folders that can't be searched are added to `skipped`.
    """
    other = project.open_other(find_root(folder) or folder)
    start = "" if folder == other.root else paths.make_relative(folder, other.root)
    return search_repository(other.root, start, other.prefix, skipped)


def report_skipped_folders(project: Project, skipped: Mapping[Path, str]) -> None:
    for folder, why in skipped.items():
        show_notice(f"{project.show(folder)} {why}, so it was not searched for skills")


def make_no_skills_error(word: str) -> SkillkitError:
    hint = f"a skill is a folder with a {SKILL_MD}"
    return SkillkitError(f"there are no skills in {word}", hint, code=ErrorCode.NO_SKILLS)


def _find_installed_below(project: Project, path: Path) -> list[str]:
    if not path.is_dir():
        return []
    real = paths.resolve(path)
    return [skill_id for skill_id in project.lock if project.get_folder(skill_id).is_relative_to(real)]


def _select_by_path(project: Project, path: Path) -> list[LocalSkill]:
    real = paths.resolve(path)
    if real in (project.root, project.settings_path, project.policy_path):
        return select(project, [])
    below = select_skills_below(project.skills, real)
    if below:
        report_skipped_folders(
            project, {each: why for each, why in project.search.skipped.items() if each.is_relative_to(real)}
        )
        return below
    if skills := find_skill_containing(index_by_folder(project.skills), path):
        return skills
    return _search_outside_project(project, real) if real.is_dir() else find_outside_skill(project, real)


def _search_outside_project(project: Project, folder: Path) -> list[LocalSkill]:
    """Return the skills in a folder that the project's own search doesn't cover."""
    other = project.open_other(find_root(folder) or folder)
    if other is not project and other.skills_folders:
        below = select_skills_below(other.skills, folder)
        if below:
            return below
    skipped: dict[Path, str] = {}
    skills = search_folder(project, folder, skipped)
    report_skipped_folders(project, skipped)
    return skills
