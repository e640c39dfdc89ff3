"""What `render` gives to Copier or Cookiecutter, and what it gets back from either."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkit.base.frozen import frozen
from skillkit.scaffold.questions import Interviewer

RAW_HINT = "if that text is not meant for Jinja, put it between {% raw %} and {% endraw %}"


@dataclass
class RenderJob:
    """A request to render the template in the folder `source` into the empty folder `output`.

    `data` answers questions, and `suggestions` replace their defaults. `remembered` answers count like `data`, except
    for a question that the template now skips. With `earlier_answers`, the template is told that this is an update.

    The engine keeps `current_file` and `current_question` up to date, so that an error can say where it arose.
    """

    source: Path
    output: Path
    data: Mapping[str, Any]
    suggestions: Mapping[str, Any]
    remembered: Mapping[str, Any]
    earlier_answers: Mapping[str, Any] | None
    interviewer: Interviewer | None
    trust: bool
    current_file: str = ""
    current_question: str = ""


@frozen
class RenderReport:
    """What Copier or Cookiecutter found out while rendering. `hidden` names the questions that a `when` skipped.

    `blanks` describes each place where an undefined variable was printed as nothing.
    """

    answers: Mapping[str, Any]
    hidden: frozenset[str] = frozenset()
    secrets: frozenset[str] = frozenset()
    answers_file: str = ""
    messages: Sequence[str] = ()
    blanks: Sequence[str] = ()
    is_excluded: Callable[[Path], bool] = lambda path: False
    is_skipped_if_exists: Callable[[Path], bool] = lambda path: False
    has_tasks_for_one_operation: bool = False
    has_external_data: bool = False
    migrations: Sequence[Any] = ()


class NeedsTrustError(Exception):
    """The template would run code. The argument says which kind."""


class UnansweredError(Exception):
    """The job's current question has no answer and no default."""


class WrongAnswerError(Exception):
    """The answer to the job's current question is not valid. The argument says why."""


class EscapeError(Exception):
    """The template would read or write outside its folders. The argument says where."""
