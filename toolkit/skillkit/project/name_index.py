"""Checking that a skill's name, folder and category are available in the project."""

import os
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.text import join_truncated
from skillkit.project.project import Project
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD


def require_allowed_category(project: Project, category: str) -> None:
    for policy in project.policies:
        if not policy.allows_category(category):
            what = f"the category {category}" if category else "a skill without a category"
            allowed = policy.categories or ()
            hint = did_you_mean(category, allowed, f"use one of {join_truncated(allowed, 10)}")
            if not allowed:
                hint = "the policy's `categories` is an empty list, which allows no skill; add a category to it"
            raise SkillkitError(f"{what} is not allowed by {policy.label}", hint, code=ErrorCode.POLICY)


class NameIndex:
    """The names and folders in use, kept up to date while a plan places skills one after another."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_name = {entry.name: project.get_folder(entry.id) for entry in project.lock.values()}
        self._by_name |= {skill.name: skill.folder for skill in project.skills}
        self._planned: set[str] = set()
        self._vacated: set[Path] = set()
        self._planned_categories: set[str] = set()
        self._checked_categories: set[tuple[Path, str]] = set()
        categories = paths.list_parent_folders([*project.lock, *(skill.id for skill in project.skills)])
        self._exact_categories = categories | {""}
        self._spellings = {paths.fold_name(category): category for category in sorted(categories)}

    def respell_category(self, skill_id: str) -> str:
        """Return the id with its category spelt as the project already spells it.

        `UI/b` beside `ui/a` becomes `ui/b` on every system, since on Windows and macOS those are one folder. A new
        category's spelling is recorded, so that later ids follow it.
        """
        if ids.extract_category(skill_id) in self._exact_categories:
            return skill_id
        category = ""
        for name in ids.extract_category(skill_id).split("/"):
            category = paths.join(category, name)
            category = self._spellings.setdefault(paths.fold_name(category), category)
            self._exact_categories.add(category)
        return paths.join(category, ids.extract_name(skill_id))

    def find_holder(self, name: str) -> Path | None:
        """Return the folder of the skill that has this name, or None."""
        return self._by_name.get(name)

    def claim(
        self,
        skill_id: str,
        hint: str,
        *,
        home: Path | None = None,
        leaving: Path | None = None,
        category_hint: str = "",
    ) -> Path:
        """Reserve and return the folder for `skill_id`, or raise if its name or folder is taken.

        The skill in the folder `leaving` doesn't count, since it is about to be moved or removed. The error suggests
        `hint`. An error from `check_category` suggests `category_hint` instead, if that is given.
        """
        home = home or self._project.skills_dir
        folder, name, show = home / skill_id, ids.extract_name(skill_id), self._project.show
        holder = self._by_name.get(name)
        if holder and holder != leaving:
            raise SkillkitError(f"the name {name} is already used by {show(holder)}", hint, code=ErrorCode.NAME_TAKEN)
        is_freed = folder == leaving or folder in self._vacated
        is_taken = os.path.lexists(folder) and not is_freed and not self._project.is_own_link(folder)
        if is_taken:
            raise SkillkitError(f"{show(folder)} already exists, and was left alone", hint, code=ErrorCode.EXISTS)
        if skill_id in self._planned_categories:
            message = f"{skill_id} can't be a skill, since this command also puts a skill in the category {skill_id}"
            raise SkillkitError(message, hint, code=ErrorCode.EXISTS)
        self.check_category(skill_id, home, category_hint or hint)
        self._by_name[name] = folder
        self._vacated.discard(folder)
        self._planned.add(skill_id)
        self._planned_categories.update(paths.list_parents(skill_id))
        return folder

    def release(self, folder: Path) -> None:
        """Make a skill's folder and name available again, once the plan has moved or removed that skill."""
        self._vacated.add(folder)
        if self._by_name.get(folder.name) == folder:
            del self._by_name[folder.name]

    def check_category(self, skill_id: str, home: Path, hint: str) -> None:
        """Raise if one of the skill's categories is a skill, a file, or a symlink that leads out of `home`."""
        for category in paths.list_parents(skill_id):
            if (home, category) in self._checked_categories and category not in self._planned:
                continue
            folder = home / category
            shown = self._project.show(folder)
            if category in self._planned or category in self._project.lock or os.path.lexists(folder / SKILL_MD):
                raise SkillkitError(f"{skill_id} would be inside the skill {shown}", hint, code=ErrorCode.NESTED)
            if os.path.lexists(folder) and not (
                folder.is_dir() and paths.resolve(folder).is_relative_to(paths.resolve(home))
            ):
                problem = "is a symlink that leads out of the skills folder" if folder.is_dir() else "is not a folder"
                raise SkillkitError(f"{shown} {problem}", hint, code=ErrorCode.EXISTS)
            self._checked_categories.add((home, category))
