"""`skillkit check`, with or without `--fix`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base import disk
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
    from skillkit.transaction.apply import apply, locked
    from skillkit.transaction.plan import Plan

    with locked(project, dry_run=dry_run) as current:
        report = _check(current, words, targets, fix=True)
        if report.repairs and not dry_run:
            for repair in report.repairs:
                _write(repair)
            apply(current, Plan())  # Copies follow the skills.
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


def _write(repair: Repair) -> None:
    """Each fix stands alone and lands by rename, so none needs a transaction."""
    folder = repair.skill.folder
    gone, new = repair.before.keys() - repair.after.keys(), repair.after.keys() - repair.before.keys()
    for old_name, new_name in zip(gone, new, strict=True):
        os.rename(folder / old_name, folder / new_name)
    for path, file in repair.after.items():
        if repair.before.get(path) != file:
            disk.replace_file(folder / path, file)
