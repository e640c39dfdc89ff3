"""Reporting the error that ends a command, or the errors of a command that carries on after a skill fails."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from skillkit.base.errors import SkillkitError
from skillkit.cli.console import Console, error_to_json


def print_failure(console: Console, error: SkillkitError) -> None:
    """Report the error that ended the command."""
    from skillkit.base.findings import FindingsError
    from skillkit.cli import findings

    document: dict[str, Any] = {"error": error_to_json(error)}
    if isinstance(error, FindingsError):
        document["findings"] = findings.to_json(error.findings)
        findings.tell(console, error.findings)
    console.print_error(error)
    console.emit(document)


def exit_code(errors: Iterable[SkillkitError | None]) -> int:
    return max((error.exit_code for error in errors if error), default=0)


def add_error(document: dict[str, Any], errors: Iterable[SkillkitError | None]) -> dict[str, Any]:
    """Return the JSON document with an `error` key for the error with the highest exit code, if there is any error."""
    worst = max(filter(None, errors), key=lambda error: error.exit_code, default=None)
    return document | ({"error": error_to_json(worst)} if worst else {})


def print_errors(console: Console, errors: Iterable[SkillkitError | None]) -> None:
    """Print each distinct error once, since all the skills of an unreachable source have the same one.

    If several errors in a row have the same hint, it is printed once, below the last of them.
    """
    distinct = {error.message: error for error in errors if error}.values()
    for _, with_same_hint in groupby(distinct, lambda error: console.render(error.hint)):
        console.print_error(*with_same_hint)
