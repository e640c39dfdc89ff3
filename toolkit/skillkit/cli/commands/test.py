"""`skillkit test`, and what it prints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from skillkit.base import disk
from skillkit.base.text import collapse_to_line, count
from skillkit.cli import evaluating, failures, options
from skillkit.cli.console import Console, Part, Styled, strip_styles
from skillkit.cli.evaluating import make_number_option, treat_signals_as_ctrl_c
from skillkit.cli.failures import add_error
from skillkit.cli.report import report as report_changes
from skillkit.cli.session import Session
from skillkit.evaluate.init import init_cases
from skillkit.evaluate.trigger.choosers import Chooser
from skillkit.evaluate.trigger.results import Score, TriggerReport, TriggerResult, format_junit
from skillkit.evaluate.trigger.test import TestPlan, TriggerRequest, plan_test, run_test
from skillkit.skill.cases import CASES_FILE

_VERDICTS = {True: Styled("pass", "good"), False: Styled("FAIL", "bad"), None: Styled("ERROR", "warn")}
_NARROWEST_QUERY = 30


@options.subcommand(
    "test",
    "skillkit test --init resize-components",
    "skillkit test -a claude-code -a codex",
    "skillkit test --model qwen3 --endpoint http://localhost:11434/v1 --against main --junit report.xml",
)
@options.skills
@options.agents("Run this agent")
@click.option("--model", metavar="NAME", help="Ask this model directly, instead of running an agent.")
@evaluating.endpoint_option
@options.allow_http
@make_number_option("--runs", click.IntRange(1, 1000), 3, "How many times to run each query.")
@make_number_option(
    "--threshold",
    click.FloatRange(0, 1, min_open=True),
    0.5,
    "Count a query as triggering the skill if at least this share of its runs picks the skill.",
    "RATE",
)
@click.option("--against", metavar="REF", help="Compare with the descriptions at a git ref.")
@evaluating.run_options(timeout=120, cases_file=CASES_FILE)
def command(session: Session, init: bool, junit: str | None, **settings: Any) -> int:
    """Test whether an agent picks a skill when it should.

    It gives the agent each query in the skill's evals/eval_queries.json, with all of the project's skills to choose
    from. It exits 1 if a query fails, and 3 if a run gives no result.
    """
    console, project, request = session.console, session.project, TriggerRequest(**settings)
    if init:
        return report_changes(session, init_cases(project, request.skills, CASES_FILE, dry_run=session.dry_run))
    if junit:
        disk.require_replaceable(project.resolve_typed_path(junit), "--junit")

    plan = plan_test(project, request, dry_run=session.dry_run)
    _print_plan(console, plan, dry_run=session.dry_run)
    if session.dry_run:
        failures.print_errors(console, plan.errors)
        console.emit(add_error(_plan_to_json(plan), plan.errors))
        return failures.exit_code(plan.errors)

    with treat_signals_as_ctrl_c():
        report = run_test(plan, request)
    # The file comes first, because printing ends the command if a pipe such as `| head` closes.
    if junit:
        with disk.open_replacement(project.resolve_typed_path(junit)) as stream:
            stream.write(format_junit(report))
    _print_report(console, report)
    _print_errors(console, report)
    console.emit(add_error(_report_to_json(plan, report), report.errors))
    return max(failures.exit_code(report.errors), int(report.has_failures))


def _print_plan(console: Console, plan: TestPlan, *, dry_run: bool) -> None:
    for warning in plan.warnings:
        console.warn(warning)
    cases = sum(len(suite.cases) for suite in plan.selection.suites)
    titles = ", ".join(chooser.title for chooser in plan.choosers)
    summary = f"{count(len(plan.runs_to_make), 'run')} for {count(cases, 'case')}, with {titles}"
    evaluating.announce_runs(console, summary, len(plan.cached), plan.selection.untested, dry_run=dry_run)


def _print_report(console: Console, report: TriggerReport) -> None:
    for skill, results in report.by_skill.items():
        is_new = report.against and not any(result.before or result.errors for result in results)
        console.print_result(Styled(skill.id, "bold"), f" (not offered at {report.against})" if is_new else "")
        _print_cases(console, report.choosers, results)
        console.print_result()
    if report.steals:
        console.print_result(Styled("Requests that went to another skill", "bold"))
        for steal in report.steals:
            share = f"{count(steal.runs, 'run')} of {count(steal.queries, 'request')}"
            console.print_result(f"  {steal.chooser} chose {steal.by} instead of {steal.skill} in {share}")
        console.print_result()
    for chooser in report.choosers:
        _print_summary(console, report, chooser)


def _print_errors(console: Console, report: TriggerReport) -> None:
    failures.print_errors(console, (each.reason for each in report.untested if each.is_failure))
    for chooser in report.choosers:
        firsts = (result.errors[0] for result in report.results if result.chooser is chooser and result.errors)
        evaluating.print_first_errors(console, firsts, chooser.title)


def _print_cases(console: Console, choosers: Sequence[Chooser], results: Sequence[TriggerResult]) -> None:
    """Print a row for each case and a column for each agent or model.

    Below a case that should trigger the skill are the skills that were chosen instead.
    """
    rows: list[list[Part]] = [[Styled(title, "dim") for title in ("  trigger?", *(each.name for each in choosers))]]
    last_column: list[Part] = [Styled("query", "dim")]
    for case in dict.fromkeys(result.case for result in results):
        own = [result for result in results if result.case == case]
        rows.append(["  should" if case.should_trigger else "  should not", *map(_format_cell, own)])
        last_column.append(case.query)
        for result in own:
            if case.should_trigger and result.score.instead:
                others = ", ".join(f"{name} ({count(runs, 'run')})" for name, runs in result.score.instead.items())
                rows.append([""] * len(rows[0]))
                last_column.append(Styled(f"-> {result.chooser.name} chose {others}", "note"))
    used = sum(max(len(strip_styles(cell)) for cell in column) + 2 for column in zip(*rows, strict=True))
    room = max(console.width - used, _NARROWEST_QUERY)
    ends = [collapse_to_line(part, room) if isinstance(part, str) else part for part in last_column]
    console.print_table([[*row, end] for row, end in zip(rows, ends, strict=True)])


def _format_cell(result: TriggerResult) -> Styled:
    score, verdict = result.score, _VERDICTS[result.score.passed]
    words = [verdict.text, _format_tally(score)]
    if score.cached:
        words.append("cached" if score.cached == score.runs else f"({score.cached} cached)")
    if result.before and _format_tally(result.before) != _format_tally(score):
        words.append(f"(was {_format_tally(result.before)})")
    if result.change:
        words.append(result.change)
    return Styled(" ".join(words), verdict.style)


def _format_tally(score: Score) -> str:
    return f"in {len(score.errors)} of {score.runs}" if score.errors else f"{score.hits}/{score.runs}"


def _print_summary(console: Console, report: TriggerReport, chooser: Chooser) -> None:
    results = [result for result in report.results if result.chooser is chooser]
    verdicts = Counter(result.score.passed for result in results)
    line = f"{chooser.title}: {verdicts[True]} passed, {verdicts[False]} failed"
    if verdicts[None]:
        line += f", {verdicts[None]} without a result"
    if report.against:
        changes = Counter(result.change for result in results)
        line += f"; since {report.against}, {changes['gained']} gained and {changes['lost']} lost"
    console.print_result(line)
    if not chooser.is_agent:
        console.print_result(Styled("A model picked from the list of skills. No real agent was run.", "dim"))


def _plan_to_json(plan: TestPlan) -> dict[str, Any]:
    skills = [
        {
            "id": suite.skill.id,
            "path": suite.skill.shown,
            "queries": [
                {"query": case.query, "should_trigger": case.should_trigger, "rate": None, "passed": None}
                for case in suite.cases
            ],
        }
        for suite in plan.selection.suites
    ]
    return _summary_to_json(plan) | {"dry_run": True, "skills": skills}


def _report_to_json(plan: TestPlan, report: TriggerReport) -> dict[str, Any]:
    skills = [
        {"id": skill.id, "path": skill.shown, "queries": list(map(_result_to_json, results))}
        for skill, results in report.by_skill.items()
    ]
    steals = list(map(asdict, report.steals))
    return _summary_to_json(plan) | {"dry_run": False, "against": report.against, "skills": skills, "steals": steals}


def _summary_to_json(plan: TestPlan) -> dict[str, Any]:
    return {
        "choosers": [{"name": each.name, "kind": "agent" if each.is_agent else "model"} for each in plan.choosers],
        "runs": len(plan.runs_to_make),
        "cached": len(plan.cached),
        "untested": evaluating.untested_to_json(plan.selection.untested),
        "warnings": list(plan.warnings),
    }


def _result_to_json(result: TriggerResult) -> dict[str, Any]:
    return {
        "query": result.case.query,
        "should_trigger": result.case.should_trigger,
        "chooser": result.chooser.name,
        **_score_to_json(result.score),
        "before": _score_to_json(result.before) if result.before else None,
        "change": result.change,
    }


def _score_to_json(score: Score) -> dict[str, Any]:
    counts = {"runs": score.runs, "hits": score.hits, "errors": len(score.errors), "cached": score.cached}
    return add_error({"rate": score.rate, "passed": score.passed, **counts, "instead": score.instead}, score.errors)
