"""`skillkit resolve`: repair skillkit's own files after a conflicted git merge or rebase. It stages nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skillkit.base.errors import SkillkitError
from skillkit.project.imports import locate_imports
from skillkit.project.project import Project
from skillkit.sync.resolve import links, records, unsettled
from skillkit.sync.resolve.draft import ResolutionDraft
from skillkit.sync.resolve.lock import rebuild_lock
from skillkit.sync.resolve.settings import rebuild_settings
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.plan import Outcome, Plan


@dataclass(frozen=True)
class Resolution:
    """What `resolve` did.

    `files` are those that were rebuilt, or that the user has to resolve by hand. The plan's outcomes are for the skills
    whose lock entries needed a decision, which are mostly those that both sides changed.
    """

    files: Sequence[Outcome]
    plan: Plan
    errors: Sequence[SkillkitError]


def resolve(project: Project, *, dry_run: bool = False) -> Resolution:
    """Rebuild skillkit's own files that a git merge left in conflict, and write them."""
    with hold_project_lock(project, dry_run=dry_run) as current:
        draft = _rebuild_files(current)
        plan = draft.finish()
        apply(draft.project, plan, dry_run=dry_run)
    return Resolution([outcome for _, outcome in sorted(draft.files.items())], plan, draft.errors)


def _rebuild_files(project: Project) -> ResolutionDraft:
    draft = ResolutionDraft(project)
    # 1. The settings say where the skills are, and which standards are wanted. Nothing can be done without them.
    if not _attempt(draft, project.settings_path, rebuild_settings):
        return draft

    # 2. The lock and the list of links say which folders are skills.
    has_links = _attempt(draft, project.links_path, links.rebuild_links_file)
    has_lock = _attempt(draft, project.lock_path, rebuild_lock)
    _attempt(draft, project.pin_path, records.rebuild_standards)
    records.rebuild_publisher_id(draft)
    if not (has_links and has_lock):
        return draft

    # 3. Rebuild each skill's records, and report the skills' files that are still in conflict.
    for path in records.list_conflicted_records(draft, project.generation_record_path("any").parent):
        _attempt(draft, path, partial(records.rebuild_generated, path=path))
    for path in records.list_conflicted_records(draft, locate_imports(project, "any").parent):
        _attempt(draft, path, partial(records.rebuild_imports, path=path))
    unsettled.report_unsettled_files(draft)

    # 4. Links and copies wait until every skill is settled, so that no conflict marker is copied to an agent.
    if not draft.errors and (draft.files or draft.git.is_under_way):
        links.relink(draft)
    unsettled.report_nested_conflicts(draft)
    unsettled.report_conflicted_exports(draft)
    return draft


def _attempt(draft: ResolutionDraft, path: Path, rebuild: Callable[[ResolutionDraft], None]) -> bool:
    """Rebuild one file, and return whether that worked.

    If it didn't, report that the user has to resolve the file by hand.
    """
    try:
        rebuild(draft)
    except SkillkitError as error:
        draft.report_conflict(path, error)
        return False
    return True
