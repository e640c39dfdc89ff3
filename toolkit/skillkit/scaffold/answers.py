"""What a template is given: the skill's id, the user's answers and the policy."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from skillkit.base.errors import SkillkitError, UsageError, find_closest_word
from skillkit.base.tree import compute_digest
from skillkit.project.policy import Policy
from skillkit.scaffold.template import Template, TemplateKind
from skillkit.skill import ids
from skillkit.skill.document import DESCRIPTION_CHARS

GIVEN_BY_SKILLKIT = ("name", "category", "policy")
PLACEHOLDER_DESCRIPTION = "TODO: say what this skill does. Use when the user asks for it."

_SEARCHED_BYTES = 1_000_000
# Matches a Jinja tag, with the usual delimiters or with those that templates often choose instead, such as `[[ ]]`.
_JINJA_TAG = re.compile(rb"(?s)(?:\{[{%]|\[[\[%]|<%)(.{0,2000}?)(?:[}%]\}|[\]%]\]|%>)")
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


def make_fixed_answers(skill_id: str, policies: Sequence[Policy]) -> dict[str, Any]:
    """Return the values that skillkit gives every template. No answer can override them."""
    return {
        "name": ids.extract_name(skill_id),
        "category": ids.extract_category(skill_id),
        "policy": _merge_policies(policies),
    }


def compute_inputs_digest(template: Template, policies: Sequence[Policy]) -> str:
    """Return a digest of a template's files and the policies, ignoring line ends.

    As long as the digest stays the same, the same answers give the same skill.
    """
    files = {path: file_hash.lf_sha256 or file_hash.sha256 for path, file_hash in template.staged.get_hashes().items()}
    return compute_digest(json.dumps([files, _merge_policies(policies)], sort_keys=True).encode())


def _merge_policies(policies: Sequence[Policy]) -> dict[str, Any]:
    """Merge the policies into a mapping that always has the same keys, so that a template need not test for them."""

    def join_lists(key: str) -> list[str]:
        return list(dict.fromkeys(value for policy in policies for value in getattr(policy, key) or ()))

    # The highest limits come first, so that `dict` keeps the lowest one for each key.
    budgets = sorted((item for policy in policies for item in policy.budget.items()), reverse=True)
    return {
        "require": join_lists("require"),
        "sections": join_lists("sections"),
        "licenses": [
            each for each in join_lists("licenses") if all(policy.allows_license(each) for policy in policies)
        ],
        "categories": [
            each for each in join_lists("categories") if all(policy.allows_category(each) for policy in policies)
        ],
        "patterns": {key: value for policy in reversed(policies) for key, value in policy.patterns.items()},
        "rules": {key: value for policy in reversed(policies) for key, value in policy.rules.items()},
        "budget": dict(budgets),
        "sources": join_lists("sources"),
        "signers": join_lists("signers"),
    }


def refuse_fixed_answers(data: Mapping[str, Any]) -> None:
    """Raise if `--data` sets one of the values that skillkit gives every template."""
    for key in GIVEN_BY_SKILLKIT:
        if key in data:
            raise UsageError(
                f"`{key}` can't be set with --data",
                "leave it out; skillkit takes the name and the category from the skill's id, "
                "and the policy from the project",
            )


def check_description(text: str) -> str:
    """Return a description with the spaces around it stripped. Raise if it is empty, too long or not one plain line."""
    description = text.strip()
    if not 1 <= len(description) <= DESCRIPTION_CHARS:
        message = f"the description has {len(description):,} characters, and must have 1 to {DESCRIPTION_CHARS:,}"
        raise SkillkitError(
            message, "with -d or --data, say what the skill does and when to use it; detail goes in the body"
        )
    require_plain_text({"description": description})
    return description


def make_plain(value: Any) -> Any:
    """Convert an answer to types that JSON can hold. An answer of type `yaml` may be a date, for example."""
    if isinstance(value, Mapping):
        return {str(key): make_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [make_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def require_plain_text(answers: Mapping[str, Any]) -> None:
    """Raise if an answer has a character that YAML can't hold, or that YAML parsers read differently."""
    for name, value in answers.items():
        pattern = _CONTROL + (r"|[\t\n]" if name == "description" else "")
        if isinstance(value, str) and (control := re.search(pattern, value)):
            raise SkillkitError(
                f"{name} has the control character {control[0]!a} in it", "write it as plain text on one line"
            )


def warn_about_unused(template: Template, data: Mapping[str, Any]) -> list[str]:
    """Return a warning for each key of `data` that the template doesn't use."""
    warnings = []
    for key in data:
        if not is_used(template, key):
            match = find_closest_word(key, template.questions)
            warnings.append(
                f"the template {template.ref} has no question {key!r}" + (f"; did you mean {match}?" if match else "")
            )
    return warnings


def select_used(template: Template, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the answers that this template uses, so that those meant for other templates aren't recorded."""
    return {key: value for key, value in data.items() if is_used(template, key)}


def is_used(template: Template, key: str) -> bool:
    """Return whether the template uses an answer: as the description, for one of its questions, or in a Jinja tag."""
    if key == "description" or key in template.questions:
        return True
    word = re.compile(rb"(?<![\w.])" + re.escape(key.encode(errors="replace")) + rb"(?!\w)")
    texts = (path.encode() + file.read_head(_SEARCHED_BYTES) for path, file in template.staged.items())
    return template.kind is TemplateKind.COPIER and any(
        word.search(tag) for text in texts if word.search(text) for tag in _JINJA_TAG.findall(text)
    )


def list_choices(choices: object) -> list[Any]:
    """Return the values of a question's choices, or an empty list if Jinja computes them.

    Copier allows plain values, or labels that each have a value.
    """
    if isinstance(choices, dict):
        choices = list(choices.items())
    return list(map(_get_choice_value, choices)) if isinstance(choices, list) else []


def _get_choice_value(choice: object) -> object:
    """Return the value of a choice, which is `[label, {value: ...}]`, `[label, value]` or the value itself."""
    match choice:
        case [_, {"value": value}]:
            return value
        case [label, value]:
            return label if value is None else value
    return choice
