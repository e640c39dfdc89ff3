"""Rules about the frontmatter's fields."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from skillkit.agents.all_agents import AGENTS
from skillkit.base import yamltree
from skillkit.base.errors import did_you_mean, find_closest_word
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.base.text import detect_newline, join_truncated
from skillkit.base.tree import Tree
from skillkit.base.yamltree import Items, Scalar, Table
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.skill import ids
from skillkit.skill.document import DESCRIPTION_CHARS, SKILL_MD, set_name

STANDARD_KEYS = ("name", "description", "license", "compatibility", "allowed-tools", "metadata")
VENDOR_KEYS = frozenset(key for agent in AGENTS.values() for key in agent.keys or ())
COMPATIBILITY_CHARS = 500

_MOST_RIVALS_NAMED = 5
_BELONG_IN_METADATA = ("author", "version", "owner", "tags", "keywords", "requires-skills", "deprecated")
_FORBIDDING = r"(?i)(^|[-_])(dis|un|no|never|den[yi]|block|forbid|exclu|ban|restrict|prohibit)"


@rule("name-missing", RuleGroup.FORMAT, Severity.ERROR, fixes=True)
def has_a_name(skill: Subject) -> Iterator[Problem]:
    """Every skill has a `name`, which is how a user calls it."""
    document, front = skill.document, skill.document.front
    if front is None or document.name is not None:
        return

    def add_name() -> Tree:
        line = f"name: {yamltree.format_scalar(skill.folder_name)}{detect_newline(document.written)}"
        text = document.written[: document.front_start] + line + document.written[document.front_start :]
        return skill.with_file(SKILL_MD, document.encoding.encode(text))

    keys_start_their_lines = not front.flow and document.text[front.start - 1] == "\n"
    misspelt = find_closest_word("name", (key.text for key, _ in front.pairs), cutoff=0.7)
    fixable = keys_start_their_lines and not misspelt and ids.is_valid_name(skill.folder_name)
    hint = f"add name: {ids.slugify(skill.folder_name) or 'my-skill'}"
    yield Problem(document.find_line("name"), "the skill has no name", hint, fix=add_name if fixable else None)


@rule("name-invalid", RuleGroup.FORMAT, Severity.ERROR, fixes=True)
def name_is_valid(skill: Subject) -> Iterator[Problem]:
    """A name is 1 to 64 lowercase letters, digits and hyphens, with no leading, trailing or doubled hyphen."""
    name = skill.document.name
    if name is not None and not ids.is_valid_name(name):
        suggestion = ids.slugify(name)
        fix = partial(set_name, skill.tree, suggestion) if suggestion == skill.folder_name else None
        message = f"the name {name[:80]!r} is not {ids.NAME_RULE}"
        # Dropping the non-Latin letters from a name may leave something meaningless, or another skill's name.
        is_helpful = suggestion and suggestion in (ids.derive_name(name), skill.folder_name)
        hint = f"use {suggestion}" if is_helpful else "use Latin letters"
        if name == skill.folder_name:
            hint += ", and rename the folder to match"
        yield Problem(skill.document.find_line("name"), message, hint, fix=fix)


@rule("name-mismatch", RuleGroup.FORMAT, Severity.ERROR)
def name_matches_folder(skill: Subject) -> Iterator[Problem]:
    """Some agents list a skill by its folder and others by its name, so the two must agree."""
    name = skill.document.name
    if (
        name is not None
        and name != skill.folder_name
        and (ids.is_valid_name(name) or ids.slugify(name) != skill.folder_name)
    ):
        message = f"name is {name[:80]!r} but the folder is {skill.folder_name!r}"
        can_move = skill.folder != skill.context.root
        offer = Hint("; ", Command("mv", "SKILL", "NEW-ID"), " renames both") if can_move else ""
        yield Problem(skill.document.find_line("name"), message, Hint("change one of them", offer))


@project_rule("name-duplicate", RuleGroup.FORMAT, Severity.ERROR)
def names_are_unique(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """If two skills have the same name, in any categories or folders, some agents load only one of them. Identical
    copies in different agents' folders count as one skill. Skills in different plugins may share a name, since agents
    put the plugin's name before it."""
    by_name: dict[str, list[SkillSummary]] = {}
    for skill in skills:
        by_name.setdefault(skill.name, []).append(skill)
    for skill in skills:
        rivals = (other.shown for other in by_name[skill.name] if _compete_for_name(skill, other))
        if named := join_truncated(islice(rivals, _MOST_RIVALS_NAMED)):
            rename, link = Command("mv", "SKILL", "NEW-ID"), Command("link")
            hint = Hint("rename one with ", rename, "; to show one skill to several agents, use ", link)
            yield Problem(skill.name_line, f"the name {skill.name} is also used by {named}", hint, skill=skill)


def _compete_for_name(skill: SkillSummary, namesake: SkillSummary) -> bool:
    are_in_different_plugins = skill.plugin and namesake.plugin and skill.plugin != namesake.plugin
    return namesake is not skill and not are_in_different_plugins


@rule("description-missing", RuleGroup.FORMAT, Severity.ERROR)
def has_a_description(skill: Subject) -> Iterator[Problem]:
    """Every skill has a `description`, since that is all a model sees when it chooses a skill."""
    document = skill.document
    if document.front is not None and document.description is None:
        is_text = not isinstance(document.find_node("description"), Items | Table)
        message = "the skill has no description" if is_text else "the description is a list or a mapping, not text"
        hint = "say what the skill does and when to use it" if is_text else "put it in double quotes"
        yield Problem(document.find_line("description"), message, hint)


@rule("description-too-long", RuleGroup.FORMAT, Severity.ERROR)
def description_is_short(skill: Subject) -> Iterator[Problem]:
    """A description has at most 1,024 characters. Agents cut a longer one or drop the skill."""
    length = len(skill.document.description or "")
    if length > DESCRIPTION_CHARS:
        message = f"the description has {length:,} characters, over the limit of {DESCRIPTION_CHARS:,}"
        yield Problem(skill.document.find_line("description"), message, "move the detail into the body")


@rule("field-invalid", RuleGroup.FORMAT, Severity.ERROR)
def optional_fields_are_valid(skill: Subject) -> Iterator[Problem]:
    """`license` is text, `compatibility` is 1 to 500 characters, `allowed-tools` is text or a list, and `metadata`
    is a mapping."""
    document = skill.document
    for key, wrong in (("license", Items | Table), ("compatibility", Items | Table), ("allowed-tools", Table)):
        if isinstance(document.find_node(key), wrong):
            expected = "text or a list" if key == "allowed-tools" else "text"
            yield Problem(document.find_line(key), f"{key} must be {expected}", "write it on one line, in quotes")
    if isinstance(document.find_node("compatibility"), Scalar):
        length = len(document.get_text("compatibility") or "")
        if not 1 <= length <= COMPATIBILITY_CHARS:
            message = f"compatibility has {length:,} characters, and must have 1 to {COMPATIBILITY_CHARS}"
            yield Problem(document.find_line("compatibility"), message, "give it a short value, or remove the key")
    metadata = document.find_node("metadata")
    if isinstance(metadata, Items) or (isinstance(metadata, Scalar) and metadata.kind != "null"):
        yield Problem(metadata.line, "metadata must be a mapping", "put indented key: value lines below it")


@rule("unknown-key", RuleGroup.FORMAT, Severity.WARNING)
def keys_are_known(skill: Subject) -> Iterator[Problem]:
    """Agents ignore a key that is neither in the standard nor their own, so a misspelt one fails silently."""
    for key, _ in skill.frontmatter:
        if key.text in STANDARD_KEYS or key.text in VENDOR_KEYS or key.text == "<<":
            continue
        if any(key.text in (*policy.require, *policy.patterns) for policy in skill.context.policies):
            continue
        match = _guess_intended_key(key.text)
        hint = f"did you mean {match}?" if match else "move it under metadata"
        yield Problem(key.line, f"{key.text!r} is not a key that any known agent reads", hint)


def _guess_intended_key(written: str) -> str | None:
    """Return the known key that `written` is probably a misspelling of, or None."""
    if written in _BELONG_IN_METADATA:
        return None
    known = [*STANDARD_KEYS, *VENDOR_KEYS]
    if re.search(_FORBIDDING, written):
        # `unallowed-tools` is spelt much like `allowed-tools`, which would grant what it was meant to forbid.
        known = [key for key in known if key not in ("allowed-tools", "user-invocable")]
    return find_closest_word(written, known, 0.75)


@rule("required-skill-missing", RuleGroup.FORMAT, Severity.ERROR)
def required_skills_exist(skill: Subject) -> Iterator[Problem]:
    """Each name in `metadata.requires-skills` must be a skill of the same project, or of a project around it. Required
    skills of the same project are packed and installed together with the skill that needs them.
    """
    names = skill.context.names
    if names is None:
        return
    for name in skill.document.requires:
        if name not in names and name not in skill.context.outer_names():
            line, hint = skill.document.find_line("metadata.requires-skills"), "add that skill, or drop the name"
            yield Problem(
                line, f"the skill requires {name}, which is not in this project", did_you_mean(name, names, hint)
            )
