"""`skillkit new`: choose a template, gather the answers, render it, and write the skill."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple

from skillkit.base.errors import UsageError, find_closest_word
from skillkit.base.frozen import frozen
from skillkit.base.text import collapse_to_line, join_truncated
from skillkit.base.tree import Tree
from skillkit.git.repository import Repository
from skillkit.lint import engine
from skillkit.lint.checker import select_errors
from skillkit.lint.subject import Subject
from skillkit.project import records
from skillkit.project.name_index import NameIndex
from skillkit.project.project import Project
from skillkit.scaffold import answers, folders, guide
from skillkit.scaffold.attach.starters import load_starters
from skillkit.scaffold.from_file.convert import Converted, convert, draft_description, read_description
from skillkit.scaffold.from_file.original import FromFile, Original, read_original
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.questions import Interviewer
from skillkit.scaffold.render import Rendered, render
from skillkit.scaffold.template import Template, TemplateKind
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.skill.document import DESCRIPTION_CHARS, read_document
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_project_lock
from skillkit.transaction.links.link_steps import add_link_steps
from skillkit.transaction.plan import Action, Delete, Outcome, Plan, Put, plan_file_write
from skillkit.transaction.seen import Seen


@frozen
class NewSkillRequest:
    """The arguments of `new`. `folders` is None if the user leaves the choice of folders to the template."""

    id: str | None
    description: str | None = None
    template: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    folders: Sequence[str] | None = None
    trust: bool = False
    from_file: FromFile | None = None


class _SkillDraft(NamedTuple):
    """A skill that has been rendered, and is not yet in the project."""

    id: str
    template: Template
    record: records.GenerationRecord
    folders: Sequence[str] | None
    starters: Sequence[Tree]
    original: Original | None


def create_skill(
    project: Project, request: NewSkillRequest, access: SourceAccess, interviewer: Interviewer | None = None
) -> Plan:
    """Generate a skill. The `interviewer` asks for whatever the request leaves open, before anything is written."""
    # Whatever can be refused without asking is refused first, so that nobody answers questions in vain.
    skill_id = None if request.id is None else guide.check_id(project, request.id)
    original = read_original(project, request.from_file) if request.from_file else None
    request = replace(request, data=_check_typed_answers(request, original))
    fetcher = Fetcher(project, access)
    lookup = TemplateLookup.open(project, fetcher)
    template = lookup.find(request.template) if request.template or original or not interviewer else None
    if interviewer:
        skill_id = skill_id or guide.check_id(project, guide.ask_for_id(project, interviewer))
        template = template or guide.ask_for_template(lookup, interviewer)
    if not skill_id or not template:
        raise UsageError(
            "the skill's ID is missing",
            "give an id such as testing/run-tests, or run the command in a terminal to be asked",
        )

    rendered, wanted = _render(project, skill_id, template, lookup, request, original, interviewer)
    inputs = answers.compute_inputs_digest(template, lookup.policies)
    record = records.GenerationRecord(
        template.ref, template.version, inputs, rendered.answers, rendered.tree, bool(original)
    )
    starters = load_starters(project, fetcher) if wanted else []
    with hold_project_lock(project, dry_run=access.read_only) as current:
        plan = _plan_skill(current, _SkillDraft(skill_id, template, record, wanted, starters, original))
        plan.notes += rendered.messages
        plan.warnings += [*_warn_about_unused_answers(project, template, request), *rendered.warnings]
        add_link_steps(current, plan)
        apply(current, plan, dry_run=access.read_only)
    return plan


def make_suggestions(project: Project, template: Template) -> dict[str, Any]:
    """Return skillkit's own defaults for a template: git's user as the author, and a TODO as the description.

    The author is only for an `author` question without a default. The TODO is only for a template that has no
    `description` question.
    """
    suggestions = {} if "description" in template.questions else {"description": answers.PLACEHOLDER_DESCRIPTION}
    author = template.questions.get("author")
    if (
        author is not None
        and not author.get("default")
        and (name := Repository(project.root).read_setting("user.name"))
    ):
        suggestions["author"] = name
    return suggestions


def _check_typed_answers(request: NewSkillRequest, original: Original | None) -> dict[str, Any]:
    """Return the answers from `--data` and `-d`, or raise if one is not allowed.

    If no description was typed, it is taken from the file that `--from` names.
    """
    answers.refuse_fixed_answers(request.data)
    typed = dict(request.data)
    description = typed.get("description") if request.description is None else request.description
    if description is None and original:
        description = read_description(original)
    if description is not None:
        typed["description"] = answers.check_description(str(description))
    return typed


def _render(
    project: Project,
    skill_id: str,
    template: Template,
    lookup: TemplateLookup,
    request: NewSkillRequest,
    original: Original | None,
    interviewer: Interviewer | None,
) -> tuple[Rendered, Sequence[str] | None]:
    """Render the template, asking the questions that have no answer yet.

    Return the result, and the folders that the user chose, if any.
    """
    data = {
        **answers.select_used(template, project.settings.defaults),
        **request.data,
        **answers.make_fixed_answers(skill_id, lookup.policies),
    }
    if request.folders is not None:
        data |= folders.make_folders_answer(template, request.folders)
    suggestions = make_suggestions(project, template)
    if original:
        suggestions["description"] = draft_description(original)
    elif template.kind is TemplateKind.SKILL:
        suggestions |= _mark_borrowed_description(template, data["name"])

    asks_for_folders = request.folders is None and not original and folders.FOLDERS_QUESTION not in data
    helper = guide.Guide(interviewer, template, asks_for_folders=asks_for_folders) if interviewer else None
    lacks_description = data.keys().isdisjoint(template.description_questions)
    if helper and lacks_description and helper.starts_with_purpose and helper.purpose.description:
        data["description"] = helper.purpose.description
    shown = project.show(project.skills_dir / skill_id)
    rendered = render(template, data, suggestions, shown=shown, interviewer=helper, trust=request.trust)
    if helper and asks_for_folders:
        helper.ask_for_folders(folders.list_folders(rendered.tree))  # In case the template didn't ask.
        return rendered, helper.folders
    return rendered, request.folders


def _mark_borrowed_description(template: Template, name: str) -> dict[str, str]:
    """Return the default description for a skill that starts from another: the original's, with a TODO to rewrite it.

    The result is empty if the new skill keeps the original's name.
    """
    document = read_document(template.tree)
    if document.name == name:
        return {}
    text = f"TODO: rewrite this description, which was copied. {document.description or ''}"
    return {"description": collapse_to_line(text, DESCRIPTION_CHARS)}


def _plan_skill(project: Project, draft: _SkillDraft) -> Plan:
    template, name = draft.template, ids.extract_name(draft.id)
    # The name is checked a second time, now that the project is locked.
    folder = NameIndex(project).claim(draft.id, "choose another id")
    shown = project.show(folder)
    made = Converted(draft.record.render, (), (), ())
    if draft.original:
        made = convert(project, draft.original, folder, draft.record)
    plan, tree = Plan(notes=[*made.notes], warnings=[*made.warnings]), made.tree
    if draft.folders is not None:
        tree, warnings = folders.fit_to_folders(tree, name, draft.folders, draft.starters)
        plan.warnings += warnings

    steps = [Put(folder, tree, durable=True), *made.steps]
    # A copy of an ordinary skill gets no generation record, so `template update` never merges the original into it.
    # A skill that serves as a template in the standards is the exception.
    is_from_skill = template.kind is TemplateKind.SKILL and not template.ref.from_standards
    generation_record_path = project.generation_record_path(name)
    if not is_from_skill:
        steps += plan_file_write(project, generation_record_path, records.dump_generated(draft.record))
    # This record is left over from a skill of the same name that was deleted by hand.
    elif project.read(generation_record_path) is not None:
        steps.append(Delete(generation_record_path, Seen.from_disk(generation_record_path)))
    source = f"the skill {template.shown}" if is_from_skill else f"the template {template.shown}"
    detail = f"from {draft.original.shown} and {source}" if draft.original else f"from {source}"
    plan.add(Outcome(draft.id, Action.CREATED, shown, detail, after=tree), steps)

    subject = Subject(draft.id, shown, Contents(tree), engine.build_context(project))
    errors = select_errors(engine.check_skill(subject))
    plan.warnings += [f"{each.path}:{each.line}: {each.message} [{each.rule}]" for each in errors]
    if template.kind is TemplateKind.SKILL:
        plan.warnings += _warn_about_old_name(template, tree, name)
    return plan


def _warn_about_old_name(template: Template, copy: Tree, name: str) -> list[str]:
    from skillkit.scaffold.skill_template import find_old_name_mentions

    old_name = read_document(template.tree).name
    places = list(find_old_name_mentions(copy, old_name)) if old_name and old_name != name else []
    return [f"the new skill still refers to {old_name} in {join_truncated(places)}"] if places else []


def _warn_about_unused_answers(project: Project, template: Template, request: NewSkillRequest) -> list[str]:
    """Return a warning for each `--data` key that the template doesn't use, and for each misspelt default."""
    defaults = project.settings.defaults
    near_misses = {key: value for key, value in defaults.items() if find_closest_word(key, template.questions, 0.8)}
    return answers.warn_about_unused(template, {**request.data, **near_misses})
