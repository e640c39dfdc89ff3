"""`skillkit check`. This module also works out the repairs for `--fix`, and `fix.py` writes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from skillkit.author.unlisted_skills import find_edited_copies_of, find_installs_for_other_agents
from skillkit.base.errors import LimitError, SkillkitError, UsageError, did_you_mean, from_os_error
from skillkit.base.findings import Finding
from skillkit.base.limits import MIB
from skillkit.base.spool import Spool
from skillkit.base.tree import Tree
from skillkit.base.workers import map_batches_on_all_cores
from skillkit.lint import engine
from skillkit.lint.checker import Checker, CheckVerdict, report_too_large
from skillkit.lint.rules.targets import TARGETS
from skillkit.project.coverage import Coverage, ProjectSkills, find_skills_to_check
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.contents import Contents


@dataclass(frozen=True, slots=True)
class Repair:
    """One skill's files before and after its fixes, and the name of the rule behind each fix."""

    skill: LocalSkill
    rules: Sequence[str]
    before: Tree
    after: Tree


@dataclass(frozen=True, slots=True)
class CheckReport:
    """The result of a check.

    `findings` are the problems that remain after the `repairs`. `folders` were searched for skills, and `skipped` ones
    were not. `errors` say what couldn't be read or written; the other skills are still checked. `notes` name the
    files that a rule had to skip.
    """

    checked: int
    findings: Sequence[Finding]
    repairs: Sequence[Repair] = ()
    folders: Sequence[str] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)
    errors: Sequence[SkillkitError] = ()
    notes: Sequence[str] = ()


class _SkillResult(NamedTuple):
    verdict: CheckVerdict
    repair: Repair | None = None
    error: SkillkitError | None = None


def check(project: Project, words: Sequence[str] = (), targets: Sequence[str] = ()) -> CheckReport:
    """Check each skill under the policy and the lock of the project that owns it."""
    require_known_targets(targets)
    coverage = find_skills_to_check(project, words)
    return combine_reports(coverage, [check_group(group, targets, fix=False) for group in coverage.groups])


def require_known_targets(targets: Sequence[str]) -> None:
    for target in targets:
        if target not in TARGETS:
            raise UsageError(
                f"{target!r} is not a value that --target takes",
                did_you_mean(target, TARGETS, f"use {', '.join(TARGETS)}"),
            )


def check_group(group: ProjectSkills, targets: Sequence[str], *, fix: bool) -> CheckReport:
    """Check the skills of one project. With `fix`, also work out their repairs, without writing them."""
    checker = Checker(group.project, group.skills, targets, group.all_skills)
    copies = find_edited_copies_of(group)
    installs = find_installs_for_other_agents(group, checker.other_installs.by_folder)
    skills = [*group.skills, *copies, *installs]
    check_one = partial(_check_skill, checker, copies, installs, fix=fix)

    def check_batch(batch: Sequence[LocalSkill]) -> list[_SkillResult]:
        contents = list(map(_read_skill, batch))
        return list(map(check_one, batch, contents))

    results = map_batches_on_all_cores(check_batch, skills, "Checking")
    for skill, result in zip(skills, results, strict=True):
        checker.record(skill, result.verdict)
    repairs = [result.repair for result in results if result.repair]
    errors = [result.error for result in results if result.error]
    notes = [note for result in results for note in result.verdict.notes]
    checked = len(skills) - len(errors)
    if any(policy.limits_installs for policy in group.project.policies):
        # If another installer's record can't be read, the skills that it installed would pass for the project's own.
        errors += checker.other_installs.unreadable
    findings = checker.finish({repair.skill.shown: repair.after for repair in repairs})
    return CheckReport(checked, findings, repairs, errors=errors, notes=notes)


def _read_skill(skill: LocalSkill) -> Contents | LimitError | PermissionError:
    """Return the skill's files, or the error that kept them from being read."""
    try:
        return skill.read(Spool(MIB))  # A whole batch of skills is in memory at once.
    except (LimitError, PermissionError) as error:
        return error


def _check_skill(
    checker: Checker,
    copies: Sequence[LocalSkill],
    installs: Sequence[LocalSkill],
    skill: LocalSkill,
    contents: Contents | LimitError | PermissionError,
    *,
    fix: bool,
) -> _SkillResult:
    if isinstance(contents, LimitError):
        return _SkillResult(report_too_large(skill, contents))
    if isinstance(contents, PermissionError):
        return _SkillResult(CheckVerdict(), error=from_os_error(contents))
    if skill in copies:
        return _SkillResult(checker.examine_copy(skill, contents))
    if skill in installs:
        return _SkillResult(checker.examine_admission(skill, contents))
    repair = None
    if fix and not checker.is_as_installed(skill, contents):
        tree, rules = engine.apply_fixes(checker.make_subject(skill, contents))
        if rules:
            repair = Repair(skill, rules, contents.tree, tree)
        contents = replace(contents, tree=tree)
    return _SkillResult(checker.examine(skill, checker.make_subject(skill, contents)), repair)


def combine_reports(coverage: Coverage, reports: Sequence[CheckReport]) -> CheckReport:
    """Join the reports of several projects into one."""
    return CheckReport(
        checked=sum(report.checked for report in reports),
        findings=sorted((finding for report in reports for finding in report.findings), key=lambda each: each.path),
        repairs=[repair for report in reports for repair in report.repairs],
        folders=coverage.folders,
        skipped=coverage.skipped,
        errors=[error for report in reports for error in report.errors],
        notes=[note for report in reports for note in report.notes],
    )
