"""Asking the user about a plan, where there is a terminal to ask on."""

from collections.abc import Mapping

import click

from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.cli import findings
from skillkit.cli.console import Styled
from skillkit.cli.session import Session
from skillkit.merge.conflicts import Choices, Clash, OnConflict
from skillkit.transaction.plan import Action, Outcome, Plan
from skillkit.transaction.reviewer import Reviewer

_LABELS = {
    OnConflict.OURS: "Keep y[o]urs",
    OnConflict.THEIRS: "take [t]heirs",
    OnConflict.BOTH: "keep [b]oth",
    OnConflict.MARKERS: "write [m]arkers",
    OnConflict.SKIP: "or [s]kip this skill",
}


class TerminalReviewer(Reviewer):
    def __init__(self, session: Session, *, ask: bool = True) -> None:
        self._console = session.console
        self._can_ask = ask and session.console.can_ask and not session.dry_run
        self._asks_about_conflicts = self._can_ask and not session.has_conflict_option

    def choose(self, plan: Plan) -> Choices | None:
        """Show each clash, and ask what to do about it.

        Nothing is shown or asked without a terminal, or with `--conflict`, `--yes`, `--json` or `--dry-run`.
        """
        if not self._asks_about_conflicts:
            return None
        answers: dict[Clash, OnConflict] = {}
        for outcome in plan.outcomes:
            answers |= self._ask_about_skill(outcome, answers)
        return Choices(answers=answers) if answers else None

    def review(self, plan: Plan) -> None:
        """Show the plan's cautions and findings, and raise if the user declines a caution or a safety error.

        Without a terminal, or with `--yes`, `--json` or `--dry-run`, nothing is asked and the plan goes ahead.
        """
        for caution in plan.cautions:
            self._console.warn(caution)
        if plan.cautions and self._can_ask and not self._console.confirm("Go ahead?"):
            raise SkillkitError("nothing was written", "see the warning above", code=ErrorCode.DECLINED)

        found = list(dict.fromkeys(finding for outcome in plan.outcomes for finding in outcome.findings))
        findings.tell(self._console, found)
        going_ahead = (outcome for outcome in plan.outcomes if outcome.action is not Action.REFUSED)
        is_risky = any(finding.severity is Severity.ERROR for outcome in going_ahead for finding in outcome.findings)
        if is_risky and self._can_ask and not self._console.confirm("Go ahead anyway?"):
            hint = Hint("read the skill first with ", Command("audit", "SOURCE"), " and ", Command("show", "SOURCE"))
            raise SkillkitError("nothing was written", hint, code=ErrorCode.DECLINED)

    def agrees(self, question: str) -> bool:
        return self._can_ask and self._console.confirm(question)

    def agrees_to_remove(self, reason: str) -> bool:
        return self._can_ask and self._console.confirm(f"{reason}. Back it up and remove it?")

    def _ask_about_skill(self, outcome: Outcome, earlier: Mapping[Clash, OnConflict]) -> dict[Clash, OnConflict]:
        """Ask about each clash in one skill, and return the answers. There are none if the user skips the skill."""
        # Ask only once about a clash that repeats in identical files, as in skills made from one template.
        paths = {clash: each.path for each in outcome.conflicts for clash in each.clashes if clash not in earlier}
        answers = {}
        for number, (clash, path) in enumerate(paths.items(), 1):
            place = Styled(f"{outcome.path}/{path}", "bold")
            self._console.tell(place, f" ({number} of {len(paths)}): {clash.reason}", always=True)
            self._console.print_diff(clash.lines, to_stderr=True)
            answers[clash] = _ask(clash)
            if answers[clash] is OnConflict.SKIP:
                return {}
        return answers


def _ask(clash: Clash) -> OnConflict:
    offered = [choice for choice in _LABELS if choice is not OnConflict.BOTH or clash.allows_both]
    question = ", ".join(_LABELS[choice] for choice in offered) + "?"

    def understand(answer: str) -> OnConflict:
        word = answer.strip().lower().replace("yours", "ours")  # The prompt says "yours", and --conflict says "ours".
        for choice in offered:
            if word in (choice, choice[0]):
                return choice
        raise click.BadParameter(f"answer with one of {', '.join(choice[0] for choice in offered)}")

    choice: OnConflict = click.prompt(question, default="s", value_proc=understand, prompt_suffix=" ", err=True)
    return choice
