"""`skillkit link --take-edits`: merge what somebody edited in a copy into the skill that it is a copy of."""

from collections.abc import Sequence
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.merge.conflicts import Choices, Clash, Conflict, OnConflict
from skillkit.merge.trees import Base, Merged, merge
from skillkit.project.drift import read_in_place
from skillkit.project.file_modes import apply_recorded_modes
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, group_by_name
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD
from skillkit.skill.exclusions import Reason
from skillkit.transaction.links.copies import Copy, get_link_name, list_recorded_copies, read_copy
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Step, edit_files, replace_folder
from skillkit.transaction.seen import Seen

_BY_HAND = Hint("make the edit in the skill by hand, then run ", Command("link", "--force"))


def plan_taking_edits(project: Project, plan: Plan, choices: Choices) -> dict[str, Copy]:
    """Plan to merge each edited copy into its skill. Return those copies by path, since they may then be replaced."""
    edited: dict[str, dict[str, Copy]] = {}
    for path in list_recorded_copies(project):
        copy = read_copy(project, project.root / path)
        if copy.edits:
            edited.setdefault(get_link_name(path), {})[path] = copy
    skills = group_by_name(project.skills)
    taken: dict[str, Copy] = {}
    for name, copies in edited.items():
        # A copy with no skill, or with several, is reported when the links are planned.
        if len(skills.get(name, ())) == 1:
            [skill] = skills[name]
            try:
                if _plan_skill(plan, project, skill, list(copies.values()), choices):
                    taken |= copies
            except SkillkitError as error:
                plan.refuse(skill.id, skill.shown, error)
    return taken


def _plan_skill(plan: Plan, project: Project, skill: LocalSkill, copies: Sequence[Copy], choices: Choices) -> bool:
    """Plan to merge the copies into one skill.

    Return False if a conflict leaves the skill and its copies as they are.
    """
    old = read_in_place(skill.folder, {path for copy in copies for path in (*copy.marker.hashes, *copy.tree)})
    old = replace(old, tree=apply_recorded_modes(skill.folder, old.tree, copies[0].marker.hashes))
    tree = old.tree
    conflicts: list[Conflict] = []
    for copy in copies:
        _require_takeable(project, old, copy)
        merged = _merge_copy(tree, copy, choices)
        tree, conflicts = merged.tree, [*conflicts, *merged.conflicts]

    sources = " and ".join(project.show(copy.folder) for copy in copies)
    detail = f"took the edits in {sources}"
    outcome = Outcome(skill.id, Action.MERGED, skill.shown, detail, before=old.tree, after=tree, conflicts=conflicts)
    files = join_truncated(conflict.path for conflict in conflicts)
    # `both` resolves only some kinds of clash, and skips the others.
    applied = {choices.choose(clash) for conflict in conflicts for clash in conflict.clashes or [Clash("", "")]}
    if OnConflict.SKIP in applied:
        message = f"{skill.id} was left untouched: its edits conflict with those of {sources} in {files}"
        hint = "choose with --conflict markers, ours (the skill), theirs (the copy) or, for two additions, both"
        error = SkillkitError(message, hint, code=ErrorCode.CONFLICT)
        plan.add(replace(outcome, action=Action.CONFLICT, detail="", after=None, error=error))
        return False
    if OnConflict.MARKERS in applied:
        hint = Hint("resolve them in the skill, then run ", Command("link"))
        error = SkillkitError(f"{skill.id} has conflicts in {files}", hint, code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error)
    elif conflicts:
        outcome = replace(outcome, detail=f"{detail}, with --conflict {choices.default.value} for {files}")
    plan.add(outcome, _make_steps(project, skill, old, tree, backup=bool(conflicts)))
    return True


def _require_takeable(project: Project, skill: Contents, copy: Copy) -> None:
    """Raise if a copy's edits can't be written into the skill."""
    shown = project.show(copy.folder)
    if SKILL_MD not in copy.tree:
        raise SkillkitError(f"the copy {shown} has lost its {SKILL_MD}", _BY_HAND, code=ErrorCode.EDITED)
    symlinks = [path for path, reason in skill.left_out.items() if reason is Reason.SYMLINK]
    for path in copy.edits:
        if any(paths.is_within(path, symlink) for symlink in symlinks):
            message = f"{shown}/{path} was edited, but in the skill it is behind a symlink"
            raise SkillkitError(message, _BY_HAND, code=ErrorCode.EDITED)


def _merge_copy(skill: Tree, copy: Copy, choices: Choices) -> Merged:
    """Merge a copy's edits into the skill. Files that were not edited in the copy stay as the skill has them."""
    hashes, edits = copy.marker.hashes, copy.edits

    def read_original(path: str) -> File | None:
        return copy.marker.read_original(path) if path in edits else skill[path]

    base = skill.without(edits).get_hashes() | {path: hashes[path] for path in edits if path in hashes}
    theirs = skill.without(edits).with_files({path: copy.tree[path] for path in edits if path in copy.tree})
    return merge(Base(base, read_original), skill, theirs, choices)


def _make_steps(project: Project, skill: LocalSkill, old: Contents, new: Tree, *, backup: bool) -> list[Step]:
    if new == old.tree:
        return []
    if skill.folder != project.root and not is_link(skill.folder):
        return [replace_folder(skill.folder, old, new, backup=backup)]
    # Such a folder can't be swapped, so its files are changed one by one.
    gone = [path for path in old.tree if path not in new]
    deletions = [Delete(skill.folder / path, Seen.from_file(old.tree[path]), backup) for path in gone]
    return [*edit_files(skill.folder, old.tree, new, backup=backup), *deletions]
