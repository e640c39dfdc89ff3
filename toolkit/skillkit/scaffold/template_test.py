"""`skillkit template test`: render each template of some standards, and check the results against the policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.progress import show_notice, track
from skillkit.lint import engine
from skillkit.lint.checker import select_errors
from skillkit.lint.subject import Context, Subject
from skillkit.project.policy import Policy
from skillkit.project.project import Project
from skillkit.project.records import TemplateRef
from skillkit.scaffold import answers
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.render import render
from skillkit.scaffold.standards import Standards, fetch_newest_standards
from skillkit.scaffold.template import TEMPLATE_MARKS, Template, TemplateKind
from skillkit.skill import ids
from skillkit.skill.contents import Contents
from skillkit.sources.address import make_folder_address
from skillkit.sources.fetcher import Fetcher, SourceAccess

_AWKWARD_TEXT = """Use when: a "quoted" #word, {{ braces }}, it's [odd] & żółte 🚀 \\n."""
_AWKWARD_START = _AWKWARD_TEXT.partition('"')[0]  # The part that survives wrong quoting.
_AWKWARD_NAME = "off"  # YAML reads this as false unless it is quoted.
_LEFT_TO_THE_AUTHOR = ("placeholder", "policy-cases")
_ABOUT_ANSWERS = ("policy-pattern", "policy-license")
_MISREADINGS = ("value-not-text", "value-cut-short")


@dataclass(frozen=True, slots=True)
class TestResult:
    template: str
    answers: str
    findings: Sequence[Finding] = ()
    error: SkillkitError | None = None

    @property
    def passed(self) -> bool:
        return not self.findings and not self.error


def try_templates(project: Project, folder: str, data: Mapping[str, Any], *, trust: bool = False) -> list[TestResult]:
    """Try each template in `folder`, which is a standards repository as it is on disk, or a single template."""
    path, fetcher = paths.resolve(project.resolve_typed_path(folder)), Fetcher(project, SourceAccess(read_only=True))
    address = make_folder_address(path, project)
    if any((path / mark).is_file() for mark in TEMPLATE_MARKS):
        templates = [TemplateLookup(project, fetcher, None).find_current(TemplateRef(origin=address.origin))]
        policies = []
    else:
        standards = fetch_newest_standards(fetcher, address, None)
        templates, policies = list(standards.templates.values()), [standards.policy]
        _note_unknown_templates(standards)
    if not templates:
        raise SkillkitError(f"{folder} has no templates to test", "put each in a folder of its own under templates/")
    cases = [(template, is_awkward) for template in templates for is_awkward in (False, True)]
    return [
        _try_template(template, policies, data, is_awkward, trust) for template, is_awkward in track(cases, "Rendering")
    ]


def _note_unknown_templates(standards: Standards) -> None:
    """Show a note for each entry under `generate` whose template is neither in the standards nor built in.

    The test still passes, since a project may have its own template of that name.
    """
    known = standards.list_template_names()
    for entry in standards.policy.generate:
        if ids.is_valid_name(entry.template) and entry.template not in known:
            missing = f"the standards have no template {entry.template!r}"
            show_notice(f"{entry.place}: {missing}; `sync` will fail unless a project has its own")


def _try_template(
    template: Template, policies: Sequence[Policy], data: Mapping[str, Any], is_awkward: bool, trust: bool
) -> TestResult:
    allowed = next((policy.categories[0] for policy in policies if policy.categories), "example")
    category = "/".join(ids.slugify(part.replace("*", "example").replace("?", "x")) for part in allowed.split("/"))
    skill_id = paths.join(category, _AWKWARD_NAME if is_awkward else "example-skill")
    chosen = make_sample_answers(template, is_awkward=is_awkward) | dict(data)
    label, name = "awkward" if is_awkward else "default", str(template.ref)
    try:
        rendered = render(template, chosen | answers.make_fixed_answers(skill_id, policies), {}, trust=trust)
    except SkillkitError as error:
        return TestResult(name, label, error=error)
    for warning in () if is_awkward else rendered.warnings:
        show_notice(warning)
    # A template that was written for skillkit should need no correction, so that Copier alone can render it too.
    is_for_skillkit = template.kind is TemplateKind.COPIER and template.roles.names <= {"name"}
    tree = rendered.uncorrected if is_for_skillkit else rendered.tree
    subject = Subject(skill_id, skill_id, Contents(tree), Context(policies=policies))
    found = [each for each in engine.check_skill(subject) if each.rule not in _LEFT_TO_THE_AUTHOR]
    findings = select_errors(found)
    if not is_awkward:
        return TestResult(name, label, [each for each in findings if each.rule != "description-no-trigger"])
    if _is_garbled(subject.document.description, chosen["description"]):
        message = (
            f"the template doesn't quote the description safely, so YAML reads it as {subject.document.description!r}"
        )
        return TestResult(
            name, label, error=SkillkitError(message, "write it as {{ description | to_json(ensure_ascii=False) }}")
        )
    findings += [each for each in found if each.rule in _MISREADINGS and each not in findings]
    return TestResult(name, label, [each for each in findings if each.rule not in _ABOUT_ANSWERS])


def _is_garbled(description: str | None, answer: str) -> bool:
    """Return whether the rendered description is unreadable, or has a damaged form of the sample `answer`.

    It doesn't count as damage if the template ignores the answer or adds words around it.
    """
    return description is None or (_AWKWARD_START in description and answer not in description)


def make_sample_answers(template: Template, *, is_awkward: bool = False) -> dict[str, Any]:
    """Return sample answers to the questions that have no default.

    A question is left out if a valid answer can't be guessed, because it takes free text and has a validator, or
    because Jinja computes its choices. A template that doesn't ask for a description gets a placeholder for it.

    With `is_awkward`, the description and the other free-text answers are full of special characters, and are given
    even where there is a default.
    """
    has_question = any(name in template.questions for name in template.description_questions)
    chosen: dict[str, Any] = {} if has_question else {"description": answers.PLACEHOLDER_DESCRIPTION}
    for name, details in template.questions.items():
        if name in (*template.roles.names, *template.roles.titles):
            continue  # These answers come from the skill's id.
        kind = str(details.get("type") or type(details.get("default", "")).__name__)
        choices = details.get("choices")
        if is_awkward and kind == "str" and not choices and not details.get("validator"):
            chosen[name] = _AWKWARD_TEXT
        elif "default" not in details and (values := answers.list_choices(choices)):
            chosen[name] = values[:1] if details.get("multiselect") else values[0]
        elif "default" not in details and not choices and not details.get("validator"):
            chosen[name] = {"bool": False, "int": 1, "float": 1.0}.get(kind, "Example. Use when testing.")
    return chosen | ({"description": _AWKWARD_TEXT} if is_awkward else {})
