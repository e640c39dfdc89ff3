"""Claude Code, which loads a skill with its `Skill` tool."""

import json
from collections.abc import Iterator
from typing import Any

from skillkit.agents.all_agents import AGENTS
from skillkit.base import jsonfile
from skillkit.evaluate.agents.events import Event, Failed, Finished, Offered, Requested, Returned, Said, add_up_tokens
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch, Precedence
from skillkit.evaluate.agents.scratch import ScratchProject
from skillkit.evaluate.runs import RunError

# Claude Code retries a refused key for minutes. Its first retries are allowed, since they may renew a sign-in.
_MOST_SIGN_IN_ATTEMPTS = 2
_TOOLS = {
    AgentAccess.READ: "Skill,Read,Glob,Grep",
    AgentAccess.EDIT: "Skill,Read,Glob,Grep,Edit,Write",
    AgentAccess.COMMANDS: "Skill,Read,Glob,Grep,Edit,Write,Bash",
}
_TOKEN_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeCode(HeadlessAgent):
    agent = AGENTS["claude-code"]
    program_name = "claude"
    precedence = Precedence.USER
    settings_files = ("settings.json", "CLAUDE.md")
    model_variables = r"ANTHROPIC_\w*(MODEL|URL)|CLAUDE_CODE_(USE_\w+|EFFORT_LEVEL)"
    project_settings = (".claude", ".mcp.json")
    linux_sandbox_programs = ("bwrap", "socat")

    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        settings = project.folder / "settings.json"
        settings.write_text(json.dumps(self._make_settings(project, confinement)))
        # Leaving out the `user` source leaves out the user's skills. The user's settings are passed by name instead,
        # since the sign-in and the model may be there.
        arguments = (
            *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
            *("--tools", _TOOLS[confinement.access], "--permission-mode", "dontAsk"),
            *("--strict-mcp-config", "--setting-sources", "project", "--settings", str(settings)),
        )
        return Launch(arguments)

    def _make_settings(self, project: ScratchProject, confinement: Confinement) -> dict[str, Any]:
        """Return the user's Claude Code settings, with this run's permissions and sandbox, and with hooks turned off.

        Of the user's own permissions, only the `deny` rules are kept.
        """
        settings = self._read_user_settings()
        denied = [f"Read(//{folder.as_posix().lstrip('/')}/**)" for folder in confinement.private_folders]
        match settings:
            case {"permissions": {"deny": list(denied_by_user)}}:
                denied += denied_by_user
        settings |= {
            # A rule for a tool that isn't in `--tools` has no effect.
            "permissions": {"allow": ["Skill", "Edit(./**)", "Bash"], "deny": denied},
            "disableAllHooks": True,
            "disableSkillShellExecution": confinement.access < AgentAccess.COMMANDS,
            "autoMemoryEnabled": False,
            "sandbox": {
                "enabled": self.is_sandboxed(confinement),
                "failIfUnavailable": True,
                "allowUnsandboxedCommands": False,
                "filesystem": {"denyRead": [str(project.space.folder)], "allowRead": [str(project.root)]},
            },
        }
        if confinement.access > AgentAccess.READ:  # A plugin may have a copy of the skill under another name.
            settings["enabledPlugins"] = {}
        if confinement.hidden_skills:
            settings["skillOverrides"] = dict.fromkeys(confinement.hidden_skills, "off")
        return settings

    def _read_user_settings(self) -> dict[str, Any]:
        file = self.settings_folder / "settings.json"
        try:
            return jsonfile.parse(file.read_bytes().strip() or b"{}") if file.is_file() else {}
        except ValueError as error:
            raise RunError(f"{file} can't be read: {error}", "correct that file") from None

    def parse_line(self, line: Any) -> Iterator[Event]:
        match line:
            case {"type": "system", "subtype": "init", "skills": list(names), "tools": list(tools)}:
                yield Offered([name for name in names if isinstance(name, str)] if "Skill" in tools else ())
            case {"subtype": "api_retry", "error_status": 401, "attempt": int(attempt)}:
                if attempt > _MOST_SIGN_IN_ATTEMPTS:
                    yield Failed("its sign-in was refused (HTTP 401)")
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    yield from _parse_block(block, line)
            case {"type": "result", "subtype": "success", "is_error": False}:
                if isinstance(line.get("result"), str):
                    yield Said(line["result"])
                yield add_up_tokens(line.get("usage"), *_TOKEN_COUNTS)
                yield Finished()
            # Any other result is a failure, even if its subtype is "success", as it is when the user is logged out.
            case {"type": "result"}:
                yield Failed(str(line.get("result") or line.get("errors") or line.get("subtype")))


def _parse_block(block: Any, line: dict[str, Any]) -> Iterator[Event]:
    match block:
        case {"type": "text", "text": str(text)} if line["type"] == "assistant":
            yield Said(text)
        case {"type": "tool_use", "name": "Skill", "id": str(call), "input": {"skill": str(skill)}}:
            yield Requested(call, skill.strip().removeprefix("/"))
        case {"type": "tool_result", "tool_use_id": str(call)}:
            details = line.get("tool_use_result")
            is_loaded = isinstance(details, dict) and details.get("success") is True and not block.get("is_error")
            yield Returned(call, is_loaded, str(block.get("content", "")))
