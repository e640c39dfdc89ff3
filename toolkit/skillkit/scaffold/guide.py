"""The questions that `skillkit new` asks on a terminal, besides the template's own.

Nothing here needs Copier, so the first question appears at once.
"""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, NamedTuple

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.project.name_index import NameIndex, require_allowed_category
from skillkit.project.project import Project
from skillkit.scaffold import answers
from skillkit.scaffold.folders import FOLDERS, FOLDERS_QUESTION, can_choose_folders
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.questions import AnswerKind, Interviewer, Question, QuestionChoice
from skillkit.scaffold.template import Template
from skillkit.skill import ids

_ANOTHER = object()  # The last choice of a list, which leads to a question with a typed answer.
# An occasion that starts with one of these words follows "Use" directly, as in "Use before a release."
_PREPOSITION = re.compile(r"(?i)(only (when|if)|(only )?(before|after|during|while|for|to|on|in|with|at the)) ")
_USE_THIS = r"use (this skill |this |it )?(only )?"
# "Use for" and the like count only at the start of a clause, and not in "the chart to use for a data set".
_SAYS_WHEN = re.compile(
    rf"(?i)\b{_USE_THIS}(when|whenever|if)\b|(^|[.,;:!?] +){_USE_THIS}(before|after|during|while|for|to|on|in|with)\b"
)


def ask_for_id(project: Project, interviewer: Interviewer) -> str:
    """Ask for the skill's name and category, and return its id. A name typed as CATEGORY/NAME answers both."""

    def find_name_problem(typed: str) -> str | None:
        if not typed:
            return "type a name in lowercase letters, digits and hyphens"
        if "/" in typed:
            return _find_problem(check_id, project, typed)
        if holder := NameIndex(project).find_holder(typed):
            return f"the name {typed} is already used by {project.show(holder)}"
        return _find_problem(ids.parse_id, typed)

    question = Question("name", "What is the skill's name?", example="fit-to-window", find_problem=find_name_problem)
    name: str = interviewer.ask(question)
    return name if "/" in name else paths.join(_ask_for_category(project, interviewer, name), name)


def check_id(project: Project, typed: str) -> str:
    """Return the id that the user typed, or raise if it is invalid or not available for a new skill."""
    skill_id = ids.parse_id(typed)
    require_allowed_category(project, ids.extract_category(skill_id))
    NameIndex(project).claim(skill_id, "choose another id")
    return skill_id


def _ask_for_category(project: Project, interviewer: Interviewer, name: str) -> str:
    def find_problem(category: str) -> str | None:
        category = ids.normalize_word(category)
        problem = _find_problem(check_id, project, paths.join(category, name))
        if problem and category and not all(map(ids.is_valid_name, category.split("/"))):
            # The hint from `check_id` would suggest a whole id, but this question asks only for a category.
            spelling = "/".join(filter(None, map(ids.slugify, category.split("/"))))
            return f"not a valid category; try {spelling or 'Latin letters'}"
        return problem

    listed = [policy.categories for policy in project.policies if policy.categories is not None]
    in_use = sorted(paths.list_parent_folders(skill.id for skill in project.skills))
    known = [each for each in dict.fromkeys([*in_use, *(each for all_of in listed for each in all_of)]) if each]
    choices = [QuestionChoice(category, category) for category in known if not find_problem(category)]
    may_have_none = not find_problem("")
    text = "Which category does it belong in?"
    if choices:
        if may_have_none:
            choices.append(QuestionChoice("", "(none)"))
        if all(any(re.search(r"[*?[]", pattern) for pattern in patterns) for patterns in listed):
            choices.append(QuestionChoice(_ANOTHER, "(a new one)"))
        answer = interviewer.ask(Question("category", text, AnswerKind.ONE_CHOICE, choices=choices))
        if answer is not _ANOTHER:
            return str(answer)
        text = "What is the new category?"
    example = ", ".join(listed[-1]) if listed else "testing, or Enter for none"
    return str(interviewer.ask(Question("category", text, example=example, find_problem=find_problem))).rstrip("/")


def ask_for_template(lookup: TemplateLookup, interviewer: Interviewer) -> Template:
    """Ask which template to use. The user picks a named template from a list, or types a path or a URL."""
    templates, default = lookup.load_all(), lookup.find(None)
    if default not in templates.values():
        templates = {lookup.default_name: default, **templates}
    choices = [QuestionChoice(template, name, template.description) for name, template in templates.items()]
    choices.append(QuestionChoice(_ANOTHER, "(another)", "A skill to start from, or a template's path or URL"))
    answer = interviewer.ask(Question("template", "Which template?", AnswerKind.ONE_CHOICE, default, choices))
    if isinstance(answer, Template):
        return answer

    def find_problem(word: str) -> str | None:
        # Reading a remote source takes too long to do at each key.
        return None if ":" in word else _find_problem(lookup.find, word) if word else "type a name, a path or a URL"

    return lookup.find(interviewer.ask(Question("template", "Which skill or template?", find_problem=find_problem)))


class Purpose(NamedTuple):
    """What a skill does, and the occasion on which to use it. Either may be empty."""

    task: str
    occasion: str

    @property
    def description(self) -> str:
        """The skill's description, made from the task and the occasion.

        A task that already says when to use the skill is the whole description. Otherwise a missing part becomes a
        TODO. The result is empty if both are missing.
        """
        if not self.task and not self.occasion:
            return ""
        task = _end_sentence(self.task[:1].upper() + self.task[1:]) if self.task else "TODO: say what this skill does."
        if _SAYS_WHEN.search(self.task):
            return task
        if _SAYS_WHEN.match(self.occasion):
            return f"{task} {_end_sentence(self.occasion[0].upper() + self.occasion[1:])}"
        if not self.occasion:
            return f"{task} Use when (TODO: name the requests, files or errors that call for it)."
        if _PREPOSITION.match(self.occasion):
            return f"{task} Use {_end_sentence(self.occasion[0].lower() + self.occasion[1:])}"
        words = re.sub(r"(?i)^(when|whenever|if)\b:?\s*", "", self.occasion)
        words = re.sub(r"^(A|An|The|Someone|Asked|Users?|You)\b", lambda word: word[0].lower(), words)
        return f"{task} Use when {_end_sentence(words)}"


class Guide:
    """An interviewer that replaces a template's questions about the description and the folders with skillkit's own.

    It asks for the description in two parts, and offers every folder and not only those that the template can make.
    `folders` holds the author's choice, or None if they haven't been asked yet.
    """

    def __init__(self, interviewer: Interviewer, template: Template, *, asks_for_folders: bool) -> None:
        self._interviewer = interviewer
        self._template = template
        self._asks_for_folders = asks_for_folders
        self.folders: list[str] | None = None

    def ask(self, question: Question) -> Any:
        if question.name in self._template.description_questions and question.kind is AnswerKind.TEXT:
            answer = self.purpose.description or question.default
            answer = answers.PLACEHOLDER_DESCRIPTION if answer is None else answer
            if not question.find_problem(answer):
                return answer
        if question.name == FOLDERS_QUESTION and can_choose_folders(self._template):
            self.ask_for_folders(question.default or ())
            if self.folders is None:
                return question.default or []
            return [choice.value for choice in question.choices if choice.value in self.folders]
        return self._interviewer.ask(question)

    @property
    def starts_with_purpose(self) -> bool:
        """Whether to ask for the description before the template's questions.

        False if the template asks for it after other questions, since its default may depend on those answers.
        """
        asked = [
            name
            for name, details in self._template.questions.items()
            if name not in (*answers.GIVEN_BY_SKILLKIT, *self._template.roles.names, *self._template.roles.titles)
            and details.get("when") is not False
            and details.get("ask") is not False
        ]
        return set(asked[1:]).isdisjoint(self._template.description_questions)

    @cached_property
    def purpose(self) -> Purpose:
        """The answers to the two questions about the description, which are asked only once."""

        def ask_for_part(text: str, example: str, make_purpose: Callable[[str], Purpose]) -> Purpose:
            def find_problem(typed: str) -> str | None:
                return _find_problem(answers.check_description, make_purpose(typed).description) if typed else None

            question = Question("description", text, example=example, find_problem=find_problem)
            return make_purpose(self._interviewer.ask(question))

        first = ask_for_part(
            "What does the skill do?", "Adapts a screen to any window size", lambda task: Purpose(task, "")
        )
        if _SAYS_WHEN.search(first.task):
            return first
        return ask_for_part(
            "When should it be used?", "a layout must work on tablets", lambda occasion: Purpose(first.task, occasion)
        )

    def ask_for_folders(self, offered: Collection[str]) -> None:
        """Ask which folders the skill needs, unless they are already chosen. The `offered` folders start out ticked."""
        if self._asks_for_folders and self.folders is None:
            choices = [QuestionChoice(name, f"{name}/", about) for name, about in FOLDERS.items()]
            text = "Which folders does it need?"
            question = Question(FOLDERS_QUESTION, text, AnswerKind.SEVERAL_CHOICES, list(offered), choices)
            self.folders = self._interviewer.ask(question)


def _end_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else text + "."


def _find_problem(check: Callable[..., object], *arguments: object) -> str | None:
    """Call the function `check`, and return the error that it raises as one line, or None if it succeeds."""
    try:
        check(*arguments)
    except SkillkitError as error:
        # The prompt cuts off a long line, so the message for an invalid name is shortened to leave room for the hint,
        # which suggests a valid name. The hints of other errors are about flags, and are left out.
        return f"not a valid name; {error.hint}" if error.code is ErrorCode.INVALID_NAME else error.message
    return None
