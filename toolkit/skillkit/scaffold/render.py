"""Rendering a template with Copier, which only this module imports, and only when it renders.

It uses the public `run_copy` alone, from a staged folder into a temporary one. `run_update` refuses bundled templates
and dirty folders, returns normally on conflicts, and deletes an edited file that the template dropped.
"""

import io
import os
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkit.base import disk, git, paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.progress import notice
from skillkit.base.spool import Spool
from skillkit.base.text import one_line
from skillkit.base.tree import File, Tree
from skillkit.base.volume import FolderVolume
from skillkit.scaffold.answers import require_plain_text
from skillkit.scaffold.template import BASE_FOLDER, Template
from skillkit.skill.contents import read_contents
from skillkit.skill.document import SKILL_MD, read_document

# Even with no extensions, a template can read the environment through the `expandvars` filter.
_HARMLESS_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL")
_NOT_ANSWERS = ("name", "category", "policy")


@dataclass(frozen=True)
class Rendered:
    """`answers` are fit to commit: none is a secret."""

    tree: Tree
    answers: dict[str, Any]


def render(
    template: Template,
    data: Mapping[str, Any],
    suggestions: Mapping[str, Any],
    *,
    ask: bool = False,
    trust: bool = False,
) -> Rendered:
    """`data` answers questions, and `suggestions` take the place of their defaults."""
    require_plain_text(data)
    with tempfile.TemporaryDirectory(prefix="skillkit-") as scratch:
        source, output = paths.real(scratch) / "template", paths.real(scratch) / "output" / data["name"]
        disk.write_tree(source, template.staged)
        try:
            answers = _run_copier(source, output, dict(data), dict(suggestions), ask=ask, trust=trust)
        except KeyboardInterrupt:  # At a prompt, Copier raises one that is an `Exception` too.
            raise
        except Exception as error:  # Jinja, plumbum, pydantic and the template's own expressions raise anything.
            raise _explained(error, template, source) from None
        tree = _read_output(output, template)
    require_plain_text(answers)
    _require_skill(tree, template, data["name"])
    return Rendered(tree, answers)


def _run_copier(
    source: Path, output: Path, data: dict[str, Any], suggestions: dict[str, Any], *, ask: bool, trust: bool
) -> dict[str, Any]:
    with _environment(git.outside_any_repository(os.environ)):
        import copier  # plumbum copies the environment at import, and runs git and tasks with that copy.

        visible = (
            os.environ if trust else {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ}
        )
        with (
            _environment(dict(visible)),
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(sys.stderr),
            nullcontext() if ask or trust else redirect_stderr(io.StringIO()),
            _tasks_print_to_stderr() if trust else nullcontext(),
        ):
            worker = copier.run_copy(
                str(source),
                output,
                data,
                settings=copier.Settings(),
                exclude=["__pycache__", f"/{BASE_FOLDER}"],
                defaults=not ask,
                user_defaults=suggestions,
                quiet=True,
                unsafe=trust,
            )
    questions = worker.template.questions_data
    left_out = {*_NOT_ANSWERS, *worker.answers.hidden, *(name for name in questions if questions[name].get("secret"))}
    answers = {**data, **worker.answers.user}
    for name in (name for name in questions if questions[name].get("secret") and name not in data and not ask):
        notice(f"the secret answer {name} is never recorded, so its default was used; give it with --data {name}=VALUE")
    return {name: _plain(value) for name, value in answers.items() if name not in left_out}


def _plain(value: Any) -> Any:
    """An answer of type `yaml` may be a date, which JSON can't hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


@contextmanager
def _tasks_print_to_stderr() -> Iterator[None]:
    """Tasks inherit the real standard output, where they would break `--json`."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _read_output(output: Path, template: Template) -> Tree:
    if not output.is_dir():
        return Tree()
    contents = read_contents(FolderVolume(output, Spool()), "", use_gitignore=False)
    for path, fault in contents.faults.items():
        raise _broken(template, f"its output {path} {fault}")
    files = {path: File.of(file.read(), executable=_is_executable(path, file)) for path, file in contents.tree.items()}
    # Copier's answers file would record the staging folder's path; skillkit keeps a record of its own.
    answers = [
        path for path, file in files.items() if path.startswith(".copier-answers") or b"_src_path: " in file.read()
    ]
    return Tree(files).without(answers)


def _is_executable(path: str, file: File) -> bool:
    """Wheels, zips and Windows checkouts lose exec bits, so a script's `#!` line counts as one."""
    return file.executable or (path.startswith("scripts/") and file.head(2) == b"#!")


def _require_skill(tree: Tree, template: Template, name: str) -> None:
    if SKILL_MD not in tree:
        raise _broken(template, f"it makes no {SKILL_MD} at the top of its output")
    document = read_document(tree)
    if flaw := document.unreadable:
        raise _broken(template, f"in the {SKILL_MD} that it makes, line {flaw.line}: {flaw.message}")
    if document.name != name:
        raise _broken(template, f"it names the skill {document.name}, and must use {{{{ name }}}}")


def _broken(template: Template, reason: str) -> SkillkitError:
    hint = "correct the template; `skillkit template test` tries it with awkward answers"
    return SkillkitError(f"the template {template.ref} failed: {reason}", hint, code=ErrorCode.TEMPLATE)


def _explained(error: Exception, template: Template, source: Path) -> SkillkitError:
    from copier.errors import ForbiddenPathError, InteractiveSessionError, UnsafeTemplateError

    text = one_line(str(error).replace(f"{source}{os.sep}", ""), 400)
    if isinstance(error, UnsafeTemplateError):
        message = f"the template {template.ref} runs code (tasks or Jinja extensions)"
        return SkillkitError(message, "read it, and if you trust it add --trust", code=ErrorCode.UNTRUSTED_TEMPLATE)
    if isinstance(error, InteractiveSessionError):
        return UsageError("the input ended before the template's questions did", "add -y to take the defaults")
    if isinstance(error, ForbiddenPathError):
        return _broken(template, f"it reaches outside the skill: {text}")
    if missing := re.fullmatch(r'Question "(.+)" is required', text):
        flag = "-d TEXT" if missing[1] == "description" else f"--data {missing[1]}=VALUE"
        return UsageError(
            f"the template {template.ref} needs an answer for {missing[1]}",
            f"add {flag}",
            code=ErrorCode.MISSING_ANSWER,
        )
    if invalid := re.fullmatch(r"(?:Validation error for question|Invalid choice for) '(.+?)': (.*)", text):
        hint = f"give another with --data {invalid[1]}=VALUE"
        return SkillkitError(
            f"the answer for {invalid[1]} is not valid: {invalid[2]}", hint, code=ErrorCode.INVALID_ANSWER
        )
    if any(frame.name == "parse_answer" for frame in traceback.extract_tb(error.__traceback__)):
        hint = "check each --data value; a list is written [a, b]"
        return SkillkitError(f"an answer doesn't have its question's type: {text}", hint, code=ErrorCode.INVALID_ANSWER)
    return _broken(template, f"{_position(error, source)}: {_cause(error) or text or type(error).__name__}")


def _cause(error: Exception) -> str | None:
    """What Jinja or the YAML parser said, where Copier's own message only repeats the file's name."""
    reason = getattr(error.__cause__, "problem", None) or getattr(error, "message", None)
    return one_line(reason, 400) if isinstance(reason, str) else None


def _position(error: Exception, source: Path) -> str:
    """Jinja rewrites tracebacks so that their frames point into templates."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).is_relative_to(source):
            return f"{paths.relative(Path(frame.filename), source)}:{frame.lineno}"
    mark = getattr(error.__cause__, "problem_mark", None)
    return "copier.yml" + (f":{mark.line + 1}" if mark else "")
