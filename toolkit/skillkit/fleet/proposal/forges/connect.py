"""Finding out which forge a remote is on, and connecting to its API.

GitHub is reached through `gh` and GitLab through `glab`, so that the user's own sign-in works. Both programs send a
token from the environment to whichever host they are given. So each inherits tokens only for the host that the
environment names, and must be signed in to any other host. `gh` always inherits them for github.com, and `glab` does
for gitlab.com if no host is named. Gitea and Forgejo are reached directly.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote, urljoin

import requests

from skillkit.base.about import __version__
from skillkit.base.credentials import SIGN_IN_HINT, redact
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError
from skillkit.base.programs import find_program
from skillkit.base.text import collapse_to_line
from skillkit.fleet.proposal.forges.api import GITHUB_PACE, Api, Pace, Response
from skillkit.fleet.proposal.forges.forge import Forge, Gitea, GitHub, GitLab
from skillkit.fleet.proposal.target import Target
from skillkit.git.config import ask_credential_helpers
from skillkit.git.environment import drop_repository_variables
from skillkit.git.repository import Repository
from skillkit.git.urls import parse_url
from skillkit.sources.admission import require_encryption
from skillkit.sources.http import Auth, choose_auth, describe_root_cause, find_ca_bundle
from skillkit.sources.transport import read_timeout

_HOSTS_FOR_SSH = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_SSH_SECONDS = 10

_GH_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GLAB_HOSTS = ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")
_GLAB_TOKENS = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "CI_JOB_TOKEN")
_GLAB_HOST_VARIABLES = (*_GLAB_HOSTS, *_GLAB_TOKENS, "GITLAB_API_HOST", "GITLAB_SUBFOLDER", "GLAB_ENABLE_CI_AUTOLOGIN")
# Colour and debugging output would get in the way of reading the answer.
_NOISY_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "GLAB_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG")
_QUIET_VARIABLES = {
    "NO_COLOR": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
    "GLAB_CHECK_UPDATE": "false",
}
_TIMEOUT_SECONDS = 120
_MOST_REDIRECTS = 3


@dataclass(frozen=True, slots=True)
class Site:
    """A repository on a server.

    `path` has no `.git` at its end. For an SSH URL, `host` has no port, since the web server's port is not known.
    """

    scheme: str
    host: str
    path: str
    login: str = field(default="", repr=False)

    @property
    def is_ssh(self) -> bool:
        return self.scheme == "ssh"

    def is_at(self, setting: str) -> bool:
        """Return whether a setting such as GH_HOST, which is a host or a URL, names this server."""
        host = setting.lower().split("://")[-1].partition("/")[0]
        return bool(host) and self.host in (host, host.partition(":")[0] if self.is_ssh else host)


def list_possible_sites(url: str, folder: Path) -> list[Site]:
    """Return the servers and repositories that a git URL may refer to.

    The URL is tried as written, after git's `insteadOf`, and with an ssh alias resolved. `insteadOf` is not applied to
    a URL that has a login after its `//`.
    """
    rewritten = Repository(folder).rewrite_url(url) if "@" not in url.partition("//")[2] else ""
    sites = [site for site in map(_parse_site, (url, rewritten)) if site]
    if sites and sites[-1].is_ssh:
        host = _resolve_ssh_alias(sites[-1].host)
        sites.append(replace(sites[-1], host=_HOSTS_FOR_SSH.get(host, host)))
    return list(dict.fromkeys(sites))


def _parse_site(url: str) -> Site | None:
    parts = parse_url(re.split(r"[?#]", url)[0])
    if parts is None or parts.scheme not in ("https", "http", "ssh"):
        return None
    without_login = parts._replace(authority=parts.server)
    if not without_login.has_unambiguous_host or "/" not in parts.repository:
        return None
    if parts.scheme == "ssh":
        return Site("ssh", parts.host.strip("[]"), parts.repository)
    return Site(parts.scheme, parts.server, parts.repository, parts.login)


def _resolve_ssh_alias(alias: str) -> str:
    """Return the host that an alias in ssh's settings stands for. This connects to nothing."""
    if (ssh := find_program("ssh")) is None:
        return alias
    try:
        result = subprocess.run([ssh, "-G", alias], input=b"", capture_output=True, timeout=_SSH_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return alias
    found = re.search(r"(?m)^hostname (\S+)", result.stdout.decode(errors="replace"))
    return found[1].lower() if found else alias


def connect_to_forge(target: Target, *, allow_http: bool) -> Forge:
    """Return the target's repository on its forge, trying GitHub, GitLab and Gitea in turn.

    Only github.com and gitlab.com are known by their names, since `github.example.com` may be anybody's server.
    """
    folder = target.remote.connection.working_folder if target.remote else target.folder
    sites = list_possible_sites(target.remote.url, folder) if target.remote else []
    if not sites:
        shown = target.remote.shown if target.remote else target.shown
        raise SkillkitError(
            f"{shown} is not on a server such as GitHub, GitLab or Gitea, so it can't have a pull request",
            "use --push without --pr",
        )
    connect_to_gitea = partial(_connect_to_gitea, folder=folder, allow_http=allow_http)
    for connect in (_connect_to_github, _connect_to_gitlab, connect_to_gitea):
        for site in sites:
            if forge := connect(site):
                return forge
    host = sites[-1].host
    raise SkillkitError(
        f"no pull request was opened: neither gh nor glab is signed in to {host}, "
        "and it didn't answer as a Gitea server does",
        f"run `gh auth login --hostname {host}` or `glab auth login --hostname {host}`, or set GH_HOST or GITLAB_HOST; "
        "if it is a Gitea server, check that its API is up",
    )


class ProgramApi(Api):
    """An API that is called through `gh api` or `glab api`, which take the same arguments.

    `variables` are added to the program's environment. It inherits only those tokens and hosts that are `allowed`.
    """

    def __init__(self, name: str, host: str, variables: Mapping[str, str], allowed: Collection[str]) -> None:
        hint = f"sign in with `{name} auth login --hostname {host}`, as someone who may write there"
        super().__init__(host, hint, GITHUB_PACE if name == "gh" else Pace())
        self._name = name
        withheld = {*_GH_TOKENS, *_GLAB_HOST_VARIABLES, *_NOISY_VARIABLES}.difference(allowed)
        kept = {key: value for key, value in drop_repository_variables(os.environ).items() if key not in withheld}
        self._environment = {**kept, **_QUIET_VARIABLES, **variables}

    def send(self, method: str, path: str, body: bytes | None) -> Response:
        content = ("--header", "Content-Type: application/json", "--input", "-") if body else ()
        result = self._run("api", "--include", "--method", method, *content, path, stdin=body or b"")
        head, _, text = result.stdout.decode(errors="replace").replace("\r\n", "\n").partition("\n\n")
        if status := re.match(r"HTTP/\S+ (\d{3})", head):
            fields = (line.partition(":") for line in head.splitlines()[1:])
            return Response(int(status[1]), {name.lower(): value.strip() for name, _, value in fields}, text)
        reason = collapse_to_line(redact(result.stderr.decode(errors="replace")), 300)
        raise SourceError(f"{self._name} can't reach {self.host}: {reason}", f"see `{self._name} auth status`")

    def prints_something(self, *arguments: str) -> bool:
        """Return whether the program is installed, and succeeds with some output for these arguments."""
        if find_program(self._name) is None:
            return False
        result = self._run(*arguments)
        return result.returncode == 0 and bool(result.stdout.strip())

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        if (program := find_program(self._name)) is None:
            message = f"{self._name} is needed for pull requests on {self.host}, and was not found"
            raise SourceError(message, "install it and sign in, or leave out --pr", code=ErrorCode.NOT_FOUND)
        # The program runs in an empty folder, because in a checkout it would take its host and settings from there.
        with tempfile.TemporaryDirectory(prefix="skillkit-") as empty:
            try:
                return subprocess.run(
                    [program, *arguments],
                    input=stdin,
                    capture_output=True,
                    cwd=empty,
                    env=self._environment,
                    timeout=_TIMEOUT_SECONDS,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                message = f"{self._name} got no answer from {self.host} in {_TIMEOUT_SECONDS} seconds"
                raise SourceError(message, "check your connection, and run the command again") from None


def _connect_to_github(site: Site) -> Forge | None:
    """Return the repository on GitHub, or None if neither GH_HOST nor gh knows the site as a GitHub server."""
    named = os.environ.get("GH_HOST", "")
    is_named = site.host == "github.com" or site.is_at(named)
    host = named if site.is_at(named) else site.host
    gh = ProgramApi("gh", host, {"GH_HOST": host}, allowed=_GH_TOKENS if is_named else ())
    return GitHub(gh, site.path) if is_named or gh.prints_something("auth", "token", "--hostname", host) else None


def _connect_to_gitlab(site: Site) -> Forge | None:
    """Return the repository on GitLab, or None if neither the environment nor glab knows the site as a GitLab."""
    named = next(filter(None, map(os.environ.get, (*_GLAB_HOSTS, "CI_SERVER_URL"))), "gitlab.com")
    if site.is_at(named):
        sub_path = named.split("://")[-1].partition("/")[2].strip("/")  # A GitLab may be served from a sub-path.
        path = site.path if site.is_ssh else site.path.removeprefix(f"{sub_path}/")
        return GitLab(ProgramApi("glab", site.host, {"GITLAB_HOST": named}, allowed=_GLAB_HOST_VARIABLES), path)
    glab = ProgramApi("glab", site.host, {"GITLAB_HOST": site.host}, allowed=())
    is_known = site.host == "gitlab.com" or glab.prints_something("config", "get", "token", "--host", site.host)
    return GitLab(glab, site.path) if is_known else None


class GiteaApi(Api):
    """The API of the Gitea or Forgejo server at `root`, called with the user's credentials for that host."""

    def __init__(self, site: Site, root: str, folder: Path) -> None:
        super().__init__(site.host, f"{SIGN_IN_HINT}; a token needs the scope write:repository", Pace())
        self._site = site
        self._root = root
        self._api_root = f"{root}/api/v1/"
        self._folder = folder

    def answers_like_gitea(self) -> bool:
        """Return whether the server has Gitea's API, without sending it any credentials.

        A server that requires everybody to sign in refuses even this request, but does so in JSON.
        """
        response = self._request("GET", f"{self._api_root}version", None, auth=lambda request: request)
        is_json = response.headers.get("content-type", "").startswith("application/json")
        return is_json and (response.status in (200, 401, 403) or response.is_rate_limit)

    def send(self, method: str, path: str, body: bytes | None) -> Response:
        """Send a request, and follow redirects within this API, such as Gitea gives for a renamed repository.

        A redirect to any other address is not followed, so that the credentials go nowhere else.
        """
        url = self._api_root + path
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._request(method, url, body, self._auth)
            url = _resolve_redirect(url, response)
            if not url.startswith(self._api_root):
                break
        return response

    def _request(self, method: str, url: str, body: bytes | None, auth: Auth) -> Response:
        try:
            answer = requests.request(
                method,
                url,
                data=body,
                auth=auth,
                headers={"User-Agent": f"skillkit/{__version__}", "Content-Type": "application/json"},
                allow_redirects=False,
                timeout=read_timeout("SKILLKIT_HTTP_TIMEOUT"),
                verify=find_ca_bundle(),
            )
        except (requests.RequestException, ValueError) as error:
            raise SourceError(
                f"{self._root} can't be reached: {describe_root_cause(error)}", "check your connection"
            ) from None
        headers = {name.lower(): value for name, value in answer.headers.items()}
        return Response(answer.status_code, headers, answer.content.decode(errors="replace"))

    @cached_property
    def _auth(self) -> Auth:
        """The credentials: the URL's login, SKILLKIT_TOKEN or netrc, as for a download, or else git's own."""
        url = self._root.replace("://", f"://{self._site.login}@", 1) if self._site.login else self._root
        try:
            return choose_auth(url, url) or requests.utils.get_netrc_auth(self._root) or self._ask_git_for_login()
        except ValueError as error:
            raise SourceError(f"your credentials can't be read: {error}", "check the URL and your netrc file") from None

    def _ask_git_for_login(self) -> tuple[str, str] | None:
        """Return the user name and password that git's credential helpers have for this repository."""
        scheme, _, rest = self._root.partition("://")
        fields = {"protocol": scheme, "host": rest.partition("/")[0], "path": f"{self._site.path}.git"}
        if (user := unquote(self._site.login)) and user.isprintable():
            fields["username"] = user
        return ask_credential_helpers(self._folder, fields)


def _resolve_redirect(url: str, response: Response) -> str:
    """Return the full address that a request for `url` was redirected to, or "" if there is no valid one."""
    with suppress(ValueError):
        return urljoin(url, response.redirect_url) if response.redirect_url else ""
    return ""


def _connect_to_gitea(site: Site, folder: Path, *, allow_http: bool) -> Forge | None:
    """Return the repository on Gitea or Forgejo, or None if the site doesn't answer as they do."""
    *above, owner, name = site.path.split("/")
    root = "/".join([f"{site.scheme}://{site.host}", *above])
    if site.is_ssh:
        named = os.environ.get("SKILLKIT_TOKEN_HOST", "").rstrip("/")
        address = named if site.is_at(named) else site.host
        root = address if "://" in address else f"https://{address}"
    require_encryption(root, allow_http=allow_http)
    api = GiteaApi(site, root, folder)
    with suppress(SourceError):
        if api.answers_like_gitea():
            return Gitea(api, f"{owner}/{name}")
    return None
