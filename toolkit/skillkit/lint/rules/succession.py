"""Rules about `renamed-from` and `replaced-by`, which `update` and `sync` act on in other projects.

These rules only warn, since the standard allows any key under `metadata` and a skill may use these for something else.
"""

from collections.abc import Iterator, Sequence

from skillkit.base.errors import did_you_mean, find_closest_word
from skillkit.base.findings import Severity
from skillkit.base.text import join_truncated
from skillkit.base.yamltree import Table
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.skill import ids

_KEYS = ("renamed-from", "replaced-by")


@rule("renamed-from-invalid", RuleGroup.FORMAT, Severity.WARNING)
def earlier_names_are_names(skill: Subject) -> Iterator[Problem]:
    """`metadata.renamed-from` has the skill's earlier names, oldest first and separated by spaces."""
    document = skill.document
    line = document.find_line("metadata.renamed-from")
    if isinstance(document.find_node("metadata.renamed-from"), Table):
        yield Problem(line, "renamed-from is a mapping", "write the earlier names, separated by spaces")
    for name in map(ids.extract_name, document.get_words("metadata.renamed-from")):
        if not ids.is_valid_name(name):
            yield Problem(line, f"renamed-from has {name[:80]!r}, which is not a skill's name", f"use {ids.NAME_RULE}")
        elif name == document.name:
            yield Problem(line, "renamed-from has the skill's present name", "drop that name")


@rule("replaced-by-invalid", RuleGroup.FORMAT, Severity.WARNING)
def successor_exists(skill: Subject) -> Iterator[Problem]:
    """`metadata.replaced-by` must name one other skill of the same project, and the skill must also be marked
    `deprecated`.
    """
    document, names = skill.document, skill.context.names
    line, successor = document.find_line("metadata.replaced-by"), document.replaced_by
    if (
        isinstance(document.find_node("metadata.replaced-by"), Table)
        or len(document.get_words("metadata.replaced-by")) > 1
    ):
        yield Problem(line, "replaced-by must be the name of one skill", "explain the rest in `deprecated`")
    elif successor is None or skill.locked:
        return
    elif successor == document.name:
        yield Problem(line, "the skill is replaced by itself", "name its successor, or drop replaced-by")
    elif names is not None and successor not in names:
        hint = did_you_mean(successor, names, "add that skill, or drop replaced-by")
        yield Problem(line, f"the skill is replaced by {successor[:80]}, which is not in this project", hint)
    elif not document.deprecated:
        hint = "add `deprecated` with the reason, which `install`, `update` and catalogues show"
        yield Problem(line, "the skill has replaced-by, but is not marked as deprecated", hint)


@rule("succession-key-misspelt", RuleGroup.FORMAT, Severity.WARNING)
def succession_keys_are_spelt_right(skill: Subject) -> Iterator[Problem]:
    """`renamed-from` and `replaced-by` must be spelt exactly. Any key is allowed under `metadata`, so `renamed_from` or
    `replacedBy` would silently do nothing.
    """
    metadata = skill.document.find_node("metadata")
    for key, _ in metadata.pairs if isinstance(metadata, Table) else ():
        if (
            key.text.lower().startswith("re")
            and key.text not in _KEYS
            and (meant := find_closest_word(key.text, _KEYS, 0.85))
        ):
            yield Problem(key.line, f"skillkit doesn't read metadata.{key.text}", f"did you mean {meant}?")


@project_rule("replaced-by-cycle", RuleGroup.FORMAT, Severity.WARNING)
def replacements_end(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """Skills must not replace each other in a circle. `sync` follows `replaced-by` to the last skill, and installs that
    one.
    """
    successors = {skill.name: skill.replaced_by for skill in skills if skill.replaced_by}
    for skill in skills:
        chain = [skill.name]
        while (name := successors.get(chain[-1])) and name not in chain:
            chain.append(name)
        if name == skill.name and len(chain) > 1:
            message = f"skills replace each other: {' -> '.join([*chain, skill.name])}"
            yield Problem(
                skill.name_line, message, "drop replaced-by from the skill that you want to keep", skill=skill
            )


@project_rule("renamed-from-duplicate", RuleGroup.FORMAT, Severity.WARNING)
def earlier_names_lead_to_one_skill(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """Two skills must not have the same name in `renamed-from`, as happens when a folder is copied. A project that
    installed the skill under that name couldn't tell which of them to follow.
    """
    by_earlier_name: dict[str, dict[str, SkillSummary]] = {}
    for skill in skills:
        for name in skill.renamed_from:
            by_earlier_name.setdefault(name, {})[skill.name] = skill
    for name, claims in by_earlier_name.items():
        for skill in claims.values() if len(claims) > 1 else ():
            message = f"{join_truncated(claims)} each say that they were renamed from {name}"
            yield Problem(
                skill.name_line,
                message,
                "keep the name in renamed-from only in the skill that really had it",
                skill=skill,
            )
