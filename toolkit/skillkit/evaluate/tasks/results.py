"""The results of `skillkit eval`: pass rates, the difference between two arms, and how sure that difference is."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from skillkit.base.errors import SkillkitError
from skillkit.evaluate.runs import RunError
from skillkit.evaluate.selection import Untested
from skillkit.evaluate.tasks.grading import AssertionGrade
from skillkit.evaluate.tasks.work import Work
from skillkit.project.skills import LocalSkill
from skillkit.skill.eval_cases import EvalCase

_Z_FOR_95_PERCENT = 1.96


class EvalVerdict(enum.StrEnum):
    HELPS = "helps"
    HURTS = "hurts"
    UNCLEAR = "no clear difference"


class Remark(enum.StrEnum):
    """Why a check or statement says nothing about the skill."""

    NOT_GRADED = "not graded"
    BOTH = "passes in both arms"
    NEITHER = "passes in neither arm"


@dataclass(frozen=True, slots=True)
class GradedRun:
    """One run with its grades.

    A run with an `error` has no grades. It still has its `work` if the agent finished and only the grading failed.
    """

    folder: Path
    is_cached: bool
    work: Work | None
    grades: Sequence[AssertionGrade] = ()
    error: RunError | None = None

    @property
    def score(self) -> float | None:
        """The share of its graded checks and statements that passed, or None if none was graded."""
        graded = [grade.passed for grade in self.grades if grade.passed is not None]
        return fmean(graded) if graded else None


@dataclass(frozen=True, slots=True)
class ArmResult:
    """The runs of one arm, for one case or for all of a skill's cases."""

    runs: Sequence[GradedRun]

    @property
    def errors(self) -> list[RunError]:
        return [run.error for run in self.runs if run.error]

    @property
    def scores(self) -> list[float]:
        """The runs' scores. After any error there are none, since the runs that worked may not be a fair sample."""
        return [] if self.errors else [run.score for run in self.runs if run.score is not None]

    @property
    def rate(self) -> float | None:
        return _compute_average(self.scores)

    @property
    def seconds(self) -> float | None:
        return _compute_average([run.work.seconds for run in self.runs if run.work])

    @property
    def tokens(self) -> float | None:
        return _compute_average([run.work.tokens for run in self.runs if run.work and run.work.tokens])

    @property
    def worst_run(self) -> GradedRun | None:
        """The run to look at first: one that has no result, or else the one with the lowest score.

        None if every run passed everything.
        """
        flawed = [run for run in self.runs if run.error or run.score not in (None, 1)]
        return min(flawed, key=lambda run: (run.error is None, run.score or 0), default=None)

    @property
    def never_loaded(self) -> int:
        """The number of runs in which the agent did the task without loading the skill."""
        return sum(not run.work.has_loaded_skill for run in self.runs if run.work)


def _compute_average(values: Sequence[float]) -> float | None:
    # Rounding keeps an error in the last digit from putting a rate under a threshold that it equals.
    return round(fmean(values), 10) if values else None


@dataclass(frozen=True, slots=True)
class Comparison:
    """The runs with the skill, and those of the baseline: without the skill, or with it as it was at `--against`."""

    with_skill: ArmResult
    baseline: ArmResult

    @property
    def errors(self) -> list[RunError]:
        return [*self.with_skill.errors, *self.baseline.errors]

    @property
    def difference(self) -> float | None:
        first, second = self.with_skill.rate, self.baseline.rate
        return None if first is None or second is None else round(first - second, 10)

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.difference is None else estimate_interval(self.with_skill.scores, self.baseline.scores)

    @property
    def verdict(self) -> EvalVerdict | None:
        if self.interval is None:
            return None
        low, high = self.interval
        return EvalVerdict.HELPS if low > 0 else EvalVerdict.HURTS if high < 0 else EvalVerdict.UNCLEAR

    def explain_failure(self, threshold: float) -> str | None:
        """Return why the skill fails these runs, or None if it doesn't."""
        if self.verdict is EvalVerdict.HURTS:
            return "the skill makes the work clearly worse"
        if (rate := self.with_skill.rate) is not None and rate < threshold:
            # With too few decimals, two passes in three would be "67%, which is under the threshold of 67%".
            form = next((f".{n}%" for n in range(8) if f"{rate:.{n}%}" != f"{threshold:.{n}%}"), ".8%")
            return f"the pass rate with the skill is {rate:{form}}, which is under the threshold of {threshold:{form}}"
        return None


def estimate_interval(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Return a 95% interval for the difference between the averages of two sets of scores from 0 to 1.

    This is Agresti and Caffo's interval for two proportions, which adds a pass and a failure to each side so that it
    holds for few runs. A run counts once however many assertions it has, since those tend to pass or fail together.
    """
    sides = [((sum(scores) + 1) / (len(scores) + 2), len(scores) + 2) for scores in (first, second)]
    centre = sides[0][0] - sides[1][0]
    margin = _Z_FOR_95_PERCENT * math.sqrt(sum(rate * (1 - rate) / runs for rate, runs in sides))
    return max(centre - margin, -1.0), min(centre + margin, 1.0)


class AssertionResult(NamedTuple):
    """The grades of one check or statement, in the runs with the skill and in the baseline's.

    Runs that ended in an error have no grades, and are left out.
    """

    text: str
    with_skill: Sequence[AssertionGrade]
    baseline: Sequence[AssertionGrade]

    @property
    def remark(self) -> Remark | None:
        outcomes = {grade.passed for grade in (*self.with_skill, *self.baseline)}
        if None in outcomes:
            return Remark.NOT_GRADED
        if len(outcomes) != 1 or not (self.with_skill and self.baseline):
            return None
        return Remark.BOTH if True in outcomes else Remark.NEITHER


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: EvalCase
    comparison: Comparison

    @property
    def assertions(self) -> list[AssertionResult]:
        """The case's checks, and then its statements."""
        arms = (self.comparison.with_skill, self.comparison.baseline)
        return [
            AssertionResult(text, *([run.grades[index] for run in arm.runs if run.grades] for arm in arms))
            for index, text in enumerate(self.case.rubric)
        ]


@dataclass(frozen=True, slots=True)
class SkillResult:
    """How one agent did on all the cases of one skill.

    `against` is the git ref whose version of the skill the baseline has. It is None if the baseline has no skill.
    """

    skill: LocalSkill
    agent: str
    against: str | None
    folder: Path
    cases: Sequence[CaseResult]

    @property
    def total(self) -> Comparison:
        with_skill = [run for case in self.cases for run in case.comparison.with_skill.runs]
        baseline = [run for case in self.cases for run in case.comparison.baseline.runs]
        return Comparison(ArmResult(with_skill), ArmResult(baseline))

    @property
    def errors(self) -> list[SkillkitError]:
        """The errors of the runs that have no result, or else one error if nothing at all was graded."""
        total = self.total
        if total.errors or total.with_skill.scores:
            return list(total.errors)
        message = f"nothing was graded for {self.skill.id}, as its cases have no checks and there is no judge"
        return [SkillkitError(message, "add --judge MODEL --endpoint URL; the agent's runs are cached")]


@dataclass(frozen=True, slots=True)
class EvalReport:
    results: Sequence[SkillResult]
    untested: Sequence[Untested]
    threshold: float

    @property
    def errors(self) -> list[SkillkitError]:
        unusable = (each.reason for each in self.untested if each.is_failure)
        return [*unusable, *(error for result in self.results for error in result.errors)]

    @property
    def has_failures(self) -> bool:
        return any(result.total.explain_failure(self.threshold) for result in self.results)
