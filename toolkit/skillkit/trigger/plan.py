"""Which runs a test needs, and which of them the cache already has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skillkit.agents.choosers.chooser import Choice, Chooser, RunError
from skillkit.agents.choosers.listing import ListedSkill
from skillkit.base.errors import SkillkitError
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import Case
from skillkit.trigger.runs import Offer, Run
from skillkit.trigger.suites import Selection, Suite


@dataclass(frozen=True, slots=True)
class Question:
    """One case for one chooser, with its runs now and at `--against`. One with an `obstacle` has none."""

    skill: LocalSkill
    case: Case
    chooser: Chooser
    runs: Sequence[Run] = ()
    earlier_runs: Sequence[Run] = ()
    obstacle: RunError | None = None


@dataclass(frozen=True, slots=True)
class TestPlan:
    """`needed` has the names of the skills that each run tests. Skills that have the same query share its runs."""

    selection: Selection
    choosers: Sequence[Chooser]
    questions: Sequence[Question]
    needed: Mapping[Run, set[str]]
    cached: Mapping[Run, Choice]
    warnings: Sequence[str]

    @property
    def pending(self) -> list[Run]:
        return [run for run in self.needed if run not in self.cached]

    @property
    def errors(self) -> list[SkillkitError]:
        """What is known to fail before any run is made."""
        unusable = (each.reason for each in self.selection.untested if each.is_failure)
        return [*unusable, *(question.obstacle for question in self.questions if question.obstacle)]


def questions_of(suite: Suite, offer: Offer, earlier: Offer | None, runs: int) -> Iterator[Question]:
    chooser = offer.chooser
    now, then = listed_in(offer, suite.skill), listed_in(earlier, suite.skill) if earlier else None
    obstacle = chooser.obstacle(now) if now else None
    was_offered = then is not None and chooser.obstacle(then) is None
    for case in suite.cases:
        if obstacle:
            yield Question(suite.skill, case, chooser, obstacle=obstacle)
        else:
            current = [Run(offer, case.query, number) for number in range(runs)]
            before = [Run(earlier, case.query, number) for number in range(runs)] if earlier and was_offered else []
            yield Question(suite.skill, case, chooser, current, before)


def listed_in(offer: Offer, skill: LocalSkill) -> ListedSkill | None:
    return next((each for each in offer.listing if each.name == skill.name), None)


def needed_by(questions: Sequence[Question]) -> dict[Run, set[str]]:
    needed: dict[Run, set[str]] = {}
    for question in questions:
        for run in (*question.runs, *question.earlier_runs):
            needed.setdefault(run, set()).add(question.skill.name)
    return needed
