"""Putting an eval's results into words, for the terminal, a pull request and JUnit."""

from collections.abc import Iterator, Sequence

from skillkit.base import quoting
from skillkit.base.credentials import redact
from skillkit.base.errors import SkillkitError
from skillkit.base.text import count
from skillkit.evaluate.junit import JUnitTest, make_junit_xml
from skillkit.evaluate.tasks.results import Comparison, EvalReport, SkillResult
from skillkit.skill.cases import EVALS_FILE


def list_columns(result: SkillResult) -> list[str]:
    """Return the titles of the cells that `format_cells` returns."""
    baseline = "before" if result.against else "without"
    return ["with", baseline, "difference (95% interval)", "verdict", "seconds", "tokens"]


def format_cells(comparison: Comparison) -> list[str]:
    """Return one row of the table of results."""
    arms = (comparison.with_skill, comparison.baseline)
    difference = "-"
    if comparison.difference is not None and comparison.interval:
        low, high = comparison.interval
        difference = f"{comparison.difference * 100:+.0f} ({low * 100:+.0f} to {high * 100:+.0f})"
    return [
        *(_format_number(arm.rate, ".0%") for arm in arms),
        difference,
        describe_verdict(comparison),
        *(" / ".join(pair) for pair in format_costs(comparison).values()),
    ]


def format_costs(comparison: Comparison) -> dict[str, list[str]]:
    """Return the seconds and the tokens of an average run, each for the arm with the skill and then the baseline."""
    arms = (comparison.with_skill, comparison.baseline)
    return {
        "seconds": [_format_number(arm.seconds, ".0f") for arm in arms],
        "tokens": [_format_number(arm.tokens, ",.0f") for arm in arms],
    }


def _format_number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def describe_verdict(comparison: Comparison) -> str:
    return comparison.verdict or ("no result" if comparison.errors else "not graded")


def describe_loading(comparison: Comparison) -> str | None:
    """Return a sentence about the runs that had the skill and never loaded it, if there are any."""
    arm = comparison.with_skill
    if not arm.never_loaded:
        return None
    return f"the skill was never loaded in {arm.never_loaded} of {count(len(arm.runs), 'run')}"


def format_markdown(report: EvalReport) -> str:
    """Return a summary for a pull request. The cases' text is quoted, so it can't mention people or close issues."""
    parts = [part for result in report.results for part in _format_markdown_parts(result, report.threshold)]
    parts += (f"Not evaluated: {quoting.quote_code(redact(each.reason.message))}" for each in report.untested)
    return "\n\n".join(parts) + "\n"


def _format_markdown_parts(result: SkillResult, threshold: float) -> Iterator[str]:
    against = f", against {quoting.quote_code(result.against)}" if result.against else ""
    yield f"### {quoting.quote_code(result.skill.id)} with {result.agent}{against}: {describe_verdict(result.total)}"
    columns = ["case", *list_columns(result)]
    rows = [[quoting.quote_code(str(each.case.id)), *format_cells(each.comparison)] for each in result.cases]
    rows.append(["**all**", *format_cells(result.total)])
    yield "\n".join(map(_format_markdown_row, [columns, ["---"] * len(columns), *rows]))
    yield "Seconds and tokens are averages for a run, with the skill first."
    if failure := result.total.explain_failure(threshold):
        yield f"**Failed:** {failure}."
    notes = [f"- No result: {quoting.quote_code(redact(error.message))}" for error in result.errors[:1]]
    for each in result.cases:
        start = f"- Case {quoting.quote_code(str(each.case.id))}:"
        if loading := describe_loading(each.comparison):
            notes.append(f"{start} {loading}.")
        remarkable = (assertion for assertion in each.assertions if assertion.remark)
        notes += (f"{start} {quoting.quote_code(assertion.text)} ({assertion.remark})" for assertion in remarkable)
    if notes:
        yield "\n".join(notes)


def _format_markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def format_junit(report: EvalReport) -> bytes:
    """Return the report as JUnit XML, with a test for each case and agent, and one for all of a skill's cases."""
    tests = (test for result in report.results for test in _make_junit_tests(result, report.threshold))
    return make_junit_xml("skillkit eval", tests, report.untested)


def _make_junit_tests(result: SkillResult, threshold: float) -> Iterator[JUnitTest]:
    # The exit code depends only on the total, so a case that fails is reported as failed only if the total fails too.
    has_failed = bool(result.total.explain_failure(threshold))
    rows: list[tuple[str, Comparison, Sequence[SkillkitError]]]
    rows = [(f"case {each.case.id}", each.comparison, each.comparison.errors) for each in result.cases]
    rows.append(("all cases", result.total, result.errors))
    for name, comparison, errors in rows:
        cells = zip(list_columns(result), format_cells(comparison), strict=True)
        yield JUnitTest(
            result.skill.id,
            f"{name} [{result.agent}]",
            result.skill.show(EVALS_FILE),
            output=", ".join(f"{column}: {cell}" for column, cell in cells),
            error=errors[0] if errors else None,
            skipped=None if comparison.verdict else "not graded, as there is no judge",
            failure=comparison.explain_failure(threshold) if has_failed else None,
        )
