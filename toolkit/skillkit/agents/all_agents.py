"""The table of coding agents: where each looks for skills, and what it can read. To add an agent, add a row."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import combinations
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import UsageError, did_you_mean
from skillkit.base.frozen import frozen

SHARED_FOLDER = ".agents/skills"
ANY_DEPTH = 99

# An agent that isn't in the table is named by its skills folder. Links must stay out of git's and skillkit's own
# folders, and out of `.agent`, where a project keeps the originals.
CUSTOM_FOLDER_PATTERN = r"^\.(?!(?:agent|git|skillkit)/)[a-z0-9_-]+(?:/[a-z0-9_-]+)*/skills$"

# `.agent/skills` is left out, since that is where a project keeps the originals.
_AGENT_FOLDER = re.compile(r"(?:^|/)(\.(?!agent/)[\w-]+/skills)/")


@frozen
class Relocation:
    """An environment variable that moves one of an agent's folders out of its usual place in the home folder."""

    variable: str
    folder: str  # The folder that it replaces, from the home folder. "" is the home folder itself.
    is_exclusive: bool = False  # Whether the agent may ignore its other user folders while the variable is set.


@frozen
class Agent:
    """What is known about one agent. None means that a fact is not known."""

    name: str
    title: str
    project_folders: tuple[str, ...]  # From the project's root.
    user_folders: tuple[str, ...]  # From the home folder.
    documentation: str | None = None  # Where the agent's makers give these folders.
    depth: int | None = None  # How many levels of category folders it looks through.
    follows_symlinks: bool | None = None
    reads_hidden_folders: bool | None = None
    listing_chars: int | None = None  # How much of all the names and descriptions it is sure to show the model.
    entry_chars: int | None = None  # How much of one skill's description it shows the model.
    keys: frozenset[str] | None = None  # The frontmatter keys that it reads besides the standard's.
    tested: str | None = None  # The version that was run to find these facts.
    former_folders: tuple[str, ...] = ()  # The project folders that older versions read, categories included.
    former_until: str | None = None  # The first version that no longer reads `former_folders`.
    relocation: Relocation | None = None

    @property
    def hides_manual_skills(self) -> bool:
        """Whether the agent is known not to show its model the skills that set `disable-model-invocation`."""
        return "disable-model-invocation" in (self.keys or ())

    def list_folders(self, *, is_global: bool) -> tuple[str, ...]:
        """Return the agent's skills folders, relative to the project's root or, if `is_global`, to the home folder.

        An environment variable may move a user folder, even to a place outside the home folder.
        """
        if not is_global:
            return self.project_folders
        value = os.environ.get(self.relocation.variable, "").strip() if self.relocation else ""
        if not (self.relocation and value):
            return self.user_folders
        old, home = self.relocation.folder, paths.resolve(os.path.expanduser("~"))
        folders = []
        for folder in self.user_folders:
            if paths.is_within(folder, old):
                moved = paths.resolve(os.path.expanduser(value)) / folder.removeprefix(old).lstrip("/")
                folders.append(paths.make_relative(moved, home))
            elif not self.relocation.is_exclusive:
                folders.append(folder)
        return tuple(folders)


def _list_skills_folders(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/skills" for folder in folders)


def _split_keys(names: str) -> frozenset[str]:
    return frozenset(names.split())


_XDG_CONFIG = Relocation("XDG_CONFIG_HOME", ".config")

# The agents that commands consider when a project hasn't chosen any. Their folders are searched in every project.
COMMON_AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "android-studio",
            "Android Studio",
            _list_skills_folders(".agents", ".android-studio"),
            _list_skills_folders(".agents", ".android-studio"),
            former_folders=(".agent/skills", ".skills"),
            former_until="Quail",
        ),
        Agent(
            "antigravity",
            "Antigravity",
            _list_skills_folders(".agents", ".agent"),
            _list_skills_folders(".gemini/config", ".gemini/antigravity-cli"),
            depth=0,
            follows_symlinks=False,  # Users of the `skills` installer report this; it has not been tested.
        ),
        Agent(
            "claude-code",
            "Claude Code",
            _list_skills_folders(".claude"),
            _list_skills_folders(".claude"),
            depth=0,
            follows_symlinks=True,
            reads_hidden_folders=True,
            listing_chars=8_000,
            entry_chars=1_536,
            keys=_split_keys(
                "when_to_use argument-hint arguments disable-model-invocation user-invocable model effort context "
                "agent background hooks paths shell disallowed-tools"
            ),
            tested="2.1.358",
            relocation=Relocation("CLAUDE_CONFIG_DIR", ".claude"),
        ),
        Agent(
            "codex",
            "Codex",
            _list_skills_folders(".agents", ".codex"),
            _list_skills_folders(".agents", ".codex"),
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
            _list_skills_folders(".agents", ".github", ".claude"),
            _list_skills_folders(".agents", ".copilot"),
            depth=ANY_DEPTH,
            follows_symlinks=True,
            reads_hidden_folders=False,
            listing_chars=15_000,
            keys=_split_keys("disable-model-invocation user-invocable argument-hint"),
            tested="1.0.102",
            relocation=Relocation("COPILOT_HOME", ".copilot", is_exclusive=True),
        ),
        Agent(
            "cursor",
            "Cursor",
            _list_skills_folders(".agents", ".cursor", ".claude", ".codex"),
            _list_skills_folders(".agents", ".cursor", ".claude", ".codex"),
            depth=ANY_DEPTH,
            keys=_split_keys("paths disable-model-invocation icon color"),
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            _list_skills_folders(".agents", ".gemini"),
            _list_skills_folders(".agents", ".gemini"),
            depth=0,
            follows_symlinks=True,
            reads_hidden_folders=False,
            keys=frozenset(),
            tested="0.72.0",
            relocation=Relocation("GEMINI_CLI_HOME", ""),
        ),
        Agent("junie", "Junie", _list_skills_folders(".agents", ".junie"), _list_skills_folders(".agents", ".junie")),
        Agent(
            "opencode",
            "OpenCode",
            _list_skills_folders(".agents", ".claude", ".opencode"),
            _list_skills_folders(".agents", ".claude", ".config/opencode"),
            depth=ANY_DEPTH,
            follows_symlinks=True,
            reads_hidden_folders=True,
            keys=frozenset(),
            tested="1.19.5",
            relocation=_XDG_CONFIG,
        ),
        Agent(
            "windsurf",
            "Windsurf",
            _list_skills_folders(".agents", ".windsurf", ".devin"),
            _list_skills_folders(".agents", ".codeium/windsurf", ".config/devin"),
            keys=_split_keys("argument-hint model subagent agent permissions triggers"),
        ),
    )
}

# These count only in a project that uses them, so a new row changes nothing for other projects and costs them no time.
_OTHER_AGENTS = (
    Agent(
        "augment",
        "Augment",
        _list_skills_folders(".agents", ".augment", ".claude"),
        _list_skills_folders(".agents", ".augment", ".claude"),
        "docs.augmentcode.com/cli/skills",
    ),
    Agent(
        "cline",
        "Cline",
        _list_skills_folders(".cline", ".clinerules", ".claude"),
        _list_skills_folders(".cline"),
        "github.com/cline/cline, docs/customization/skills.mdx",
    ),
    Agent(
        "codearts",
        "CodeArts Agent",
        _list_skills_folders(".codeartsdoer"),
        _list_skills_folders(".codeartsdoer"),
        "support.huaweicloud.com/intl/en-us/usermanual-cli/codeartsagent_cli_0019.html",
    ),
    Agent(
        "crush",
        "Crush",
        _list_skills_folders(".agents", ".crush", ".claude"),
        _list_skills_folders(".agents", ".config/crush", ".config/agents", ".claude"),
        "Crush's README",
        relocation=_XDG_CONFIG,
    ),
    Agent(
        "deepagents",
        "Deep Agents",
        _list_skills_folders(".agents", ".deepagents"),
        _list_skills_folders(".agents"),
        "reference.langchain.com/python/deepagents-code/skills/load/list_skills",
    ),
    Agent(
        "droid",
        "Droid",
        _list_skills_folders(".factory"),
        _list_skills_folders(".factory"),
        "github.com/Factory-AI/factory, docs/cli/configuration/skills.mdx",
    ),
    Agent(
        "firebender",
        "Firebender",
        _list_skills_folders(".firebender"),
        _list_skills_folders(".firebender"),
        "docs.firebender.com/api-reference/skills",
    ),
    Agent(
        "goose",
        "goose",
        _list_skills_folders(".agents", ".goose", ".claude"),
        _list_skills_folders(".config/agents", ".config/goose", ".claude"),
        "github.com/block/goose, documentation/docs/guides/context-engineering/using-skills.md",
    ),
    Agent(
        "kilo",
        "Kilo Code",
        _list_skills_folders(".agents", ".kilo"),
        _list_skills_folders(".kilo"),
        "github.com/Kilo-Org/kilocode, packages/kilo-docs/pages/customize/skills.md",
        depth=0,
    ),
    Agent(
        "kimi",
        "Kimi Code CLI",
        _list_skills_folders(".agents", ".kimi"),
        _list_skills_folders(".kimi"),
        "github.com/MoonshotAI/kimi-cli, docs/en/customization/skills.md",
    ),
    Agent(
        "kiro", "Kiro", _list_skills_folders(".kiro"), _list_skills_folders(".kiro"), "a copy of kiro.dev/docs/skills"
    ),
    Agent(
        "mistral-vibe",
        "Mistral Vibe",
        _list_skills_folders(".agents", ".vibe"),
        _list_skills_folders(".agents", ".vibe"),
        "Mistral Vibe's README",
    ),
    Agent(
        "openclaw",
        "OpenClaw",
        _list_skills_folders(".agents"),
        _list_skills_folders(".agents", ".openclaw"),
        "docs.openclaw.ai/tools/skills",
    ),
    Agent(
        "pi",
        "Pi",
        _list_skills_folders(".agents", ".pi"),
        _list_skills_folders(".agents", ".pi/agent"),
        "github.com/earendil-works/pi, packages/coding-agent/docs/skills.md",
        depth=ANY_DEPTH,
    ),
    Agent(
        "qoder",
        "Qoder",
        _list_skills_folders(".qoder"),
        _list_skills_folders(".qoder"),
        "docs.qoder.com/extensions/skills",
    ),
    Agent(
        "qwen-code",
        "Qwen Code",
        _list_skills_folders(".qwen"),
        _list_skills_folders(".qwen"),
        "github.com/QwenLM/qwen-code, docs/users/features/skills.md",
    ),
    Agent(
        "roo",
        "Roo Code",
        _list_skills_folders(".roo"),
        _list_skills_folders(".roo"),
        "github.com/RooCodeInc/Roo-Code-Docs, docs/features/skills.mdx",
        follows_symlinks=True,
    ),
    Agent(
        "rovo-dev",
        "Rovo Dev",
        _list_skills_folders(".agents", ".rovodev"),
        _list_skills_folders(".agents", ".rovodev"),
        "support.atlassian.com/rovo/docs/extend-rovo-dev-cli-with-agent-skills",
    ),
    Agent(
        "trae",
        "Trae",
        _list_skills_folders(".trae"),
        _list_skills_folders(".trae"),
        "a copy of Trae's manual, and `skills` 1.7.4 for the home folder",
    ),
    Agent(
        "zed",
        "Zed",
        _list_skills_folders(".agents"),
        _list_skills_folders(".agents"),
        "github.com/zed-industries/zed, docs/src/ai/skills.md",
        depth=0,
        listing_chars=50_000,
    ),
)

AGENTS = dict(sorted((COMMON_AGENTS | {agent.name: agent for agent in _OTHER_AGENTS}).items()))


def find_agent(name: str) -> Agent:
    """Return the agent with this name.

    `name` may instead be a folder such as `.acme/skills`. The result is then an agent that reads only that folder.
    """
    if name in AGENTS:
        return AGENTS[name]
    if re.fullmatch(CUSTOM_FOLDER_PATTERN, name):
        return Agent(name, name, (name,), (name,))
    hint = did_you_mean(name, AGENTS, f"use one of {', '.join(AGENTS)}")
    raise UsageError(f"{name!r} is neither a known agent nor a hidden skills folder such as .acme/skills", hint)


def parse_agent_names(names: Iterable[str]) -> list[Agent]:
    """Return the agents that are named on the command line, where one `-a` may hold several, separated by commas."""
    wanted = {name.strip().removesuffix("/") for text in names for name in text.split(",")}
    return [find_agent(name) for name in sorted(wanted)]


def list_searched_folders(chosen: Iterable[str], *, is_global: bool) -> list[str]:
    """Return the folders to search for skills: those of the common agents, and those of the `chosen` agents."""
    agents = [*COMMON_AGENTS.values(), *map(find_agent, chosen)]
    return list(dict.fromkeys(folder for agent in agents for folder in agent.list_folders(is_global=is_global)))


def find_likely_agents(root: Path, *, is_global: bool) -> list[Agent]:
    """Return the common agents, and each other agent that has a folder of its own, such as `.kiro`, in `root`."""
    shared = {".config/agents/skills", *list_searched_folders((), is_global=is_global)}

    def has_own_folder(agent: Agent) -> bool:
        return any(
            (root / each).parent.is_dir() for each in agent.list_folders(is_global=is_global) if each not in shared
        )

    return [agent for agent in AGENTS.values() if agent.name in COMMON_AGENTS or has_own_folder(agent)]


def choose_fewest_folders(names: Collection[str], *, is_global: bool) -> tuple[str, ...]:
    """Return the smallest set of folders that serves every one of these agents, preferring the shared folder."""
    choices = [find_agent(name).list_folders(is_global=is_global) for name in sorted(names)]
    folders = sorted(dict.fromkeys(f for choice in choices for f in choice), key=lambda f: f != SHARED_FOLDER)
    # An agent's only folder is needed in any case. Taking those first leaves few combinations to try.
    needed = {choice[0] for choice in choices if len(choice) == 1}
    unserved = [choice for choice in choices if needed.isdisjoint(choice)]
    extra = next(
        chosen
        for size in range(len(folders) + 1)
        for chosen in combinations(folders, size)
        if all(set(chosen).intersection(choice) for choice in unserved)
    )
    return tuple(folder for folder in folders if folder in needed or folder in extra)


def find_agent_folder(path: str) -> str | None:
    """Return the agent's folder, such as `.cursor/skills`, that `path` is in, or None.

    Any folder of the form `.NAME/skills` counts, even if no agent in the table reads it, except `.agent/skills`.
    """
    found = _AGENT_FOLDER.search(path)
    return found[1] if found else None
