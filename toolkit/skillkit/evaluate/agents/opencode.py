"""OpenCode, which loads a skill with its `skill` tool."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from skillkit.agents.all_agents import AGENTS
from skillkit.evaluate.agents.events import Event, Failed, Finished, Requested, Returned, Said, add_up_tokens
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch, Precedence
from skillkit.evaluate.agents.scratch import ScratchProject
from skillkit.evaluate.runs import RunError

# In OpenCode, a named agent's permissions outrank the user's general ones, so the runs define an agent of their own. It
# has no `prompt`, so it gets OpenCode's usual one.
_AGENT = "skillkit"
_READING_TOOLS = ("skill", "read", "glob", "grep")
_TOOLS = {
    AgentAccess.READ: _READING_TOOLS,
    AgentAccess.EDIT: (*_READING_TOOLS, "edit"),
    AgentAccess.COMMANDS: (*_READING_TOOLS, "edit", "bash"),
}


class OpenCode(HeadlessAgent):
    agent = AGENTS["opencode"]
    program_name = "opencode"
    precedence = Precedence.EITHER
    settings_files = ("config.json", "opencode.json", "opencode.jsonc", "AGENTS.md")
    model_variables = r"OPENCODE_CONFIG\w*"
    project_settings = (".opencode", "opencode.json", "opencode.jsonc")

    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        permissions = {"*": "deny", **dict.fromkeys(_TOOLS[confinement.access], "allow")}
        settings = {
            "$schema": "https://opencode.ai/config.json",  # Otherwise OpenCode adds this key, and changes the file.
            "share": "disabled",
            "snapshot": False,
            # These would start programs whenever a file is edited.
            "formatter": False,
            "lsp": False,
            "agent": {_AGENT: {"mode": "primary", "permission": permissions}},
        }
        variables = {}
        if confinement.hidden_copies:
            # This turns off all the folders that OpenCode shares with other agents, so the project's folder is added
            # back.
            variables["OPENCODE_DISABLE_EXTERNAL_SKILLS"] = "1"
            settings["skills"] = {"paths": [self.folders[0]]}
        # Without a title, OpenCode would ask the model for one.
        arguments = ("run", "--format", "json", "--agent", _AGENT, "--title", "skillkit")
        return Launch(arguments, {"opencode.json": json.dumps(settings)}, variables)

    def require_hideable(self, copies: Sequence[Path]) -> None:
        for copy in copies:
            if copy.is_relative_to(self.settings_folder):
                message = f"OpenCode would load your personal copy of the skill, {copy}, in runs that must not have it"
                raise RunError(message, "move that copy to ~/.agents/skills, where skillkit can hide it from a run")

    def list_offered(self, project: ScratchProject, launch: Launch) -> Collection[str] | None:
        try:
            skills, _ = json.JSONDecoder().raw_decode(self.ask_program(project, launch, "debug", "skill"))
            return [skill["name"] for skill in skills]
        except (ValueError, TypeError, KeyError):
            return None

    def parse_line(self, line: Any) -> Iterator[Event]:
        match line:
            case {"type": "tool_use", "part": {"tool": "skill", "state": {"input": {"name": str(skill)}} as state}}:
                yield Requested(skill, skill)
                if state.get("status") in ("completed", "error"):
                    yield Returned(skill, state["status"] == "completed", str(state.get("error", "")))
            case {"type": "text", "part": {"text": str(text)}}:
                yield Said(text)
            case {"type": "step_finish", "part": dict(step)}:
                yield add_up_tokens(step.get("tokens"), "total")
                if step.get("reason") == "stop":
                    yield Finished()
            case {"type": "error", "error": {"data": {"message": str(reason), "statusCode": int(status)}}}:
                yield Failed(f"{reason} (HTTP {status})")
            case {"type": "error", "error": {"data": {"message": reason}} | reason}:
                yield Failed(str(reason))
