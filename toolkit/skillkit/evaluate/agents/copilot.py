"""Copilot CLI, which loads a skill with its `skill` tool."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from skillkit.agents.all_agents import AGENTS
from skillkit.evaluate.agents.events import Event, Failed, Finished, Offered, Requested, Returned, Said, add_up_tokens
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch, Precedence
from skillkit.evaluate.agents.scratch import ScratchProject

_READING_TOOLS = ("skill", "view", "glob", "grep")
_EDITING_TOOLS = ("create", "edit", "apply_patch")
_SHELL_TOOLS = tuple(verb + shell for shell in ("bash", "powershell") for verb in ("", "read_", "stop_", "list_"))
_TOOLS = {
    AgentAccess.READ: _READING_TOOLS,
    AgentAccess.EDIT: (*_READING_TOOLS, *_EDITING_TOOLS),
    AgentAccess.COMMANDS: (*_READING_TOOLS, *_EDITING_TOOLS, *_SHELL_TOOLS),
}
_PERMISSIONS = {
    AgentAccess.READ: ("--deny-tool", "write", "shell"),
    AgentAccess.EDIT: ("--allow-tool", "write", "--deny-tool", "shell"),
    AgentAccess.COMMANDS: ("--allow-tool", "write", "shell"),
}
_USAGE_FILE = "usage.json"
# Copilot has no option to turn a user's skill off. So a project skill of the same name replaces it, with a text that
# hides it from the model.
_BLANK_DESCRIPTION = "This skill is turned off."
_BLANK_SKILL = f"---\nname: {{name}}\ndescription: {_BLANK_DESCRIPTION}\ndisable-model-invocation: true\n---\n"


class Copilot(HeadlessAgent):
    agent = AGENTS["copilot"]
    program_name = "copilot"
    precedence = Precedence.PROJECT
    settings_files = ("settings.json", "copilot-instructions.md")
    model_variables = r"COPILOT_(MODEL|PROVIDER_(BASE_URL|TYPE|\w*MODEL\w*))"
    project_settings = (
        ".github/copilot",
        ".github/hooks",
        ".github/extensions",
        ".github/lsp.json",
        ".github/mcp.json",
    )
    linux_sandbox_programs = ("bwrap", "slirp4netns", "iptables")

    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        arguments = ["--output-format", "json", "--no-auto-update", "--no-ask-user", "--disable-builtin-mcps"]
        if confinement.access > AgentAccess.READ:
            arguments += ("--disallow-temp-dir", "--usage-output-file", str(project.folder / _USAGE_FILE))
        if self.is_sandboxed(confinement):
            arguments.append("--sandbox")
        arguments += ("--available-tools", *_TOOLS[confinement.access], *_PERMISSIONS[confinement.access])
        blanks = {
            f"{self.folders[0]}/{name}/SKILL.md": _BLANK_SKILL.format(name=name)
            for name in confinement.hidden_skills
            if self.find_user_copies(name)
        }
        return Launch(arguments, blanks, {"COPILOT_ALLOW_ALL": "false"})

    def parse_line(self, line: Any) -> Iterator[Event]:
        match line:
            case {"type": "session.skills_loaded", "data": {"skills": list(skills)}}:
                yield Offered(list(_list_enabled(skills)))
            case {"type": "tool.execution_start", "data": {"toolName": "skill", "arguments": {"skill": str(skill)}}}:
                yield Requested(str(line["data"].get("toolCallId")), skill)
            case {"type": "tool.execution_complete", "data": dict(data)}:
                yield Returned(str(data.get("toolCallId")), data.get("success") is True, str(data.get("error", "")))
            case {"type": "assistant.message", "data": {"content": str(text)}} if text:
                yield Said(text)
            case {"type": "session.error", "data": dict(data)}:
                yield Failed(f"{data.get('message')} ({data.get('errorType')})")
            case {"type": "result", "exitCode": 0}:
                yield Finished()

    def read_final_events(self, project: ScratchProject) -> Iterator[Event]:
        # Without this file, the number of tokens is unknown.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for model in json.loads((project.folder / _USAGE_FILE).read_bytes())["modelMetrics"].values():
                yield add_up_tokens(model["usage"], "inputTokens", "outputTokens")


def _list_enabled(skills: Sequence[Any]) -> Iterator[str]:
    for skill in skills:
        match skill:
            case {"name": str(name)} if skill.get("enabled", True) and skill.get("description") != _BLANK_DESCRIPTION:
                yield name
