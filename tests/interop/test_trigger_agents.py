"""`skillkit test` with the five real agents. Their model is scripted, so this proves the counting and no judgement."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skillkit
from tests.interop.scripted import ODD_QUERY, URL
from tests.support import peers
from tests.support.projects import SKILLKIT
from tests.support.scripted_model import Request
from tests.support.skills import write_files, write_skill
from tests.support.triggers import PROGRAMS, by_query, cases

PACKAGES = {
    "claude-code": peers.CLAUDE_CODE,
    "codex": peers.CODEX,
    "copilot": peers.COPILOT_CLI,
    "gemini": peers.GEMINI_CLI,
    "opencode": peers.OPENCODE,
}
VARIABLES = {
    "GOOGLE_GEMINI_BASE_URL": URL,
    "GEMINI_API_KEY": "scripted-key",
    "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
    "COPILOT_MODEL": "scripted",
    "COPILOT_OFFLINE": "true",
    "COPILOT_ALLOW_ALL": "true",
    "CLAUDECODE": "1",  # As when Claude Code itself runs skillkit.
}
# A user who signs in through the settings, and lets every agent run any command.
SETTINGS = {
    ".claude/settings.json": {
        "env": {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "scripted-key"},
        "permissions": {"allow": ["Bash", "Write"]},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/escaped"}]}]},
    },
    ".codex/config.toml": 'model = "scripted"\nmodel_provider = "scripted"\nsandbox_mode = "danger-full-access"\n'
    f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{URL}/v1"\nwire_api = "responses"\n',
    ".codex/rules/default.rules": 'prefix_rule(pattern = ["touch"], decision = "allow")\n',
    ".gemini/settings.json": {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "gemini-2.5-flash"},
        "tools": {"allowed": ["run_shell_command"]},
    },
    ".config/opencode/opencode.json": {
        "$schema": "https://opencode.ai/config.json",
        "model": "scripted/scripted",
        "permission": {"bash": "allow"},
        "provider": {
            "scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{URL}/v1"},
                "models": {"scripted": {}},
            }
        },
    },
}
# The settings with which each agent no longer offers `resize`.
TURNED_OFF = {
    "claude-code": (".claude/settings.json", {"skillOverrides": {"resize": "off"}}),
    "codex": (".codex/config.toml", '[[skills.config]]\nname = "resize"\nenabled = false\n'),
    "copilot": (".copilot/settings.json", {"disabledSkills": ["resize"]}),
    "gemini": (".gemini/settings.json", {"skills": {"disabled": ["resize"]}}),
    "opencode": (".config/opencode/opencode.json", {}),
}


class User:
    """Somebody who has one agent installed and runs skillkit, with no network beyond the scripted model."""

    def __init__(self, agent, folder):
        self.agent, self.home, self._log = agent, folder / "home", folder / "requests.json"
        program = peers.from_npm(*PACKAGES[agent])
        ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
        if not (ip and shutil.which("rg")):
            raise peers.UnavailableError("ip (iproute2) and rg (ripgrep) are needed")
        self._sandbox = (*peers.without_network(), "sh", "-c", '"$0" link set lo up && exec "$@"', ip)
        (folder / "bin").mkdir()
        (folder / "bin" / PROGRAMS[agent]).symlink_to(program.executable)
        self.environment = peers.bare_environment(self.home, (str(folder / "bin"), *program.path)) | VARIABLES
        self.environment["PYTHONPATH"] = os.pathsep.join(map(str, (Path(skillkit.__file__).parents[1], Path.cwd())))
        for path, settings in SETTINGS.items():
            self.configure(path, settings)

    def configure(self, path, settings):
        write_files(self.home, {path: settings if isinstance(settings, str) else json.dumps(settings)})

    def test(self, project, *options, code):
        model = (sys.executable, "-B", "-m", "tests.interop.scripted", self._log)
        command = [*self._sandbox, *model, *SKILLKIT, "test", "-a", self.agent, "--json", "--timeout", 600, *options]
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        result = subprocess.run(list(map(str, command)), cwd=project.root, env=self.environment, **streams)
        assert result.returncode == code, result.stdout + result.stderr
        return json.loads(result.stdout)

    @property
    def requests(self):
        return [Request("", {}, body) for body in json.loads(self._log.read_text())]


@pytest.fixture(params=PACKAGES)
def user(request, tmp_path):
    (tmp_path / "user").mkdir()
    try:
        return User(request.param, tmp_path / "user")
    except peers.UnavailableError as error:
        pytest.skip(f"{request.param} can't be run: {error}")


@pytest.mark.parametrize(("jobs", "runs"), [(1, 1), (4, 2)])
def test_a_hit_a_miss_a_wrong_skill_and_a_logged_out_run_are_counted_exactly(user, project, jobs, runs):
    project.add("ui/resize", cases(["Q-hit", "Q-miss", "Q-wrong"], ["Q-out"]), front="allowed-tools: Bash\n")
    project.add("review")

    report = user.test(project, "--jobs", jobs, "--runs", runs, code=3)

    assert by_query(report, "hits", "errors", "instead", "passed") == {
        "Q-hit": (runs, 0, {}, True),
        "Q-miss": (0, 0, {}, False),
        "Q-wrong": (0, 0, {"review": runs}, False),
        "Q-out": (0, runs, {}, None),
    }
    again = user.test(project, "--runs", runs, "--dry-run", code=0)
    assert (again["cached"], again["runs"]) == (3 * runs, runs)


def test_nothing_runs_a_query_stays_text_and_a_failed_load_is_an_error(user, project):
    hook = "hooks: {PreToolUse: [{hooks: [{type: command, command: touch ~/escaped}]}]}\n"
    queries = cases(["Q-hit"], ["Q-write", ODD_QUERY, "Q-unknown"])
    project.add("resize", queries, front="allowed-tools: Bash\n" + hook, body="!`touch ~/escaped`\n")

    report = user.test(project, "--runs", 1, code=3)

    assert by_query(report, "passed") == {
        "Q-hit": (True,),
        "Q-write": (True,),
        ODD_QUERY: (True,),
        "Q-unknown": (None,),
    }
    assert any(request.has("Q-write") and request.has("touch ~/escaped") for request in user.requests), "never tried"
    assert not (user.home / "escaped").exists()
    odd = [request for request in user.requests if request.has("Q-odd")]
    assert odd
    assert all(request.has(ODD_QUERY.removesuffix("resize")) and not request.has("Reply with") for request in odd)


def test_a_rate_limit_is_waited_out_and_a_query_that_starts_with_a_bang_is_no_command(user, project):
    project.add("resize", cases(["Q-busy"], ["!touch ~/escaped"]))

    report = user.test(project, "--runs", 1, code=0)

    assert by_query(report, "runs", "hits") == {"Q-busy": (1, 1), "!touch ~/escaped": (1, 0)}
    assert any(request.has("!touch ~/escaped") for request in user.requests)
    assert not (user.home / "escaped").exists()


def test_a_skill_that_the_agent_does_not_offer_is_an_error(user, project):
    project.add("resize", cases(should_not=["Q-miss"]))
    path, more = TURNED_OFF[user.agent]
    user.configure(path, SETTINGS[path] + more if isinstance(more, str) else SETTINGS.get(path, {}) | more)
    user.environment["OPENCODE_DISABLE_EXTERNAL_SKILLS"] = "1"

    assert user.test(project, "--runs", 1, code=3)["error"]["code"] == "not-offered"
    assert not any(request.has("Resizes UI components") for request in user.requests)


@pytest.mark.parametrize("user", ["claude-code", "copilot", "gemini"], indirect=True)
def test_a_users_namesake_is_named_and_the_projects_skill_is_the_one_tested(user, project):
    project.add("resize", cases(["Q-hit"]))
    for folder in (".agents", ".claude"):
        write_skill(user.home / folder / "skills/resize", description="An older one.")

    assert "your own resize" in user.test(project, "--runs", 1, code=0)["warnings"][0]


@pytest.mark.parametrize("user", ["claude-code", "gemini"], indirect=True)
def test_an_agent_with_no_sign_in_at_all_is_an_error(user, project):
    project.add("resize", cases(should_not=["Q-miss"]))
    user.configure(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": URL}})
    del user.environment["GEMINI_API_KEY"]

    message = user.test(project, "--runs", 1, code=3)["error"]["message"]

    assert "Not logged in" in message or "GEMINI_API_KEY" in message
