"""Comparing a project's skills with the entries under `generate`, and generating the skills that are missing.

Once a skill is generated, `TemplatePlanner` merges its template's changes, as it does for a skill that `new` made.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillkit.base import paths
from skillkit.base.diff import find_drift
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.symlinks import is_link
from skillkit.base.tree import Tree
from skillkit.git.sparse import NOT_CHECKED_OUT, NotCheckedOutError
from skillkit.install.planner import InstallPlanner
from skillkit.project.declaration import Generation
from skillkit.project.declared import Skip, find_skip, list_generations
from skillkit.project.drift import is_generated_skill_edited, read_in_place
from skillkit.project.name_index import require_allowed_category
from skillkit.project.policy import Policy
from skillkit.project.project import Project
from skillkit.project.records import GenerationRecord, dump_generated
from skillkit.project.settings import SETTINGS_FILE
from skillkit.scaffold import answers
from skillkit.scaffold.template import Template
from skillkit.scaffold.template_update import (
    Assignment,
    TemplatePlanner,
    Templates,
    TemplateUpdateRequest,
    render_in_project,
    require_nothing_denied,
)
from skillkit.skill import ids
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Put, delete_folder, plan_file_write
from skillkit.transaction.seen import Seen

if TYPE_CHECKING:
    from skillkit.scaffold.render import Rendered


@frozen
class GeneratedSkill:
    id: str
    folder: Path
    record: GenerationRecord


class WantedGeneration(NamedTuple):
    """An entry of `generate`, with its template and the project's skill for it, if there is one yet."""

    entry: Generation
    template: Template | SkillkitError
    skill: GeneratedSkill | None


@dataclass(eq=False, repr=False)
class Generations:
    """How the entries of `generate` compare with the project's skills.

    `undeclared` has the skills that `sync` generated and that no entry asks for now, each with the reason. `problems`
    has an error for each skill that the entries disagree about, by its id.
    """

    wanted: list[WantedGeneration] = field(default_factory=list)
    undeclared: list[tuple[GeneratedSkill, str]] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    problems: dict[str, SkillkitError] = field(default_factory=dict)

    def list_templates(self) -> list[Template]:
        return [each.template for each in self.wanted if isinstance(each.template, Template)]


def match_generations(
    project: Project, find_template: Callable[[str], Template], own_folders: Mapping[str, Path]
) -> Generations:
    """Pair each entry of `generate` with the project's skill for it.

    Nothing is rendered, so this also works on a project that is read from a commit.

    `own_folders` maps each skill's id to its folder. It has only the skills that are not in the lock, which are the
    project's own and the generated ones.
    """
    result = Generations()
    generated = _list_generated_skills(project, own_folders)
    # The skills that `sync` generated and that no entry has claimed yet, by the names in their entries.
    unclaimed = {ids.extract_name(each.record.declared_as): each for each in generated if each.record.declared_as}
    by_name: dict[str, list[Generation]] = {}
    for entry in list_generations(project):
        by_name.setdefault(entry.name, []).append(entry)

    for name, entries in by_name.items():
        entry, skill = entries[0], unclaimed.pop(name, None)
        skip = find_skip(project, entry.id, entries)
        result.skips += [skip] if skip else []
        if skip and skip.is_allowed:
            result.undeclared += [(skill, "skipped")] if skill else []
        elif len({(each.id, each.template) for each in entries}) > 1:
            result.problems[entry.id] = _make_disagreement_error(entries)
        else:
            template = _find_entry_template(entry, find_template)
            result.wanted.append(WantedGeneration(entry, template, skill or _find_own_skill(name, template, generated)))
    result.undeclared += [(skill, "no longer declared") for skill in unclaimed.values()]
    return result


def _list_generated_skills(project: Project, own_folders: Mapping[str, Path]) -> list[GeneratedSkill]:
    skills = []
    for skill_id, folder in own_folders.items():
        with suppress(SkillkitError):  # `TemplatePlanner` reports a damaged record.
            if record := project.read_generation_record(ids.extract_name(skill_id)):
                skills.append(GeneratedSkill(skill_id, folder, record))
    return skills


def _find_entry_template(entry: Generation, find_template: Callable[[str], Template]) -> Template | SkillkitError:
    try:
        return find_template(entry.template)
    except SkillkitError as error:
        error.message = f"{entry.place}: {error.message}"
        return error


def _find_own_skill(
    name: str, template: Template | SkillkitError, generated: Sequence[GeneratedSkill]
) -> GeneratedSkill | None:
    """Return the skill of this name that was made from this template with `new` or `template update -t`, or None.

    Such a skill satisfies an entry of `generate`. Since `sync` did not generate the skill, it never removes it.
    """
    if isinstance(template, SkillkitError):
        return None
    namesakes = (each for each in generated if ids.extract_name(each.id) == name and not each.record.declared_as)
    return next((each for each in namesakes if each.record.template == template.ref), None)


def _make_disagreement_error(entries: Sequence[Generation]) -> SkillkitError:
    listed = " and ".join(f"{each.id} from {each.template} at {each.place}" for each in entries)
    message = f"the entries under `generate` disagree about {entries[0].name}, so none of them was followed: {listed}"
    return SkillkitError(message, "make the entries agree, or keep only one", code=ErrorCode.COLLISION)


class GenerationPlanner:
    """Adds the skills to generate, and those to remove, to the plan of a `sync`."""

    def __init__(
        self, project: Project, generations: Generations, policies: Sequence[Policy], request: TemplateUpdateRequest
    ) -> None:
        self._project = project
        self._generations = generations
        self._policies = policies
        self._request = request
        self._missing = {each.entry.name: each for each in generations.wanted if each.skill is None}
        # Planning again must not ask a template's questions, or run its tasks, again.
        self._renders: dict[str, tuple[GenerationRecord, Rendered] | SkillkitError] = {}
        self.skips = generations.skips
        self.new_names = list(self._missing)
        self.declared_names = [each.entry.name for each in generations.wanted]

    def make_template_planner(self, templates: Templates) -> TemplatePlanner:
        """Return the planner that updates the skills which are generated already.

        It leaves out those that are no longer declared.
        """
        assignments = {
            skill.id: Assignment(template, entry.id)
            for entry, template, skill in self._generations.wanted
            if skill and skill.record.declared_as
        }
        request = self._request
        if self._missing:  # A description that is given for a new skill must not replace those of all the others.
            request = replace(request, data={key: value for key, value in request.data.items() if key != "description"})
        undeclared = [skill.id for skill, _ in self._generations.undeclared]
        return TemplatePlanner(
            self._project, templates, self._policies, request, assignments=assignments, leave_out=undeclared
        )

    def fails_to_generate(self, name: str) -> bool:
        """Return whether a skill of this name is to be generated, and its template can't be rendered."""
        return name in self._missing and isinstance(self._render_once(self._missing[name]), SkillkitError)

    def plan_removals(self, plan: Plan, installer: InstallPlanner) -> None:
        """Plan to remove each generated skill that is no longer declared, and free its name for the `installer`.

        A skill is kept if it has edits, is not checked out, or its likely replacement can't be generated yet.
        """
        for skill, reason in self._generations.undeclared:
            outcome = Outcome(skill.id, Action.UNCHANGED, self._project.show(skill.folder))
            try:
                if why_kept := self._find_reason_to_keep(skill):
                    plan.add(outcome)
                    plan.warnings.append(Hint(f"{skill.id} is {reason}, but was kept, since ", why_kept))
                else:
                    plan.add(replace(outcome, action=Action.REMOVED, detail=reason), self._list_removal_steps(skill))
                    installer.names_in_use.release(skill.folder)
            except SkillkitError as error:
                plan.refuse(skill.id, outcome.path, error)

    def _find_reason_to_keep(self, skill: GeneratedSkill) -> str | None:
        name, template = ids.extract_name(skill.id), skill.record.template
        try:
            is_edited = is_generated_skill_edited(self._project, skill.folder, skill.record)
        except NotCheckedOutError:
            return f"it {NOT_CHECKED_OUT}"
        if is_edited:
            return Hint(
                "it has local edits. ",
                Command("remove", name, "--force"),
                " backs it up and removes it, and deleting ",
                f"{self._project.show(self._project.generation_record_path(name))} makes it your own",
            )
        # A new entry with the same template is probably this skill under another name.
        for entry, new_template, _ in self._missing.values():
            has_same_template = isinstance(new_template, Template) and new_template.ref == template
            if has_same_template and self.fails_to_generate(entry.name):
                return f"{entry.id} could not be generated yet"
        return None

    def _list_removal_steps(self, skill: GeneratedSkill) -> list[Delete]:
        from skillkit.transaction.links.copies import require_no_edited_copy

        project, home = self._project, ids.find_home(skill.folder, skill.id)
        if is_link(skill.folder) or not paths.resolve(skill.folder.parent).is_relative_to(paths.resolve(home)):
            message = f"{skill.id} was not removed, since {project.show(skill.folder)} is behind a symlink"
            raise SkillkitError(message, Hint("use ", Command("remove", skill.id)))
        require_no_edited_copy(project, skill.id)
        contents = read_in_place(skill.folder, skill.record.render)
        if find_drift(skill.record.render.get_hashes(), contents.tree):
            raise SkillkitError(
                f"{skill.id} was edited while skillkit was working, so it was not removed", "run the command again"
            )
        record = project.generation_record_path(ids.extract_name(skill.id))
        return [
            delete_folder(skill.folder, contents, backup=True, prune_to=home),
            Delete(record, Seen.from_disk(record), backup=True, prune_to=project.state_dir),
        ]

    def plan_new_skills(self, plan: Plan, installer: InstallPlanner) -> None:
        """Generate each missing skill. One that fails is refused, and the others go ahead."""
        for skill_id, error in self._generations.problems.items():
            plan.refuse(skill_id, skill_id, error)
        for removed in (outcome for outcome in plan.outcomes if self._missing and outcome.action is Action.REMOVED):
            if not plan.locked.get(removed.id):  # The name is free, unless a declared skill has taken it already.
                installer.names_in_use.release(self._project.root / removed.path)
        for wanted in self._missing.values():
            try:
                self._plan_new_skill(plan, installer, wanted)
            except SkillkitError as error:
                plan.refuse(wanted.entry.id, self._project.show(self._project.skills_dir / wanted.entry.id), error)
        self._explain_missing_answers(plan)

    def _explain_missing_answers(self, plan: Plan) -> None:
        """Reword the error of each declared skill whose template has a question without an answer.

        Unlike the original, the new error is not a usage error. Its hint gives the whole `sync --data` command, since
        the user may have run `fleet sync`, which has no `--data`.
        """
        if not any(outcome.error for outcome in plan.outcomes):
            return
        from skillkit.scaffold.render import MissingAnswerError

        declared = {each.skill.id if each.skill else each.entry.id for each in self._generations.wanted}
        for number, outcome in enumerate(plan.outcomes):
            if isinstance(missing := outcome.error, MissingAnswerError) and outcome.id in declared:
                flags = (word for name in missing.questions for word in ("--data", f"{name}=VALUE"))
                hint = Hint(
                    "run ",
                    Command("sync", *flags),
                    f", or add {', '.join(missing.questions)} to `defaults` in {SETTINGS_FILE}",
                )
                error = SkillkitError(f"{outcome.id} was left out, since {missing.message}", hint, code=missing.code)
                plan.outcomes[number] = replace(outcome, error=error)

    def _plan_new_skill(self, plan: Plan, installer: InstallPlanner, wanted: WantedGeneration) -> None:
        project, entry, names = self._project, wanted.entry, installer.names_in_use
        if isinstance(wanted.template, SkillkitError):
            raise wanted.template
        # The name is checked before rendering, so that nobody answers questions in vain.
        if entry.name not in self._renders and (holder := names.find_holder(entry.name)):
            raise self._make_name_taken_error(entry, holder)
        result = self._render_once(wanted)
        if isinstance(result, SkillkitError):
            raise result
        record, rendered = result
        skill_id = names.respell_category(entry.id)
        folder = names.claim(skill_id, "move or rename what is in the way, and run the command again")
        project.disk_rules.require_fit(skill_id, folder, rendered.tree)
        outcome = Outcome(skill_id, Action.CREATED, project.show(folder), f"from the template {record.template}")
        outcome = replace(outcome, version=record.template_version, after=rendered.tree, is_generated=True)
        write_record = plan_file_write(project, project.generation_record_path(entry.name), dump_generated(record))
        plan.add(outcome, [Put(folder, rendered.tree, durable=True), *write_record])
        plan.notes += rendered.messages
        plan.warnings += rendered.warnings

    def _make_name_taken_error(self, entry: Generation, holder: Path) -> SkillkitError:
        project, name = self._project, entry.name
        if not any(skill.folder == holder for skill in project.select_own(project.skills)):
            hint = Hint("the name belongs to an installed skill; stop declaring it, and run ", Command("remove", name))
        else:
            retrofit = Command("template", "update", name, "-t", entry.template)
            hint = Hint("if it is your version of this skill, ", retrofit, " keeps your text and adds what it lacks")
        hint = Hint(hint, "; or rename it with ", Command("mv", name, "NEW-NAME"))
        if not entry.required:
            hint += f"; or add {name} to `skip` in {project.show(project.settings_path)}"
        message = f"{entry.id} was not generated, since {project.show(holder)} already has the same name"
        return SkillkitError(message, hint, code=ErrorCode.NAME_TAKEN)

    def _render_once(self, wanted: WantedGeneration) -> "tuple[GenerationRecord, Rendered] | SkillkitError":
        name = wanted.entry.name
        if name not in self._renders:
            try:
                self._renders[name] = self._render(wanted.entry, wanted.template)
            except SkillkitError as error:
                self._renders[name] = error
        return self._renders[name]

    def _render(self, entry: Generation, template: Template | SkillkitError) -> "tuple[GenerationRecord, Rendered]":
        if isinstance(template, SkillkitError):
            raise template
        project = self._project
        require_allowed_category(project, ids.extract_category(entry.id))
        # If only the skill's folder was deleted, or git ignores it, its record still has the project's answers.
        record = project.read_generation_record(entry.name)
        recorded = record.answers if record and (record.declared_as or record.template == template.ref) else {}
        data = answers.select_used(template, self._request.data) | answers.make_fixed_answers(entry.id, self._policies)
        shown = project.show(project.skills_dir / entry.id)
        rendered = render_in_project(project, template, self._request, data, recorded, shown=shown)
        require_nothing_denied(project, self._policies, entry.id, Tree(), rendered.tree)
        inputs = answers.compute_inputs_digest(template, self._policies)
        record = GenerationRecord(
            template.ref, template.version, inputs, rendered.answers, rendered.tree, declared_as=entry.id
        )
        return record, rendered
