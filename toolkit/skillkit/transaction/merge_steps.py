"""Turning a merge into an outcome and steps, the same way for installed and for generated skills."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Merged
from skillkit.skill.contents import Contents
from skillkit.skill.exclusions import Reason
from skillkit.transaction.plan import Action, Outcome, Step, delete_folder, replace_folder


class MergeSteps(NamedTuple):
    """A skill that `is_skipped` has a conflict and stays untouched, and so must its lock entry or record."""

    outcome: Outcome
    steps: list[Step]
    is_skipped: bool = False


def merge_steps(
    outcome: Outcome,
    folder: Path,
    old: Contents,
    merged: Merged,
    choices: Choices,
    *,
    to: Path | None = None,
    prune_to: Path | None = None,
    backup: bool = False,
) -> MergeSteps:
    """Write `merged` over the skill in `folder`, or move it `to` another, deleting emptied folders up to `prune_to`."""
    outcome = replace(outcome, before=old.tree, after=merged.tree, conflicts=merged.conflicts)
    files, on_conflict = join_truncated(conflict.path for conflict in merged.conflicts), choices.default
    if merged.conflicts and on_conflict is OnConflict.SKIP:
        message = f"{outcome.id} was left untouched: your edits conflict with upstream's in {files}"
        error = SkillkitError(message, "choose with --conflict markers, ours or theirs", code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error, after=None, callouts=(), findings=())
        return MergeSteps(outcome, [], is_skipped=True)
    if merged.conflicts and on_conflict is OnConflict.MARKERS:
        hint = "go through those files, and any FILE.upstream beside them, before an agent reads them"
        error = SkillkitError(f"{outcome.id} has conflicts to settle in {files}", hint, code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error)
    elif merged.conflicts:
        side = "your" if on_conflict is OnConflict.OURS else "upstream's"
        outcome = replace(outcome, detail=", ".join(filter(None, (outcome.detail, f"took {side} side in {files}"))))

    steps: list[Step] = []
    if merged.tree != old.tree or to:
        loses_edits = bool(merged.conflicts) and on_conflict is OnConflict.THEIRS
        durable = outcome.action is not Action.UPDATED
        steps.append(replace_folder(folder, old, merged.tree, backup=backup or loses_edits, to=to, durable=durable))
    if to and folder.exists():
        backup = backup or bool(merged.conflicts) or Reason.SYMLINK in old.left_out.values()
        steps.append(delete_folder(folder, old, backup=backup, prune_to=prune_to))
    return MergeSteps(outcome, steps)
