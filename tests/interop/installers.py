"""The real `skills`, `gh skill` and openskills, installing from a repository on this disk with no network."""

import base64
import json
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from tests.support import peers
from tests.support.projects import git


class Installer:
    def __init__(self, folder):
        self._sandbox = peers.without_network()
        self._program = self._install()
        self.user = folder / "home"
        self._environment = peers.bare_environment(self.user, self._program.path) | {"TMPDIR": str(folder)}

    def run(self, project, *arguments):
        command = [*self._sandbox, self._program.executable, *map(str, arguments)]
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        result = subprocess.run(command, cwd=project.root, env=self._environment, timeout=180, **streams)
        assert result.returncode == 0, f"{self._program.name} {arguments} failed:\n{result.stdout}{result.stderr}"


class Skills(Installer):
    def _install(self):
        return peers.from_npm(*peers.SKILLS_CLI)

    def add(self, project, upstream, *, is_global=False):
        scope = ["--global"] if is_global else []
        url = _known_as(upstream, "https://git.example/acme/skills.git")  # It keeps no user's record of a file URL.
        self.run(project, "add", url, "--skill", "*", "-a", "codex", "-a", "claude-code", "-y", *scope)


class OpenSkills(Installer):
    def _install(self):
        return peers.from_npm(*peers.OPENSKILLS)

    def add(self, project, upstream, *, is_global=False):
        self.run(project, "install", upstream.url, "-y", *(["--global"] if is_global else []))


class Gh(Installer):
    """gh reads a repository through GitHub's API, so `_Api` answers for `upstream`, and git is sent there too."""

    def _install(self):
        return peers.from_conda_forge("gh", "=2.102.0", "gh")

    def add(self, project, upstream, *, is_global=False):
        _known_as(upstream, "https://github.com/acme/skills.git")
        self._environment["GH_TOKEN"] = "for-the-test-server"
        with _serving(upstream) as socket:
            self.run(project, "config", "set", "http_unix_socket", socket)
            scope = "user" if is_global else "project"
            self.run(project, "skill", "install", "acme/skills", "--all", "--agent", "codex", "--scope", scope)


def _known_as(upstream, url):
    """Make git take `url` for the repository on this disk. The tool and skillkit share the test's home folder."""
    git(upstream.root, "config", "--global", f"url.{upstream.url}.insteadOf", url)
    return url


@contextmanager
def _serving(upstream):
    # A socket's path may be only about 100 bytes long.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/api", _Api) as server,
    ):
        server.repository = upstream.root
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address
        finally:
            server.shutdown()


class _Api(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self._answer(unquote(self.path.partition("?")[0]).removeprefix("/repos/acme/skills"))
        body = json.dumps(answer or {}).encode()
        self.send_response(200 if answer else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, path):
        root, (route, _, name) = self.server.repository, path.rpartition("/")
        match route:
            case "" if not name:
                return {"default_branch": "main", "visibility": "private"}
            case "/releases":
                return {"tag_name": git(root, "describe", "--abbrev=0")}
            case "/git/ref/tags":
                return {"object": {"type": "commit", "sha": git(root, "rev-parse", f"{name}^{{commit}}")}}
            case "/git/trees":
                rows = [row.split(None, 3) for row in git(root, "ls-tree", "-rtz", name).split("\0") if row]
                return {
                    "sha": name,
                    "tree": [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in rows],
                }
            case "/git/blobs":
                data = subprocess.check_output(["git", "-C", root, "cat-file", "blob", name])
                return {"sha": name, "encoding": "base64", "content": base64.b64encode(data).decode()}
        return None

    def log_message(self, *arguments):
        pass
