"""Every rule. `install` runs only a few, and imports just their modules in order to start quickly."""

from skillkit.lint.rule_decorators import PROJECT_RULES, SKILL_RULES, AnyRule, RuleGroup, list_in_order
from skillkit.lint.rules import (  # noqa: F401 - importing a module registers its rules.
    cases,
    discovery,
    fields,
    files,
    links,
    policy,
    reading,
    safety,
    size,
    succession,
    targets,
    unused,
    values,
)

ALL_SKILL_RULES = list_in_order(SKILL_RULES)
ALL_PROJECT_RULES = list_in_order(PROJECT_RULES)
SAFETY_RULES = tuple(rule for rule in ALL_SKILL_RULES if rule.group is RuleGroup.SAFETY)
# The policy's limits on what may be installed.
ADMISSION_RULES = tuple(
    SKILL_RULES[name] for name in ("policy-license", "policy-source", "policy-signer", "policy-deny")
)
INSTALLED_RULES = (*SAFETY_RULES, *ADMISSION_RULES)

_ALL: list[AnyRule] = [*ALL_SKILL_RULES, *ALL_PROJECT_RULES]
# By name, and sorted by group.
RULES = {rule.name: rule for rule in sorted(_ALL, key=lambda rule: (list(RuleGroup).index(rule.group), rule.name))}
