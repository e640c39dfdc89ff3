"""Reporting the error that ends a command, or the errors of a command that carries on after a skill fails."""

from collections.abc import Iterable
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
    """Return the JSON document with the error that decides the exit code, if there is one."""
    worst = max(filter(None, errors), key=lambda error: error.exit_code, default=None)
    return document | ({"error": error_to_json(worst)} if worst else {})


def print_errors(console: Console, errors: Iterable[SkillkitError | None]) -> None:
    """Print each distinct error once, since all the skills of an unreachable source have the same one."""
    for error in {error.message: error for error in errors if error}.values():
        console.print_error(error)
