"""The project's skills as they will be once a plan is applied, worked out from its steps."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skillkit.base import paths
from skillkit.base.tree import File, FileHash, Tree
from skillkit.base.volume import ListedVolume
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill import ids
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD
from skillkit.transaction.links.copies import read_files_to_copy
from skillkit.transaction.plan import Delete, Move, Plan, Put, SkillChange, Step


@dataclass(slots=True)
class PlannedSkill:
    """A skill as it will be once the plan is applied. Its files are those of `on_disk`, as changed by the `steps`."""

    id: str
    folder: Path
    on_disk: LocalSkill | None
    steps: list[Step] = field(default_factory=list)
    has_skill_md: bool = True

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)

    def read(self, project: Project, copied: Mapping[str, FileHash]) -> Tree:
        """Return the files that a copy of the skill will hold."""
        tree = read_files_to_copy(project, self.on_disk, copied) if self.on_disk else Tree()
        if not self.steps:
            return tree
        for step in self.steps:
            tree = self._apply_step(step, tree)
        return read_contents(ListedVolume.from_tree(tree), "").tree

    def _apply_step(self, step: Step, tree: Tree) -> Tree:
        if isinstance(step, Put) and isinstance(step.content, Tree):
            carried = set(step.carry)
            dropped = [path for path in tree if carried.isdisjoint((path, *paths.list_parents(path)))]
            return tree.without(dropped).with_files(step.content)
        path = paths.make_relative(step.path, self.folder)
        if isinstance(step, Move):
            source = paths.make_relative(step.source, self.folder)
            return tree.without([source]).with_files({path: tree[source]})
        if isinstance(step, Put) and isinstance(step.content, File):
            return tree.with_files({path: step.content})
        return tree.without([path])


class PlannedSkills:
    """All the project's skills after the plan.

    `changes` maps a skill's name to the plan's changes to that skill. A renamed skill is there under both names.

    `filled` are the paths at which the plan puts something, with the folders above them, and `vacated` those that it
    frees. They are kept as strings, which are much quicker to hash than `Path` objects.
    """

    def __init__(self, project: Project, plan: Plan) -> None:
        self.changes: dict[str, list[SkillChange]] = {}
        self.filled: set[str] = set()
        self.vacated: set[str] = set()
        self._now = {str(skill.folder): skill for skill in project.skills}
        self._after = {
            folder: PlannedSkill(skill.id, skill.folder, skill, has_skill_md=skill.file_name == SKILL_MD)
            for folder, skill in self._now.items()
        }
        for change in plan.skill_changes:
            for step in change.steps:
                self._note_places(step)
                for name in self._simulate_step(step, change.outcome.id):
                    self.changes.setdefault(name, []).append(change)
        if not project.skills_folders and str(project.skills_dir) in self.filled:
            self._drop_skills_outside(project)

    def index_by_name(self) -> dict[str, list[PlannedSkill]]:
        groups: dict[str, list[PlannedSkill]] = {}
        for skill in self._after.values():
            if skill.has_skill_md:
                groups.setdefault(skill.name, []).append(skill)
        return groups

    def is_new(self, name: str) -> bool:
        """Return whether the plan adds a skill with this name, and there is none now."""
        return name in self.changes and all(skill.name != name for skill in self._now.values())

    def find_successor(self, folder: Path) -> PlannedSkill | None:
        """Return the skill that is now in `folder` as it will be after the plan, or None if it will be gone."""
        moved = (skill for skill in self._after.values() if skill.on_disk and skill.on_disk.folder == folder)
        return self._after.get(str(folder)) or next(moved, None)

    def _note_places(self, step: Step) -> None:
        if isinstance(step, Delete):
            self.vacated.add(str(step.path))
            return
        if isinstance(step, Move):
            self.vacated.add(str(step.source))
        path = str(step.path)
        while path not in self.filled:
            self.filled.add(path)
            path = os.path.dirname(path)

    def _simulate_step(self, step: Step, skill_id: str) -> list[str]:
        """Apply a step to the planned skills, and return the names of those that it touches."""
        path = str(step.path)
        if isinstance(step, Put) and isinstance(step.content, Tree):
            has_skill_md = SKILL_MD in step.content or SKILL_MD in step.carry
            on_disk = self._now.get(str(step.carry_from))
            self._after[path] = PlannedSkill(skill_id, step.path, on_disk, [step], has_skill_md)
            return [self._after[path].name]
        if isinstance(step, Move) and (moved := self._after.pop(str(step.source), None)):
            self._after[path] = PlannedSkill(skill_id, step.path, moved.on_disk, moved.steps, moved.has_skill_md)
            return [moved.name, self._after[path].name]
        if isinstance(step, Delete) and path in self._after:
            return [self._after.pop(path).name]
        holder = next((self._after[str(above)] for above in step.path.parents if str(above) in self._after), None)
        if holder is None:
            return [ids.extract_name(skill_id)]
        holder.steps.append(step)
        if step.path == holder.folder / SKILL_MD:
            holder.has_skill_md = not isinstance(step, Delete)
        return [holder.name]

    def _drop_skills_outside(self, project: Project) -> None:
        """Drop the skills that lie outside a skills folder which the plan creates.

        Once that folder exists, skillkit looks for skills only there, and in the places that the lock names.
        """
        inside = {
            path: skill
            for path, skill in self._after.items()
            if skill.folder.is_relative_to(project.skills_dir)
            or (skill.on_disk and project.find_lock_entry(skill.on_disk))
        }
        causes = [change for skill in inside.values() for change in self.changes.get(skill.name, [])]
        for path in self._after.keys() - inside.keys():
            self.changes.setdefault(self._after[path].name, causes)
        self._after = inside
