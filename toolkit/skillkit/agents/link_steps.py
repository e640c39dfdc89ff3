"""Planning the flat links, or copies, through which agents see the project's skills."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from skillkit.agents.table import fewest_folders
from skillkit.base import paths
from skillkit.base.diff import drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.project import records
from skillkit.project.drift import read_in_place
from skillkit.project.project import Project
from skillkit.project.settings import Settings, edit_settings
from skillkit.project.skills import LocalSkill, by_name
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import COPY_MARKER
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Put, replace_folder


def add_link_steps(project: Project, plan: Plan, agents: Collection[str] = ()) -> None:
    """Make the links follow the skills that `plan` changes. `agents` are added to those in the settings."""
    if agents:
        plan_agents(plan, project, {*project.settings.agents, *agents})


def plan_links(project: Project, settings: Settings, *, force: bool = False) -> Plan:
    """Bring the links in line with the skills and with `settings`. With `force`, edited copies go to a backup."""
    plan = Plan(relink=False)
    linker = _Linker(project, plan, copy=bool(settings.agents) and (settings.copy or not can_symlink()), force=force)
    skills = by_name(skill for skill in project.skills if skill.file_name == SKILL_MD)
    wanted: dict[str, list[LocalSkill]] = {}
    # One agent's folder is often a symlink to another's.
    folders = fewest_folders(settings.agents, is_global=project.is_global)
    for real, folder in {paths.real(project.root / folder): folder for folder in reversed(folders)}.items():
        if not project.is_global and not real.is_relative_to(project.root):
            raise SkillkitError(
                f"{folder} leads out of the project", "make it a real folder, or use -g for your own skills"
            )
        for name, namesakes in skills.items():
            if not any(skill.root / skill.inside == real / name or skill.folder == real / name for skill in namesakes):
                wanted[f"{folder}/{name}"] = namesakes
    for path in sorted({*wanted, *project.links}):
        linker.plan(path, wanted.get(path, []))
    if linker.made:
        plan.write(project, project.links_path, records.dump_links(linker.made))
    elif project.links_path.exists():
        plan.steps.append(Delete(project.links_path))
    return plan


def plan_agents(plan: Plan, project: Project, agents: Collection[str], *, copy: bool | None = None) -> Settings:
    """Save a choice of agents in the settings, and return the settings as they will be."""
    settings = replace(project.settings, agents=tuple(sorted(agents)))
    settings = replace(settings, copy=bool(agents) and (settings.copy if copy is None else copy))
    changes: dict[str, str | None] = {}
    if set(settings.agents) != set(project.settings.agents):
        changes["agents"] = f"[{', '.join(settings.agents)}]" if agents else None
    if settings.copy != project.settings.copy:
        changes["link-mode"] = "copy" if settings.copy else None
    if changes:
        plan.write(project, project.settings_path, edit_settings(project.read(project.settings_path), changes))
    plan.chooses_agents = bool(agents)
    return settings


@cache
def can_symlink() -> bool:
    """Windows allows symlinks only in developer mode, and some file systems never."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        try:
            os.symlink("target", os.path.join(scratch, "link"))
        except OSError:
            return False
    return True


def is_link_as_text(path: Path, *targets: str | None) -> bool:
    """Whether git, with core.symlinks off, checked a link out as a file that holds its target."""
    return path.is_file() and path.stat().st_size < 4096 and path.read_text("utf-8", "replace").strip() in targets


def read_copy(project: Project, folder: Path) -> tuple[Contents, list[str]]:
    """A copy's files, less its marker, and those of them that somebody edited."""
    hashes = records.parse_copy_marker((folder / COPY_MARKER).read_bytes(), project.show(folder / COPY_MARKER))
    contents = read_in_place(folder, hashes)
    left_out = {path: reason for path, reason in contents.left_out.items() if path != COPY_MARKER}
    return Contents(contents.tree, left_out, contents.faults), list(drift(hashes, contents.tree))


class _Linker:
    def __init__(self, project: Project, plan: Plan, *, copy: bool, force: bool) -> None:
        self.made: dict[str, str] = {}
        self._project = project
        self._plan = plan
        self._copy = copy
        self._force = force

    def plan(self, path: str, skills: list[LocalSkill]) -> None:
        skill_id = skills[0].id if skills else path.rpartition("/")[2]
        try:
            if len(skills) > 1:
                message = f"{path} can't stand for both {' and '.join(skill.shown for skill in skills)}"
                raise SkillkitError(message, "rename one with `skillkit mv`", code=ErrorCode.NAME_TAKEN)
            action = self._make(path, skills[0]) if skills else self._unmake(path)
        except SkillkitError as error:
            self._plan.links.append(Outcome(skill_id, Action.REFUSED, path, error=error))
            if path in self._project.links:
                self.made[path] = self._project.links[path]
        else:
            self._plan.links += [Outcome(skill_id, action, path)] if action else []

    def _make(self, path: str, skill: LocalSkill) -> Action:
        place = self._project.root / path
        target = paths.relative(paths.real(skill.folder.parent) / skill.folder.name, paths.real(place.parent))
        if os.path.lexists(place) and not self._is_ours(path, target):
            if place.is_symlink() and paths.real(place) == paths.real(skill.folder):
                return Action.UNCHANGED  # The user's own link does the job, and stays the user's.
            message = f"{path} is taken by something that skillkit didn't make, so {skill.id} is not linked there"
            raise SkillkitError(
                message, "move that away, or rename the skill with `skillkit mv`", code=ErrorCode.NAME_TAKEN
            )
        old, needs_backup = self._existing_copy(
            place, "make the edit in the skill itself, then run `skillkit link --force`"
        )
        self.made[path] = target
        if not self._copy:
            if place.is_symlink() and os.readlink(place).replace(os.sep, "/") == target:
                return Action.UNCHANGED
            self._plan.steps.append(Put(place, target, backup=needs_backup or bool(old and old.has_users_files)))
            return Action.LINKED
        tree = skill.read().tree
        if old and not needs_backup and not drift(tree.hashes(), old.tree) and self._project.links.get(path) == target:
            return Action.UNCHANGED
        marked = tree.with_files({COPY_MARKER: File.of(records.dump_copy_marker(target, tree))})
        self._plan.steps.append(replace_folder(place, old, marked, backup=needs_backup) if old else Put(place, marked))
        return Action.COPIED

    def _unmake(self, path: str) -> Action | None:
        place = self._project.root / path
        if not self._is_ours(path, None):
            return None
        old, needs_backup = self._existing_copy(
            place, "take what you need from it and delete it, or add --force to `link`"
        )
        keep = self._project.skills_dir if place.is_relative_to(self._project.skills_dir) else self._project.root
        self._plan.steps.append(Delete(place, needs_backup or bool(old and old.has_users_files), prune_to=keep))
        return Action.UNLINKED

    def _is_ours(self, path: str, target: str | None) -> bool:
        place, recorded = self._project.root / path, self._project.links.get(path)
        if place.is_symlink():
            return os.readlink(place).replace(os.sep, "/") == recorded
        return (place / COPY_MARKER).is_file() or is_link_as_text(place, recorded, target)

    def _existing_copy(self, place: Path, hint: str) -> tuple[Contents | None, bool]:
        """The copy at `place`, if there is one, and whether it has edits that `force` overrules."""
        if place.is_symlink() or not place.is_dir():
            return None, False
        contents, edited = read_copy(self._project, place)
        if edited and not self._force:
            message = (
                f"the copy {self._project.show(place)} was edited ({join_truncated(edited)}), so it was left alone"
            )
            raise SkillkitError(message, hint, code=ErrorCode.EDITED)
        return contents, bool(edited)
