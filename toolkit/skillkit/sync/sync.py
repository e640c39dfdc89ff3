"""`skillkit sync`: fetch the standards, templates and skills, then make one plan and apply it or check it."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.install.gate import POLICY_ONLY, Screening
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.lock import LOCK_FILE, LockEntry
from skillkit.project.nested import report_nested_projects
from skillkit.project.project import Project
from skillkit.scaffold import template_update
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.questions import Interviewer
from skillkit.scaffold.standards import Standards, fetch_standards, preview_with_standards
from skillkit.skill import ids
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sync.fetch import fetch_skills
from skillkit.sync.generate import GenerationPlanner, match_generations
from skillkit.sync.planner import plan_skills
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import has_adopted_links
from skillkit.transaction.plan import Action, Outcome, Plan
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.unfinished_merges import fail_unfinished_merges


@frozen
class SyncRequest:
    """The options of a `sync`.

    With `check`, nothing is written and whatever would change is an error. `data` and `trust` are for templates,
    and so is the `interviewer`, who is asked for missing answers.

    A caller that syncs the nested projects too turns `tells_of_nested` off, so that the user gets no note about them.
    """

    on_conflict: OnConflict = OnConflict.SKIP
    check: bool = False
    data: Mapping[str, Any] = field(default_factory=dict)
    trust: bool = False
    screening: Screening = POLICY_ONLY
    tells_of_nested: bool = True
    interviewer: Interviewer | None = None


def sync(project: Project, request: SyncRequest, access: SourceAccess, ui: Reviewer) -> Plan:
    """Bring a project up to its standards and its declared skills.

    A skill that fails is left as it is, and the rest go ahead. If the standards can't be read, nothing is changed.
    The returned plan has been applied, unless `request.check` or `access.read_only` is set.
    """
    access = replace(access, read_only=access.read_only or request.check)
    if request.tells_of_nested:
        report_nested_projects(project)
    # A declared path starts at the root, wherever the command was typed.
    project = Project(project.root, storage=project.storage)

    # 1. Fetch everything, without holding the project lock.
    standards = fetch_standards(project, Fetcher(project, access))
    # From here on the new standards declare the skills and judge them, though they are not on disk yet.
    project = preview_with_standards(project, standards)
    fetcher = Fetcher(project, access)
    fetched = fetch_skills(fetcher)
    if standards and not fetched.changes_skills_of_standards:
        standards = _keep_pin_if_unchanged(project, standards)
    lookup = TemplateLookup(project, fetcher, standards)
    template_request = template_update.TemplateUpdateRequest(
        data=request.data, trust=request.trust, interviewer=request.interviewer
    )
    templates = template_update.fetch_templates(project, lookup, template_request)
    own_folders = {skill.id: skill.folder for skill in project.select_own(project.skills)}
    generations = match_generations(project, lookup.find, own_folders)
    templates |= {template.ref: template for template in generations.list_templates()}

    # 2. Plan, and plan again if the user settles conflicts. Then review and apply.
    with hold_project_lock(project, dry_run=access.read_only) as current:
        _require_unchanged(project, current)
        generator = GenerationPlanner(current, generations, lookup.policies, template_request)
        template_planner = generator.make_template_planner(templates)

        def make_plan(choices: Choices) -> Plan:
            plan = template_planner.plan(standards, choices)
            return plan_skills(current, fetched, generator, choices, request.screening, plan)

        plan = make_plan(Choices(request.on_conflict))
        if not request.check and (answers := ui.choose(plan)):
            plan = make_plan(answers)
        _plan_links(current, plan)
        if request.check:
            _mark_changes_as_behind(current, plan)
        else:
            ui.review(plan)
            apply(current, plan, dry_run=access.read_only)
        fail_unfinished_merges(current, plan)
    return plan


def _keep_pin_if_unchanged(project: Project, standards: Standards) -> Standards:
    """Return the standards with the project's existing pin, if the new commit or tag changed no policy or template.

    The new pin is still used if the standards are not in git, or the existing pin is outside the project's range.
    """
    old, wanted = project.stored_pin, project.settings.standards
    if not (old and old.origin.is_repository and replace(standards.pin, pin=old.pin, tag=old.tag) == old):
        return standards
    if wanted and wanted.version and old.tag != standards.pin.tag:
        from skillkit.base.versions import Range

        if not Range.parse(wanted.version).allows(old.tag):
            return standards
    return replace(standards, pin=old)


def _require_unchanged(before: Project, now: Project) -> None:
    """Raise if the settings or the lock changed during the fetch. Any change to them may affect what `sync` removes."""
    if (before.settings, before.lock) != (now.settings, now.lock):
        changed = now.show(now.lock_path if before.settings == now.settings else now.settings_path)
        message = f"{changed} changed while the sources were being read, so nothing was written"
        raise SkillkitError(message, "run the command again", code=ErrorCode.CHANGED_MEANWHILE)


def _plan_links(project: Project, plan: Plan) -> None:
    """Add the links for every skill to the plan.

    Unlike in other commands, a link that can't be made is an error even if its skill is unchanged.
    """
    if not (project.agents or project.links or has_adopted_links(project, plan)):
        return
    from skillkit.transaction.links.link_planner import LinkPlanner

    for link in LinkPlanner(project, plan, project.settings).list_changes():
        is_idle = link.outcome is not None and link.outcome.action is Action.UNCHANGED
        plan.link_changes.append(replace(link, outcome=None) if is_idle else link)


def _mark_changes_as_behind(project: Project, plan: Plan) -> None:
    """Turn each change in the plan into an error, for `--check`. The plan must not be applied afterwards."""
    if plan.pin_outcome and plan.pin_outcome.action is not Action.UNCHANGED:
        reason = f"the pinned standards are out of date, and would be updated to {plan.pin_outcome.version}"
        plan.pin_outcome = _make_behind_outcome(plan.pin_outcome, reason)

    ids_with_steps = {change.outcome.id for change in plan.skill_changes}
    for number, outcome in enumerate(plan.outcomes):
        if outcome.error:
            continue
        entry = project.lock.get(outcome.id)
        if outcome.action is not Action.UNCHANGED:
            reason = f"{outcome.id} would be {outcome.action} by a sync"
        elif _is_entry_out_of_date(entry, plan.locked.get(outcome.id, entry)):
            reason = f"the entry for {outcome.id} in {LOCK_FILE} is out of date"
        elif outcome.id in ids_with_steps:
            reason = f"the record of {outcome.id}'s template is out of date"
        else:
            continue
        plan.outcomes[number] = _make_behind_outcome(outcome, reason)

    # A link that changes only because its skill does is not reported a second time.
    reported = {ids.extract_name(outcome.id) for outcome in plan.outcomes if outcome.error}
    for number, link in enumerate(plan.link_changes):
        if link.outcome and not link.outcome.error:
            behind = _make_behind_outcome(link.outcome, f"{link.path} would be {link.outcome.action} by a sync")
            follows = link.follows or ids.extract_name(link.outcome.id) in reported
            plan.link_changes[number] = replace(link, outcome=None if follows else behind)


def _is_entry_out_of_date(old: LockEntry | None, new: LockEntry | None) -> bool:
    """Return whether a lock entry would change. Filling in keys that an earlier skillkit didn't write doesn't count."""
    if old and new and old.upstream_folder is None:
        new = replace(new, upstream_folder=None, namesakes=(), previous_owners_of_name=())
    return new != old


def _make_behind_outcome(outcome: Outcome, reason: str) -> Outcome:
    error = SkillkitError(reason, Hint("run ", Command("sync")), code=ErrorCode.BEHIND)
    return Outcome(outcome.id, Action.BEHIND, outcome.path, outcome.detail, outcome.version, error)
