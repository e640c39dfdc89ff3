"""Rules about valid YAML that doesn't mean what its author thinks."""

import re
from collections.abc import Iterator
from functools import partial

from skillkit.base import yamltree
from skillkit.base.findings import Severity
from skillkit.base.tree import Tree
from skillkit.base.yamltree import Items, Node, Scalar, Table
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.rules.fields import STANDARD_KEYS
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD, Document

_COMMENT = re.compile(r"[ \t]+(#(\S?)[^\r\n]*)")
_KIND_NAMES = {
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
    "timestamp": "a date",
    "null": "nothing",
}
_FLAG, _TEXT, _LIST, _MAPPING = "true or false", "text", "a list", "a mapping"
JSON_TYPES = {_FLAG: "boolean", _TEXT: "string", _LIST: "array", _MAPPING: "object"}
VENDOR_TYPES = {
    "disable-model-invocation": (_FLAG,),
    "user-invocable": (_FLAG,),
    "background": (_FLAG,),
    "argument-hint": (_TEXT,),
    "when_to_use": (_TEXT,),
    "model": (_TEXT,),
    "context": (_TEXT,),
    "agent": (_TEXT,),
    "shell": (_TEXT,),
    "icon": (_TEXT,),
    "color": (_TEXT,),
    "arguments": (_TEXT, _LIST),
    "paths": (_TEXT, _LIST),
    "disallowed-tools": (_TEXT, _LIST),
    "hooks": (_MAPPING,),
}


def _find_unquoted_text(document: Document) -> Iterator[tuple[str, Scalar]]:
    """Yield each unquoted value that the standard says must be text, with its key."""
    if document.front is None:
        return
    for key, node in document.front.pairs:
        if key.text == "metadata" and isinstance(node, Table):
            yield from ((f"metadata.{k.text}", v) for k, v in node.pairs if isinstance(v, Scalar) and v.plain)
        elif key.text in STANDARD_KEYS and key.text != "metadata" and isinstance(node, Scalar) and node.plain:
            yield key.text, node


def _replace_value(skill: Subject, node: Scalar, written: str) -> Tree:
    return skill.with_file(SKILL_MD, skill.document.with_scalar(node, written))


@rule("value-cut-short", RuleGroup.YAML, Severity.WARNING)
def values_are_whole(skill: Subject) -> Iterator[Problem]:
    """A value that contains a space followed by `#` must be quoted. Otherwise YAML reads the rest of the line as a
    comment, and agents never see it. Only the standard's keys are checked, including those under `metadata`.
    """
    for key, node in _find_unquoted_text(skill.document):
        comment = _COMMENT.match(skill.document.text, node.end)
        mid_sentence = key in ("description", "compatibility") and not node.text.endswith((".", "!", "?", "。"))
        if comment and (comment[2] or mid_sentence or (key == "description" and " when " in comment[1].lower())):
            message = f"{key} is cut off before {comment[1][:40]!r}, which YAML reads as a comment"
            yield Problem(node.line, message, "put the whole value in double quotes, or the comment on its own line")


@rule("value-not-text", RuleGroup.YAML, Severity.WARNING, fixes=True)
def values_are_text(skill: Subject) -> Iterator[Problem]:
    """A value that YAML would not read as text must be quoted. Unquoted, `version: 1.10` is the number 1.1 and `name:
    off` is false. Only the standard's keys are checked. Under `metadata`, `true` and `false` are fine.
    """
    for key, node in _find_unquoted_text(skill.document):
        is_flag = key.startswith("metadata.") and node.text in ("true", "false")
        if node.text and node.kind != "str" and not is_flag:
            written = yamltree.quote_scalar(node.text)
            as_written = skill.document.text[node.start : node.end] == node.text and node.kind != "null"
            message = f"YAML reads {key}: {node.text} as {_KIND_NAMES[node.kind]}, not as text"
            fix = partial(_replace_value, skill, node, written) if as_written else None
            yield Problem(node.line, message, f"write {written}", fix=fix)


@rule("vendor-key-type", RuleGroup.YAML, Severity.WARNING)
def vendor_keys_have_their_type(skill: Subject) -> Iterator[Problem]:
    """A key that belongs to one agent must have the type that this agent expects. With the wrong type, as in
    `argument-hint: [file]`, the key is ignored or the skill doesn't load.
    """
    for key, node in skill.frontmatter:
        expected = VENDOR_TYPES.get(key.text)
        if expected and (actual := _describe_type(node)) not in expected:
            hint = "write true or false, without quotes" if _FLAG in expected else f"write it as {expected[0]}"
            hint += ", in double quotes" if _TEXT in expected else ""
            yield Problem(key.line, f"{key.text} must be {' or '.join(expected)}, but is {actual}", hint)


def _describe_type(node: Node) -> str:
    if isinstance(node, Items | Table):
        return _LIST if isinstance(node, Items) else _MAPPING
    if node.kind == "bool" and node.text.lower() not in ("true", "false"):
        return f"{node.text}, which only some YAML readers take for true or false"
    return _KIND_NAMES.get(node.kind, _TEXT)
