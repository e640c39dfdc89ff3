"""Codex, which has no skill tool and no tool to read files: its model reads SKILL.md with a shell command."""

import json
import re
import sys
import tomllib
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from skillkit.agents.all_agents import AGENTS
from skillkit.base import paths
from skillkit.evaluate.agents.events import Event, Failed, Finished, Requested, Returned, Said, add_up_tokens
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch, Precedence
from skillkit.evaluate.agents.scratch import ScratchProject
from skillkit.evaluate.runs import RunError, quote_safely
from skillkit.skill.document import SKILL_MD

# With `omit_skill_descriptions`, which is on by default, Codex lists only skills' names, so there would be no
# description to test. The other features would bring the user's own tools and programs into the run.
_FEATURES_OFF = ("omit_skill_descriptions", "apps", "hooks", "plugins")
_PROFILE = "skillkit"
_WORD_JOINER = "\u2060"

_READERS = "cat|sed|head|tail|nl|awk|less|more|bat|type|gc|Get-Content"
_ARGUMENTS_OF_A_READER = re.compile(rf"""(?i)(?:^|[\s'"(;&|/])(?:{_READERS})\s([^;&|\n]*)""")
_SKILL_FILE = re.compile(r"(?i)([\w.-]+)[/\\]+SKILL\.md")
# A path whose folder the shell works out, as in $s/SKILL.md or {a,b}/SKILL.md.
_SKILL_FILE_BY_VARIABLE = re.compile(r"""(?i)(\$\w+|\})["'\\]*[/\\]+SKILL\.md""")
_NAME_IN_OUTPUT = re.compile(r"""(?m)^---\s*^(?:.+\n){0,20}?name: ["']?([\w.-]+)""")
_BROKEN_SANDBOX = re.compile(r"(?im)^bwrap: .*|^.*(panicked|error).*(bubblewrap|landlock|seccomp).*")


class Codex(HeadlessAgent):
    agent = AGENTS["codex"]
    program_name = "codex"
    precedence = Precedence.EITHER
    settings_files = ("config.toml", "AGENTS.md", "AGENTS.override.md")
    model_variables = r"OPENAI_BASE_URL|CODEX_OSS_\w+"
    project_settings = (".codex",)
    linux_sandbox_programs = ()
    has_only_a_shell = True
    can_confine_checks = True

    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        # The user's rules, approvals and MCP servers could each let a command out of the sandbox.
        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"]
        arguments += ("-c", "approval_policy=never")
        for feature in _FEATURES_OFF:
            arguments += ("--disable", feature)
        servers = self._user_settings.get("mcp_servers")
        for server in servers if isinstance(servers, dict) else ():
            if re.fullmatch(r"[\w-]+", server):
                arguments += ("-c", f"mcp_servers.{server}.enabled=false")
        if confinement.access is AgentAccess.READ:
            arguments += ("--sandbox", "read-only")
        else:
            arguments += (*_make_sandbox_options(project, confinement), *self._hide_skills(confinement))
        return Launch([*arguments, "-"])

    def _hide_skills(self, confinement: Confinement) -> Sequence[str]:
        """Return the Codex option that turns off the skills that must be hidden.

        The option replaces the user's own list of disabled skills, so it includes that list too.
        """
        entries = [{"name": name, "enabled": False} for name in confinement.hidden_skills]
        entries += (
            {"path": str(paths.resolve(copy / SKILL_MD)), "enabled": False} for copy in confinement.hidden_copies
        )
        match self._user_settings:
            case {"skills": {"config": list(users_entries)}}:
                entries = [*users_entries, *entries]
        return _make_option("skills.config", entries)

    @cached_property
    def _user_settings(self) -> dict[str, Any]:
        try:
            return tomllib.loads((self.settings_folder / "config.toml").read_text("utf-8-sig"))
        except (FileNotFoundError, ValueError):  # Codex has the better message for a damaged file.
            return {}

    def confine_command(self, project: ScratchProject, command: Sequence[str]) -> Sequence[str]:
        options = _make_sandbox_options(project, Confinement(AgentAccess.COMMANDS))
        return (str(self.program), "sandbox", *options, "--permission-profile", _PROFILE, "--", *command)

    def list_offered(self, project: ScratchProject, launch: Launch) -> Collection[str] | None:
        # Try the sandbox first. Codex reports no event for a command that its sandbox stops, so a broken sandbox would
        # look as if the model had chosen no skill.
        trial = self.ask_program(project, launch, "sandbox", "--", "true") if sys.platform == "linux" else ""
        if fault := _BROKEN_SANDBOX.search(trial):
            message = f"Codex can't read a skill, as its sandbox doesn't work here: {quote_safely(fault[0])}"
            raise RunError(message, "run it where `codex sandbox -- true` works; in a container, allow user namespaces")
        settings = [word for pair in pairwise(launch.arguments) if pair[0] in ("-c", "--disable") for word in pair]
        prompt = self.ask_program(project, launch, "debug", "prompt-input", *settings, "hello")
        return re.findall(r"([\w.-]+)[/\\]+SKILL\.md\)", prompt) if '"input_text"' in prompt else None

    def escape_prompt(self, prompt: str, skills: Collection[str]) -> str:
        """Put an invisible character into each `$name`, since Codex would otherwise load that skill and not report it.

        No visible way of escaping it works.
        """
        names = "|".join(map(re.escape, skills))
        return re.sub(rf"\$(?=({names})(?![\w-]))", "$" + _WORD_JOINER, prompt)

    def parse_line(self, line: Any) -> Iterator[Event]:
        match line:
            case {"type": "item.completed", "item": {"type": "command_execution", "command": str(command)} as item}:
                output = str(item.get("aggregated_output") or "")
                for skill in _find_skills_read(command, output):
                    was_read = item.get("exit_code") == 0 or skill in _NAME_IN_OUTPUT.findall(output)
                    yield Requested(command, skill)
                    yield Returned(command, was_read, output)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield Said(text)
            case {"type": "turn.completed"}:
                yield add_up_tokens(line.get("usage"), "input_tokens", "output_tokens")
                yield Finished()
            case {"type": "turn.failed", "error": {"message": str(reason)}}:
                yield Failed(reason)


def _find_skills_read(command: str, output: str) -> list[str]:
    """Return the skills whose SKILL.md a command reads. Listing or searching those files doesn't count."""
    arguments = " ".join(_ARGUMENTS_OF_A_READER.findall(command))
    if _SKILL_FILE_BY_VARIABLE.search(arguments):
        return _NAME_IN_OUTPUT.findall(output)
    folders = _SKILL_FILE.findall(arguments)
    if names := [folder for folder in folders if folder not in (".", "..")]:
        return names
    # If the command doesn't show which skill's SKILL.md it read, as after a `cd`, the `name` in its output does.
    names = _NAME_IN_OUTPUT.findall(output)
    return names if SKILL_MD in command and len(names) == 1 else []


def _make_sandbox_options(project: ScratchProject, confinement: Confinement) -> Sequence[str]:
    """Return the options for a sandbox that can't read other runs or private folders, and writes only in this run."""
    closed = (project.space.folder, *confinement.private_folders)
    # Inside a folder with no access, Codex can grant write access but not read-only access. So `work_folder` is made
    # writable, and `root` inside it can then be read-only.
    rights = {":root": "read", **{str(folder): "none" for folder in closed}, str(project.work_folder): "write"}
    rights[str(project.root)] = "write" if confinement.access is AgentAccess.COMMANDS else "read"
    return (
        *("-c", f"default_permissions={_PROFILE}"),
        *_make_option(f"permissions.{_PROFILE}.filesystem", rights),
        *_make_option("shell_environment_policy.set.TMPDIR", str(project.temporary_folder)),
    )


def _make_option(key: str, value: object) -> Sequence[str]:
    return ("-c", f"{key}={_format_toml(value)}")


def _format_toml(value: object) -> str:
    """Return a value as TOML on one line. TOML spells strings and booleans as JSON does."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_format_toml(key)}={_format_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_format_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
