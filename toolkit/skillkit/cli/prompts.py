"""Asking a `Question` on the terminal."""

import shutil
import sys
from contextlib import redirect_stdout
from typing import Any

import questionary
from prompt_toolkit import print_formatted_text
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from skillkit.base.errors import UsageError
from skillkit.base.text import collapse_to_line, make_printable
from skillkit.scaffold.questions import AnswerKind, Question

_DIM = "fg:ansibrightblack"
_STYLE = questionary.Style(
    [("qmark", "fg:ansicyan"), ("answer", "fg:ansicyan nobold"), ("instruction", _DIM), ("selected", "noreverse")]
)
_POINTER_COLUMNS = 6


class TerminalInterviewer:
    """Asks on standard error, so that standard output has only the command's result."""

    def ask(self, question: Question) -> Any:
        try:
            with redirect_stdout(sys.stderr):
                if question.kind is AnswerKind.YES_OR_NO:
                    return _ask_yes_or_no(question)
                if question.kind is AnswerKind.ONE_CHOICE:
                    return _ask_for_one_choice(question)
                if question.kind is AnswerKind.SEVERAL_CHOICES:
                    return _ask_for_several_choices(question)
                return _ask_for_text(question)
        except EOFError:
            raise UsageError(
                "the input ended before all the questions were answered", "add -y to take the defaults"
            ) from None


def _ask_for_text(question: Question) -> str:
    """Ask for text. The default is shown as a placeholder, which Enter accepts and Tab fills in for editing."""
    default = "" if question.default is None else str(question.default)
    is_secret, has_lines = question.kind is AnswerKind.SECRET, question.kind is AnswerKind.LINES
    keys = KeyBindings()

    @keys.add("tab")
    def take_default(event: KeyPressEvent) -> None:
        if not event.current_buffer.text:
            event.current_buffer.insert_text(default)

    @keys.add(*(("escape", "enter") if has_lines else ("enter",)))
    def accept(event: KeyPressEvent) -> None:
        take_default(event)
        event.current_buffer.validate_and_handle()

    def tidy(typed: str) -> str:
        return typed if is_secret or has_lines else typed.strip()

    def validate(typed: str) -> str | bool:
        problem = question.find_problem(tidy(typed or default))
        return make_printable(collapse_to_line(problem)) if problem else True

    def show_placeholder() -> list[tuple[str, str]]:
        # An example starts with "e.g.", to set it apart from a default, which Enter would accept.
        example = question.example and f"e.g. {question.example.removeprefix('e.g. ')}"
        shown = "" if is_secret or prompt.application.is_done else default or example
        return [(_DIM, make_printable(collapse_to_line(shown)))]

    prompt = questionary.text(
        make_printable(question.text),
        validate=validate,
        style=_STYLE,
        multiline=has_lines,
        is_password=is_secret,
        key_bindings=keys,
        placeholder=show_placeholder,
    )
    return tidy(prompt.unsafe_ask())


def _ask_yes_or_no(question: Question) -> bool:
    # Waiting for Enter keeps the Enter that people type after "y" from answering the next question.
    prompt = questionary.confirm(make_printable(question.text), bool(question.default), style=_STYLE, auto_enter=False)
    return bool(prompt.unsafe_ask())


def _ask_for_one_choice(question: Question) -> Any:
    choices = _make_choices(question)
    default = next((each for each in choices if _get_value(question, each.value) == question.default), None)
    prompt = questionary.select(
        make_printable(question.text),
        choices,
        default=default if default and not default.disabled else None,
        style=_STYLE,
        instruction="(arrows move, Enter chooses)",
        erase_when_done=True,
    )
    chosen = question.choices[prompt.unsafe_ask()]
    _show_answer(question, chosen.label)
    return chosen.value


def _ask_for_several_choices(question: Question) -> list[Any]:
    def validate(numbers: list[Any]) -> str | bool:
        return question.find_problem([_get_value(question, number) for number in numbers]) or True

    prompt = questionary.checkbox(
        make_printable(question.text),
        _make_choices(question),
        validate=validate,
        style=_STYLE,
        instruction="(Space ticks or unticks, Enter goes on)",
        erase_when_done=True,
    )
    chosen = [question.choices[number] for number in prompt.unsafe_ask()]
    _show_answer(question, ", ".join(choice.label for choice in chosen) or "(none)")
    return [choice.value for choice in chosen]


def _make_choices(question: Question) -> list[questionary.Choice]:
    """Return the question's choices for questionary, each with its label and a description that is cut to fit.

    The value of each choice is its index in `question.choices`.
    """
    room = shutil.get_terminal_size().columns - _POINTER_COLUMNS
    width = max((len(choice.label) for choice in question.choices), default=0)
    ticked = question.default or () if question.kind is AnswerKind.SEVERAL_CHOICES else ()
    choices = []
    for number, choice in enumerate(question.choices):
        about = collapse_to_line(choice.about, max(room - width - 2, 10))
        title = [("", make_printable(choice.label.ljust(width))), (_DIM, make_printable(f"  {about}"))]
        disabled = make_printable(choice.disabled) or None
        choices.append(questionary.Choice(title, number, disabled=disabled, checked=choice.value in ticked))
    return choices


def _get_value(question: Question, number: Any) -> Any:
    return question.choices[number].value


def _show_answer(question: Question, answer: str) -> None:
    """Print a multiple-choice question with its short answer.

    By itself, questionary would print the chosen option's whole line.
    """
    parts = [
        ("class:qmark", "?"),
        ("bold", f" {make_printable(question.text)} "),
        ("class:answer", make_printable(answer)),
    ]
    print_formatted_text(FormattedText(parts), style=_STYLE)
