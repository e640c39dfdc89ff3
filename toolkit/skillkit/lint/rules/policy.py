"""Rules that a policy turns on."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from skillkit.base.findings import Severity
from skillkit.base.text import join_truncated, line_at
from skillkit.base.yamltree import Items, unwrap
from skillkit.lint.registry import Group, Problem, project_rule, rule
from skillkit.lint.subject import Context, Subject, Summary
from skillkit.project.policy import Grade, Policy
from skillkit.skill.markdown import plain_title


def _policies(skill: Subject) -> Sequence[Policy]:
    """With unreadable frontmatter, every key would be reported as missing."""
    return skill.context.policies if skill.document.front else ()


@rule("policy-require", Group.POLICY, Severity.ERROR)
def has_required_keys(skill: Subject) -> Iterator[Problem]:
    """Every key in the policy's `require` must have a value."""
    for policy in _policies(skill):
        for key in policy.require:
            if not unwrap(skill.document.node(key)):
                yield Problem(
                    skill.document.line_of(key), f"{key} is required", "add it to the frontmatter", policy=policy
                )


@rule("policy-license", Group.POLICY, Severity.ERROR)
def licence_is_allowed(skill: Subject) -> Iterator[Problem]:
    """A skill's `license` must be one of the policy's `licenses`. To make own skills have one, `require` it."""
    licence = skill.document.value("license")
    for policy in _policies(skill):
        if licence and not policy.allows_license(licence):
            hint = f"use one of {join_truncated(policy.licenses or ())}"
            yield Problem(
                skill.document.line_of("license"), f"the license {licence} is not allowed", hint, policy=policy
            )


@rule("policy-category", Group.POLICY, Severity.ERROR)
def category_is_allowed(skill: Subject) -> Iterator[Problem]:
    """A skill's category must match one of the policy's `categories`."""
    for policy in skill.context.policies:
        if not policy.allows_category(skill.category):
            message = f"the category {skill.category} is not allowed" if skill.category else "a category is required"
            yield Problem(
                1, message, f"use `skillkit mv` to put it in {join_truncated(policy.categories or ())}", policy=policy
            )


@rule("policy-pattern", Group.POLICY, Severity.ERROR)
def values_match_patterns(skill: Subject) -> Iterator[Problem]:
    """Where a key in the policy's `patterns` has a value, the regular expression must be found in it."""
    for policy in _policies(skill):
        for key, pattern in policy.patterns.items():
            node = skill.document.node(key)
            for value in map(unwrap, node.items if isinstance(node, Items) else [node]):
                if value and not (isinstance(value, str) and re.search(pattern, value)):
                    message = f"{key} is {str(value)[:80]!r}, which doesn't match {pattern}"
                    yield Problem(skill.document.line_of(key), message, "change the value", policy=policy)


@rule("policy-section", Group.POLICY, Severity.ERROR)
def has_required_sections(skill: Subject) -> Iterator[Problem]:
    """The body must have a heading, of any level and letter case, for each of the policy's `sections`."""
    for policy in _policies(skill):
        for title in policy.sections:
            if plain_title(title) not in (plain_title(section.title) for section in skill.body.sections):
                line = line_at(skill.document.text, skill.document.body_start - 1)
                hint = f"add a section headed `## {title}`"
                yield Problem(line, f"the section {title!r} is required", hint, policy=policy)


@project_rule("policy-loosened", Group.POLICY, Severity.WARNING)
def settings_only_tighten(skills: Sequence[Summary], context: Context) -> Iterator[Problem]:
    """A project's own policy can't loosen its standards. The attempt has no effect, and is reported."""
    if len(context.policies) < 2:
        return
    standards, own = context.policies
    for keys, what in _loosenings(standards, own):
        message, hint = f"{what} has no effect: it would loosen the standards", "remove it, or change the standards"
        yield Problem(own.line_of(*keys), message, hint, own.file, policy=standards)


def _loosenings(standards: Policy, own: Policy) -> Iterator[tuple[tuple[str, ...], str]]:
    order = list(Grade)
    for name, grade in own.rules.items():
        floor = standards.rules.get(name, Grade.ERROR if name.startswith("policy-") else Grade.OFF)
        if order.index(Grade(grade)) < order.index(Grade(floor)):
            yield ("rules", name), f"{name}: {grade}"
    for key, limit in own.budget.items():
        if limit > standards.budget.get(key, limit):
            yield ("budget", key), f"{key}: {limit}"
    for key in ("licenses", "categories", "sources", "signers"):
        allowed = getattr(standards, key)
        for value in (getattr(own, key) or ()) if allowed else ():
            if not any(value == pattern or fnmatchcase(value, pattern) for pattern in allowed):
                yield (key,), f"{value[:60]} in {key}"
