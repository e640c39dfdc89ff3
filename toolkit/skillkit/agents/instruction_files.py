"""Agents' instruction files other than skills, such as rules and commands: their keys, and when they are loaded."""

import enum
import re
from collections.abc import Mapping
from typing import NamedTuple

from skillkit.agents.all_agents import AGENTS

SCOPE_KEY = "paths"
BY_NAME_KEY = "disable-model-invocation"
ALWAYS_KEY = "alwaysApply"
TRIGGER_KEY = "trigger"

# What Claude Code fills in or runs in a SKILL.md. `$1` is not listed here, since shell commands use it too.
CLAUDE_CODE_SYNTAX = (
    r"\$ARGUMENTS(?:\[\d+\])?|(?<!\S)!`[^`\n]+`|```!|\$\{CLAUDE_(?:SKILL_DIR|PROJECT_DIR|SESSION_ID|EFFORT)\}"
)
# Syntax that one agent fills in or runs when it loads a text, and that other agents pass to the model unchanged.
SPECIAL_SYNTAX = {
    rf"{CLAUDE_CODE_SYNTAX}|\$\d+(?!\w|[.,]\d)": "only Claude Code fills that in",
    r"\$\{(?:input:[^}\n]+|selection|selectedText|file\w*|workspaceFolder\w*)\}|#tool:[\w./-]*\w": (
        "Copilot fills that in only in a prompt file"
    ),
}
# `@path` and `#file:path` attach a file. Cursor writes links from the project's root as `mdc:path`.
FILE_REFERENCE = re.compile(r"(?<![^\s(])(?:@|#file:)((?:~/)?[\w./-]*\w)")
CURSOR_LINK = re.compile(r"\]\((mdc:)")

_STANDARD_KEYS = frozenset({"license", "compatibility", "metadata"})
_CLAUDE_KEYS = _STANDARD_KEYS | {"allowed-tools"} | (AGENTS["claude-code"].keys or frozenset())


class Loading(enum.Enum):
    """When an agent puts a file's text into its context. Each value completes "it was loaded ..."."""

    ALWAYS = "with every request"
    FOR_FILES = "only for matching files"
    ON_DEMAND = "only on demand"
    BY_NAME = "only when called by name"
    UNKNOWN = "in a way that skillkit doesn't know"


# A Windsurf rule says in its `trigger` how it is loaded.
TRIGGERS = {
    "always_on": Loading.ALWAYS,
    "glob": Loading.FOR_FILES,
    "model_decision": Loading.ON_DEMAND,
    "manual": Loading.BY_NAME,
}


class InstructionFileKind(NamedTuple):
    """One kind of instruction file, such as a Cursor rule."""

    title: str
    pattern: str  # Matches the end of such a file's path. What comes before is the folder that the file applies to.
    loading: Loading  # When it is loaded, unless its frontmatter says otherwise.
    scope_key: str | None = None  # The key that lists the files that it applies to.
    is_chosen_by_description: bool = False  # Whether the agent may load it on demand if it has a description.
    shared_keys: frozenset[str] = _STANDARD_KEYS  # The keys that mean the same in a skill.


_WINDSURF_RULE = InstructionFileKind("Windsurf rule", r"\.(windsurf|devin)/rules/.+", Loading.BY_NAME, "globs")
_KINDS = (
    _WINDSURF_RULE,
    InstructionFileKind("Windsurf workflow", r"\.(windsurf|devin)/workflows/.+", Loading.BY_NAME),
    InstructionFileKind(
        "Cursor rule", r"\.cursor/rules/.+|[^/]+\.mdc", Loading.BY_NAME, "globs", is_chosen_by_description=True
    ),
    InstructionFileKind("Cursor command", r"\.cursor/commands/.+", Loading.BY_NAME),
    InstructionFileKind(
        "Copilot instructions file",
        r"\.github/instructions/.+|[^/]+\.instructions\.md",
        Loading.BY_NAME,
        "applyTo",
        is_chosen_by_description=True,
    ),
    InstructionFileKind(
        "Copilot prompt file", r"[^/]+\.prompt\.md", Loading.BY_NAME, shared_keys=_STANDARD_KEYS | {"argument-hint"}
    ),
    InstructionFileKind("Claude rule", r"\.claude/rules/.+", Loading.ALWAYS, "paths"),
    InstructionFileKind(
        "Claude command", r"\.claude/commands/.+|commands/[^/]+\.md", Loading.ON_DEMAND, shared_keys=_CLAUDE_KEYS
    ),
    InstructionFileKind(
        "instructions file",
        r"(\.(claude|codex|gemini)/)?(AGENTS|CLAUDE|GEMINI)(\.local|\.override)?\.md"
        r"|(\.github/)?copilot-instructions\.md|\.(cursor|windsurf)rules",
        Loading.ALWAYS,
    ),
)
_OTHER = InstructionFileKind("file", "", Loading.UNKNOWN, SCOPE_KEY, shared_keys=_CLAUDE_KEYS - {SCOPE_KEY})
_EVERY_FILE = frozenset({"**", "**/*"})


def identify_file(path: str, values: Mapping[str, str]) -> tuple[InstructionFileKind, str]:
    """Return the kind of an instructions file, and the folder that it applies to.

    `path` is relative to the project's root, and `values` are the file's frontmatter.
    """
    found = [(match, kind) for kind in _KINDS if (match := re.search(rf"(?:^|/)(?:{kind.pattern})$", path))]
    if not found:
        return _WINDSURF_RULE if values.get(TRIGGER_KEY) in TRIGGERS else _OTHER, ""
    # An agent's own folder says more than a file's name does, so the longest match wins.
    match, kind = min(found, key=lambda each: each[0].start())
    folder = path[: match.start()]
    return kind, "" if folder.startswith((".", "/")) or ":" in folder else folder


def find_loading(
    kind: InstructionFileKind, folder: str, values: Mapping[str, str], globs: list[str]
) -> tuple[Loading, list[str]]:
    """Return when an agent loads an instructions file with this frontmatter, and any file patterns that limit it."""
    trigger = TRIGGERS.get(values.get(TRIGGER_KEY, ""))
    if trigger is Loading.BY_NAME or trigger is Loading.ON_DEMAND:
        return trigger, []  # Any globs were left behind when the rule's trigger was changed.
    says_always = trigger is Loading.ALWAYS or values.get(ALWAYS_KEY, "").lower() == "true"
    is_always = says_always or not _EVERY_FILE.isdisjoint(globs)
    if globs and not is_always:
        return Loading.FOR_FILES, globs
    if is_always or kind.loading is Loading.ALWAYS:
        return (Loading.FOR_FILES, [f"{folder}/**"]) if folder else (Loading.ALWAYS, [])
    if kind.is_chosen_by_description and values.get("description"):
        return Loading.ON_DEMAND, []
    return kind.loading, []


def list_agents_reading_key(key: str) -> list[str]:
    """Return the titles of the agents that are known to read a frontmatter key that is not in the standard."""
    return [agent.title for agent in AGENTS.values() if key in (agent.keys or ())]
