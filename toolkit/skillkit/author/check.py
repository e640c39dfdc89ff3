"""`skillkit check`, with or without `--fix`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkit.base.errors import LimitError, UsageError, did_you_mean
from skillkit.base.findings import Finding
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.lint import engine
from skillkit.lint.checker import Checker
from skillkit.lint.rules.targets import TARGETS
from skillkit.project.coverage import Coverage, Group, cover
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill


@dataclass(frozen=True, slots=True)
class Repair:
    skill: LocalSkill
    rules: Sequence[str]
    before: Tree
    after: Tree


@dataclass(frozen=True, slots=True)
class Report:
    """`findings` are those that remain after the `repairs`. `folders` and `skipped` are as in `Coverage`."""

    checked: int
    findings: Sequence[Finding]
    repairs: Sequence[Repair] = ()
    folders: Sequence[str] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)


def check(project: Project, words: Sequence[str] = (), targets: Sequence[str] = ()) -> Report:
    """Check each skill under the policy and the lock of the project that owns it."""
    _require_known(targets)
    coverage = cover(project, words)
    return _combined(coverage, [_check_group(group, targets, fix=False) for group in coverage.groups])


def fix(project: Project, words: Sequence[str] = (), targets: Sequence[str] = (), *, dry_run: bool = False) -> Report:
    """Like `check`, and each project's repairs are written in a transaction of its own."""
    from skillkit.author.fix import apply_repairs
    from skillkit.transaction.apply import locked

    _require_known(targets)
    coverage, reports = cover(project, words), []
    for group in coverage.groups:
        with locked(Project(group.project.root, project.cwd), dry_run=dry_run) as current:
            report = _check_group(replace(group, project=group.project.reopened()), targets, fix=True)
            apply_repairs(current, report.repairs, dry_run=dry_run)
        reports.append(report)
    return _combined(coverage, reports)


def _require_known(targets: Sequence[str]) -> None:
    for target in targets:
        if target not in TARGETS:
            raise UsageError(f"{target!r} is not a target", did_you_mean(target, TARGETS, f"use {', '.join(TARGETS)}"))


def _check_group(group: Group, targets: Sequence[str], *, fix: bool) -> Report:
    checker, repairs = Checker(group.project, group.skills, targets, group.all_skills), []
    for skill in track(group.skills, "Checking"):
        try:
            contents = skill.read()
        except LimitError as error:
            checker.too_large(skill, error)
            continue
        if fix and not checker.is_as_installed(skill, contents):
            tree, rules = engine.fixed(checker.subject(skill, contents))
            if rules:
                repairs.append(Repair(skill, rules, contents.tree, tree))
            contents = replace(contents, tree=tree)
        checker.check(skill, contents)
    return Report(len(group.skills), checker.finish(), repairs)


def _combined(coverage: Coverage, reports: Sequence[Report]) -> Report:
    return Report(
        checked=sum(report.checked for report in reports),
        findings=sorted((finding for report in reports for finding in report.findings), key=lambda each: each.path),
        repairs=[repair for report in reports for repair in report.repairs],
        folders=coverage.folders,
        skipped=coverage.skipped,
    )
