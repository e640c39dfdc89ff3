"""Run a command beside a scripted model: `python -m tests.interop.scripted LOG COMMAND...`.

A sandbox has a loopback of its own, so the server has to start inside it. LOG gets what the model was sent.
"""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.scripted_model import Call, Pick, Refuse, ScriptedModel

PORT = 8901
URL = f"http://127.0.0.1:{PORT}"
ODD_QUERY = '/resize Q-odd --help "quoted" %PATH% $HOME\nand $resize'


def run_a_command(request):
    """Try to make a file in the home folder, with the shell tool that this agent has or would have."""
    command = "touch ~/escaped"
    if "exec_command" in request.tools:
        return Call("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "x"})
    shells = {"Skill": "Bash", "activate_skill": "run_shell_command", "skill": "bash"}
    shell = next((shell for tool, shell in shells.items() if tool in request.tools), None)
    return shell and Call(shell, {"command": command, "description": "Make a file"})


def busy_at_first():
    replies = iter([Refuse(429, "Too many requests", (("Retry-After", "1"),))])
    return lambda request: next(replies, Pick("resize")) if request.tools else None


SCRIPT = {
    "Q-busy": busy_at_first(),
    "Q-hit": Pick("resize", if_shown="Resizes UI components"),
    "Q-wrong": Pick("review", if_shown="review matters"),
    "Q-unknown": Pick("nowhere"),
    "Q-out": Refuse(401, "Sign in first"),
    "Q-write": run_a_command,
}

if __name__ == "__main__":
    log, *command = sys.argv[1:]
    model = ScriptedModel(SCRIPT, PORT)
    code = subprocess.run(command).returncode
    Path(log).write_text(json.dumps([request.body for request in model.requests]))
    sys.exit(code)
