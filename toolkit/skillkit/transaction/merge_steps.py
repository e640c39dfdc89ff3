"""Turning a merge into an outcome and steps, the same way for installed and for generated skills."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.text import join_truncated
from skillkit.merge.conflicts import Conflict, OnConflict
from skillkit.merge.trees import Merged
from skillkit.skill.contents import Contents
from skillkit.skill.exclusions import Reason
from skillkit.transaction.plan import Action, Outcome, Step, delete_folder, replace_folder

_CHOICE_DETAILS = {
    OnConflict.OURS: "took your side",
    OnConflict.THEIRS: "took upstream's side",
    OnConflict.BOTH: "kept both sides' additions",
}


class MergeSteps(NamedTuple):
    """The steps that write one skill's merge, and the outcome to report.

    If `is_skipped`, the skill has a conflict and stays untouched, so the caller must not change its record.
    """

    outcome: Outcome
    steps: list[Step]
    is_skipped: bool = False


def plan_merge_steps(
    outcome: Outcome,
    folder: Path,
    old: Contents,
    merged: Merged,
    *,
    to: Path | None = None,
    prune_to: Path | None = None,
    backup: bool = False,
) -> MergeSteps:
    """Return the steps that write `merged` over the skill in `folder`, with the outcome to report.

    With `to`, the skill also moves there, and the folders that this empties are deleted up to `prune_to`.
    """
    outcome = replace(outcome, before=old.tree, after=merged.tree, conflicts=merged.conflicts)
    files = _list_files_by_choice(merged.conflicts)
    if skipped := files.get(OnConflict.SKIP):
        message = f"{outcome.id} was left untouched: local edits conflict with upstream's in {skipped}"
        error = SkillkitError(message, _suggest_conflict_options(merged.conflicts), code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error, after=None, callouts=(), findings=())
        return MergeSteps(outcome, [], is_skipped=True)

    details = [f"{done} in {files[choice]}" for choice, done in _CHOICE_DETAILS.items() if choice in files]
    if widened := [each.path for each in merged.conflicts if any(clash.is_widened for clash in each.clashes)]:
        details.append(
            f"also dropped more of the other side's changes, which would have broken {join_truncated(widened)}"
        )
    outcome = replace(outcome, detail=", ".join(filter(None, (outcome.detail, *details))))
    if marked := files.get(OnConflict.MARKERS):
        hint = (
            "resolve the conflicts in those files before an agent reads them; "
            "if a file can't have markers, upstream's version is beside it, with a name that ends in .upstream"
        )
        error = SkillkitError(f"{outcome.id} has conflicts to resolve in {marked}", hint, code=ErrorCode.CONFLICT)
        outcome = replace(outcome, action=Action.CONFLICT, error=error)
    else:
        outcome = replace(outcome, merged_files=merged.merged_files)

    steps: list[Step] = []
    if merged.tree != old.tree or to:
        loses_edits = OnConflict.THEIRS in files
        durable = outcome.action is not Action.UPDATED
        steps.append(replace_folder(folder, old, merged.tree, backup=backup or loses_edits, to=to, durable=durable))
    if to and folder.exists():
        backup = backup or bool(merged.conflicts) or Reason.SYMLINK in old.left_out.values()
        steps.append(delete_folder(folder, old, backup=backup, prune_to=prune_to))
    return MergeSteps(outcome, steps)


def _list_files_by_choice(conflicts: Sequence[Conflict]) -> dict[OnConflict, str]:
    """Return, for each way of resolving a conflict, the files in which it was used, joined into text for a message."""
    paths: dict[OnConflict, list[str]] = {}
    for conflict in conflicts:
        for choice in {clash.choice for clash in conflict.clashes}:
            paths.setdefault(choice, []).append(conflict.path)
    return {choice: join_truncated(each) for choice, each in paths.items()}


def _suggest_conflict_options(conflicts: Sequence[Conflict]) -> str:
    if all(clash.allows_both for conflict in conflicts for clash in conflict.clashes):
        return "keep both additions with --conflict both, or choose with --conflict markers, ours or theirs"
    return "choose with --conflict markers, ours or theirs"
