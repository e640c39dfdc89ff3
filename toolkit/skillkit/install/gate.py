"""The checks that every skill passes before it is written into a project: `deny`, `--strict` and the user's scanner."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.findings import Finding, FindingsError, Severity
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count
from skillkit.base.tree import Tree
from skillkit.lint.denial import Denial, Provenance, denies_anything, find_denials, make_denial_error
from skillkit.project.drift import inspect_installed
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.transaction.plan import Outcome

if TYPE_CHECKING:
    from skillkit.lint.scanner import Scanner


@frozen
class Screening:
    """The checks that the user asks for beyond the policy. With `strict`, a safety error refuses a skill."""

    strict: bool = False
    scanner: "Scanner | None" = None


POLICY_ONLY = Screening()


class Gate:
    """Refuses skills that the project's policies, `--strict` or the scanner don't allow."""

    def __init__(self, project: Project, screening: Screening) -> None:
        self._project = project
        self._screening = screening

    def admit(
        self, outcome: Outcome, tree: Tree, skill: Provenance, known: Sequence[Capability] | None = None
    ) -> Outcome:
        """Check a skill before it is written, and return its outcome with its capabilities and the scanner's findings.

        Raise if the skill is refused. `known` holds the capabilities if they have been found already.
        """
        capabilities = _find_capabilities(tree) if known is None else known
        scripts = [each.path for each in capabilities if each.kind is CapabilityKind.SCRIPT]
        outcome = replace(outcome, capabilities=capabilities, scripts=scripts)
        if denied := self._find_denials(skill, capabilities):
            audit = Hint(Command("audit", *self._list_source_arguments(skill)), " lists all that the skill can do")
            raise make_denial_error(
                outcome.id, denied, Hint(audit, "; only an entry under `exempt` in that policy can allow it")
            )
        if self._screening.strict:
            self._refuse_errors(outcome, skill, "the --strict check", outcome.findings)
        if self._screening.scanner is None:
            return outcome
        scanned = self._screening.scanner.scan(outcome.id, outcome.path, tree)
        outcome = replace(outcome, findings=[*outcome.findings, *scanned])
        self._refuse_errors(outcome, skill, "the scanner", scanned)
        return outcome

    def require_still_allowed(self, entry: LockEntry) -> None:
        """Raise if the policy now denies a capability of an installed skill that is being left as it is.

        The skill stays installed.
        """
        if not denies_anything(self._project.policies):
            return
        capabilities = _find_capabilities(inspect_installed(self._project, entry).contents.tree)
        if denied := self._find_denials(Provenance.from_entry(entry.name, entry), capabilities):
            hint = Hint(
                "the skill is still installed; delete the denied part from its files, or run ",
                Command("remove", entry.id),
            )
            raise make_denial_error(entry.id, denied, hint)

    def _find_denials(self, skill: Provenance, capabilities: Sequence[Capability]) -> list[Denial]:
        return find_denials(self._project.policies, self._project.root, skill, capabilities)

    def _refuse_errors(self, outcome: Outcome, skill: Provenance, checker: str, judged: Sequence[Finding]) -> None:
        if errors := sum(finding.severity is Severity.ERROR for finding in judged):
            message = f"{outcome.id} was refused, because {checker} found {count(errors, 'error')} in it"
            hint = Hint(
                "read the skill with ",
                Command("show", *self._list_source_arguments(skill), "--body"),
                ", and tell its author",
            )
            raise FindingsError(message, hint, outcome.findings)

    def _list_source_arguments(self, skill: Provenance) -> list[str]:
        """Return the command-line arguments that name the skill and its source, for a hint."""
        origin = skill.origin
        if origin is None or not origin.has_location:
            return [skill.name]
        source = str(origin)
        if origin.is_path:
            source = self._project.show(Path(os.path.normpath(self._project.root / source)))
        return [source, "-s", skill.name]


def _find_capabilities(tree: Tree) -> Sequence[Capability]:
    # The detectors are slow to import, and an update with nothing to do doesn't need them.
    from skillkit.lint.capabilities.find import find_capabilities

    return find_capabilities(tree)
