"""The JSON Schema of a SKILL.md's frontmatter, with which an editor completes keys and marks mistakes."""

import re
from collections.abc import Sequence
from typing import Any

from skillkit.lint.grading import grade_problem
from skillkit.lint.rule_decorators import Problem
from skillkit.lint.rules.all_rules import RULES
from skillkit.lint.rules.fields import COMPATIBILITY_CHARS, VENDOR_KEYS
from skillkit.lint.rules.values import JSON_TYPES, VENDOR_TYPES
from skillkit.lint.subject import Context
from skillkit.project.policy import Policy
from skillkit.skill import ids
from skillkit.skill.document import DESCRIPTION_CHARS
from skillkit.skill.licence import POINTS_TO_A_FILE

Schema = dict[str, Any]

_METADATA_KEYS = {
    "version": "The skill's version, in quotes.",
    "requires-skills": "The names of the skills that this one needs, separated by spaces.",
    "deprecated": "Why the skill should no longer be used.",
    "replaced-by": "The name of the skill that replaces this deprecated one.",
    "renamed-from": "The skill's earlier names, oldest first and separated by spaces.",
    "skillkit-ignore": "The rules that `skillkit check` skips for this skill, each as RULE or RULE:FILE.",
}


def build_frontmatter_schema(context: Context) -> Schema:
    """Return the schema of the standard's keys and the agents' own, with what the project's policies require.

    Unknown keys are allowed, since agents ignore them. It is a draft-07 schema, which the most editors understand.
    """
    properties = _describe_standard_keys()
    for key in sorted(VENDOR_KEYS - properties.keys()):
        types = [JSON_TYPES[each] for each in VENDOR_TYPES.get(key, ())]
        properties[key] = {"description": "Only some agents read this key."} | ({"type": types} if types else {})
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "SKILL.md frontmatter",
        "type": "object",
        "required": ["name", "description"],
        "properties": properties,
    }
    demands = [demand for policy in context.policies for demand in _list_demands(policy, context)]
    return schema | ({"allOf": demands} if demands else {})


def _describe_standard_keys() -> dict[str, Schema]:
    return {
        "name": {
            "description": f"The name of the skill and of its folder: {ids.NAME_RULE}.",
            "type": "string",
            "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$",
            "maxLength": ids.NAME_CHARS,
        },
        "description": {
            "description": "What the skill does and when to use it. A model chooses the skill by this text alone.",
            "type": "string",
            "minLength": 1,
            "maxLength": DESCRIPTION_CHARS,
        },
        "license": {"description": "The name of the skill's license, or of the file that has it.", "type": "string"},
        "compatibility": {
            "description": "What the skill needs, such as programs, packages or a network.",
            "type": "string",
            "minLength": 1,
            "maxLength": COMPATIBILITY_CHARS,
        },
        "allowed-tools": {
            "description": "The tools that an agent may use without asking.",
            "type": ["string", "array"],
        },
        "metadata": {
            "description": "Any further facts about the skill.",
            "type": ["object", "null"],
            "properties": {key: {"description": description} for key, description in _METADATA_KEYS.items()},
        },
    }


def _list_demands(policy: Policy, context: Context) -> list[Schema]:
    """Return a schema for each thing that a policy asks of the frontmatter, unless its rule is switched off."""

    def is_enforced(rule: str) -> bool:
        return grade_problem(RULES[rule], Problem(1, "", "", policy=policy), None, context)[0] is not None

    demands = []
    if is_enforced("policy-require"):
        has_a_value: Schema = {"not": {"enum": [None, "", [], {}]}}
        demands += [_constrain_key(key, has_a_value, is_required=True) for key in policy.require]
    if is_enforced("policy-pattern"):
        for key, pattern in policy.patterns.items():
            demands.append(_constrain_key(key, {"pattern": pattern, "items": {"pattern": pattern}}))
    if is_enforced("policy-license") and policy.licenses is not None:
        demands.append(_constrain_key("license", _describe_licenses(policy.licenses)))
    return demands


def _constrain_key(key: str, value: Schema, *, is_required: bool = False) -> Schema:
    """Return a schema that applies `value` to a key such as `license` or `metadata.owner`."""
    for name in reversed(key.split(".", 1)):
        value = {"properties": {name: value}} | ({"type": "object", "required": [name]} if is_required else {})
    return value


def _describe_licenses(allowed: Sequence[str]) -> Schema:
    """Return the schema of an allowed license. The list gives completions, and the pattern allows any letter case.

    An editor can't read the file that a license points to, so any such license passes, and `check` judges it.
    """
    if not allowed:
        return {"not": {}}
    escaped = "|".join(re.sub(r"[.+*?^$|(){}\[\]\\]", r"\\\g<0>", name) for name in allowed)
    either = f"{escaped}|{POINTS_TO_A_FILE}"
    in_any_case = re.sub(r"[A-Za-z]", lambda letter: f"[{letter[0].upper()}{letter[0].lower()}]", either)
    return {"anyOf": [{"enum": list(allowed)}, {"pattern": f"^({in_any_case})$"}]}
