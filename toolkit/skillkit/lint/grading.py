"""How much each problem counts, after the policies' `rules` and the skills' ignores."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.findings import Severity
from skillkit.lint.registry import Problem
from skillkit.lint.rules import RULES, AnyRule
from skillkit.lint.subject import Context, Summary
from skillkit.project.policy import Grade, Policy, line_of
from skillkit.project.settings import SETTINGS_FILE


def validate_rule_names(context: Context) -> None:
    """A misspelt rule in a policy or in the settings is an error, like any other bad value there."""
    for policy in context.policies:
        for name in policy.rules:
            _require_rule(name, f"{policy.file}:{policy.line_of('rules', name)}")
    for skill, ignored in context.settings.ignore.items():
        for entry in ignored:
            _require_rule(
                entry.partition(":")[0], f"{SETTINGS_FILE}:{line_of(context.settings.nodes, 'ignore', skill)}"
            )


def _require_rule(name: str, where: str) -> None:
    if name not in RULES:
        hint = did_you_mean(name, RULES, "`skillkit check --explain all` lists the rules")
        raise SkillkitError(f"{where}: {name!r} is not a rule", hint, code=ErrorCode.INVALID_SETTINGS)


def grade(
    rule: AnyRule, problem: Problem, skill: Summary | None, context: Context
) -> tuple[Severity | None, Policy | None]:
    """A problem's severity, or None to drop it, and the policy that it answers to.

    What the standards ask for, or grade, is a floor that the project can't go below.
    """
    default = Grade(problem.severity or rule.severity)
    grades = {policy.standards is not None: policy for policy in context.policies if rule.name in policy.rules}
    standards, own = grades.get(True), grades.get(False)
    if standards:
        floor = Grade(standards.rules[rule.name])
    else:
        floor = default if problem.policy and problem.policy.standards else Grade.OFF
    wanted = Grade(own.rules[rule.name]) if own else floor if standards else default
    if skill and _is_ignored(rule.name, problem.path, skill, context):
        wanted = Grade.OFF
    result = max(floor, wanted, key=list(Grade).index)
    return (None if result is Grade.OFF else Severity(result)), problem.policy or standards


def _is_ignored(rule: str, path: str, skill: Summary, context: Context) -> bool:
    entries: list[Iterable[str]] = [skill.ignored]
    entries += [
        ignored
        for pattern, ignored in context.settings.ignore.items()
        if pattern == skill.name or fnmatchcase(skill.id, pattern)
    ]
    for name, _, files in (entry.partition(":") for group in entries for entry in group):
        if name == rule and fnmatchcase(path, files or "*"):
            return True
    return False
