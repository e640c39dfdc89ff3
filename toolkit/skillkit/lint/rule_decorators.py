"""The decorators that declare rules. A rule is a small function, and its docstring is its documentation."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from skillkit.base.findings import Severity
from skillkit.base.frozen import frozen
from skillkit.base.tree import Tree
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.project.policy import Policy
from skillkit.skill.document import SKILL_MD


class RuleGroup(enum.StrEnum):
    FORMAT = "Format"
    YAML = "YAML that agents read differently"
    RESOURCES = "Resources"
    DISCOVERY = "Discoverability"
    SIZE = "Size"
    SAFETY = "Safety"
    TARGETS = "Targets"
    POLICY = "Policy"


@frozen
class Problem:
    """Something that a rule found. The engine grades it and turns it into a `Finding`.

    `fix` returns the skill's repaired files, `severity` replaces the rule's own, and `policy` is the policy that was
    broken. A project rule sets `skill`, or else gives a `path` that is relative to the project's root.
    """

    line: int
    message: str
    hint: str
    path: str = SKILL_MD
    fix: Callable[[], Tree] | None = None
    severity: Severity | None = None
    policy: Policy | None = None
    skill: SkillSummary | None = None


SkillCheck = Callable[[Subject], Iterable[Problem]]
ProjectCheck = Callable[[Sequence[SkillSummary], Context], Iterable[Problem]]
Check = TypeVar("Check", SkillCheck, ProjectCheck)


@frozen
class Rule(Generic[Check]):
    name: str
    group: RuleGroup
    severity: Severity
    check: Check
    fixes: bool = False

    @property
    def explanation(self) -> str:
        return " ".join((self.check.__doc__ or "").split())


AnyRule = Rule[SkillCheck] | Rule[ProjectCheck]

# These hold only the rules whose modules have been imported. To go through every rule, use `all_rules`.
SKILL_RULES: dict[str, Rule[SkillCheck]] = {}
PROJECT_RULES: dict[str, Rule[ProjectCheck]] = {}


def list_in_order(registered: Mapping[str, Rule[Check]]) -> list[Rule[Check]]:
    """Return the rules sorted by module, and then in the order of their definitions.

    The order of imports then doesn't matter.
    """
    return sorted(registered.values(), key=lambda each: each.check.__module__)


def rule(name: str, group: RuleGroup, severity: Severity, *, fixes: bool = False) -> Callable[[SkillCheck], SkillCheck]:
    """Register a rule that looks at one skill. `fixes` says that some of its problems come with a fix."""

    def register(check: SkillCheck) -> SkillCheck:
        SKILL_RULES[name] = Rule(name, group, severity, check, fixes)
        return check

    return register


def project_rule(name: str, group: RuleGroup, severity: Severity) -> Callable[[ProjectCheck], ProjectCheck]:
    """Register a rule that compares all the skills of a project, or looks at its settings."""

    def register(check: ProjectCheck) -> ProjectCheck:
        PROJECT_RULES[name] = Rule(name, group, severity, check)
        return check

    return register
