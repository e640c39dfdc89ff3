"""`skillkit eval`, and what it prints."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import click

from skillkit.base import disk, paths
from skillkit.base.errors import UsageError
from skillkit.base.text import collapse_to_line, count
from skillkit.cli import evaluating, failures, options
from skillkit.cli.console import Console, Part, Styled
from skillkit.cli.evaluating import make_number_option, treat_signals_as_ctrl_c
from skillkit.cli.failures import add_error
from skillkit.cli.report import report as report_changes
from skillkit.cli.session import Session
from skillkit.evaluate.init import init_cases
from skillkit.evaluate.tasks import summary
from skillkit.evaluate.tasks.eval import EvalPlan, EvalRequest, plan_eval, run_eval
from skillkit.evaluate.tasks.grading import AssertionGrade
from skillkit.evaluate.tasks.results import CaseResult, Comparison, EvalReport, EvalVerdict, GradedRun, SkillResult
from skillkit.skill.cases import EVALS_FILE

_STYLES = {EvalVerdict.HELPS: "good", EvalVerdict.HURTS: "bad", EvalVerdict.UNCLEAR: "", None: "warn"}
_NARROWEST_TEXT = 30


@options.subcommand(
    "eval",
    "skillkit eval --init resize-components",
    "skillkit eval resize-components -a claude-code --judge qwen3 --endpoint http://localhost:11434/v1",
    "skillkit eval -a codex --allow-commands --against main --markdown summary.md",
)
@options.skills
@options.agents("Run this agent")
@click.option("--judge", metavar="MODEL", help="Have this model grade the assertions that are written as sentences.")
@evaluating.endpoint_option
@options.allow_http
@click.option("--allow-commands", is_flag=True, help="Let the agent and the cases' checks run shell commands.")
@click.option("--trust", is_flag=True, help="Allow commands even for an installed skill, or one outside the project.")
@make_number_option(
    "--runs",
    click.IntRange(1, 1000),
    3,
    "How many times to run each case with the skill. It is run as many times again for comparison.",
)
@make_number_option(
    "--threshold", click.FloatRange(0, 1), 0.5, "Fail if the pass rate with the skill is below this.", "RATE"
)
@click.option("--against", metavar="REF", help="Compare with the skill at a git ref, instead of with no skill.")
@click.option("--markdown", metavar="FILE", type=click.Path(), help="Also write a summary for a pull request.")
@evaluating.run_options(timeout=600, cases_file=EVALS_FILE)
def command(session: Session, init: bool, junit: str | None, markdown: str | None, **settings: Any) -> int:
    """Measure whether a skill improves an agent's work.

    It gives the agent each task in the skill's evals/evals.json, both with the skill and without it, and grades the
    work. It exits 1 if the pass rate is below the threshold or the skill clearly makes the work worse, and 3 if a run
    gives no result.
    """
    console, project = session.console, session.project
    request = EvalRequest(
        reports=[paths.resolve(project.resolve_typed_path(file)) for file in (junit, markdown) if file], **settings
    )
    if init:
        return report_changes(session, init_cases(project, request.skills, EVALS_FILE, dry_run=session.dry_run))
    if len(set(request.reports)) < len(request.reports):
        raise UsageError("--junit and --markdown name the same file", "give each report its own file")
    for option, file in (("--junit", junit), ("--markdown", markdown)):
        if file:
            disk.require_replaceable(project.resolve_typed_path(file), option)

    plan = plan_eval(project, request, dry_run=session.dry_run)
    _print_plan(console, plan, dry_run=session.dry_run)
    if session.dry_run:
        failures.print_errors(console, plan.errors)
        console.emit(add_error(_plan_to_json(plan, request), plan.errors))
        return failures.exit_code(plan.errors)

    with treat_signals_as_ctrl_c():
        report = run_eval(plan, request)
    # The files come first, because printing ends the command if a pipe such as `| head` closes.
    for file, content in ((junit, summary.format_junit(report)), (markdown, summary.format_markdown(report).encode())):
        if file:
            with disk.open_replacement(project.resolve_typed_path(file)) as stream:
                stream.write(content)
    for result in report.results:
        _print_result(console, result, report.threshold)
    failures.print_errors(console, plan.errors)
    for agent in plan.agents:
        errors = (error for result in report.results if result.agent == agent.name for error in result.errors)
        evaluating.print_first_errors(console, errors, agent.title)
    console.emit(add_error(_report_to_json(plan, request, report), report.errors))
    return max(failures.exit_code(report.errors), int(report.has_failures))


def _print_plan(console: Console, plan: EvalPlan, *, dry_run: bool) -> None:
    for warning in plan.warnings:
        console.warn(warning)
    cases = sum(len(suite.cases) for suite in plan.selection.suites)
    titles = ", ".join(agent.title for agent in plan.agents)
    work = f"{count(len(plan.runs_to_make), 'run')} for {count(cases, 'case')}, with {titles}"
    if plan.judge:
        work += f", and up to {count(plan.judgements, 'judgement')} with {plan.judge.model.title}"
    evaluating.announce_runs(console, work, len(plan.cached), plan.selection.untested, dry_run=dry_run)


def _print_result(console: Console, result: SkillResult, threshold: float) -> None:
    """Print the details of each case, then the table of pass rates and verdicts, and last any failure."""
    against = f", against {result.against}" if result.against else ""
    console.print_result(Styled(result.skill.id, "bold"), f" with {result.agent}{against}")
    *columns, _, _ = summary.list_columns(result)  # With the seconds and tokens, the table wouldn't fit 80 columns.
    for case in result.cases:
        _print_case(console, case, baseline_title=columns[1])
    rows: list[Sequence[Part]] = [[Styled(title, "dim") for title in ("  case", *columns)]]
    rows += (
        _format_row(collapse_to_line(str(each.case.id), _NARROWEST_TEXT), each.comparison) for each in result.cases
    )
    console.print_result()
    console.print_table([*rows, _format_row("all", result.total)])
    for unit, (with_skill, baseline) in summary.format_costs(result.total).items():
        console.print_result(
            f"  {unit.title()} for an average run: {with_skill} with the skill, {baseline} {columns[1]}"
        )
    console.print_result(f"  Transcripts and outputs are in {result.folder}")
    if failure := result.total.explain_failure(threshold):
        console.print_result("  ", Styled("FAIL", "bad"), f": {failure}")
    console.print_result()


def _format_row(name: str, comparison: Comparison) -> list[Part]:
    *numbers, verdict, _, _ = summary.format_cells(comparison)
    return [f"  {name}", *numbers, Styled(verdict, _STYLES[comparison.verdict])]


def _print_case(console: Console, result: CaseResult, baseline_title: str) -> None:
    """Print how often each check and statement passed, with the evidence for its first failure with the skill."""
    room = max(console.width - _NARROWEST_TEXT, _NARROWEST_TEXT)
    console.print_result()
    console.print_result(f"  case {result.case.id}: {collapse_to_line(result.case.prompt, room)}")
    rows: list[list[Part]] = [[Styled("    with", "dim"), Styled(baseline_title, "dim"), ""]]
    for assertion in result.assertions:
        text = collapse_to_line(assertion.text, room) + (f" ({assertion.remark})" if assertion.remark else "")
        rows.append([f"    {_format_tally(assertion.with_skill)}", _format_tally(assertion.baseline), text])
        if failed := next((grade for grade in assertion.with_skill if grade.passed is False), None):
            rows.append(["", "", Styled(collapse_to_line(f"-> {failed.evidence}", room), "note")])
    for unit, (with_skill, baseline) in summary.format_costs(result.comparison).items():
        rows.append([Styled(cell, "dim") for cell in (f"    {with_skill}", baseline, f"{unit} for an average run")])
    console.print_table(rows)
    if loading := summary.describe_loading(result.comparison):
        console.print_result("    ", Styled(loading, "warn"))
    # Name a run to look at. The runs of the skill's earlier versions are kept too, in folders with similar names.
    worst = result.comparison.with_skill.worst_run
    if worst and worst.folder.exists():
        console.print_result(
            Styled(f"    worst run with the skill: {worst.folder.parent.name}/{worst.folder.name}", "dim")
        )


def _format_tally(grades: Sequence[AssertionGrade]) -> str:
    graded = [grade.passed for grade in grades if grade.passed is not None]
    return f"{sum(graded)}/{len(graded)}" if graded else "-"


def _summary_to_json(plan: EvalPlan, request: EvalRequest) -> dict[str, Any]:
    return {
        "agents": [agent.name for agent in plan.agents],
        "judge": request.judge,
        "against": request.against,
        "threshold": request.threshold,
        "runs": len(plan.runs_to_make),
        "cached": len(plan.cached),
        "untested": evaluating.untested_to_json(plan.selection.untested),
        "warnings": list(plan.warnings),
    }


def _plan_to_json(plan: EvalPlan, request: EvalRequest) -> dict[str, Any]:
    skills = [
        {
            "id": suite.skill.id,
            "path": suite.skill.shown,
            "cases": [
                {"id": task.case.id, "agent": agent.name, "prompt": task.case.prompt, "with": None, "without": None}
                for agent in plan.agents
                for task in suite.cases
            ],
        }
        for suite in plan.selection.suites
    ]
    return _summary_to_json(plan, request) | {"dry_run": True, "skills": skills}


def _report_to_json(plan: EvalPlan, request: EvalRequest, report: EvalReport) -> dict[str, Any]:
    skills = []
    for skill, group in groupby(report.results, lambda result: result.skill):
        results = list(group)
        totals = [
            {
                "agent": result.agent,
                **_comparison_to_json(result.total),
                "failure": result.total.explain_failure(report.threshold),
            }
            for result in results
        ]
        cases = [_case_to_json(case, result.agent) for result in results for case in result.cases]
        skills.append(
            {"id": skill.id, "path": skill.shown, "folder": str(results[0].folder), "totals": totals, "cases": cases}
        )
    return _summary_to_json(plan, request) | {"dry_run": False, "skills": skills}


def _case_to_json(result: CaseResult, agent: str) -> dict[str, Any]:
    comparison = result.comparison
    arms = {"with": comparison.with_skill, "without": comparison.baseline}
    return {
        "id": result.case.id,
        "agent": agent,
        "prompt": result.case.prompt,
        **_comparison_to_json(comparison),
        "assertions": [{"text": each.text, "remark": each.remark} for each in result.assertions],
        "runs": [_run_to_json(run, name) for name, arm in arms.items() for run in arm.runs],
    }


def _comparison_to_json(comparison: Comparison) -> dict[str, Any]:
    with_skill, baseline = comparison.with_skill, comparison.baseline
    document = {
        "with": with_skill.rate,
        "without": baseline.rate,
        "difference": comparison.difference,
        "interval": comparison.interval and [round(bound, 4) for bound in comparison.interval],
        "verdict": comparison.verdict,
        "seconds": {"with": with_skill.seconds, "without": baseline.seconds},
        "tokens": {"with": with_skill.tokens, "without": baseline.tokens},
        "never_loaded": with_skill.never_loaded,
    }
    return add_error(document, comparison.errors)


def _run_to_json(run: GradedRun, arm: str) -> dict[str, Any]:
    document = {
        "arm": arm,
        "folder": str(run.folder) if run.folder.exists() else None,
        "cached": run.is_cached,
        "loaded": run.work.has_loaded_skill if run.work else None,
        "grades": [grade._asdict() for grade in run.grades],
    }
    return add_error(document, [run.error])
