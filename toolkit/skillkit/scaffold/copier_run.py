"""Running Copier. Every use of its internals is here, and tests/scaffold/test_copier_internals.py covers each.

Even for an update, this module runs Copier's copy operation, from a staged folder into an empty one. Copier's own
update refuses bundled templates and dirty folders, returns normally on conflicts, and deletes an edited file that the
template dropped. The public `run_copy` is not enough, since it can't hide the environment, render for an update, or
give a template's messages.
"""

import inspect
import os
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import copier._main
import jinja2
from copier._jinja_ext import SandboxedEnvironment
from copier._main import Worker, as_operation
from copier._settings import SettingsModel
from copier.errors import ForbiddenPathError, UnsafeTemplateError
from plumbum import local

from skillkit.base.progress import show_notice
from skillkit.base.text import detect_newline
from skillkit.git.environment import drop_repository_variables
from skillkit.scaffold.questions import AnswerKind, Interviewer, Question, QuestionChoice
from skillkit.scaffold.render_job import (
    EscapeError,
    NeedsTrustError,
    RenderJob,
    RenderReport,
    UnansweredError,
    WrongAnswerError,
)
from skillkit.scaffold.template import BASE_FOLDER

_FILTERS_THAT_READ_THE_ENVIRONMENT = ("expandvars", "expanduser")
_INVALID_ANSWER = re.compile(r"(?:Validation error for question|Invalid choice for) '.+?': ")
_ANSWER_KINDS = {
    "password": AnswerKind.SECRET,
    "confirm": AnswerKind.YES_OR_NO,
    "select": AnswerKind.ONE_CHOICE,
    "checkbox": AnswerKind.SEVERAL_CHOICES,
}


def run_copier(job: RenderJob) -> RenderReport:
    """Render a Copier template."""
    worker = _CopierWorker(
        src_path=str(job.source),
        dst_path=job.output,
        data=dict(job.data),
        settings=SettingsModel(),  # The user's own Copier settings must not change what a team's template makes.
        exclude=["__pycache__", f"/{BASE_FOLDER}"],
        defaults=job.interviewer is None,
        user_defaults=dict(job.suggestions),
        quiet=True,
        unsafe=job.trust,
    )
    worker.job, worker.blanks = job, []
    try:
        with worker, _drop_repository_variables(), _redirect_prompts(job.interviewer):
            return as_operation("copy" if job.earlier_answers is None else "update")(_copy)(worker)
    except UnsafeTemplateError:
        raise NeedsTrustError("tasks or Jinja extensions") from None
    except ForbiddenPathError as error:
        raise EscapeError(str(error)) from None


class _CopierWorker(Worker):
    job: RenderJob
    blanks: list[str]

    @cached_property
    def jinja_env(self) -> SandboxedEnvironment:
        environment = super().jinja_env
        if not self.unsafe:
            environment.filters.update(dict.fromkeys(_FILTERS_THAT_READ_THE_ENVIRONMENT, str))
        if environment.undefined is jinja2.Undefined:
            environment.undefined = _make_undefined_that_reports_to(self.blanks)
        return environment

    def _ask(self) -> None:
        if not self.defaults and self.template.message_before_copy:
            for line in self._render_string(self.template.message_before_copy).strip().splitlines():
                show_notice(line)
        try:
            if self.job.remembered:
                self.data = {**self._find_answers_that_still_apply(), **self.data}
            super()._ask()
        except Exception as error:
            # Copier's errors don't all name the question, so it is read from Copier's loop variable in the traceback.
            frames = (frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__))
            self.job.current_question = next((names["var_name"] for names in frames if "var_name" in names), "")
            _raise_if_answer_is_at_fault(error)
            raise

    def _find_answers_that_still_apply(self) -> dict[str, Any]:
        """Return the remembered answers, except the answers to questions that a `when` now skips.

        This finds the skipped questions in a trial run, which gives Copier the remembered answers as its "last
        answers". The real run can't do that, since Copier silently replaces an invalid last answer with the default. So
        the real run gets the answers as data, which Copier validates.
        """
        self.subproject.last_answers = dict(self.job.remembered)
        with suppress(ValueError):  # The real run reports a missing or invalid answer.
            super()._ask()
        return {name: value for name, value in self.job.remembered.items() if name not in self.answers.hidden}

    def _render_path(self, relpath: Path) -> Iterator[Any]:
        """Record which file is being rendered, for error messages.

        Copier renders the file's content while this generator is paused.
        """
        self.job.current_file = (self.template_copy_root / relpath).relative_to(self.job.source).as_posix()
        yield from super()._render_path(relpath)
        self.job.current_file = ""

    def _render_file(self, src_relpath: Path, dst_relpath: Path, extra_context: Any = None) -> None:
        """Render a file with the line ends that it was saved with. Jinja writes LF, which breaks a `.bat` file."""
        super()._render_file(src_relpath, dst_relpath, extra_context)
        if src_relpath.name.endswith(self.template.templates_suffix) and "newline_sequence" not in self.template.envops:
            saved, rendered = (self.job.source / src_relpath).read_bytes(), self.job.output / dst_relpath
            can_have_crlf = b"\0" not in saved and not saved.startswith(b"#!")
            if can_have_crlf and detect_newline(saved.decode(errors="replace")) == "\r\n":
                rendered.write_bytes(re.sub(rb"\r?\n", b"\r\n", rendered.read_bytes()))


def _copy(worker: _CopierWorker) -> RenderReport:
    worker.run_copy()
    template, earlier_answers = worker.template, worker.job.earlier_answers
    if earlier_answers is not None:
        messages = [template.message_before_update, template.message_after_update]
    elif worker.defaults:
        messages = [template.message_before_copy, template.message_after_copy]
    else:
        messages = [template.message_after_copy]  # `message_before_copy` was shown before the questions.
    return RenderReport(
        answers=dict(worker.answers.user),
        hidden=frozenset(worker.answers.hidden),
        secrets=frozenset(template.secret_questions),
        answers_file=worker.answers_relpath.as_posix(),
        messages=[text for message in messages if (text := worker._render_string(message or "").strip())],
        blanks=list(dict.fromkeys(worker.blanks)),
        is_excluded=_make_exclusion_test(worker, earlier_answers or {}),
        is_skipped_if_exists=worker.match_skip,
        has_tasks_for_one_operation=any("_copier_operation" in str(task.condition) for task in template.tasks),
        has_external_data=bool(template.external_data),
        migrations=template.config_data.get("migrations") or (),
    )


def _make_exclusion_test(worker: Worker, earlier_answers: Mapping[str, Any]) -> Callable[[Path], bool]:
    """Return a function that says whether the template's `_exclude` matches a path under the earlier answers.

    The earlier answers are used so that a file which only the new answers exclude gets deleted.
    """
    other = replace(worker)
    other.answers = replace(worker.answers, user={**worker.answers.user, **earlier_answers})
    other.template, other.jinja_env = worker.template, worker.jinja_env
    return other.match_exclude


def _make_undefined_that_reports_to(blanks: list[str]) -> type[jinja2.Undefined]:
    """Return a Jinja `Undefined` class that records in `blanks` where each undefined variable is used.

    Like Copier's own class, it renders the variable as empty text.
    """

    class ReportingUndefined(jinja2.Undefined):
        def __str__(self) -> str:
            for frame, line in traceback.walk_stack(inspect.currentframe()):
                if template := frame.f_globals.get("__jinja_template__"):
                    if template.name and self._undefined_name:
                        place = f"{template.name}:{template.get_corresponding_lineno(line)}"
                        blanks.append(f"{place}: {self._undefined_name!r} is undefined")
                    break
            return ""

    return ReportingUndefined


def _raise_if_answer_is_at_fault(error: Exception) -> None:
    """Raise `UnansweredError` or `WrongAnswerError` if Copier's error is about a missing or invalid answer.

    Copier raises a plain `ValueError` for both.
    """
    text = str(error)
    if re.fullmatch(r'Question ".+" is required', text):
        raise UnansweredError from None
    if prefix := _INVALID_ANSWER.match(text):
        raise WrongAnswerError(text[prefix.end() :]) from None
    if any(frame.name == "parse_answer" for frame in traceback.extract_tb(error.__traceback__)):
        raise WrongAnswerError(f"it has the wrong type ({text}); if the question takes a list, write [a, b]") from None


@contextmanager
def _redirect_prompts(interviewer: Interviewer | None) -> Iterator[None]:
    """Have the interviewer, if there is one, ask Copier's questions during the block.

    Copier's own prompts are avoided because they append what is typed to the default.
    """
    names = vars(copier._main)
    original = names["unsafe_prompt"]
    if interviewer:
        names["unsafe_prompt"] = partial(_prompt, interviewer)
    try:
        yield
    finally:
        names["unsafe_prompt"] = original


def _prompt(interviewer: Interviewer, prompts: Sequence[Mapping[str, Any]], answers: dict[str, Any]) -> dict[str, Any]:
    """Stand in for questionary's `unsafe_prompt`, which Copier calls with one question and its default answer."""
    (prompt,) = prompts
    if not prompt["when"](answers):
        return answers

    def find_problem(answer: Any) -> str | None:
        verdict = prompt["validate"](answer) if "validate" in prompt else True
        return None if verdict is True else _INVALID_ANSWER.sub("", str(verdict))

    choices = prompt.get("choices", ())
    question = Question(
        prompt["name"],
        prompt["message"].strip(),
        _ANSWER_KINDS.get(prompt["type"], AnswerKind.LINES if prompt.get("multiline") else AnswerKind.TEXT),
        # For choices, the prompt's default is one of questionary's objects, and `answers` has the value.
        answers[prompt["name"]] if choices and "default" in prompt else prompt.get("default"),
        [QuestionChoice(choice.value, choice.title, disabled=choice.disabled) for choice in choices],
        prompt.get("placeholder", ""),
        find_problem,
    )
    return {question.name: prompt["filter"](interviewer.ask(question))}


@contextmanager
def _drop_repository_variables() -> Iterator[None]:
    """Unset git's variables such as GIT_DIR during the block, for the git commands and tasks that Copier runs.

    Copier starts those through plumbum, which has its own copy of the environment.
    """
    with local.env():
        local.env.clear()
        local.env.update(drop_repository_variables(os.environ))
        yield
