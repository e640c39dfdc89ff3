"""Rules that `--target` turns on, for the limits of one agent or one hosted upload."""

import re
from collections.abc import Iterator, Sequence

from skillkit.agents.all_agents import AGENTS, Agent
from skillkit.base.findings import Severity
from skillkit.base.hints import Command, Hint
from skillkit.base.text import count
from skillkit.lint.rule_decorators import Problem, RuleGroup, project_rule, rule
from skillkit.lint.rules.fields import STANDARD_KEYS, VENDOR_KEYS
from skillkit.lint.rules.size import find_listing_excess
from skillkit.lint.subject import Context, SkillSummary, Subject
from skillkit.skill.document import SKILL_MD

CLAUDE_UPLOAD = "claude-upload"
OPENAI_UPLOAD = "openai-upload"
TARGETS = (CLAUDE_UPLOAD, OPENAI_UPLOAD, *AGENTS)

_MB = 1_000_000


def _get_target_agents(context: Context) -> list[Agent]:
    return [AGENTS[target] for target in context.targets if target in AGENTS]


def _check_upload_limits(skill: Subject, target: str, *, files: int, megabytes: int) -> Iterator[Problem]:
    packed = len(skill.tree) + 1  # The manifest counts.
    if packed > files:
        message = f"{target} accepts at most {files} files, but the archive has {packed:,}, including its manifest"
        yield Problem(1, message, "merge or drop files")
    if skill.tree.size >= megabytes * _MB:
        message = f"{target} accepts less than {megabytes} MB, but the skill has {skill.tree.size / _MB:.1f} MB"
        yield Problem(1, message, "drop or shrink the largest files")
    for path in skill.tree:
        name = path.rpartition("/")[2]
        if path != SKILL_MD and (name == SKILL_MD or (target == OPENAI_UPLOAD and name.lower() == "skill.md")):
            yield Problem(1, f"{target} accepts only one {SKILL_MD}, but {path} is a second", "rename it", path)


@rule("claude-upload", RuleGroup.TARGETS, Severity.ERROR)
def suits_claude_upload(skill: Subject) -> Iterator[Problem]:
    """A skill for Claude's upload may have at most 200 files, including the archive's manifest, and must be under
    30 MB. It may have only one SKILL.md, and only the standard's six keys.

    It must have no plugin manifest, no angle brackets in its description, and no `claude` or `anthropic` in its name.
    """
    if CLAUDE_UPLOAD not in skill.context.targets:
        return
    document = skill.document
    yield from _check_upload_limits(skill, CLAUDE_UPLOAD, files=200, megabytes=30)
    if (plugin := ".claude-plugin/plugin.json") in skill.tree:
        yield Problem(1, f"{CLAUDE_UPLOAD} refuses a plugin manifest", "list the file in .skillignore", plugin)
    if reserved := re.search("anthropic|claude", document.name or ""):
        yield Problem(
            document.find_line("name"), f"{CLAUDE_UPLOAD} refuses {reserved[0]!r} in a name", "rename the skill"
        )
    if re.search("[<>]", document.description or ""):
        yield Problem(
            document.find_line("description"), f"{CLAUDE_UPLOAD} refuses < and > in a description", "reword it"
        )
    for key, _ in skill.frontmatter:
        if key.text not in STANDARD_KEYS:
            yield Problem(key.line, f"{CLAUDE_UPLOAD} refuses the key {key.text}", "move it under metadata")


@rule("openai-upload", RuleGroup.TARGETS, Severity.ERROR)
def suits_openai_upload(skill: Subject) -> Iterator[Problem]:
    """A skill for OpenAI's upload may have at most 500 files of up to 25 MB each, including the archive's manifest,
    and only one SKILL.md in any letter case.

    The zip must be under 50 MB, which skillkit judges by the size before compression.
    """
    if OPENAI_UPLOAD in skill.context.targets:
        yield from _check_upload_limits(skill, OPENAI_UPLOAD, files=500, megabytes=50)
        for path, file in skill.tree.items():
            if file.size > 25 * _MB:
                message = f"{OPENAI_UPLOAD} accepts at most 25 MB in one file, but {path} has {file.size / _MB:.1f} MB"
                yield Problem(1, message, "shrink it", path)


@rule("agent-limit", RuleGroup.TARGETS, Severity.WARNING)
def suits_the_agent(skill: Subject) -> Iterator[Problem]:
    """A skill should work fully in the target agent. The agent may ignore another vendor's key, cut a long description,
    skip a SKILL.md that is a symlink, or not search as deep as the skill's category.
    """
    document = skill.document
    for agent in _get_target_agents(skill.context):
        for key, _ in skill.frontmatter:
            if agent.keys is not None and key.text in VENDOR_KEYS - agent.keys:
                yield Problem(key.line, f"{agent.title} ignores the key {key.text}", "don't rely on it there")
        length = len(document.description or "") + len(document.get_text("when_to_use") or "")
        if agent.entry_chars and length > agent.entry_chars:
            message = (
                f"{agent.title} shows the model at most {agent.entry_chars:,} characters of each skill's description, "
                f"but this skill has {length:,}"
            )
            yield Problem(document.find_line("description"), message, "shorten description and when_to_use")
        is_linked = agent.name in skill.context.linked_agents
        if agent.depth is not None and skill.id.count("/") > agent.depth and not is_linked:
            levels = f"at most {count(agent.depth, 'level')} of categories" if agent.depth else "no categories"
            message = (
                f"{agent.title} won't find the skill, since the category {skill.category} is too many folders deep "
                f"(the agent searches {levels})"
            )
            yield Problem(1, message, Hint("run ", Command("link", "-a", agent.name)))
        if agent.name == "codex" and SKILL_MD in skill.contents.links:
            yield Problem(1, f"{agent.title} skips a {SKILL_MD} that is a symlink", "link the folder instead")


@project_rule("agent-listing", RuleGroup.TARGETS, Severity.WARNING)
def listing_suits_the_agent(skills: Sequence[SkillSummary], context: Context) -> Iterator[Problem]:
    """The names and descriptions of all skills should fit in what the target agent is sure to list."""
    for agent in _get_target_agents(context):
        if agent.listing_chars is None:
            continue
        for skill, message in find_listing_excess(skills, agent.listing_chars, f"{agent.title}'s limit"):
            yield Problem(skill.description_line, message, "shorten descriptions, or remove skills", skill=skill)
