"""Running Cookiecutter. Every use of the library is here, and tests/scaffold/test_cookiecutter.py covers each.

Its `cookiecutter()` function would read the user's own settings, save a replay file in their home folder, and render
without a sandbox, which lets a template run any code. So this module asks the questions itself, and calls
`generate_files` with a sandbox unless the user gave `--trust`.
"""

import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import jinja2
from cookiecutter import generate, hooks
from cookiecutter.environment import StrictEnvironment
from cookiecutter.exceptions import NonTemplatedInputDirException
from cookiecutter.find import find_template
from cookiecutter.prompt import render_variable
from jinja2.sandbox import SandboxedEnvironment

from skillkit.base import paths
from skillkit.git.environment import drop_repository_variables
from skillkit.scaffold.questions import AnswerKind, Question, QuestionChoice
from skillkit.scaffold.render_job import (
    EscapeError,
    NeedsTrustError,
    RenderJob,
    RenderReport,
    UnansweredError,
    WrongAnswerError,
)
from skillkit.scaffold.template import COOKIECUTTER_FILE, list_cookiecutter_questions

_HOOKS = ("pre_prompt", "pre_gen_project", "post_gen_project")
_OWN_EXTENSIONS = "cookiecutter.extensions."

# Without a handler, Python prints the traceback that Cookiecutter logs for a failed hook.
logging.getLogger("cookiecutter").addHandler(logging.NullHandler())


class _Sandbox(StrictEnvironment, SandboxedEnvironment):
    """Cookiecutter's Jinja environment, in which a template can't reach Python's internals."""


def run_cookiecutter(job: RenderJob) -> RenderReport:
    """Render a Cookiecutter template."""
    if not job.trust and any(hooks.find_hook(name, str(job.source / "hooks")) for name in _HOOKS):
        raise NeedsTrustError("hooks")
    for script in hooks.find_hook("pre_prompt", str(job.source / "hooks")) or ():
        with _drop_repository_variables():
            hooks.run_script(script, job.source)
    config = json.loads((job.source / COOKIECUTTER_FILE).read_bytes())
    if not isinstance(config, dict):
        raise ValueError("it must be a JSON object, with a key for each variable")
    if not job.trust and not all(str(each).startswith(_OWN_EXTENSIONS) for each in config.get("_extensions", ())):
        raise NeedsTrustError("Jinja extensions")

    with _allow_imports(job.source) if job.trust else nullcontext():
        variables = _answer_questions(job, config, _make_environment(config, job))
        places = {"_template": job.source, "_repo_dir": job.source, "_output_dir": job.output}
        context = {"cookiecutter": {**variables, **{name: str(path) for name, path in places.items()}}}
        with _use_environment(_make_environment_for_files(config, job)), _drop_repository_variables():
            generate.generate_files(job.source, context, job.output, accept_hooks=job.trust)
    return RenderReport({name: value for name, value in variables.items() if not name.startswith("_")})


def _answer_questions(job: RenderJob, config: Mapping[str, Any], environment: jinja2.Environment) -> dict[str, Any]:
    """Return the value of each variable.

    As in Cookiecutter, dict variables come last, since they may use any other variable.
    """
    questions = list_cookiecutter_questions(config)
    given = {**job.remembered, **job.data}
    variables: dict[str, Any] = {}
    for name, written in sorted(config.items(), key=lambda item: isinstance(item[1], dict)):
        job.current_question = name
        is_setting = name == "__prompts__" or (name.startswith("_") and not name.startswith("__"))
        value = written if is_setting else render_variable(environment, written, variables)
        if name not in questions:
            variables[name] = value
            continue
        text = str(render_variable(environment, questions[name].get("help", name), variables))
        question = _make_question(name, text, value, job.suggestions.get(name))
        if name in given:
            answer = given[name]
        elif job.interviewer:
            answer = job.interviewer.ask(question)
        elif (answer := question.default) is None:
            raise UnansweredError
        variables[name] = _convert_answer(name, value, answer)
    job.current_question = ""
    return variables


def _make_question(name: str, text: str, value: Any, suggestion: Any) -> Question:
    """Return the question to ask for a Cookiecutter variable.

    Its `value` in cookiecutter.json gives the question's type and default.
    """
    if isinstance(value, list):
        default = suggestion if suggestion in value else next(iter(value), None)
        return Question(name, text, AnswerKind.ONE_CHOICE, default, [QuestionChoice(each, str(each)) for each in value])
    if isinstance(value, bool):
        return Question(name, text, AnswerKind.YES_OR_NO, value)

    def find_problem(answer: str) -> str | None:
        if value is None and not answer:
            return "this question needs an answer"
        try:
            _convert_answer(name, value, answer)
        except WrongAnswerError as error:
            return str(error)
        return None

    default = json.dumps(value) if isinstance(value, dict) else value
    return Question(name, text, default=default if suggestion is None else suggestion, find_problem=find_problem)


def _convert_answer(name: str, value: Any, answer: Any) -> Any:
    """Convert an answer to the same type as the variable's `value` in cookiecutter.json."""
    try:
        if isinstance(value, dict):
            table = json.loads(answer) if isinstance(answer, str) else answer
            if not isinstance(table, dict):
                raise ValueError('it must be a JSON object, such as {"key": "value"}')
            return table
        if isinstance(value, list):
            if answer not in value:
                raise ValueError(f"{answer!r} is not in {value}")
            return answer
        variables = {name: value}
        generate.apply_overwrites_to_context(variables, {name: answer})  # This reads "yes" and "no".
    except ValueError as error:
        raise WrongAnswerError(str(error)) from None
    return variables[name]


def _make_environment(config: Mapping[str, Any], job: RenderJob) -> jinja2.Environment:
    options = {"keep_trailing_newline": True, **config.get("_jinja2_env_vars", {})}
    kind = StrictEnvironment if job.trust else _Sandbox
    environment: jinja2.Environment = kind(context={"cookiecutter": config}, **options)
    return environment


def _make_environment_for_files(config: Mapping[str, Any], job: RenderJob) -> jinja2.Environment:
    """Return an environment that notes which file is being rendered, and keeps every file inside the output folder.

    `generate_files` uses `from_string` for each path just before it writes there, and for nothing else.
    """
    environment = _make_environment(config, job)
    try:
        top = find_template(job.source, environment).name
    except NonTemplatedInputDirException:
        message = (
            "no folder beside this file has a name like {{ cookiecutter.name }}; move the files into such a folder"
        )
        raise ValueError(message) from None
    compile_path = environment.from_string

    class CheckedPath:
        def __init__(self, path: str) -> None:
            if not Path(path).is_absolute():  # Folders come as absolute paths in the output.
                job.current_file = top if path == top else f"{top}/{Path(path).as_posix()}"
            self._template = compile_path(path)

        def render(self, **context: Any) -> str:
            path = self._template.render(**context)
            if not paths.resolve(job.output / path).is_relative_to(job.output):
                raise EscapeError(path)
            return path

    vars(environment)["from_string"] = CheckedPath
    return environment


@contextmanager
def _use_environment(environment: jinja2.Environment) -> Iterator[None]:
    """Patch Cookiecutter so that `generate_files` uses this Jinja environment, since it has no parameter for that."""
    names = vars(generate)
    original = names["create_env_with_context"]
    names["create_env_with_context"] = lambda context: environment
    try:
        yield
    finally:
        names["create_env_with_context"] = original


@contextmanager
def _drop_repository_variables() -> Iterator[None]:
    """Unset git's variables such as GIT_DIR during the block.

    Cookiecutter's hooks inherit this process's environment, and must not act on the repository that those variables
    name.
    """
    dropped = {name: os.environ.pop(name) for name in os.environ.keys() - drop_repository_variables(os.environ).keys()}
    try:
        yield
    finally:
        os.environ.update(dropped)


@contextmanager
def _allow_imports(folder: Path) -> Iterator[None]:
    """Let a template's own Jinja extensions be imported, and unload them afterwards.

    Another template may have extensions with the same names.
    """
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                del sys.modules[name]
