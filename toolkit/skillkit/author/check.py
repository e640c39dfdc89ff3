"""`skillkit check`, with or without `--fix`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import LimitError, UsageError, did_you_mean
from skillkit.base.findings import Finding
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.lint import engine
from skillkit.lint.checker import Checker
from skillkit.lint.rules.targets import TARGETS
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill


@dataclass(frozen=True, slots=True)
class Repair:
    skill: LocalSkill
    rules: Sequence[str]
    before: Tree
    after: Tree


@dataclass(frozen=True, slots=True)
class Report:
    """`findings` are those that remain after the `repairs`."""

    checked: int
    findings: Sequence[Finding]
    repairs: Sequence[Repair] = ()


def check(project: Project, words: Sequence[str] = (), targets: Sequence[str] = ()) -> Report:
    return _check(project, words, targets, fix=False)


def fix(project: Project, words: Sequence[str] = (), targets: Sequence[str] = (), *, dry_run: bool = False) -> Report:
    from skillkit.author.fix import apply_repairs
    from skillkit.transaction.apply import locked

    with locked(project, dry_run=dry_run) as current:
        report = _check(current, words, targets, fix=True)
        apply_repairs(current, report.repairs, dry_run=dry_run)
    return report


def _check(project: Project, words: Sequence[str], targets: Sequence[str], *, fix: bool) -> Report:
    for target in targets:
        if target not in TARGETS:
            raise UsageError(f"{target!r} is not a target", did_you_mean(target, TARGETS, f"use {', '.join(TARGETS)}"))
    skills = select(project, words)
    checker, repairs = Checker(project, skills, targets), []
    for skill in track(skills, "Checking"):
        try:
            contents = skill.read()
        except LimitError as error:
            checker.too_large(skill, error)
            continue
        if fix and not checker.is_as_installed(skill, contents):
            tree, rules = engine.fixed(checker.subject(skill, contents))
            repairs += [Repair(skill, rules, contents.tree, tree)] if rules else []
            contents = replace(contents, tree=tree)
        checker.check(skill, contents)
    return Report(len(skills), checker.finish(), repairs)
