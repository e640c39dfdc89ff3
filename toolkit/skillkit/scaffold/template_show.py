"""`skillkit template list` and `template show`: which templates there are, and what one of them asks and makes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.tree import Tree
from skillkit.project.project import Project
from skillkit.scaffold import answers
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.new import make_suggestions
from skillkit.scaffold.render import render
from skillkit.scaffold.template import EDITION_QUESTION, Template
from skillkit.scaffold.template_test import make_sample_answers
from skillkit.skill import ids
from skillkit.sources.fetcher import Fetcher, SourceAccess

_EXAMPLE_NAME = "my-skill"


class QuestionSummary(NamedTuple):
    """One of a template's questions. `default` is None if it needs an answer."""

    name: str
    help: str
    default: Any
    choices: Sequence[Any]


class TemplateSummary(NamedTuple):
    """What a template asks, and the `files` that it makes.

    If the template can't be rendered without trust or real answers, `problem` says so, and `files` are its unrendered
    files.
    """

    template: Template
    questions: Sequence[QuestionSummary]
    files: Tree
    problem: SkillkitError | None


def list_templates(project: Project, access: SourceAccess) -> tuple[dict[str, Template], str]:
    """Return the templates by name, and the name of the default one."""
    lookup = TemplateLookup.open(project, Fetcher(project, access))
    return lookup.load_all(), lookup.default_name


def show_template(project: Project, word: str, access: SourceAccess) -> TemplateSummary:
    """Describe a template.

    It is rendered once, without running its code, to learn its files and the defaults that it computes.
    """
    lookup = TemplateLookup.open(project, Fetcher(project, access))
    template = lookup.find(word)
    own_name = str(template.questions.get("name", {}).get("default"))
    has_own_name = "default" in template.questions.get("name", {}) and ids.is_valid_name(own_name)
    samples, defaults = make_sample_answers(template), answers.select_used(template, project.settings.defaults)
    data = samples | defaults | answers.make_fixed_answers(own_name if has_own_name else _EXAMPLE_NAME, lookup.policies)
    try:
        rendered = render(template, data, make_suggestions(project, template))
        files, problem = rendered.tree, None
        defaults = {key: value for key, value in rendered.answers.items() if key not in samples} | defaults
    except SkillkitError as error:
        if error.code is ErrorCode.TEMPLATE:
            raise
        files, problem = template.tree, error
    questions = [
        QuestionSummary(
            name,
            str(details.get("help") or "").strip(),
            answers.make_plain(defaults.get(name, details.get("default"))),
            answers.make_plain(answers.list_choices(details.get("choices"))),
        )
        for name, details in template.questions.items()
        if details.get("when") is not False and name != EDITION_QUESTION
    ]
    return TemplateSummary(template, questions, files, problem)
