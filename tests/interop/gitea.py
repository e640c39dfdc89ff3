"""A real Gitea on loopback, under a sub-path as behind a company's proxy, with one user."""

import socket
import subprocess
import time

import requests

from tests.support import peers
from tests.support.projects import git

USER, PASSWORD = "alice", "correct-horse-7"

_SETTINGS = """\
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {url}/
USE_SUB_URL_PATH = true
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
"""
_PATIENCE_SECONDS = 60


class Gitea:
    def __init__(self, folder):
        program = peers.from_conda_forge("gitea", "=1.25.5", "gitea").executable
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/forge"
        self._session = requests.Session()
        self._session.auth, self._session.trust_env = (USER, PASSWORD), False
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(_SETTINGS.format(port=port, url=self.url))
        environment = peers.bare_environment(folder / "home") | {"GITEA_WORK_DIR": str(folder), "USER": "git"}
        account = ("--username", USER, "--password", PASSWORD, "--email", "alice@example.com")
        for arguments in (("migrate",), ("admin", "user", "create", *account, "--must-change-password=false")):
            subprocess.run([program, *arguments], env=environment, check=True, capture_output=True)
        with open(folder / "web.log", "wb") as log:
            self._process = subprocess.Popen([program, "web"], env=environment, stdout=log, stderr=log)
        self._wait_for(port, folder / "web.log")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def call(self, method, path, **options):
        response = self._session.request(method, f"{self.url}/api/v1/{path}", timeout=_PATIENCE_SECONDS, **options)
        response.raise_for_status()
        return response.json() if response.content else None

    def host(self, repository, name, *, private=True):
        """Push all of a repository, and return the address of its page."""
        self.call("POST", "user/repos", json={"name": name, "private": private})
        page = f"{self.url}/{USER}/{name}"
        self.push(repository, page)
        self._wait_until_filled(name)
        return page

    def push(self, repository, page):
        helper = f"credential.helper=!f() {{ echo username={USER}; echo password={PASSWORD}; }}; f"
        git(repository.root, "-c", "credential.helper=", "-c", helper, "push", "--all", page + ".git")
        git(repository.root, "-c", "credential.helper=", "-c", helper, "push", "--tags", page + ".git")

    def _wait_until_filled(self, name):
        """Gitea takes note of a push in the background, and until then refuses a release as for an empty repository."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.call("GET", f"repos/{USER}/{name}")["empty"]:
            assert time.monotonic() < deadline, f"Gitea still takes {name} for empty"
            time.sleep(0.1)

    def _wait_for(self, port, log):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", port)).close()
            except OSError:
                time.sleep(0.1)
            else:
                return
        self.stop()
        raise RuntimeError(f"Gitea didn't start:\n{log.read_text()}")
