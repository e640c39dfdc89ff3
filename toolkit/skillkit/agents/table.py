"""Where each coding agent looks for skills, and what it can take. None stands for "not known"."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import combinations
from typing import NamedTuple

from skillkit.base import paths
from skillkit.base.errors import UsageError, did_you_mean

SHARED_FOLDER = ".agents/skills"
ANY_DEPTH = 99

# `.agent/skills` is left out, since that is where a project keeps the originals.
_AGENT_FOLDER = re.compile(r"(?:^|/)(\.(?!agent/)[\w-]+/skills)/")


class Relocation(NamedTuple):
    """An environment variable that stands for a `folder` below the home folder, or for the home folder itself.

    If it `is_exclusive`, the agent is not known to read its other user folders while the variable is set.
    """

    variable: str
    folder: str
    is_exclusive: bool = False


class Agent(NamedTuple):
    """`depth` is how many category folders it looks through; `tested` the version that was run to find out.

    Versions before `former_until` read the `former_folders` of a project instead, categories included.
    """

    name: str
    title: str
    project_folders: tuple[str, ...]
    user_folders: tuple[str, ...]
    depth: int | None = None
    follows_symlinks: bool | None = None
    reads_hidden_folders: bool | None = None
    listing_chars: int | None = None
    entry_chars: int | None = None
    keys: frozenset[str] | None = None
    tested: str | None = None
    former_folders: tuple[str, ...] = ()
    former_until: str | None = None
    relocation: Relocation | None = None

    def folders(self, *, is_global: bool) -> tuple[str, ...]:
        """From the project's root or, for the user's own, from the home folder, which those may lie outside."""
        if not is_global:
            return self.project_folders
        value = os.environ.get(self.relocation.variable, "").strip() if self.relocation else ""
        if not (self.relocation and value):
            return self.user_folders
        old, home = self.relocation.folder, paths.real(os.path.expanduser("~"))
        folders = []
        for folder in self.user_folders:
            if paths.is_within(folder, old):
                moved = paths.real(os.path.expanduser(value)) / folder.removeprefix(old).lstrip("/")
                folders.append(paths.relative(moved, home))
            elif not self.relocation.is_exclusive:
                folders.append(folder)
        return tuple(folders)


def _skills_in(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/skills" for folder in folders)


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.split())


AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "android-studio",
            "Android Studio",
            _skills_in(".agents", ".android-studio"),
            _skills_in(".agents", ".android-studio"),
            former_folders=(".agent/skills", ".skills"),
            former_until="Quail",
        ),
        Agent(
            "antigravity",
            "Antigravity",
            _skills_in(".agents", ".agent"),
            _skills_in(".gemini/config", ".gemini/antigravity-cli"),
            depth=0,
        ),
        Agent(
            "claude-code",
            "Claude Code",
            _skills_in(".claude"),
            _skills_in(".claude"),
            depth=0,
            follows_symlinks=True,
            reads_hidden_folders=True,
            listing_chars=8_000,
            entry_chars=1_536,
            keys=_keys(
                "when_to_use argument-hint arguments disable-model-invocation user-invocable model effort context "
                "agent background hooks paths shell disallowed-tools"
            ),
            tested="2.1.358",
            relocation=Relocation("CLAUDE_CONFIG_DIR", ".claude"),
        ),
        Agent(
            "codex",
            "Codex",
            _skills_in(".agents", ".codex"),
            _skills_in(".agents", ".codex"),
            depth=5,
            follows_symlinks=True,
            reads_hidden_folders=False,
            listing_chars=8_000,
            keys=frozenset(),
            tested="0.177.3",
            relocation=Relocation("CODEX_HOME", ".codex"),
        ),
        Agent(
            "copilot",
            "Copilot CLI",
            _skills_in(".agents", ".github", ".claude"),
            _skills_in(".agents", ".copilot"),
            depth=ANY_DEPTH,
            follows_symlinks=True,
            reads_hidden_folders=False,
            listing_chars=15_000,
            keys=_keys("disable-model-invocation user-invocable argument-hint"),
            tested="1.0.102",
            relocation=Relocation("COPILOT_HOME", ".copilot", is_exclusive=True),
        ),
        Agent(
            "cursor",
            "Cursor",
            _skills_in(".agents", ".cursor", ".claude", ".codex"),
            _skills_in(".agents", ".cursor", ".claude", ".codex"),
            depth=ANY_DEPTH,
            keys=_keys("paths disable-model-invocation icon color"),
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            _skills_in(".agents", ".gemini"),
            _skills_in(".agents", ".gemini"),
            depth=0,
            follows_symlinks=True,
            reads_hidden_folders=False,
            keys=frozenset(),
            tested="0.72.0",
            relocation=Relocation("GEMINI_CLI_HOME", ""),
        ),
        Agent("junie", "Junie", _skills_in(".agents", ".junie"), _skills_in(".agents", ".junie")),
        Agent(
            "opencode",
            "OpenCode",
            _skills_in(".agents", ".claude", ".opencode"),
            _skills_in(".agents", ".claude", ".config/opencode"),
            depth=ANY_DEPTH,
            follows_symlinks=True,
            reads_hidden_folders=True,
            keys=frozenset(),
            tested="1.19.5",
            relocation=Relocation("XDG_CONFIG_HOME", ".config"),
        ),
        Agent(
            "windsurf",
            "Windsurf",
            _skills_in(".agents", ".windsurf", ".devin"),
            _skills_in(".agents", ".codeium/windsurf", ".config/devin"),
            keys=_keys("argument-hint model subagent agent permissions triggers"),
        ),
    )
}


def agents_named(names: Iterable[str]) -> list[Agent]:
    """Agents from the command line, where one `-a` may hold several, separated by commas."""
    wanted = [name.strip() for text in names for name in text.split(",")]
    for name in wanted:
        if name not in AGENTS:
            raise UsageError(f"{name!r} is not a known agent", did_you_mean(name, AGENTS, f"use {', '.join(AGENTS)}"))
    return [AGENTS[name] for name in sorted(set(wanted))]


def fewest_folders(names: Collection[str], *, is_global: bool) -> tuple[str, ...]:
    """The smallest set of folders in which every one of these agents looks, the shared one for preference."""
    choices = [AGENTS[name].folders(is_global=is_global) for name in sorted(names)]
    folders = sorted(dict.fromkeys(f for choice in choices for f in choice), key=lambda f: f != SHARED_FOLDER)
    return next(
        chosen
        for size in range(len(folders) + 1)
        for chosen in combinations(folders, size)
        if all(set(chosen).intersection(choice) for choice in choices)
    )


def agent_folder_of(path: str) -> str | None:
    """The folder such as `.cursor/skills` that `path` is in, also of an agent that isn't in the table."""
    found = _AGENT_FOLDER.search(path)
    return found[1] if found else None
