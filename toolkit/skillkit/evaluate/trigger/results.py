"""The results of `skillkit test`: rates, verdicts, and the skills that take each other's requests."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from skillkit.base.errors import SkillkitError
from skillkit.evaluate.junit import JUnitTest, make_junit_xml
from skillkit.evaluate.runs import RunError
from skillkit.evaluate.selection import Untested
from skillkit.evaluate.trigger.choosers import Chooser
from skillkit.project.skills import LocalSkill
from skillkit.skill.cases import Case


@dataclass(frozen=True, slots=True)
class Score:
    """The runs of one query. `choices` has the skills that each run loaded, and `errors` the runs without a result.

    With any error there is no rate and no verdict, since the runs that worked may not be a fair sample.
    """

    skill: str
    should_trigger: bool
    threshold: float
    choices: Sequence[Sequence[str]]
    errors: Sequence[RunError]
    cached: int

    @property
    def runs(self) -> int:
        return len(self.choices) + len(self.errors)

    @property
    def hits(self) -> int:
        return sum(self.skill in loaded for loaded in self.choices)

    @property
    def rate(self) -> float | None:
        return None if self.errors else self.hits / self.runs

    @property
    def passed(self) -> bool | None:
        return None if self.rate is None else (self.rate >= self.threshold) == self.should_trigger

    @property
    def instead(self) -> dict[str, int]:
        """How often each other skill was chosen instead of this skill, the most frequent first."""
        others = sorted(name for loaded in self.choices if self.skill not in loaded for name in loaded)
        return dict(Counter(others).most_common())


@dataclass(frozen=True, slots=True)
class TriggerResult:
    """How one chooser did on one case. `before` is the score at `--against`, if the skill was offered there."""

    skill: LocalSkill
    case: Case
    chooser: Chooser
    score: Score
    before: Score | None

    @property
    def errors(self) -> list[RunError]:
        return [*self.score.errors, *(self.before.errors if self.before else ())]

    @property
    def change(self) -> Literal["gained", "lost"] | None:
        verdicts = (self.before.passed if self.before else None, self.score.passed)
        if verdicts == (False, True):
            return "gained"
        return "lost" if verdicts == (True, False) else None


@dataclass(frozen=True, slots=True)
class Steal:
    """The skill named `by` was chosen for requests that `skill` is for."""

    skill: str
    by: str
    chooser: str
    queries: int
    runs: int


@dataclass(frozen=True, slots=True)
class TriggerReport:
    choosers: Sequence[Chooser]
    results: Sequence[TriggerResult]
    untested: Sequence[Untested]
    against: str | None

    @property
    def by_skill(self) -> dict[LocalSkill, list[TriggerResult]]:
        groups: dict[LocalSkill, list[TriggerResult]] = {}
        for result in self.results:
            groups.setdefault(result.skill, []).append(result)
        return groups

    @property
    def errors(self) -> list[SkillkitError]:
        unusable = (each.reason for each in self.untested if each.is_failure)
        return [*unusable, *(error for result in self.results for error in result.errors)]

    @property
    def has_failures(self) -> bool:
        return any(result.score.passed is False for result in self.results)

    @property
    def steals(self) -> list[Steal]:
        """The skills that were chosen for requests meant for another skill, sorted by number of runs, highest first."""
        taken: dict[tuple[str, str, str], list[int]] = {}
        for result in self.results:
            if result.case.should_trigger:
                for other, runs in result.score.instead.items():
                    taken.setdefault((result.skill.id, other, result.chooser.name), []).append(runs)
        steals = [Steal(*names, len(runs), sum(runs)) for names, runs in taken.items()]
        return sorted(steals, key=lambda steal: -steal.runs)


def format_junit(report: TriggerReport) -> bytes:
    """Return the report as JUnit XML, with a test for each query and chooser."""
    return make_junit_xml("skillkit test", map(_make_junit_test, report.results), report.untested)


def _make_junit_test(result: TriggerResult) -> JUnitTest:
    case, score = result.case, result.score
    facts = [f"chosen in {score.hits} of {score.runs} runs"]
    facts += (f"{other} instead in {runs}" for other, runs in score.instead.items())
    if score.cached:
        facts.append(f"{score.cached} cached")
    if result.before:
        facts.append(f"{result.before.hits} of {result.before.runs} before")
    caveat = [] if result.chooser.is_agent else ["a model's choice and not an agent's run"]
    expectation = "should trigger" if case.should_trigger else "should not trigger"
    return JUnitTest(
        result.skill.id,
        f"{expectation}: {case.query} [{result.chooser.name}]",
        result.skill.show(case.path),
        output=", ".join([*facts, *caveat]),
        error=next(iter(result.errors), None),
        failure=None if score.passed else ", ".join(facts),
    )
