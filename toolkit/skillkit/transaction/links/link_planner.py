"""Planning the links or copies through which agents see the project's skills.

Each is directly inside an agent's folder and has its skill's name, without the category.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from skillkit.agents.all_agents import choose_fewest_folders
from skillkit.base import disk, paths, symlinks
from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.git.sparse import is_checked_out, is_sparse
from skillkit.project import records
from skillkit.project.lock import LockEntry
from skillkit.project.plain_copies import PlainCopy, has_content
from skillkit.project.project import Project
from skillkit.project.settings import Settings
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import COPY_MARKER, find_reason_by_path
from skillkit.transaction.links.copies import EDITED_COPY_HINT, Copy, is_copy, read_copy
from skillkit.transaction.links.planned_skills import PlannedSkill, PlannedSkills
from skillkit.transaction.plan import (
    Action,
    Delete,
    LinkChange,
    Outcome,
    Plan,
    Put,
    Step,
    delete_folder,
    replace_folder,
)
from skillkit.transaction.seen import Seen

_COPIED_INSTEAD = "symlinks can't be made here, so the skills were copied"


def can_symlink(project: Project, folder: str) -> bool:
    """Return whether symlinks can be made in `folder`, which may not exist yet, by trying one on its disk."""
    real = paths.resolve(project.root / folder)
    place = next(each for each in (real, *real.parents) if os.path.isdir(each))
    if disk.is_folder(project.local_dir) and os.stat(project.local_dir).st_dev == os.stat(place).st_dev:
        place = project.local_dir  # A probe that a killed command leaves there does no harm.
    disk.delete_partial_files(place)
    return symlinks.can_create_symlinks(disk.make_temporary_name(place))


def is_link_as_text(path: Path, *targets: str | None) -> bool:
    """Return whether git, with core.symlinks off, checked a link out as a file that holds its target."""
    return path.is_file() and path.stat().st_size < 4096 and path.read_text("utf-8", "replace").strip() in targets


class LinkPlanner:
    """Plans the links that `settings` and the standards ask for, to the skills as they will be after `plan`.

    An edited copy is left alone, with an error, unless `force` is set. Then it is backed up and replaced or removed.
    `taken` has the copies whose edits the plan merges into their skills, and these need no `force`.
    """

    def __init__(
        self,
        project: Project,
        plan: Plan,
        settings: Settings,
        *,
        force: bool = False,
        taken: Mapping[str, Copy] | None = None,
    ) -> None:
        self._project = project
        self._plan = plan
        self._skills = PlannedSkills(project, plan)
        self._folders = choose_fewest_folders({*settings.agents, *project.required_agents}, is_global=project.is_global)
        self._warnings = plan.warnings
        self._always_copies = settings.copy
        self._can_symlink = cache(partial(can_symlink, project))
        self._force = force
        self._taken = taken or {}
        self._real = cache(os.path.realpath)

    def list_changes(self) -> list[LinkChange]:
        wanted = self._list_wanted_links()
        self._adjust_for_adopted_skills(wanted)
        planned = {link.path for link in self._plan.link_changes}
        places = sorted({*wanted, *self._project.links, *self._find_forgotten(wanted)} - planned)
        links = [self._plan_place(path, wanted.get(path, [])) for path in self._keep_checked_out(places, wanted)]
        self._warn_of_dropped_links([path for path in self._project.links if path not in wanted])
        return [*links, *_plan_plain_copies(self._project, self._plan, self._skills)]

    def _warn_of_dropped_links(self, dropped: Sequence[str]) -> None:
        """Warn if a symlink is `dropped` only because skillkit no longer searches the folder that its skill is in.

        That happens when `skills-dir` changes, or when a repository of skills gets its first skills folder by hand.
        """
        project = self._project
        targets = {paths.resolve(project.root / path) for path in dropped if is_link(project.root / path)}
        if not (targets and self._folders):
            return
        known = {skill.real_folder for skill in project.skills if not project.is_own_link(skill.folder)}
        unknown = (folder for folder in targets - known if not project.is_in_nested_project(folder))
        if lost := sorted(project.show(folder) for folder in unknown if (folder / SKILL_MD).is_file()):
            self._warnings.append(
                f"agents will no longer see {join_truncated(lost)}, since skillkit no longer looks for skills there; "
                f"set skills-dir in {project.show(project.settings_path)} to the folder that holds your skills"
            )

    def _find_forgotten(self, wanted: Collection[str]) -> Iterator[str]:
        """Yield the links and copies of skills that are gone, if they are on disk but no longer in `links.json`.

        Where git ignores the agents' folders, a pull removes such a link from the list but leaves it on disk.
        """
        project, changes = self._project, {**self._plan.found, **self._plan.locked}
        dropped = {ids.extract_name(skill_id) for skill_id, entry in changes.items() if entry is None}
        for folder in (each for each in self._folders if os.path.isdir(project.root / each)):
            for name in os.listdir(project.root / folder):
                path = f"{folder}/{name}"
                if path in wanted or path in project.links:
                    continue
                if self._leads_to_no_skill(project.root / path) or (name in dropped and is_copy(project.root / path)):
                    yield path

    def _leads_to_no_skill(self, place: Path) -> bool:
        """Return whether `place` looks like one of skillkit's links, to a skill that is gone or will be removed."""
        if not is_link(place):
            return False
        target = Path(os.path.normpath(os.path.join(self._real(place.parent), symlinks.read_link_target(place))))
        if target.name != place.name or not target.is_relative_to(self._project.skills_dir):
            return False
        if str(target) in self._skills.filled:
            return False
        return str(target) in self._skills.vacated or (_is_gone(target) and is_checked_out(target))

    def _keep_checked_out(self, places: list[str], wanted: Mapping[str, Sequence[PlannedSkill]]) -> list[str]:
        """Return the link paths for which git has checked out both the link and its skill.

        The other links are left alone, with a warning.
        """
        root = self._project.root
        if not is_sparse(root):
            return places

        def is_absent(path: str) -> bool:
            folders = [skill.folder for skill in wanted.get(path, [])]
            # A symlink that is there counts as checked out, wherever it leads.
            return not all(map(is_checked_out, folders if is_link(root / path) else [root / path, *folders]))

        absent = dict.fromkeys(filter(is_absent, places))
        if absent:
            listed = join_truncated(absent)
            self._warnings.append(
                f"these links were left alone, since they or their skills are not checked out: {listed}"
            )
        return [path for path in places if path not in absent]

    def _adjust_for_adopted_skills(self, wanted: dict[str, list[PlannedSkill]]) -> None:
        """Update `wanted` for the skills that were adopted from another tool.

        The links that the tool had made are added. A wanted link is dropped if the tool's own copy of the skill belongs
        at that path.
        """
        project = self._project
        skills = {skill.folder: skill for namesakes in self._skills.index_by_name().values() for skill in namesakes}
        for entry in {**project.lock, **self._plan.locked}.values():
            if not (entry and entry.place):
                continue
            skill = skills.get(project.root / (entry.place.home or project.skills_dir) / entry.id)
            for path in (f"{home}/{entry.name}" for home in entry.place.copied_in):
                has_copy = os.path.lexists(project.root / path) or self._skills.is_new(entry.name)
                if has_copy and path not in project.links:
                    wanted.pop(path, None)
            for home in entry.place.linked_in:
                is_inside = project.is_global or paths.resolve(project.root / home).is_relative_to(project.root)
                if skill and is_inside:
                    wanted.setdefault(f"{home}/{entry.name}", [skill])

    def _list_wanted_links(self) -> dict[str, list[PlannedSkill]]:
        """Return the paths at which there should be a link, each with all the skills that have that link's name."""
        project, skills, wanted = self._project, self._skills.index_by_name(), {}
        # One agent's folder is often a symlink to another's.
        for real, folder in {paths.resolve(project.root / each): each for each in reversed(self._folders)}.items():
            if not project.is_global and not real.is_relative_to(project.root):
                hint = "make it a real folder, or use -g for your personal skills"
                raise SkillkitError(f"{folder} leads out of the project", hint)
            for name, namesakes in skills.items():
                place = os.path.join(real, name)
                if not any(place in self._list_real_places(skill) for skill in namesakes):
                    wanted[f"{folder}/{name}"] = namesakes
        return wanted

    def _list_real_places(self, skill: PlannedSkill) -> list[str]:
        """Return a skill's folder, and also the folder's target if it is a symlink."""
        places = [self._resolve_parent(skill.folder)]
        if skill.on_disk and skill.on_disk.folder == skill.folder:
            places.append(str(skill.on_disk.real_folder))
        return places

    def _resolve_parent(self, path: Path) -> str:
        folder, name = os.path.split(path)
        return os.path.join(self._real(folder), name)

    def _plan_place(self, path: str, skills: Sequence[PlannedSkill]) -> LinkChange:
        name = ids.extract_name(path)
        try:
            change = (
                self._plan_link(path, self._require_one_skill(path, skills)) if skills else self._plan_removal(path)
            )
        except SkillkitError as error:
            refusal = Outcome(skills[0].id if skills else name, Action.REFUSED, path, error=error)
            change = LinkChange(path, self._project.links.get(path), refusal)
        follows = self._skills.changes.get(name)
        return replace(change, follows=follows) if follows else change

    def _require_one_skill(self, path: str, skills: Sequence[PlannedSkill]) -> PlannedSkill:
        """Return the one skill that the link at `path` should lead to, or raise if different skills need that link.

        Identical copies in several skills folders count as one skill.
        """
        if len(skills) > 1:
            homes = {ids.find_home(skill.folder, skill.id) for skill in skills}
            if len(homes) < len(skills) or len({skill.read(self._project, {}).digest for skill in skills}) > 1:
                both = " and ".join(self._project.show(skill.folder) for skill in skills)
                hint = Hint("rename one with ", Command("mv", "SKILL", "NEW-ID"))
                raise SkillkitError(f"two skills need the same link, {path}: {both}", hint, code=ErrorCode.NAME_TAKEN)
        return skills[0]

    def _plan_link(self, path: str, skill: PlannedSkill) -> LinkChange:
        place = self._project.root / path
        real_place = self._resolve_parent(place)
        target = paths.make_relative(Path(self._resolve_parent(skill.folder)), Path(os.path.dirname(real_place)))
        freed = self._skills.vacated & {str(place), real_place}
        if self._is_filled(place):
            raise _make_taken_error(path, skill)
        if freed or not os.path.lexists(place):
            step = Put(Path(min(freed)) if freed else place, self._make_link_or_copy(path, target, skill))
            return self._describe_change(path, target, skill, step)
        if not self._is_ours(path, target):
            if is_link(place) and paths.resolve(place) == paths.resolve(skill.folder):
                # The user's own link already works, so skillkit doesn't take it over.
                return self._describe_change(path, None, skill, None)
            raise _make_taken_error(path, skill)
        if is_copy(place):
            return self._describe_change(path, target, skill, self._replace_copy(path, target, skill))
        is_right = is_link(place) and os.readlink(place) == symlinks.make_native(target)
        if is_right and not self._always_copies:
            return self._describe_change(path, target, skill, None)
        step = Put(place, self._make_link_or_copy(path, target, skill), Seen.from_disk(place))
        return self._describe_change(path, target, skill, step)

    def _make_link_or_copy(self, path: str, target: str, skill: PlannedSkill) -> str | Tree:
        """Return what to put at `path`: the symlink's target, or the files of a marked copy."""
        return add_copy_marker(skill.read(self._project, {}), target) if self._must_copy(path) else target

    def _must_copy(self, path: str) -> bool:
        return self._always_copies or not self._can_symlink(path.rpartition("/")[0])

    def _describe_change(self, path: str, target: str | None, skill: PlannedSkill, step: Put | None) -> LinkChange:
        if step is None:
            return LinkChange(path, target, Outcome(skill.id, Action.UNCHANGED, path))
        action = Action.COPIED if isinstance(step.content, Tree) else Action.LINKED
        if action is Action.COPIED and not self._always_copies and _COPIED_INSTEAD not in self._warnings:
            self._warnings.append(_COPIED_INSTEAD)
        return LinkChange(path, target, Outcome(skill.id, action, path), [step])

    def _replace_copy(self, path: str, target: str, skill: PlannedSkill) -> Put | None:
        copy = self._taken.get(path) or read_copy(self._project, self._project.root / path)
        tree = skill.read(self._project, copy.marker.hashes)
        differs = bool(find_drift(tree.get_hashes(), copy.tree))
        # An edit that the skill has too is not lost with the copy.
        loses_edits = differs and bool(copy.edits)
        if loses_edits and path not in self._taken:
            self._require_force(copy, EDITED_COPY_HINT)
        if not self._must_copy(path):
            backup = loses_edits or copy.contents.has_users_files
            return Put(copy.folder, target, Seen.from_folder(copy.contents), backup=backup)
        if not differs and not copy.edits and self._project.links.get(path) == target:
            return None
        return replace_folder(copy.folder, copy.contents, add_copy_marker(tree, target), backup=loses_edits)

    def _plan_removal(self, path: str) -> LinkChange:
        project, place = self._project, self._project.root / path
        if self._is_filled(place) or not self._is_ours(path, None):
            return LinkChange(path, None)
        keep = project.skills_dir if place.is_relative_to(project.skills_dir) else project.root
        if path.startswith("../"):
            keep = place.parent  # Outside the home folder, no folder is ours to delete.
        if is_copy(place):
            copy = self._taken.get(path) or read_copy(project, place)
            if copy.edits and path not in self._taken:
                hint = Hint("take what you need from it and delete it, or run ", Command("link", "--force"))
                self._require_force(copy, hint)
            step = Delete(
                place, Seen.from_folder(copy.contents), bool(copy.edits) or copy.contents.has_users_files, keep
            )
        else:
            step = Delete(place, Seen.from_disk(place), prune_to=keep)
        return LinkChange(path, None, Outcome(ids.extract_name(path), Action.UNLINKED, path), [step])

    def _is_filled(self, place: Path) -> bool:
        return not self._skills.filled.isdisjoint((str(place), self._resolve_parent(place)))

    def _is_ours(self, path: str, target: str | None) -> bool:
        place, recorded = self._project.root / path, self._project.links.get(path)
        if is_link(place):
            return symlinks.read_link_target(place) == recorded or self._leads_to_no_skill(place)
        return is_copy(place) or is_link_as_text(place, recorded, target)

    def _require_force(self, copy: Copy, hint: str) -> None:
        if not self._force:
            shown, edited = self._project.show(copy.folder), join_truncated(copy.edits)
            message = f"the copy {shown} was edited ({edited}), so it was left alone"
            raise SkillkitError(message, hint, code=ErrorCode.EDITED)


def _is_gone(folder: Path) -> bool:
    """Return whether a folder is absent, or holds only files that no skill includes, such as caches."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return not folder.is_file() and all(find_reason_by_path(file.as_posix()) for file in files)


def add_copy_marker(tree: Tree, target: str) -> Tree:
    return tree.with_files({COPY_MARKER: File.from_bytes(records.dump_copy_marker(target, tree))})


def _make_taken_error(path: str, skill: PlannedSkill) -> SkillkitError:
    message = f"{path} is taken by something other than skillkit's link or copy, so {skill.id} is not linked there"
    return SkillkitError(
        message,
        Hint("move that away, or rename the skill with ", Command("mv", "SKILL", "NEW-ID")),
        code=ErrorCode.NAME_TAKEN,
    )


def _plan_plain_copies(project: Project, plan: Plan, skills: PlannedSkills) -> Iterator[LinkChange]:
    """Yield the changes that keep another tool's copies of an adopted skill in step with that skill.

    A copy is updated, moved, deleted or restored whenever the skill is. One with edits of its own is left alone, with a
    warning.
    """
    for entry in project.lock.values():
        homes = entry.place.copied_in if entry.place else ()
        if not homes:
            continue
        skill, follows = skills.find_successor(project.get_folder(entry.id)), skills.changes.get(entry.name, [])
        planned = {link.path for link in plan.link_changes}
        for copy in project.find_plain_copies(entry):
            path = paths.make_relative(copy.folder, project.root)
            # If the skill is missing and the plan doesn't touch it, the copy may be all that is left, so it stays.
            if path not in planned and (skill or follows):
                outcome, steps = _plan_one_copy(project, plan, entry, copy, skill)
                yield LinkChange(path, None, outcome, steps, follows)
        if skill and follows and skill.on_disk is None:
            absent = [f"{home}/{entry.name}" for home in homes if not os.path.lexists(project.root / home / entry.name)]
            for path in absent:
                step = Put(project.root / path, skill.read(project, entry.files))
                yield LinkChange(path, None, Outcome(entry.id, Action.COPIED, path), [step], follows)


def _plan_one_copy(
    project: Project, plan: Plan, entry: LockEntry, copy: PlainCopy, skill: PlannedSkill | None
) -> tuple[Outcome | None, list[Step]]:
    shown, old = project.show(copy.folder), copy.contents
    tree = skill.read(project, entry.files) if skill else None
    if copy.is_edited and not (tree and has_content(tree, old.tree.get_hashes())):
        plan.warnings.append(
            f"{shown} was a copy of {entry.id} and now differs from it, so it was left alone; "
            "take what you need from it, and delete it"
        )
        return None, []
    if skill is None or tree is None:
        return Outcome(entry.id, Action.UNLINKED, shown), [delete_folder(copy.folder, old, backup=True)]
    destination = copy.folder.with_name(skill.name)
    outcome = Outcome(skill.id, Action.COPIED, project.show(destination))
    if destination == copy.folder:
        return (
            (outcome, [replace_folder(copy.folder, old, tree)])
            if find_drift(tree.get_hashes(), old.tree)
            else (None, [])
        )
    _require_free(project, destination)
    return outcome, [replace_folder(copy.folder, old, tree, to=destination), delete_folder(copy.folder, old)]


def _require_free(project: Project, folder: Path) -> None:
    if os.path.lexists(folder):
        message = f"{project.show(folder)} already exists, so the skill's copy can't move there"
        raise SkillkitError(message, "move that away, or choose another name", code=ErrorCode.EXISTS)
