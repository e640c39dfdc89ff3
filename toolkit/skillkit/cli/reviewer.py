"""Asking the user about a plan, where there is a terminal to ask on."""

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Severity
from skillkit.cli import findings
from skillkit.cli.session import Session
from skillkit.transaction.plan import Plan
from skillkit.transaction.reviewer import Reviewer


class TerminalReviewer(Reviewer):
    def __init__(self, session: Session, *, ask: bool = True) -> None:
        self._console = session.console
        self._can_ask = ask and session.console.can_ask and not session.dry_run

    def review(self, plan: Plan) -> None:
        """Show the findings. On a terminal, a safety error needs a yes."""
        found = list(dict.fromkeys(finding for outcome in plan.outcomes for finding in outcome.findings))
        findings.tell(self._console, found)
        is_risky = any(finding.severity is Severity.ERROR for finding in found)
        if is_risky and self._can_ask and not self._console.confirm("Go ahead anyway?"):
            hint = "read the skill first with `skillkit show SOURCE`"
            raise SkillkitError("nothing was written", hint, code=ErrorCode.DECLINED)

    def confirm(self, objection: str) -> bool:
        return self._can_ask and self._console.confirm(f"{objection}. Back it up and remove it?")
