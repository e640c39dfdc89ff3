"""Plugins as agents install them: the files that describe one, and each agent's commands.

One layout serves them all. Codex and Copilot CLI read Claude Code's manifests, and Gemini CLI has a file of its own.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skillkit.agents.table import AGENTS, Agent

MARKETPLACE = ".claude-plugin/marketplace.json"
CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
GEMINI_MANIFEST = "gemini-extension.json"
CROSS_VENDOR_MANIFEST = "plugin.json"
MANIFESTS = (CLAUDE_MANIFEST, GEMINI_MANIFEST, CROSS_VENDOR_MANIFEST)
SKILLS = "skills"

_CROSS_VENDOR_SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
_INSTALLERS = {"claude-code": ("claude", "install"), "codex": ("codex", "add"), "copilot": ("copilot", "install")}
_RESERVED_NAMES = {
    "claude-code": (
        "agent-skills",
        "anthropic-agent-skills",
        "anthropic-marketplace",
        "anthropic-plugins",
        "claude-code-marketplace",
        "claude-code-plugins",
        "claude-plugins",
        "claude-plugins-official",
        "knowledge-work-plugins",
        "life-sciences",
    ),
    "codex": ("openai-curated",),
    "copilot": ("awesome-copilot", "copilot-plugins"),
}


class Installation(NamedTuple):
    """The commands, each a list of arguments, with which an agent installs plugins."""

    agent: Agent
    commands: list[list[str]]


def manifests(name: str, version: str, description: str, author: str, *, cross_vendor: bool) -> dict[str, Any]:
    """The JSON files of one plugin, by their paths in it."""
    about = {"name": name, "version": version, "description": description}
    files: dict[str, Any] = {CLAUDE_MANIFEST: {**about, "author": {"name": author}}, GEMINI_MANIFEST: about}
    if cross_vendor:
        files[CROSS_VENDOR_MANIFEST] = {"$schema": _CROSS_VENDOR_SCHEMA, **files[CLAUDE_MANIFEST]}
    return files


def reserved_by(marketplace: str) -> Agent | None:
    """The agent that refuses a marketplace of this name, because its vendor has one."""
    return next((AGENTS[agent] for agent, names in _RESERVED_NAMES.items() if marketplace in names), None)


def installations(marketplace: str, folder: str, plugin_folders: Mapping[str, str]) -> list[Installation]:
    """How each agent installs the plugins, given by name, of the marketplace in `folder`."""
    found = []
    for agent, (program, verb) in _INSTALLERS.items():
        commands = [[program, "plugin", verb, f"{plugin}@{marketplace}"] for plugin in plugin_folders]
        found.append(Installation(AGENTS[agent], [[program, "plugin", "marketplace", "add", folder], *commands]))
    extensions = [["gemini", "extensions", "install", each] for each in plugin_folders.values()]
    return [*found, Installation(AGENTS["gemini"], extensions)]
