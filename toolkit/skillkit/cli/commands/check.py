"""`skillkit check`."""

import json
import textwrap
from collections import Counter
from dataclasses import replace

import click

from skillkit.author import check
from skillkit.base.diff import Diff, make_diff
from skillkit.base.errors import UsageError, did_you_mean
from skillkit.base.findings import Severity
from skillkit.base.text import count, join_truncated
from skillkit.cli import complete, findings, options
from skillkit.cli.console import DRY_RUN_NOTE, Console, Styled
from skillkit.cli.failures import add_error, exit_code, print_errors
from skillkit.cli.session import Session
from skillkit.cli.wildcards import expand_all
from skillkit.lint.rules.all_rules import RULES
from skillkit.lint.rules.targets import TARGETS
from skillkit.project.coverage import find_skills_with_deletions
from skillkit.project.project import Project

_MOST_FOLDERS_SHOWN = 10


@options.subcommand(
    "check",
    "skillkit check --fix",
    "skillkit check resize-components --target claude-upload",
    "skillkit check --strict --format github",
)
@click.argument("skills", metavar="[PATH|SKILL]...", nargs=-1, shell_complete=complete.skills)
@click.option("--fix", is_flag=True, help="Repair the mistakes that have only one possible fix.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    shell_complete=lambda context, option, typed: [target for target in TARGETS if target.startswith(typed)],
    help="Also check the limits of this target: claude-upload, openai-upload or an agent's name.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github", "sarif"]),
    default="text",
    help="The format of the output.",
)
@click.option("--deleted", is_flag=True, help="Also check the skills that have lost a file since the last commit.")
@click.option("--explain", metavar="RULE", help="Say what a rule is for; `all` gives every rule.")
@options.dry_run
def command(
    session: Session,
    skills: tuple[str, ...],
    fix: bool,
    strict: bool,
    targets: tuple[str, ...],
    style: str,
    deleted: bool,
    explain: str | None,
) -> int:
    """Find what is wrong with skills, and fix what can be.

    With no argument, it checks every folder that an agent reads, the skills/ folder, and nested projects. Given the
    path of a file, it checks the skill that holds the file. It changes nothing without --fix. Also called `lint` and
    `validate`.
    """
    console = session.console
    if explain:
        return _explain(console, explain)
    project = session.project
    skills = expand_all(project, skills)
    if deleted and skills:  # With no argument, all skills are checked anyway.
        skills += tuple(map(str, find_skills_with_deletions(project)))
    if fix:
        from skillkit.author.fix import fix as check_and_fix

        report = check_and_fix(project, skills, targets, dry_run=session.dry_run)
    else:
        report = check.check(project, skills, targets)
    diffs = [
        make_diff(each.before, each.after, each.skill.shown) if session.dry_run else Diff() for each in report.repairs
    ]
    for repair, diff in zip(report.repairs, diffs, strict=True):
        rules = ", ".join(rule if times == 1 else f"{rule} ({times})" for rule, times in Counter(repair.rules).items())
        console.tell(Styled("would fix" if session.dry_run else "fixed", "good"), f" {repair.skill.id}: {rules}")
        console.print_diff(diff.lines, to_stderr=style in ("github", "sarif"))
    if not console.json:
        _print_findings(console, project, report, style)
        _print_summary(console, report)
        if session.dry_run and report.repairs:
            console.print_note(DRY_RUN_NOTE)
    print_errors(console, report.errors)
    if console.json:
        fixed = [
            {"id": repair.skill.id, "rules": repair.rules, "diff": diff.text or None}
            for repair, diff in zip(report.repairs, diffs, strict=True)
        ]
        skipped = [{"path": path, "reason": f"it {why}"} for path, why in report.skipped.items()]
        coverage = {"checked": report.checked, "folders": report.folders, "skipped": skipped, "notes": report.notes}
        document = {**coverage, "findings": findings.to_json(report.findings), "fixed": fixed}
        console.emit(add_error(document, report.errors))
    has_failed = any(strict or finding.severity is Severity.ERROR for finding in report.findings)
    return exit_code(report.errors) or int(has_failed)


def _print_findings(console: Console, project: Project, report: check.CheckReport, style: str) -> None:
    if style not in ("github", "sarif"):
        for line in findings.format_lines(console, report.findings):
            console.print_result(*line)
        return
    in_repository = [replace(each, path=project.from_repository_root(each.path)) for each in report.findings]
    if style == "sarif":
        console.print_result(json.dumps(findings.to_sarif(in_repository), indent=2))
    else:
        for finding in in_repository:
            console.print_result(findings.format_annotation(finding))


def _print_summary(console: Console, report: check.CheckReport) -> None:
    for path, why in report.skipped.items():
        console.print_note(f"{path} {why}, so it was not searched for skills")
    for note in report.notes:
        console.print_note(note)
    if report.folders:
        console.tell(f"looked for skills in {join_truncated(report.folders, _MOST_FOLDERS_SHOWN)}")
    fixable = sum(finding.fixable for finding in report.findings)
    offer = f"; --fix repairs {fixable}" if fixable else ""
    failures = f", but {count(len(report.errors), 'failure')}" if report.errors else ""
    console.tell(f"checked {count(report.checked, 'skill')}: {findings.tally(report.findings)}{failures}{offer}")


def _explain(console: Console, name: str) -> int:
    if name != "all" and name not in RULES:
        raise UsageError(f"{name!r} is not a rule", did_you_mean(name, RULES, "`--explain all` lists them"))
    rules = [rule for rule in RULES.values() if name in ("all", rule.name)]
    for rule in rules:
        offer = ", --fix repairs it" if rule.fixes else ""
        console.print_result(Styled(rule.name, "bold"), f" ({rule.severity}{offer})")
        console.print_result(
            textwrap.fill(rule.explanation, min(console.width, 100), initial_indent="  ", subsequent_indent="  ")
        )
    described = [
        {"rule": rule.name, "severity": rule.severity, "fixable": rule.fixes, "explanation": rule.explanation}
        for rule in rules
    ]
    console.emit({"rules": described})
    return 0
