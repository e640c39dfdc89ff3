"""`skillkit remove`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.agents.link_steps import add_link_steps
from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.project.drift import inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.project.selection import select_one
from skillkit.project.skills import matching_ids
from skillkit.skill import ids
from skillkit.transaction.apply import apply, locked
from skillkit.transaction.plan import Action, Delete, Outcome, Plan
from skillkit.transaction.reviewer import Reviewer


@dataclass(frozen=True, slots=True)
class _Target:
    id: str
    folder: Path
    entry: Locked | None


def remove(project: Project, words: Sequence[str], ui: Reviewer, *, force: bool = False, dry_run: bool = False) -> Plan:
    """Without `force`, the user is asked about each skill that holds their own work. Every skill is backed up."""
    with locked(project, dry_run=dry_run) as current:
        plan = _plan_remove(current, words, ui, force)
        add_link_steps(current, plan)
        if not dry_run:
            apply(current, plan)
    return plan


def _plan_remove(project: Project, words: Sequence[str], ui: Reviewer, force: bool) -> Plan:
    plan = Plan()
    for skill in {each.folder: each for each in (_find(project, word) for word in words)}.values():
        shown, home = project.show(skill.folder), ids.home_of(skill.folder, skill.id)
        is_edited = skill.entry is not None and inspect(project, skill.entry).is_edited
        objection = (
            f"{shown} has your edits"
            if is_edited
            else None
            if skill.entry
            else f"{shown} was not installed by skillkit"
        )
        if not paths.real(skill.folder.parent).is_relative_to(paths.real(home)):
            plan.refuse(skill.id, shown, SkillkitError(f"{shown} is behind a symlink", "remove it where it really is"))
        elif objection and not (force or ui.confirm(objection)):
            error = SkillkitError(
                f"{objection}, so it was left alone", "add --force, which backs it up first", code=ErrorCode.EDITED
            )
            plan.refuse(skill.id, shown, error)
        else:
            record = project.record_path(ids.name_of(skill.id))
            plan.steps += [Delete(skill.folder, backup=True, prune_to=home)] if os.path.lexists(skill.folder) else []
            if record.exists() and sum(other.name == ids.name_of(skill.id) for other in project.skills) == 1:
                plan.steps.append(Delete(record, backup=True, prune_to=project.state_dir))
            plan.locked |= {skill.id: None} if skill.entry else {}
            plan.outcomes.append(Outcome(skill.id, Action.REMOVED, shown))
    _warn_of_dependants(project, plan)
    return plan


def _find(project: Project, word: str) -> _Target:
    """The lock comes first, since it also knows the skills that are missing."""
    found = matching_ids(word, {*project.lock, *(skill.id for skill in project.skills)}, categories=False)
    if found and found[0] in project.lock:
        return _Target(found[0], project.folder_of(found[0]), project.lock[found[0]])
    skill = select_one(project, word)
    return _Target(skill.id, skill.folder, project.locked(skill))


def _warn_of_dependants(project: Project, plan: Plan) -> None:
    removed = {outcome.id for outcome in plan.outcomes if outcome.action is Action.REMOVED}
    needs = {skill.id: skill.document().requires for skill in project.skills if removed and skill.id not in removed}
    for skill_id in sorted(removed):
        if dependants := [other for other, names in needs.items() if ids.name_of(skill_id) in names]:
            plan.warnings.append(f"{skill_id} is still required by {join_truncated(dependants)}")
