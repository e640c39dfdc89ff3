"""`skillkit template update`: move the standards' pin, and merge newer templates into generated skills."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice, track
from skillkit.base.symlinks import is_link
from skillkit.base.tree import Tree
from skillkit.git.sparse import NOT_CHECKED_OUT
from skillkit.lint.denial import Provenance, denies_anything, find_denials, make_denial_error
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.project.drift import read_in_place
from skillkit.project.nested import explain_nested_owner, find_nested_owner, require_no_nested_owner
from skillkit.project.origin import SourceKind
from skillkit.project.policy import Policy
from skillkit.project.project import Project
from skillkit.project.records import GenerationRecord, TemplateRef, dump_generated
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.scaffold import answers
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.questions import Interviewer, Question
from skillkit.scaffold.standards import Standards, fetch_standards, plan_pin, preview_with_standards
from skillkit.scaffold.template import Template
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Outcome, Plan, plan_file_write
from skillkit.transaction.reviewer import Reviewer
from skillkit.transaction.unfinished_merges import warn_of_unfinished_merges

if TYPE_CHECKING:
    from skillkit.scaffold.render import Rendered


_RUN_IT = Hint("run ", Command("template", "update"))

# The fetched templates, by the reference that a skill's record has. None stands for the template that -t names.
Templates: TypeAlias = dict[TemplateRef | None, Template | SkillkitError]


@frozen
class TemplateUpdateRequest:
    """The arguments of `template update`. With `check`, nothing is written and whatever is out of date is an error.

    The `interviewer`, if there is one, is asked the questions that have neither an answer nor a default.
    """

    skills: Sequence[str] = ()
    template: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    on_conflict: OnConflict = OnConflict.SKIP
    check: bool = False
    trust: bool = False
    interviewer: Interviewer | None = None


@frozen
class Assignment:
    """The template and the id that a skill's entry under `generate` now asks for. Either may have changed."""

    template: Template | SkillkitError
    id: str


def update_templates(project: Project, request: TemplateUpdateRequest, access: SourceAccess, ui: Reviewer) -> Plan:
    """Pin the newest standards, and merge each selected skill with the current version of its template."""
    if request.template and not request.skills:
        raise UsageError(
            "-t was given without the skills that should use the template",
            Hint("name them: ", Command("template", "update", "SKILL", "-t", "NAME")),
        )
    fetcher = Fetcher(project, access)
    standards = fetch_standards(project, fetcher)
    project = preview_with_standards(project, standards)
    templates = fetch_templates(project, TemplateLookup(project, fetcher, standards), request)
    with hold_project_lock(project, dry_run=access.read_only) as current:
        planner = TemplatePlanner(current, templates, TemplateLookup(current, fetcher, standards).policies, request)
        plan = planner.plan(standards, Choices(request.on_conflict))
        if choices := ui.choose(plan):
            plan = planner.plan(standards, choices)
        add_link_steps(current, plan)
        if not request.check:
            apply(current, plan, dry_run=access.read_only)
        warn_of_unfinished_merges(current, plan)
    return plan


def fetch_templates(project: Project, lookup: TemplateLookup, request: TemplateUpdateRequest) -> Templates:
    """Check the request's answers, and fetch the templates that the selected skills need.

    An error takes the place of a template that can't be fetched, so that only the skills that use it fail.
    """
    answers.refuse_fixed_answers(request.data)
    if "description" in request.data:
        answers.check_description(str(request.data["description"]))
    wanted = [None] if request.template else _list_recorded_templates(project, request.skills)
    templates: Templates = {}
    for ref in dict.fromkeys(wanted):
        try:
            templates[ref] = lookup.find_current(ref) if ref else lookup.find(request.template)
        except SkillkitError as error:
            templates[ref] = error
    return templates


def _list_recorded_templates(project: Project, skills: Sequence[str]) -> list[TemplateRef | None]:
    """Return the template of each generated skill among those named, or among all if none is named."""
    refs: list[TemplateRef | None] = []
    generated = [
        skill.id
        for skill in (project.skills if skills else ())
        if project.storage.exists(project.generation_record_path(skill.name))
    ]
    for skill in select(project, skills, generated):
        with suppress(SkillkitError):  # Planning reports a damaged record.
            if (record := project.read_generation_record(skill.name)) and _is_own(project, skill):
                refs.append(record.template)
    return refs


def _is_own(project: Project, skill: LocalSkill) -> bool:
    """Return whether a skill was made in this project, and neither installed nor found in another project."""
    return not project.find_lock_entry(skill) and skill.root == project.root and skill in project.skills


class TemplatePlanner:
    """Plans the standards' pin, and the merge of each generated skill with its current template.

    `sync` passes `assignments` for the skills that it generated, and the skills to `leave_out`, both by their ids.
    """

    def __init__(
        self,
        project: Project,
        templates: Templates,
        policies: Sequence[Policy],
        request: TemplateUpdateRequest,
        *,
        assignments: Mapping[str, Assignment] | None = None,
        leave_out: Collection[str] = (),
    ) -> None:
        self._assignments = assignments or {}
        self._leave_out = leave_out
        self._project = project
        self._templates = templates
        self._policies = policies
        self._request = request
        self._renders: dict[LocalSkill, Rendered] = {}  # Planning again must not run a template's tasks again.
        self._plan = Plan()

    def plan(self, standards: Standards | None, choices: Choices) -> Plan:
        self._plan = Plan()
        if standards:
            self._plan_pin(standards)
        for skill in track(select(self._project, self._request.skills), "Rendering"):
            try:
                if skill.id not in self._leave_out:
                    self._plan_skill(skill, choices)
            except SkillkitError as error:
                self._plan.refuse(skill.id, skill.shown, error)
        self._warn_about_unused_data()
        return self._plan

    def _warn_about_unused_data(self) -> None:
        """Warn about each `--data` key that none of the templates uses."""
        templates = [each for each in self._templates.values() if isinstance(each, Template)]
        for key, value in self._request.data.items():
            warnings = [answers.warn_about_unused(template, {key: value}) for template in templates]
            if not self._templates:
                self._plan.warnings.append(
                    f"--data {key} was not used, since no selected skill was generated from a template in this project"
                )
            elif all(warnings):
                self._plan.warnings += [warning for each in warnings for warning in each]

    def _plan_pin(self, standards: Standards) -> None:
        plan_pin(self._plan, self._project, standards)
        old, version = self._project.stored_pin, standards.pin.version
        detail = f"was {old.version}" if old and old.version != version else ""
        outcome = Outcome("standards", Action.UPDATED, self._project.show(self._project.pin_path), detail, version)
        if not self._plan.steps:
            outcome = replace(outcome, action=Action.UNCHANGED)
        elif self._request.check:
            error = SkillkitError(
                f"the pinned standards are out of date, and would be updated to {standards.pin}",
                _RUN_IT,
                code=ErrorCode.BEHIND,
            )
            outcome = replace(outcome, action=Action.BEHIND, error=error)
        self._plan.pin_outcome = outcome

    def _plan_skill(self, skill: LocalSkill, choices: Choices) -> None:
        is_own = _is_own(self._project, skill)
        record = self._project.read_generation_record(skill.name) if is_own else None
        can_be_updated = is_own and (record or self._request.template)
        if self._request.skills:  # A skill that the user named is refused rather than skipped.
            require_no_nested_owner(self._project, skill)
            if not can_be_updated:
                raise _make_not_generated_error(self._project, skill)
        elif not can_be_updated:
            return
        elif owner := find_nested_owner(self._project, skill):
            self._plan.warnings.append(explain_nested_owner(self._project, skill, owner))
            return
        template = self._get_template(skill, record).select_edition(record)
        inputs = answers.compute_inputs_digest(template, self._policies)
        assignment = self._assignments.get(skill.id)
        # With -t the user takes charge of the skill, so `sync` no longer counts it as one that it generated.
        declared_as = record.declared_as if record and not self._request.template else None
        # A skill that the team has moved stays where they put it.
        new_id = assignment.id if assignment and skill.id == declared_as else skill.id
        declared_as = assignment.id if assignment else declared_as
        data = answers.select_used(template, self._request.data)
        has_same_template = record and record.template == template.ref and record.inputs == inputs
        if record and has_same_template and record.declared_as == declared_as and not data:
            detail = "" if skill.is_checked_out else f"{NOT_CHECKED_OUT}, and was left alone"
            unchanged = Outcome(skill.id, Action.UNCHANGED, skill.shown, detail, template.version, is_generated=True)
            self._plan.add(unchanged)
            return
        if record and assignment and self._may_be_own_template(skill, record.template):
            # The record may list the user's edits as the old template's text, and a merge would then erase them.
            self._plan.warnings.append(
                f"{skill.id} keeps its text, and the template {template.shown} was not merged into it. Its earlier "
                f"template, {record.template}, may have been the skill itself, so a merge could erase your edits"
            )
        elif record and assignment:
            # The entry of `generate` now names this template, which therefore counts as a newer version of the old one.
            record = replace(record, template=template.ref)
        # A different template is not a newer version of this one, so the skill is retrofitted instead of merged.
        earlier = record if record and record.template == template.ref else None
        if skill not in self._renders:
            data |= answers.make_fixed_answers(new_id, self._policies)
            self._renders[skill] = self._render(skill, template, data, record, earlier)
        rendered = self._renders[skill]
        self._plan.warnings += [each for each in rendered.warnings if each not in self._plan.warnings]
        is_retrofitted = earlier is None or earlier.is_retrofitted
        renewed = GenerationRecord(
            template.ref, template.version, inputs, rendered.answers, rendered.tree, is_retrofitted, declared_as
        )
        self._merge(skill, new_id, record, renewed, rendered, choices)

    def _get_template(self, skill: LocalSkill, record: GenerationRecord | None) -> Template:
        found = self._templates.get(record.template if record and not self._request.template else None)
        if skill.id in self._assignments:
            found = self._assignments[skill.id].template
        if found is None:
            message = f"{skill.id} was switched to another template while this command ran"
            raise SkillkitError(message, "run it again", code=ErrorCode.CHANGED_MEANWHILE)
        if isinstance(found, SkillkitError):
            raise found
        if self._is_own_template(skill, found):
            # The skill's edits would be recorded as the template's text, and the next real template would erase them.
            switch = Command("template", "update", skill.name, "-t", "NAME")
            hint = Hint("name another template, in the skill's entry under `generate` or with ", switch)
            message = f"the template {found.shown} leads to the skill {skill.id}, which can't be its own template"
            raise SkillkitError(message, hint, code=ErrorCode.UNKNOWN_TEMPLATE)
        return found

    def _is_own_template(self, skill: LocalSkill, template: Template) -> bool:
        """Return whether a template is the skill itself, or a folder that contains an agent's link or copy of it."""
        if template.folder is None:
            return False
        is_the_skill = template.folder == paths.resolve(skill.folder)
        return is_the_skill or self._contains_any(template.folder, self._list_links_and_copies(skill))

    def _may_be_own_template(self, skill: LocalSkill, ref: TemplateRef) -> bool:
        """Return whether the template that a skill's record names may be the skill itself.

        If that template can no longer be read, return whether its recorded folder contains the skill or a link to it.
        """
        if isinstance(template := self._templates.get(ref), Template):
            return self._is_own_template(skill, template)
        if not ref.origin or ref.origin.kind is not SourceKind.FOLDER:
            return False
        named = paths.resolve(self._project.root / ref.origin.location / ref.origin.path)
        return self._contains_any(named, [paths.resolve(skill.folder), *self._list_links_and_copies(skill)])

    def _list_links_and_copies(self, skill: LocalSkill) -> list[Path]:
        """Return the places in the agents' folders where the skill is linked or copied."""
        return [self._project.root / place for place in self._project.list_links_to(skill.name)]

    def _contains_any(self, template_folder: Path, places: Sequence[Path]) -> bool:
        """Return whether any of the paths in `places` is `template_folder` or lies inside it.

        Return False if `template_folder` is the project's root or a folder above it. Such a folder contains every
        skill, so that proves nothing: `template: .` can mean a real template in a subfolder of the project.
        """
        if self._project.root.is_relative_to(template_folder):
            return False
        return any(place.is_relative_to(template_folder) for place in places)

    def _render(
        self,
        skill: LocalSkill,
        template: Template,
        data: Mapping[str, Any],
        record: GenerationRecord | None,
        earlier: GenerationRecord | None,
    ) -> "Rendered":
        """Render the template with the answers that the skill already has.

        `record` says how the skill was generated. `earlier` is that same record if the template is still the same one,
        and otherwise None.
        """
        from skillkit.scaffold import retrofit

        document = skill.read_document()
        document.require_readable(skill.show(SKILL_MD))
        # A question that is new may have its answer in the frontmatter already, written there by hand.
        known = retrofit.read_answers(document, template)
        if earlier:
            known = {key: value for key, value in known.items() if key != "description"} | dict(earlier.answers)
        elif record:
            # The choice of folders isn't carried over, since each template offers different ones.
            carried_over = template.questions.keys() - {"folders"}
            known = {key: value for key, value in record.answers.items() if key in carried_over} | known
        return render_in_project(
            self._project, template, self._request, data, known, shown=skill.shown, earlier=earlier
        )

    def _merge(
        self,
        skill: LocalSkill,
        new_id: str,
        record: GenerationRecord | None,
        renewed: GenerationRecord,
        rendered: "Rendered",
        choices: Choices,
    ) -> None:
        """Plan to merge the template's new output into a skill.

        If the skill had another template or none, plan only to add what it lacks.

        `record` is the skill's present record, and `renewed` replaces it.
        """
        from skillkit.project.name_index import NameIndex, require_allowed_category
        from skillkit.scaffold import template_merge
        from skillkit.transaction.merge_steps import plan_merge_steps

        write_record = plan_file_write(
            self._project, self._project.generation_record_path(skill.name), dump_generated(renewed)
        )
        detail, version = f"template {renewed.template}", renewed.template_version
        outcome = Outcome(skill.id, Action.UPDATED, skill.shown, detail, version, is_generated=True)
        # The files that the template makes are read even if an ignore rule matches them, so that the merge sees edits.
        old = read_in_place(skill.folder, {**renewed.render, **(record.render if record else {})})
        sides = None
        if record and record.template == renewed.template:
            sides = template_merge.select_sides(record, rendered, old)
            if not find_drift(sides.base.get_hashes(), sides.theirs) and new_id == skill.id:
                self._plan.add(replace(outcome, action=Action.UNCHANGED, detail=""), write_record)
                return
        if self._request.check:
            message = f"{skill.id} is not up to date with its template, {renewed.template}"
            error = SkillkitError(message, _RUN_IT, code=ErrorCode.BEHIND)
            self._plan.add(replace(outcome, action=Action.BEHIND, error=error))
            return
        if is_link(skill.folder) or is_link(skill.folder / SKILL_MD):
            symlink = skill.shown if is_link(skill.folder) else skill.show(SKILL_MD)
            raise SkillkitError(
                f"{symlink} is a symlink, so the skill was left alone",
                "update the skill in the folder that the symlink points to",
            )
        if record and sides:
            merged = template_merge.merge_renders(
                sides, old, choices, shown=skill.shown, is_retrofitted=record.is_retrofitted
            )
            action = Action.MERGED if find_drift(record.render.get_hashes(), old.tree) else Action.UPDATED
        else:
            sections = [title for policy in self._policies for title in policy.sections]
            merged, action = template_merge.retrofit_to_template(record, renewed.render, old, sections), Action.ADOPTED
        outcome = replace(outcome, action=action)
        home, destination = ids.find_home(skill.folder, skill.id), None
        if new_id != skill.id:
            require_allowed_category(self._project, ids.extract_category(new_id))
            hint = f"rename or remove what is in the way of {new_id}, and run the command again"
            destination = NameIndex(self._project).claim(new_id, hint, home=home, leaving=skill.folder)
            outcome = replace(outcome, id=new_id, path=self._project.show(destination), detail=f"was {skill.id}")
        self._project.disk_rules.require_fit(new_id, destination or skill.folder, merged.tree)
        require_nothing_denied(self._project, self._policies, skill.id, old.tree, merged.tree)
        change = plan_merge_steps(outcome, skill.folder, old, merged, to=destination, prune_to=home)
        if change.is_skipped:
            self._plan.add(replace(change.outcome, id=skill.id, path=skill.shown))
            return
        self._plan.add(change.outcome, [*change.steps, *write_record])
        self._plan.notes += [each for each in rendered.messages if each not in self._plan.notes]


def render_in_project(
    project: Project,
    template: Template,
    request: TemplateUpdateRequest,
    data: Mapping[str, Any],
    known: Mapping[str, Any],
    *,
    shown: str,
    earlier: GenerationRecord | None = None,
) -> "Rendered":
    """Render a template, taking each answer from `data`, or else from `known`, or else from the settings' `defaults`.

    `known` has the answers that the skill already has. If an answer is still missing, the request's interviewer is
    asked. Without an interviewer, this raises `MissingAnswerError`.
    """
    from skillkit.scaffold.new import make_suggestions
    from skillkit.scaffold.render import MissingAnswerError, render

    defaults = answers.select_used(template, project.settings.defaults)
    # As in `new`, a question that a `when` skips gets the settings' default before the template's.
    suggestions, remembered = make_suggestions(project, template) | defaults, {**defaults, **known}
    run = partial(
        render, template, data, suggestions, shown=shown, remembered=remembered, earlier=earlier, trust=request.trust
    )
    try:
        return run()
    except MissingAnswerError:
        if request.interviewer is None:
            raise
    show_notice(f"the template {template.ref} needs answers for {shown}")
    with_default = (name for name, details in template.questions.items() if "default" in details)
    return run(interviewer=_MissingAnswersOnly(request.interviewer, {*with_default, *suggestions, *remembered}))


class _MissingAnswersOnly:
    """An interviewer that asks the user only the questions without a default, and each of those only once.

    An empty default looks like no default, so `settled` names the questions that are known to need no answer.
    """

    def __init__(self, interviewer: Interviewer, settled: Collection[str]) -> None:
        self._interviewer = interviewer
        self._settled = settled
        self._answers: dict[str, Any] = {}

    def ask(self, question: Question) -> Any:
        if question.default or question.name in self._settled:
            return question.default
        if question.name not in self._answers:
            self._answers[question.name] = self._interviewer.ask(question)
        return self._answers[question.name]


def require_nothing_denied(
    project: Project, policies: Sequence[Policy], skill_id: str, before: Tree, after: Tree
) -> None:
    """Raise if a template adds a capability that a policy denies.

    Capabilities that the author added are left for `check` to report.
    """
    if not denies_anything(policies):
        return
    from skillkit.lint.capabilities.find import find_new_capabilities

    provenance = Provenance(ids.extract_name(skill_id))
    if denied := find_denials(policies, project.root, provenance, find_new_capabilities(before, after)):
        hint = (
            "the denied capability comes from the skill's template; correct the template, "
            "or add the skill to that policy's `exempt`"
        )
        raise make_denial_error(skill_id, denied, hint)


def _make_not_generated_error(project: Project, skill: LocalSkill) -> SkillkitError:
    if _is_own(project, skill):
        hint = Hint("tie it to a template with ", Command("template", "update", skill.name, "-t", "NAME"))
    elif project.find_lock_entry(skill):
        hint = Hint("it was installed, so use ", Command("update"))
    else:
        hint = Hint("it is not among this project's skills; run the command in the project that it belongs to")
    return SkillkitError(
        f"{skill.id} was not generated from a template in this project", hint, code=ErrorCode.NOT_GENERATED
    )
