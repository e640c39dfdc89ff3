"""Rendering a template into a skill's files. Copier and Cookiecutter are slow to import, so they load on use."""

import io
import json
import os
import posixpath
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from skillkit.base import disk, paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice
from skillkit.base.spool import Spool
from skillkit.base.text import collapse_to_line, find_line_number, join_truncated
from skillkit.base.tree import HAS_EXEC_BITS, File, Tree
from skillkit.base.volume import FolderVolume
from skillkit.project.records import GenerationRecord
from skillkit.scaffold.answers import GIVEN_BY_SKILLKIT, PLACEHOLDER_DESCRIPTION, make_plain, require_plain_text
from skillkit.scaffold.identity import make_title, set_identity
from skillkit.scaffold.questions import Interviewer
from skillkit.scaffold.render_job import (
    RAW_HINT,
    EscapeError,
    NeedsTrustError,
    RenderJob,
    RenderReport,
    UnansweredError,
    WrongAnswerError,
)
from skillkit.scaffold.template import Template, TemplateKind
from skillkit.skill import ids
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD, read_document

_MOST_ERROR_CHARS = 400


@frozen
class Rendered:
    """A skill as a template made it.

    `answers` has no secrets, so it can be committed. `messages` are what the template wants to tell the user.
    `uncorrected` is `tree` before skillkit made sure of the name and description in its frontmatter.
    """

    tree: Tree
    uncorrected: Tree
    answers: dict[str, Any]
    skip_if_exists: frozenset[str]
    messages: Sequence[str]
    warnings: Sequence[str]


class MissingAnswerError(UsageError):
    """Some of a template's questions have no answer and no default. `questions` has their names."""

    def __init__(self, template: Template, questions: Sequence[str], *, is_update: bool) -> None:
        self.questions = questions

        def describe(name: str) -> str:
            text = collapse_to_line(str(template.questions.get(name, {}).get("help") or ""))
            return f"{name} ({text})" if text else name

        def make_flag(name: str) -> str:
            return "-d TEXT" if name in template.description_questions and not is_update else f"--data {name}=VALUE"

        needed = "an answer" if len(questions) == 1 else "answers"
        message = f"the template {template.ref} needs {needed} for {', '.join(map(describe, questions))}"
        super().__init__(message, f"add {' '.join(map(make_flag, questions))}", code=ErrorCode.MISSING_ANSWER)


def render(
    template: Template,
    data: Mapping[str, Any],
    suggestions: Mapping[str, Any],
    *,
    shown: str | None = None,
    remembered: Mapping[str, Any] | None = None,
    earlier: GenerationRecord | None = None,
    interviewer: Interviewer | None = None,
    trust: bool = False,
) -> Rendered:
    """Render a template. `data` answers questions, and `suggestions` take the place of their defaults.

    `remembered` answers come from the existing skill. They count like `data`, except for a question that a `when` now
    skips. `shown` is the skill's folder, for messages. `earlier` is the record of how the skill was last generated, and
    makes this an update. Without an `interviewer`, the remaining questions take their defaults.
    """
    remembered = remembered or {}
    given = {**remembered, **data}
    require_plain_text(given)
    name, implied = data["name"], _find_implied_answers(template, given)
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        job = RenderJob(
            source=paths.resolve(scratch) / "template",
            output=paths.resolve(scratch) / "output" / name,
            data=_select_data(template, data) | implied,
            suggestions={**_suggest_titles(template, name), **suggestions},
            remembered=remembered,
            earlier_answers=earlier.answers if earlier else None,
            interviewer=interviewer,
            trust=trust,
        )
        report = _run(template, job)
        output = _read_output(job, template).without([report.answers_file])

    # A Cookiecutter template may ask for a `name` or `category` of its own, and that answer has to be recorded.
    supplied = [key for key in GIVEN_BY_SKILLKIT if key in job.data or key not in report.answers]
    answers = _select_answers_to_record(given, report, [*implied, *supplied], is_attended=interviewer is not None)
    folder = _find_skill_folder(output, template)
    tree = output.take_folder(folder) if folder else output
    if earlier:
        tree = tree.with_files(_find_files_that_updates_keep(earlier.render, tree, folder, report))
    tree = Tree({path: _restore_exec_bit(path, file, template) for path, file in tree.items()})
    description = next((answers[key] for key in template.description_questions if answers.get(key)), None)
    known = [*tree, *earlier.render] if earlier else list(tree)
    return Rendered(
        _correct_frontmatter(tree, template, name, description),
        tree,
        answers,
        frozenset(path for path in known if report.is_skipped_if_exists(Path(folder, path))),
        [message.replace(str(job.output / folder), shown or name) for message in report.messages],
        list(_list_warnings(template, report, earlier, output, folder)),
    )


# Preparing the answers


def _find_implied_answers(template: Template, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return answers for the template's own variables for the name and the description, such as `project_slug`.

    A variable that already has an answer is left out.
    """
    implied = dict.fromkeys(template.roles.names, given["name"])
    if "description" in given:
        implied |= dict.fromkeys(template.roles.descriptions, given["description"])
    return {key: value for key, value in implied.items() if key not in given}


def _suggest_titles(template: Template, name: str) -> dict[str, str]:
    """Return a default answer for each question, such as a title, from which the template derives the skill's name.

    The answer is `name` written as a title, or `name` unchanged if the question's own default is a valid skill name.
    """
    suggestions = {}
    for key in template.roles.titles:
        default = template.questions.get(key, {}).get("default")
        suggestions[key] = name if isinstance(default, str) and ids.is_valid_name(default) else make_title(name)
    return suggestions


def _select_data(template: Template, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return `data` without `name` or `category`, if a Cookiecutter template uses that variable for something else.

    For a Cookiecutter template, `category` is left out if it is empty or is not among that variable's choices.
    """
    unsuitable = set()
    if template.kind is TemplateKind.COOKIECUTTER:
        if template.roles.names and "name" not in template.roles.names:
            unsuitable.add("name")
        category = data.get("category")
        if not category or category not in template.questions.get("category", {}).get("choices", [category]):
            unsuitable.add("category")
    return {key: value for key, value in data.items() if key not in unsuitable}


def _select_answers_to_record(
    given: Mapping[str, Any], report: RenderReport, left_out: Sequence[str], *, is_attended: bool
) -> dict[str, Any]:
    if not is_attended:
        for name in sorted(report.secrets - given.keys()):
            hint = f"give it with --data {name}=VALUE"
            show_notice(f"the secret answer {name} is never recorded, so its default was used; {hint}")
    unrecorded = {*left_out, *report.hidden, *report.secrets}
    answers = {key: make_plain(value) for key, value in {**given, **report.answers}.items() if key not in unrecorded}
    require_plain_text(answers)
    return answers


# Running the engine


def _run(template: Template, job: RenderJob) -> RenderReport:
    if template.kind is TemplateKind.COOKIECUTTER:
        from skillkit.scaffold.cookiecutter_run import run_cookiecutter as run_engine
    else:
        from skillkit.scaffold.copier_run import run_copier as run_engine

    disk.write_tree(job.source, template.staged)
    try:
        with _divert_output(job):
            return run_engine(job)
    # Copier's own interrupt at a prompt is also an `Exception`, and the interviewer may raise skillkit's errors.
    except (KeyboardInterrupt, SkillkitError):
        raise
    # Jinja, plumbum, pydantic and the template's own expressions can raise any exception.
    except Exception as error:
        raise _explain(error, template, job) from None


@contextmanager
def _divert_output(job: RenderJob) -> Iterator[None]:
    """Keep the output of a template's tasks and hooks away from stdout, where it would break `--json`."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if job.interviewer or job.trust:
            stack.enter_context(redirect_stdout(sys.stderr))
        else:
            stack.enter_context(redirect_stderr(io.StringIO()))  # Copier prints some errors as well as raising them.
        if job.trust:
            saved = os.dup(1)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, 1)
            os.dup2(2, 1)
        yield


# Making a skill of the output


def _read_output(job: RenderJob, template: Template) -> Tree:
    """Return the rendered files.

    A temporary path in their contents would differ on every run, so it is replaced with a fixed name.
    """
    if not job.output.is_dir():
        return Tree()
    contents = read_contents(FolderVolume(job.output, Spool()), "", use_gitignore=False, use_skillignore=False)
    for path, fault in contents.faults.items():
        raise _make_template_error(template, f"its output {path} {fault.reason}")
    files = {}
    for path, file in contents.tree.items():
        content = file.read().replace(os.fsencode(job.source), str(template.ref).encode())
        files[path] = file.with_content(content.replace(os.fsencode(job.output), job.output.name.encode()))
    return Tree(files)


def _find_skill_folder(output: Tree, template: Template) -> str:
    """Return which folder of the template's output holds the skill.

    A template may put the skill at the top level, or in any one subfolder.
    """
    folders = {posixpath.dirname(path) for path in output if posixpath.basename(path) == SKILL_MD}
    if not folders or "" in folders:
        # A missing SKILL.md is not an error yet: an update may exclude it, and then takes it from the earlier render.
        return ""
    outermost = sorted(folder for folder in folders if folders.isdisjoint(paths.list_parents(folder)))
    if len(outermost) > 1:
        raise _make_template_error(template, f"it makes several skills, in {join_truncated(outermost)}")
    return outermost[0]


def _find_files_that_updates_keep(before: Tree, after: Tree, folder: str, report: RenderReport) -> dict[str, File]:
    """Return the files that the template made last time and not this time, but that an update must not delete.

    As in Copier's own update, a file that the template now excludes is kept, unless a changed answer is what excludes
    it. If a task's condition uses `_copier_operation`, every file that is missing from `after` is kept, since it may
    have been made by a task that doesn't run in an update.
    """
    return {
        path: file
        for path, file in before.items()
        if path not in after and (report.has_tasks_for_one_operation or report.is_excluded(Path(folder, path)))
    }


def _restore_exec_bit(path: str, file: File, template: Template) -> File:
    """Return a rendered file with its exec bit set if it should have one.

    Wheels and zips lose exec bits, so a file in scripts/ that starts with a shebang always gets the bit.
    """
    is_script = path.startswith("scripts/") and file.has_shebang
    # On Windows the disk loses the exec bit during rendering, so it is taken from the template's own file.
    was_executable = not HAS_EXEC_BITS and any(
        each.executable and f"/{source}".removesuffix(".jinja").endswith(f"/{path}")
        for source, each in template.tree.items()
    )
    return file.with_executable(file.executable or is_script or was_executable)


def _correct_frontmatter(tree: Tree, template: Template, name: str, description: object) -> Tree:
    """Return the skill with its name and description in place, or raise if its SKILL.md can't be read.

    If neither the author nor the template gave a description, it becomes a TODO.
    """
    if SKILL_MD not in tree:
        raise _make_template_error(template, f"it makes no {SKILL_MD}")
    text = str(description).strip() if description else None
    tree = tree.with_files({SKILL_MD: set_identity(tree[SKILL_MD], name, text)})
    if not read_document(tree).description:
        tree = tree.with_files({SKILL_MD: set_identity(tree[SKILL_MD], name, PLACEHOLDER_DESCRIPTION)})
    document = read_document(tree)
    if flaw := document.unreadable:
        raise _make_template_error(template, f"in the {SKILL_MD} that it makes, line {flaw.line}: {flaw.message}")
    if document.name != name:
        raise _make_template_error(
            template, f"it names the skill {document.name}, but the name must come from {{{{ name }}}}"
        )
    return tree


def _list_warnings(
    template: Template, report: RenderReport, earlier: GenerationRecord | None, output: Tree, folder: str
) -> Iterator[str]:
    """Yield warnings about likely mistakes in the template, and about its features that skillkit doesn't support."""
    subject = f"the template {template.ref}"
    for blank in report.blanks:
        yield f"{subject} wrote empty text in place of a variable at {blank}; {RAW_HINT}"
    if page := _find_unrendered_page(template, output):
        yield f"{subject} has Jinja in {page}, which was copied as it is; rename that file to {SKILL_MD}.jinja"
    if outside := [path for path in output if not paths.is_within(path, folder)]:
        yield f"{subject} makes files outside the skill's folder, which were left out: {join_truncated(outside)}"
    if report.has_external_data:
        yield f"{subject} reads _external_data, which is empty in skillkit"
    if earlier and any(_is_due(each, earlier.template_version, template.version) for each in report.migrations):
        yield f"{subject} has _migrations, which skillkit doesn't run; apply them by hand"


def _find_unrendered_page(template: Template, output: Tree) -> str | None:
    """Return the path of a SKILL.md that has Jinja in it but wasn't rendered, because its name lacks `.jinja`."""
    if template.kind is not TemplateKind.COPIER:
        return None
    names = "|".join(map(re.escape, ["name", "description", *template.questions]))
    copied = {file.sha256 for path, file in output.items() if posixpath.basename(path) == SKILL_MD}
    for path, file in template.tree.items():
        is_copied_page = posixpath.basename(path) == SKILL_MD and file.sha256 in copied
        if is_copied_page and re.search(rf"\{{\{{\s*({names})\b", file.read().decode(errors="replace")):
            return path
    return None


def _is_due(migration: object, old: str, new: str) -> bool:
    """Return whether Copier would run a migration when the template goes from version `old` to `new`.

    If one of the three versions is missing or can't be parsed, any change from `old` to `new` counts.
    """
    from skillkit.base.versions import is_lower, parse_version

    version = str(migration.get("version", "")) if isinstance(migration, dict) else ""
    if not all(map(parse_version, (version, old, new))):
        return old != new
    return is_lower(old, version) and not is_lower(new, version)


# Explaining a failure


def _make_template_error(template: Template, reason: str, hint: str | None = None) -> SkillkitError:
    hint = hint or Hint(
        "correct the template; ",
        Command("template", "test", "DIR"),
        " renders it with its default answers, and with answers full of special characters",
    )
    return SkillkitError(f"the template {template.ref} failed: {reason}", hint, code=ErrorCode.TEMPLATE)


def _explain(error: Exception, template: Template, job: RenderJob) -> SkillkitError:
    """Return the error to show to the user for an exception from Copier or Cookiecutter."""
    import jinja2

    def describe(cause: BaseException) -> str:
        # A parser's error has its bare reason in one of these attributes.
        reasons = (getattr(cause, attribute, None) for attribute in ("problem", "message", "msg"))
        reason = next((each for each in reasons if isinstance(each, str)), str(cause) or type(cause).__name__)
        return collapse_to_line(reason.replace(f"{job.source}{os.sep}", ""), _MOST_ERROR_CHARS)

    question = job.current_question
    if isinstance(error, NeedsTrustError):
        message = f"the template {template.ref} was not used, because it would run its own code ({error})"
        return SkillkitError(message, "read it, and if you trust it add --trust", code=ErrorCode.UNTRUSTED_TEMPLATE)
    if isinstance(error, UnansweredError):
        return MissingAnswerError(template, _list_unanswered(template, job), is_update=job.earlier_answers is not None)
    if isinstance(error, WrongAnswerError):
        message = f"the answer for {question} is not valid: {describe(error)}"
        return SkillkitError(message, f"give another with --data {question}=VALUE", code=ErrorCode.INVALID_ANSWER)
    if isinstance(error, EscapeError):
        return _make_template_error(
            template, f"it tries to read or write outside the skill's folder: {describe(error)}"
        )

    # Both engines wrap the errors of Jinja and YAML in their own, which say less.
    cause = error.__cause__ if hasattr(error.__cause__, "message") or hasattr(error.__cause__, "problem") else None
    cause = cause or error
    position = _find_position(cause, template, job)
    if isinstance(cause, UnicodeDecodeError):
        return _make_template_error(template, f"{position}: the file is not UTF-8", "save it as UTF-8")
    is_about_jinja = job.current_file and isinstance(cause, jinja2.UndefinedError | jinja2.TemplateSyntaxError)
    hint = f"correct the template; {RAW_HINT}" if is_about_jinja else None
    return _make_template_error(template, f"{position}: {describe(cause)}", hint)


def _list_unanswered(template: Template, job: RenderJob) -> list[str]:
    """Return the question at which rendering stopped, and the other questions that are sure to need an answer.

    A question with a condition is left out, since the missing answers may switch it off.
    """
    settled = {job.current_question, *job.data, *job.remembered, *job.suggestions}
    others = (
        name
        for name, details in template.questions.items()
        if name not in settled and details.keys().isdisjoint({"default", "when", "ask"})
    )
    return [job.current_question, *others]


def _find_position(error: BaseException, template: Template, job: RenderJob) -> str:
    """Return the template's file in which an error arose, with the line if that is known."""
    # Jinja rewrites tracebacks so that their frames point into the template's files. With Cookiecutter, those paths are
    # relative to the template's top folder, such as `{{ cookiecutter.name }}`.
    start = job.source / job.current_file.partition("/")[0]
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if job.current_file and hasattr(error, "lineno"):  # A syntax error doesn't always know its file.
        places.append((getattr(error, "filename", None) or str(job.source / job.current_file), error.lineno))
    for name, line in reversed(places):
        path = Path(os.path.normpath(start / name))
        if line and path.is_relative_to(job.source) and os.path.isfile(path):
            return f"{paths.make_relative(path, job.source)}:{line}"
    if job.current_file and isinstance(error, UnicodeDecodeError):
        return f"{job.current_file}:{len(error.object[: error.start + 1].splitlines())}"
    if job.current_file:
        return job.current_file

    config = template.config_file
    text = template.staged[config].read().decode(errors="replace") if config in template.staged else ""
    if job.current_question:
        key = re.search(rf"""(?m)^{re.escape(job.current_question)}:|"{re.escape(job.current_question)}"\s*:""", text)
        return f"{config}:{find_line_number(text, key.start())}" if key else f"{config}, in {job.current_question}"
    if mark := getattr(error, "problem_mark", None):
        return f"{config}:{mark.line + 1}"
    return f"{config}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else config
