"""The one gate that a skill's files pass on their way into a project: `deny`, `--strict` and the user's scanner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from skillkit.base.capabilities import Capability, Kind
from skillkit.base.errors import SkillkitError
from skillkit.base.findings import Finding, FindingsError, Severity
from skillkit.base.text import count
from skillkit.base.tree import Tree
from skillkit.lint.denial import Provenance, denial_error, denials, denies_anything
from skillkit.project.drift import inspect
from skillkit.project.lock import Locked
from skillkit.project.project import Project
from skillkit.transaction.plan import Outcome

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@dataclass(frozen=True)
class Screening:
    """What the user asks for beyond the policy. With `strict`, a safety error refuses a skill instead of asking."""

    strict: bool = False
    scanner: "Scanner | None" = None


POLICY_ONLY = Screening()


class Gate:
    def __init__(self, project: Project, screening: Screening) -> None:
        self._project = project
        self._screening = screening

    def admit(
        self, outcome: Outcome, tree: Tree, skill: Provenance, known: Sequence[Capability] | None = None
    ) -> Outcome:
        """Add what `tree` can do and what the scanner finds, or raise. `known` spares finding the former again."""
        capabilities = _capabilities_of(tree) if known is None else known
        scripts = [each.path for each in capabilities if each.kind is Kind.SCRIPT]
        outcome = replace(outcome, capabilities=capabilities, scripts=scripts)
        hint = "`skillkit audit SOURCE` lists all that it can do; only that policy's `exempt` can allow it"
        if error := self._denial(outcome.id, skill, capabilities, hint):
            raise error
        if self._screening.strict:
            _refuse_errors(outcome.id, "--strict", outcome.findings, outcome.findings)
        if self._screening.scanner is None:
            return outcome
        scanned = self._screening.scanner.scan(outcome.id, outcome.path, tree)
        _refuse_errors(outcome.id, "the scanner", scanned, [*outcome.findings, *scanned])
        return replace(outcome, findings=[*outcome.findings, *scanned])

    def require_still_allowed(self, entry: Locked) -> None:
        """For a skill with nothing to update, since the policy may have changed. Nothing is ever removed for it."""
        if not denies_anything(self._project.policies):
            return
        capabilities = _capabilities_of(inspect(self._project, entry).contents.tree)
        hint = f"it is still installed; edit that out, or run `skillkit remove {entry.id}`"
        if error := self._denial(entry.id, Provenance.of(entry.name, entry), capabilities, hint):
            raise error

    def _denial(
        self, skill_id: str, skill: Provenance, capabilities: Sequence[Capability], hint: str
    ) -> SkillkitError | None:
        return denial_error(skill_id, denials(self._project.policies, self._project.root, skill, capabilities), hint)


def _capabilities_of(tree: Tree) -> Sequence[Capability]:
    # The detectors are slow to import, and an update with nothing to do doesn't need them.
    from skillkit.lint.capabilities.find import capabilities_of

    return capabilities_of(tree)


def _refuse_errors(skill_id: str, refuser: str, judged: Sequence[Finding], shown: Sequence[Finding]) -> None:
    if errors := sum(finding.severity is Severity.ERROR for finding in judged):
        message = f"{skill_id} has {count(errors, 'error')} that {refuser} doesn't let through"
        raise FindingsError(message, "read the skill with `skillkit show SOURCE --body`, and tell its author", shown)
