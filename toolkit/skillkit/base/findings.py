"""What the linter reports."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from skillkit.base.errors import ErrorCode, SkillkitError


class Severity(enum.StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Finding:
    """One problem at one place. `path` is relative to the project's root when it lies inside it."""

    rule: str
    severity: Severity
    path: str
    line: int
    message: str
    hint: str
    skill: str | None = None
    excerpt: str | None = None
    fixable: bool = False
    standards: str | None = None


class FindingsError(SkillkitError):
    """A check stopped the command."""

    code = ErrorCode.CHECK_FAILED

    def __init__(self, message: str, hint: str, findings: Sequence[Finding]) -> None:
        super().__init__(message, hint)
        self.findings = findings
