"""Gemini CLI, which loads a skill with its `activate_skill` tool."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from skillkit.agents.all_agents import AGENTS
from skillkit.evaluate.agents.events import Event, Failed, Finished, Requested, Returned, Said, add_up_tokens
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch, Precedence
from skillkit.evaluate.agents.scratch import ScratchProject

_READING_TOOLS = ("activate_skill", "read_file", "list_directory", "glob", "grep_search")
_TOOLS = {
    AgentAccess.READ: _READING_TOOLS,
    AgentAccess.EDIT: (*_READING_TOOLS, "write_file", "replace"),
    AgentAccess.COMMANDS: (*_READING_TOOLS, "write_file", "replace", "run_shell_command"),
}
# Without a terminal, Gemini CLI offers its model `activate_skill` only if a policy allows it, and exits 0 either way.
_POLICY_FILE = ".gemini/policy.toml"
_POLICY = """\
[[rule]]
toolName = {tools}
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"""
# The sandbox creates these if they are missing, which would then look like the agent's work.
_SANDBOX_FILES = {".gitignore": "", ".geminiignore": ""}


class Gemini(HeadlessAgent):
    agent = AGENTS["gemini"]
    program_name = "gemini"
    precedence = Precedence.PROJECT
    settings_files = ("settings.json", ".env", "GEMINI.md")
    model_variables = r"GEMINI_MODEL|GOOGLE_\w+_BASE_URL|GOOGLE_GENAI_USE_\w+"
    project_settings = (".gemini", ".env")
    linux_sandbox_programs = ("bwrap",)

    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        files = {_POLICY_FILE: _POLICY.format(tools=json.dumps(_TOOLS[confinement.access]))}
        settings: dict[str, object] = {"skills": {"disabled": confinement.hidden_skills}}
        if self.is_sandboxed(confinement):
            settings["security"] = {"toolSandboxing": True}
            files |= _SANDBOX_FILES
        files[".gemini/settings.json"] = json.dumps(settings)
        mode = "default" if confinement.access is AgentAccess.READ else "auto_edit"
        confined = ("--approval-mode", mode, "--policy", _POLICY_FILE, "--allowed-mcp-server-names", "none")
        # Gemini CLI reads no skills from a folder that isn't trusted.
        return Launch(("--output-format", "stream-json", *confined), files, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})

    def list_offered(self, project: ScratchProject, launch: Launch) -> Collection[str] | None:
        listed = self.ask_program(project, launch, "skills", "list")
        if not re.search("Discovered Agent Skills|No skills discovered", listed):
            return None
        return re.findall(r"(?m)^(\S+) \[Enabled\]", re.sub(r"\x1b\[[\d;]*m", "", listed))

    def parse_line(self, line: Any) -> Iterator[Event]:
        match line:
            case {"type": "tool_use", "tool_name": "activate_skill", "parameters": {"name": str(skill)}}:
                yield Requested(str(line.get("tool_id")), skill)
            case {"type": "tool_result", "status": status}:
                yield Returned(str(line.get("tool_id")), status == "success", str(line.get("output", "")))
            case {"type": "message", "role": "assistant", "content": str(text)}:
                yield Said(text, is_piece=True)
            case {"type": "result", "status": "success"}:
                yield add_up_tokens(line.get("stats"), "input_tokens", "output_tokens")
                yield Finished()
            case {"type": "result", "error": {"message": str(reason)}}:
                yield Failed(reason)
            case {"type": "error", "severity": "error", "message": str(reason)}:
                yield Failed(reason)
