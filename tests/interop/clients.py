"""Agent programs and the `skills` installer, each run with no network, no account and a home folder of its own."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import peers

_CHECKOUT = Path(__file__).resolve().parents[2]


class Client:
    package = ()
    settings = ()

    def __init__(self, folder):
        self._sandbox = peers.without_network()
        self._program = peers.from_npm(*self.package)
        self._environment = peers.bare_environment(folder / "home", self._program.path)
        self._environment |= {"TMPDIR": str(folder), **dict(self.settings)}

    def _run(self, cwd, *arguments, through=()):
        command = [*self._sandbox, *through, self._program.executable, *arguments]
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        result = subprocess.run(command, cwd=cwd, env=self._environment, timeout=180, **streams)
        assert result.returncode == 0, f"{self._program.name} {arguments} failed:\n{result.stdout}{result.stderr}"
        return result.stdout


class Gemini(Client):
    name, package, settings = "gemini", peers.GEMINI_CLI, (("GEMINI_CLI_TRUST_WORKSPACE", "true"),)

    def listed(self, project):
        """The names of the project's skills as the agent lists them, with any repeats."""
        output = self._run(project.root, "skills", "list")
        entries = re.findall(r"^(\S+) \[Enabled\].*?^  Location: +(.+?)$", output, re.MULTILINE | re.DOTALL)
        # Output in another form must not pass for an empty list.
        assert entries or "No skills discovered" in output, output
        return sorted(name for name, path in entries if Path(path).is_relative_to(project.root))

    def install(self, project, archive):
        self._run(project.root, "skills", "install", archive, "--scope", "workspace", "--consent")


class Copilot(Client):
    name, package = "copilot", peers.COPILOT_CLI

    def listed(self, project):
        """The names of the project's skills as the agent lists them, with any repeats."""
        skills = json.loads(self._run(project.root, "skill", "list", "--json"))
        return sorted(skill["name"] for skill in skills if skill["source"] != "builtin" and skill["enabled"])


class SkillsCli(Client):
    package = peers.SKILLS_CLI

    def __init__(self, folder):
        super().__init__(folder)
        self._ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
        if not self._ip:
            raise peers.UnavailableError("ip (iproute2) is needed to bring the sandbox's loopback up")

    def add(self, project, site, skill="*", *, sub_path=""):
        """Serve the folder `site`, and install from it into `.agents/skills`."""
        loopback = ("sh", "-c", '"$0" link set lo up && exec "$@"', self._ip)
        serving = (sys.executable, "-B", "-m", "tests.interop.serving", site, project.root)
        arguments = ("add", "{url}" + sub_path, "--skill", skill, "-a", "codex", "-y")
        self._run(_CHECKOUT, *arguments, through=(*loopback, *serving))
