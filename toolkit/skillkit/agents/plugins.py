"""Agents' plugins: the files that describe a plugin, and the commands that install it.

One layout serves four agents. Codex and Copilot CLI read Claude Code's manifests, and Gemini CLI has a file of its own.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from skillkit.agents.all_agents import AGENTS, Agent

MARKETPLACE = ".claude-plugin/marketplace.json"
CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
GEMINI_MANIFEST = "gemini-extension.json"
CROSS_VENDOR_MANIFEST = "plugin.json"
MANIFESTS = (CLAUDE_MANIFEST, GEMINI_MANIFEST, CROSS_VENDOR_MANIFEST)
SKILLS = "skills"

_CROSS_VENDOR_SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
_INSTALLERS = {"claude-code": ("claude", "install"), "codex": ("codex", "add"), "copilot": ("copilot", "install")}
# The marketplace names that each agent refuses, as patterns for a whole name. tests/interop tries them on the agents.
_RESERVED_NAMES = {
    "claude-code": (
        # Anthropic's own marketplaces.
        "agent-skills|anthropic-agent-skills|claude-code-(marketplace|plugins)|claude-community|claude-tag-plugins",
        "claude-for-(legal|financial-services)|(anthropic|claude)-plugin-directory|healthcare|life-sciences",
        "(financial-services|first-party|knowledge-work)-plugins",
        # Its names for plugins that come from no marketplace, or from claude.ai.
        "builtin|claude-plugin-test|inline|skills-dir|synced|claudeai-.*",
        # Names that look official.
        "(anthropic|claude)-*(marketplace|plugins|directory|directories).*",
        ".*(official-*(anthropic|claude)|(anthropic|claude)-*official).*",
    ),
    "codex": (
        "openai-(api-curated|bundled|bundled-alpha|curated|curated-remote|primary-runtime)",
        "created-by-me-remote|workspace-directory|workspace-shared-with-me(-private|-unlisted)?",
    ),
    "copilot": ("awesome-copilot|copilot-plugins",),
}


class Installation(NamedTuple):
    """The commands, each a list of arguments, with which an agent installs plugins."""

    agent: Agent
    commands: list[list[str]]


def build_manifests(name: str, version: str, description: str, author: str, *, cross_vendor: bool) -> dict[str, Any]:
    """Return the JSON files that describe one plugin, by their paths in the plugin."""
    about = {"name": name, "version": version, "description": description}
    files: dict[str, Any] = {CLAUDE_MANIFEST: {**about, "author": {"name": author}}, GEMINI_MANIFEST: about}
    if cross_vendor:
        files[CROSS_VENDOR_MANIFEST] = {"$schema": _CROSS_VENDOR_SCHEMA, **files[CLAUDE_MANIFEST]}
    return files


def find_plugin(skill_folder: Path, root: Path) -> str | None:
    """Return the plugin that a skill belongs to, or None.

    The result is the plugin's name in a marketplace, or else its folder. The search goes upward as far as `root`.
    """
    for folder in (each for each in skill_folder.parents if each.is_relative_to(root)):
        if name := _find_in_marketplace(folder, skill_folder):
            return name
        if (folder / CLAUDE_MANIFEST).is_file() and skill_folder.is_relative_to(folder / SKILLS):
            return str(folder)
    return None


def _find_in_marketplace(folder: Path, skill_folder: Path) -> str | None:
    """Return the name of the plugin that has this skill, if there is a marketplace in `folder` and it lists one."""
    # Validating the marketplace is left to the agents. If its file is missing or malformed, it names no plugin.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for plugin in json.loads((folder / MARKETPLACE).read_bytes())["plugins"]:
            source, listed = plugin.get("source"), plugin.get(SKILLS, SKILLS)
            places = [listed] if isinstance(listed, str) else listed
            if isinstance(source, str) and any(skill_folder.is_relative_to(folder / source / each) for each in places):
                return str(plugin["name"])
    return None


def find_agent_reserving(marketplace: str) -> Agent | None:
    """Return the agent that refuses a marketplace of this name, or None if every agent accepts it."""
    for agent, patterns in _RESERVED_NAMES.items():
        if any(re.fullmatch(pattern, marketplace) for pattern in patterns):
            return AGENTS[agent]
    return None


def list_install_commands(marketplace: str, folder: str, plugin_folders: Mapping[str, str]) -> list[Installation]:
    """Return each agent's commands for installing the plugins of the marketplace in `folder`.

    `plugin_folders` has each plugin's folder, by the plugin's name.
    """
    found = []
    for agent, (program, verb) in _INSTALLERS.items():
        commands = [[program, "plugin", verb, f"{plugin}@{marketplace}"] for plugin in plugin_folders]
        found.append(Installation(AGENTS[agent], [[program, "plugin", "marketplace", "add", folder], *commands]))
    extensions = [["gemini", "extensions", "install", each] for each in plugin_folders.values()]
    return [*found, Installation(AGENTS["gemini"], extensions)]
