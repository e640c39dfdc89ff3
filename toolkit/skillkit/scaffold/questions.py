"""A question for the author, and the interface that asks it. Both skillkit's own questions and templates' use these."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from skillkit.base.frozen import frozen


class AnswerKind(enum.Enum):
    TEXT = enum.auto()
    LINES = enum.auto()
    SECRET = enum.auto()
    YES_OR_NO = enum.auto()
    ONE_CHOICE = enum.auto()
    SEVERAL_CHOICES = enum.auto()


@frozen
class QuestionChoice:
    """One of a question's choices. If `disabled` is set, it says why the choice can't be taken."""

    value: Any
    label: str
    about: str = ""
    disabled: str = ""


@frozen
class Question:
    """One question for the author. `name` is the key with which `--data` answers it.

    `example` is shown while a question with no default is unanswered. `find_problem` returns what is wrong with an
    answer, or None if it is valid.
    """

    name: str
    text: str
    kind: AnswerKind = AnswerKind.TEXT
    default: Any = None
    choices: Sequence[QuestionChoice] = ()
    example: str = ""
    find_problem: Callable[[Any], str | None] = lambda answer: None


class Interviewer(Protocol):
    def ask(self, question: Question) -> Any:
        """Return a valid answer: text, a bool, a choice's value, or a list of choices' values."""
