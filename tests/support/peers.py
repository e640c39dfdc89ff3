"""Other people's programs: installed from their registries into a tools folder, and run in a sandbox.

Installing needs the network. Running never has it, nor the user's home folder or environment.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

# Read at import, because the tests' fixtures replace HOME and drop the proxy settings that installers need.
_USER_ENVIRONMENT = dict(os.environ)
TOOLS = Path(os.environ.get("SKILLKIT_TEST_TOOLS") or user_cache_path("skillkit-test-tools")).resolve()

SKILLS_CLI = ("skills", "1.7.4", "skills")
OPENSKILLS = ("openskills", "1.5.0", "openskills")
GEMINI_CLI = ("@google/gemini-cli", "0.72.0", "gemini")
COPILOT_CLI = ("@github/copilot", "1.0.102", "copilot")
CODEX = ("@openai/codex", "0.177.3", "codex")
# The main packages of these two only copy a program from the machine's own package, in a script that is never run here.
_MACHINE = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
CLAUDE_CODE = (f"@anthropic-ai/claude-code-{_MACHINE}", "2.1.358", "./claude")
OPENCODE = (f"opencode-{_MACHINE}", "1.19.5", "./bin/opencode")

_OLDEST_NODE = (22, 20)
_TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "DISABLE_TELEMETRY": "1",
    "GH_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "COPILOT_AUTO_UPDATE": "false",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}


class UnavailableError(Exception):
    """A program can't be had on this machine, so what needs it is skipped."""


@dataclass(frozen=True)
class Program:
    """`path` holds the folders that it needs on PATH, such as Node's."""

    name: str
    version: str
    executable: str
    path: tuple[str, ...] = ()


def set_up(*command, path=()):
    """Run an installer with the user's own settings, and return its output."""
    environment = _USER_ENVIRONMENT | {"PATH": os.pathsep.join([*path, _USER_ENVIRONMENT.get("PATH", os.defpath)])}
    name = Path(command[0]).name
    try:
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError:
        raise UnavailableError(f"{name} is not installed") from None
    if result.returncode:
        raise UnavailableError(f"{name} failed: {(result.stderr or result.stdout).strip()[-600:]}")
    return result.stdout.strip()


def installed(name, install):
    """The tools folder's `name`, made by `install(folder)` unless an earlier call got to the end."""
    folder = TOOLS / re.sub(r"[^\w.]+", "-", name).strip("-")
    if not (folder / ".complete").exists():
        print(f"installing {name} into {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        TOOLS.mkdir(parents=True, exist_ok=True)
        install(folder)
        (folder / ".complete").touch()
    return folder


def conda_environment(folder, *arguments):
    channel = ("--override-channels", "--channel", "conda-forge")
    set_up("micromamba", "create", "--quiet", "--yes", "--prefix", folder, *channel, *arguments)


def from_conda_forge(package, constraint, command):
    folder = installed(package + constraint, lambda to: conda_environment(to, package + constraint))
    (record,) = (folder / "conda-meta").glob(f"{package}-[0-9]*.json")
    return Program(package, record.stem.split("-")[-2], str(folder / "bin" / command))


@cache
def node():
    """The one on PATH if it is new enough, else conda-forge's."""
    if found := shutil.which("node"):
        version = set_up(found, "--version").removeprefix("v")
        if tuple(map(int, version.split(".")[:2])) >= _OLDEST_NODE:
            # A version manager's shim would not work without the user's home folder.
            return Program("nodejs", version, set_up(found, "--print", "process.execPath"))
    oldest = ".".join(map(str, _OLDEST_NODE))
    try:
        return from_conda_forge("nodejs", f">={oldest}", "node")
    except UnavailableError as error:
        raise UnavailableError(f"Node {oldest} or newer is not on PATH, and {error}") from None


def from_npm(package, version, command):
    """`command` is one that the package declares, or a path inside the package that starts with `./`."""
    path = (str(Path(node().executable).parent),)

    def install(folder):
        options = ("--ignore-scripts", "--no-audit", "--no-fund")
        set_up("npm", "install", "--prefix", folder, *options, f"{package}@{version}", path=path)

    folder = installed(f"{package}@{version}", install)
    inside = package if command.startswith("./") else ".bin"
    return Program(package, version, str(folder / "node_modules" / inside / command), path)


def pip(*arguments):
    """pip lives apart from what it installs, so that it adds nothing to any program's start-up."""
    folder = installed(f"pip-{sys.implementation.cache_tag}", lambda to: set_up(sys.executable, "-m", "venv", to))
    return set_up(folder / "bin/python", "-m", "pip", *arguments)


def python_environment(name, *requirements):
    """The interpreter of a virtual environment with `requirements` in it, byte-compiled."""

    def install(folder):
        set_up(sys.executable, "-m", "venv", "--without-pip", folder)
        pip("--python", folder / "bin/python", "install", "--compile", *requirements)

    return installed(f"{name}-{sys.implementation.cache_tag}", install) / "bin/python"


def bare_environment(home, path=()):
    """All the variables that a sandboxed program gets."""
    Path(home).mkdir(parents=True, exist_ok=True)
    folders = [*path, "/usr/local/bin", "/usr/bin", "/bin"]
    return {"HOME": str(home), "PATH": os.pathsep.join(folders), "LANG": "C.UTF-8", "NO_COLOR": "1", **_TELEMETRY_OFF}


@cache
def without_network():
    """The words to put before a command so that it has a network of its own, with nothing in it but loopback."""
    unshare = shutil.which("unshare")
    if not unshare:
        raise UnavailableError("unshare (Linux) is needed to run other programs without a network")
    prefix = (unshare, "--net", *(("--map-root-user",) if os.geteuid() else ()))
    set_up(*prefix, "true")
    return prefix
