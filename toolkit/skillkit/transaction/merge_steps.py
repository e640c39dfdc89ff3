"""Turning a merge into a plan's steps and outcome, the same way for installed and for generated skills."""

from dataclasses import replace
from pathlib import Path

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.merge.conflicts import OnConflict
from skillkit.merge.trees import Merged
from skillkit.skill.contents import Contents
from skillkit.transaction.plan import Action, Outcome, Plan, replace_folder


def plan_merged(
    plan: Plan,
    outcome: Outcome,
    folder: Path,
    old: Contents,
    merged: Merged,
    on_conflict: OnConflict,
    *,
    to: Path | None = None,
    backup: bool = False,
) -> bool:
    """Add `outcome` and the step that writes `merged`. False if a conflict leaves the skill untouched."""
    outcome = replace(outcome, before=old.tree, after=merged.tree, conflicts=merged.conflicts)
    files = join_truncated(conflict.path for conflict in merged.conflicts)
    if merged.conflicts and on_conflict is OnConflict.SKIP:
        message = f"{outcome.id} was left untouched: your edits conflict with upstream's in {files}"
        error = SkillkitError(message, "choose with --conflict markers, ours or theirs", code=ErrorCode.CONFLICT)
        plan.outcomes.append(
            replace(outcome, action=Action.CONFLICT, error=error, after=None, callouts=(), findings=())
        )
        return False
    if merged.conflicts and on_conflict is OnConflict.MARKERS:
        hint = "go through those files, and any FILE.upstream beside them, before an agent reads them"
        error = SkillkitError(f"{outcome.id} has conflicts to settle in {files}", hint, code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error)
    elif merged.conflicts:
        side = "your" if on_conflict is OnConflict.OURS else "upstream's"
        outcome = replace(outcome, detail=", ".join(filter(None, (outcome.detail, f"took {side} side in {files}"))))
    if merged.tree != old.tree or to:
        backup = backup or (bool(merged.conflicts) and on_conflict is OnConflict.THEIRS)
        plan.steps.append(
            replace_folder(folder, old, merged.tree, backup=backup, to=to, durable=outcome.action is not Action.UPDATED)
        )
    plan.outcomes.append(outcome)
    return True
