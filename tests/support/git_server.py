"""A loopback server that speaks git's smart HTTP for the repositories in its folder, and serves its other files."""

import base64
import os
import re
import subprocess
import time
from functools import partial

from tests.support.projects import git
from tests.support.server import Handler, Server


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class GitHandler(Handler):
    def do_GET(self):  # noqa: N802 - http.server calls it by this name.
        if re.search(r"/info/refs\?service=", self.path):
            self.do_POST()
        else:
            super().do_GET()

    def do_POST(self):  # noqa: N802
        server, (path, _, query) = self.server, self.path.partition("?")
        server.requests.append((self.path, self.headers))
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        # Like the forges, it refuses a request with two `Authorization` headers.
        if server.authorization and self.headers.get_all("Authorization") != [server.authorization]:
            self.reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
            return
        variables = {
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",  # git compresses a long request.
        }
        answer = subprocess.run(["git", "http-backend"], input=body, env=os.environ | variables, capture_output=True)
        head, _, content = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), headers | {"Content-Length": str(len(content))})
        for start in range(0, len(content), 20_000):
            self.wfile.write(content[start : start + 20_000])
            time.sleep(server.pause)


class GitServer(Server):
    """With an `authorization`, git must send that header. It waits for `pause` seconds after each 20 kB."""

    def __init__(self, folder):
        folder.mkdir()
        super().__init__(folder)
        self.RequestHandlerClass = partial(GitHandler, directory=folder)
        self.authorization, self.pause = None, 0

    def host(self, repository, path):
        """Serve a copy of a repository, and return its URL."""
        git(self.folder, "clone", "--quiet", "--bare", repository.root, path)
        git(self.folder / path, "config", "uploadpack.allowFilter", "true")
        return f"{self.url}/{path}"
