"""Reporting the skills in which the user has yet to resolve what `--conflict markers` wrote."""

from contextlib import suppress
from dataclasses import replace

from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.markers import describe_unresolved, list_unresolved_files
from skillkit.git.sparse import is_checked_out
from skillkit.project.drift import inspect_installed, read_in_place
from skillkit.project.project import Project
from skillkit.transaction.plan import Action, Outcome, Plan


def fail_unfinished_merges(project: Project, plan: Plan) -> None:
    """Set an error on the outcome of each skill that still has conflict markers from an earlier merge.

    Such a skill is not in sync, even though its lock entry is. This changes only the report, so an update to the skill
    is still written.
    """
    for number, outcome in enumerate(plan.outcomes):
        if error := _find_unfinished_merge(project, plan, outcome):
            action = Action.CONFLICT if outcome.action is Action.UNCHANGED else outcome.action
            plan.outcomes[number] = replace(outcome, action=action, error=error)


def warn_of_unfinished_merges(project: Project, plan: Plan) -> None:
    """Add a warning for each skill that still has conflict markers from an earlier merge."""
    for outcome in plan.outcomes:
        # The changes have already been made, so an unreadable skill must not stop the command from reporting them.
        with suppress(SkillkitError, OSError):
            if error := _find_unfinished_merge(project, plan, outcome):
                plan.warnings.append(f"{error.message}; {error.hint}")


def _find_unfinished_merge(project: Project, plan: Plan, outcome: Outcome) -> SkillkitError | None:
    if outcome.error or not (marked := _list_files_with_markers(project, plan, outcome)):
        return None
    message, hint = describe_unresolved(outcome.id, [f"{outcome.path}/{path}" for path in marked])
    return SkillkitError(message, hint, code=ErrorCode.CONFLICT)


def _list_files_with_markers(project: Project, plan: Plan, outcome: Outcome) -> list[str]:
    """Return the files of a skill that `--conflict markers` left to be resolved.

    In an installed skill only the edited files count, since markers that came from upstream may be an example.
    """
    if outcome.action is Action.MERGED and outcome.after is not None:
        tree, entry = outcome.after, plan.locked.get(outcome.id, project.lock.get(outcome.id))
        locked = entry.files if entry else {}
        return list_unresolved_files(tree, find_drift(locked, tree), locked)
    if outcome.action is not Action.UNCHANGED or not is_checked_out(project.root / outcome.path):
        return []
    if entry := project.lock.get(outcome.id):
        installed = inspect_installed(project, entry)
        return list_unresolved_files(installed.contents.tree, installed.changes, entry.files)
    if generated := next((skill for skill in project.skills if skill.id == outcome.id), None):
        tree = read_in_place(generated.folder, ()).tree
        return list_unresolved_files(tree, tree, {})
    return []
