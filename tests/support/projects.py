"""A project that skillkit runs in, and a git repository that skills come from."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from skillkit import cli
from skillkit.base.shell import format_command_line
from tests.support.skills import snapshot, write_files, write_skill
from tests.support.system import HAS_GIT

SKILLKIT = (sys.executable, "-m", "skillkit")


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr


def git(folder, *arguments):
    if not HAS_GIT:
        pytest.skip("needs git")
    command = ["git", "-C", folder, "-c", "maintenance.auto=false", *arguments]  # Maintenance is another process.
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


class Project:
    """Paths given to `read`, `append` and `replace` start from the skills folder."""

    skills_folder = ".agent/skills"

    def __init__(self, root):
        self.root = Path(root)
        self.skills = self.root / self.skills_folder
        if not (self.root / ".git").exists():
            self.root.mkdir(parents=True, exist_ok=True)
            self._init()

    def _init(self):
        if HAS_GIT:
            git(self.root, "init", "--quiet", "--initial-branch=main", "--template=")
        else:
            (self.root / ".git").mkdir()  # Enough to mark the project's root.

    def run(self, *arguments, code=0):
        """Run a command in this process, and require its exit code unless `code` is None."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr):
            actual = cli.run(["-C", str(self.root), *map(str, arguments)])
        run = Run(actual, self._as_if_run_in_root(stdout.getvalue()), self._as_if_run_in_root(stderr.getvalue()))
        assert code in (None, actual), f"skillkit {arguments} exited {actual}, not {code}:\n{run.text}"
        return run

    def _as_if_run_in_root(self, output):
        """Take the -C that `run` adds out of the commands that the output suggests."""
        prefix = format_command_line(["skillkit", "-C", str(self.root)])
        return output.replace(f"{prefix} ", "skillkit ").replace(f"{json.dumps(prefix)[1:-1]} ", "skillkit ")

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).stdout)

    def spawn(self, *arguments, **options):
        """Start a command as a process of its own."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([*SKILLKIT, *map(str, arguments)], cwd=self.root, **(pipes | options))

    def add(self, skill_id, files=None, **fields):
        return write_skill(self.skills / skill_id, files, **fields)

    def write(self, files):
        """Write files, by their paths from the root."""
        return write_files(self.root, files)

    def read(self, path):
        return (self.skills / path).read_bytes().decode()

    def append(self, path, text):
        (self.skills / path).write_bytes((self.read(path) + text).encode())

    def replace(self, path, old, new):
        assert old in self.read(path)
        (self.skills / path).write_bytes(self.read(path).replace(old, new).encode())

    def commit(self, tag=None):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--quiet", "--allow-empty", "--message", "Change")
        if tag:
            git(self.root, "tag", "--annotate", "--message", tag, tag)
        return git(self.root, "rev-parse", "HEAD")

    def clone(self, name, *options):
        git(self.root.parent, "clone", "--quiet", *options, str(self.root), name)
        return Project(self.root.parent / name)

    def snapshot(self):
        return snapshot(self.root)

    def ids(self):
        return [skill["id"] for skill in self.json("list")["skills"]]

    def states(self):
        return {skill["id"]: skill["state"] for skill in self.json("status")["skills"]}

    def findings(self, *arguments):
        return self.json("check", *arguments, code=None)["findings"]

    def rules(self, *arguments):
        return sorted(finding["rule"] for finding in self.findings(*arguments))

    def backed_up(self):
        """All the text in the backups."""
        files = (self.root / ".skillkit/local/backups").rglob("*")
        return "".join(path.read_text("utf-8", "replace") for path in files if path.is_file())

    @property
    def lock(self):
        return json.loads((self.root / "skillkit.lock").read_bytes())["skills"]

    @property
    def url(self):
        return self.root.as_uri()


class Upstream(Project):
    """A repository of skills, which it keeps under `skills/`.

    Without git it is a plain folder, so that tests which only need some source to install from still run.
    """

    skills_folder = "skills"

    def commit(self, tag=None):
        return super().commit(tag) if HAS_GIT else None

    @property
    def url(self):
        return super().url if HAS_GIT else str(self.root)

    def release(self, path, old, new, tag=None):
        self.replace(path, old, new)
        return self.commit(tag)
