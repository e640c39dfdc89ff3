"""`skillkit template update`: move the standards' pin, and merge newer templates into generated skills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skillkit.agents.link_steps import add_link_steps
from skillkit.base.credentials import without_credentials
from skillkit.base.diff import drift
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.merge.conflicts import Choices, OnConflict
from skillkit.merge.trees import Base, Merged, merge
from skillkit.project.drift import read_in_place
from skillkit.project.project import Project
from skillkit.project.records import Generated, dump_generated
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill
from skillkit.scaffold import adopt, answers
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.new import defaults_for, suggestions_for
from skillkit.scaffold.render import render
from skillkit.scaffold.standards import Standards, newest_standards, plan_pin
from skillkit.scaffold.template import Template
from skillkit.skill.document import SKILL_MD
from skillkit.sources.address import parse_files_address
from skillkit.sources.fetcher import Access, Fetcher
from skillkit.transaction.apply import apply, locked
from skillkit.transaction.merge_steps import merge_steps
from skillkit.transaction.plan import Action, Outcome, Plan, write_file
from skillkit.transaction.reviewer import Reviewer

_RUN_IT = "run `skillkit template update`"


@dataclass(frozen=True)
class Request:
    """With `check`, nothing is written and whatever is behind is an error."""

    skills: Sequence[str] = ()
    template: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    on_conflict: OnConflict = OnConflict.SKIP
    check: bool = False
    trust: bool = False


def update_templates(project: Project, request: Request, access: Access, ui: Reviewer) -> Plan:
    if request.template and not request.skills:
        raise UsageError("-t needs the skills that should use the template", "name them: template update SKILL -t NAME")
    fetcher, standards = Fetcher(project, access), None
    if wanted := project.settings.standards:
        address = parse_files_address(wanted.source, project, base=project.root)
        standards = newest_standards(project, fetcher, address, wanted.version)
        standards = replace(standards, pin=replace(standards.pin, requested=without_credentials(wanted.source)))
    with locked(project, dry_run=access.read_only) as current:
        lookup = TemplateLookup(current, fetcher, standards)
        plan = _TemplateUpdate(current, lookup, request, Choices(request.on_conflict)).plan(standards)
        if choices := ui.choose(plan):
            plan = _TemplateUpdate(current, lookup, request, choices).plan(standards)
        add_link_steps(current, plan)
        if not access.read_only:
            apply(current, plan)
    return plan


class _TemplateUpdate:
    def __init__(self, project: Project, lookup: TemplateLookup, request: Request, choices: Choices) -> None:
        self._choices = choices
        self._project = project
        self._lookup = lookup
        self._request = request
        self._plan = Plan()

    def plan(self, standards: Standards | None) -> Plan:
        if standards:
            self._plan_pin(standards)
        for skill in track(select(self._project, self._request.skills), "Rendering"):
            try:
                self._plan_skill(skill)
            except SkillkitError as error:
                self._plan.refuse(skill.id, skill.shown, error)
        return self._plan

    def _plan_pin(self, standards: Standards) -> None:
        plan_pin(self._plan, self._project, standards)
        old, version = self._project.stored_pin, standards.pin.version
        detail = f"was {old.version}" if old and old.version != version else ""
        outcome = Outcome("standards", Action.UPDATED, self._project.show(self._project.pin_path), detail, version)
        if not self._plan.steps:
            outcome = replace(outcome, action=Action.UNCHANGED)
        elif self._request.check:
            error = SkillkitError(f"the standards' pin is behind {standards.pin}", _RUN_IT, code=ErrorCode.BEHIND)
            outcome = replace(outcome, action=Action.BEHIND, error=error)
        self._plan.pin = outcome

    def _plan_skill(self, skill: LocalSkill) -> None:
        request, project = self._request, self._project
        is_own = not project.locked(skill) and skill.root == project.root and skill in project.skills
        record = project.record(skill.name) if is_own else None
        if not is_own or not (record or request.template):
            if request.skills:
                hint = (
                    f"adopt it with `skillkit template update {skill.name} -t NAME`"
                    if is_own
                    else "use `skillkit update`"
                )
                raise SkillkitError(
                    f"{skill.id} was not generated from a template here", hint, code=ErrorCode.NOT_GENERATED
                )
            return
        template = (
            self._lookup.current(record.template)
            if record and not request.template
            else self._lookup.find(request.template)
        )
        inputs = answers.inputs_digest(template, self._lookup.policies)
        if record and (record.template, record.inputs) == (template.ref, inputs) and not request.data:
            self._plan.outcomes.append(Outcome(skill.id, Action.UNCHANGED, skill.shown, version=template.version))
            return
        renewed = self._render(skill, template, inputs, record)
        self._merge(skill, record, renewed)

    def _render(self, skill: LocalSkill, template: Template, inputs: str, record: Generated | None) -> Generated:
        document = skill.document()
        if flaw := document.unreadable:
            raise SkillkitError(f"{skill.show(SKILL_MD)}:{flaw.line}: {flaw.message}", flaw.hint)
        # A question that is new may have its answer in the frontmatter already, written there by hand.
        by_hand = adopt.answers_from(document, template)
        if record:
            by_hand = {key: value for key, value in by_hand.items() if key != "description"} | dict(record.answers)
        data = {**defaults_for(self._project, template), **by_hand, **self._request.data}
        data |= answers.given(skill.id, self._lookup.policies)
        rendered = render(template, data, suggestions_for(self._project, template), trust=self._request.trust)
        self._plan.warnings += [
            each for each in answers.unasked(template, self._request.data) if each not in self._plan.warnings
        ]
        adopted = record.adopted if record else True
        return Generated(template.ref, template.version, inputs, rendered.answers, rendered.tree, adopted)

    def _merge(self, skill: LocalSkill, record: Generated | None, renewed: Generated) -> None:
        write_record = write_file(self._project, self._project.record_path(skill.name), dump_generated(renewed))
        outcome = Outcome(
            skill.id, Action.UPDATED, skill.shown, f"template {renewed.template}", renewed.template_version
        )
        if record and not drift(record.render.hashes(), renewed.render):
            self._plan.add(replace(outcome, action=Action.UNCHANGED, detail=""), write_record)
            return
        if self._request.check:
            error = SkillkitError(
                f"{skill.id} is behind the template {renewed.template}", _RUN_IT, code=ErrorCode.BEHIND
            )
            self._plan.outcomes.append(replace(outcome, action=Action.BEHIND, error=error))
            return
        if skill.folder.is_symlink() or (skill.folder / SKILL_MD).is_symlink():
            raise SkillkitError(f"{skill.shown} is a symlink, so it was left alone", "update it where it really is")
        old = read_in_place(skill.folder, record.render if record else ())
        if record is None:
            merged, action = Merged(adopt.adopted(old.tree, renewed.render), ()), Action.ADOPTED
        else:
            merged = self._three_way(old.tree, record, renewed.render)
            action = Action.MERGED if drift(record.render.hashes(), old.tree) else Action.UPDATED
        change = merge_steps(replace(outcome, action=action), skill.folder, old, merged, self._choices)
        self._plan.add(change.outcome, [] if change.is_skipped else [*change.steps, *write_record])

    def _three_way(self, ours: Tree, record: Generated, theirs: Tree) -> Merged:
        base = record.render
        if record.adopted:
            base, theirs = adopt.around_our_body(ours, base, theirs)
        deleted = [path for path in base if path not in ours]  # Starter files stay deleted, even if they changed.
        return merge(Base.of(base.without(deleted)), ours, theirs.without(deleted), self._choices)
