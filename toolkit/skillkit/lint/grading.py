"""Deciding a problem's severity, from the policies' `rules` and from what skills and projects ignore."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.lint.rule_decorators import AnyRule, Problem
from skillkit.lint.subject import Context, SkillSummary
from skillkit.project.policy import Policy, RuleGrade, find_key_line
from skillkit.project.settings import SETTINGS_FILE


def validate_rule_names(context: Context) -> None:
    """Raise if a policy or the settings name a rule that doesn't exist."""
    for policy in context.policies:
        for name in policy.rules:
            _require_rule(name, f"{policy.file}:{policy.find_line('rules', name)}")
    for skill, ignored in context.settings.ignore.items():
        for entry in ignored:
            _require_rule(
                entry.partition(":")[0], f"{SETTINGS_FILE}:{find_key_line(context.settings.nodes, 'ignore', skill)}"
            )


def _require_rule(name: str, where: str) -> None:
    from skillkit.lint.rules.all_rules import RULES

    if name not in RULES:
        hint = did_you_mean(name, RULES, Hint(Command("check", "--explain", "all"), " lists the rules"))
        raise SkillkitError(f"{where}: {name!r} is not a rule", hint, code=ErrorCode.INVALID_SETTINGS)


def grade_problem(
    rule: AnyRule, problem: Problem, skill: SkillSummary | None, context: Context
) -> tuple[Severity | None, Policy | None]:
    """Return a problem's severity, and the policy to name in the finding.

    The severity is None if the problem is not reported. The policy is the one that was broken. If none was, it is the
    policy above the project's own that set the severity, if there is one.

    A project can't lower a severity or drop a requirement that comes from its standards or an enclosing project. A
    policy's `rank` says how much authority it has, and the strictest grade of all that apply wins.
    """
    default = RuleGrade(problem.severity or rule.severity)
    policies_naming_rule = sorted(
        (each for each in context.policies if rule.name in each.rules), key=lambda each: each.rank
    )
    # Only a policy's `exempt` can allow what it denies. Otherwise a skill could exempt itself.
    can_be_ignored = rule.name != "policy-deny"
    ignored_at = _find_ignoring_level(rule.name, problem.path, skill, context) if skill and can_be_ignored else None
    # A project's ignore overrides its own policy and those of nested projects, but not its standards.
    overridden_rank = (ignored_at or 0, False)
    binding = [policy for policy in policies_naming_rule if policy.rank > overridden_rank]

    grades = [RuleGrade(policy.rules[rule.name]) for policy in binding]
    # A requirement keeps its default severity unless a policy with at least as much authority changes it.
    broken = problem.policy
    if broken and broken.rank > overridden_rank and all(policy.rank < broken.rank for policy in policies_naming_rule):
        grades.append(default)
    if ignored_at is None:
        grades.append(RuleGrade(policies_naming_rule[0].rules[rule.name]) if policies_naming_rule else default)

    result = max(grades, key=list(RuleGrade).index, default=RuleGrade.OFF)
    strictest = next((policy for policy in binding if policy.rules[rule.name] == result), None)
    return (None if result is RuleGrade.OFF else Severity(result)), broken or strictest


def _find_ignoring_level(rule: str, path: str, skill: SkillSummary, context: Context) -> int | None:
    """Return the `Policy.level` of the outermost project that ignores a problem, or None if no project does.

    The skill's own project is level 0, and the skill's own ignores count at that level too.
    """
    for level, settings in reversed(list(enumerate([context.settings, *context.outer_settings]))):
        for pattern, entries in settings.ignore.items():
            if (pattern == skill.name or fnmatchcase(skill.id, pattern)) and _is_ignored(rule, path, entries):
                return level
    return 0 if _is_ignored(rule, path, skill.ignored) else None


def _is_ignored(rule: str, path: str, entries: Iterable[str]) -> bool:
    """Return whether one of the ignore entries, each written `RULE` or `RULE:FILES`, covers this rule and file."""
    for entry in entries:
        name, _, files = entry.partition(":")
        if name == rule and fnmatchcase(path, files or "*"):
            return True
    return False
