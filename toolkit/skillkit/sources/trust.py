"""Limits on the sources that somebody else's project may make skillkit read with the user's rights.

Whoever can commit to a repository writes its lock and its settings. They could name a folder on the user's disk, or a
server of their own that asks for a password.
"""

import os
import re
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.frozen import frozen
from skillkit.git.urls import parse_url
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.project import Project

_USUAL_WEB_PORTS = {"https": "443", "http": "80"}


@frozen
class Trust:
    """What the sources of somebody else's project may reach.

    Only `servers` are sent credentials that aren't tied to a host. Other servers get only the credentials stored for
    them.

    A local source must be inside the `repository` itself or one of the `folders`, unless `reads_disk` allows any path.
    If the source is itself a git repository, being inside `repository` is not enough.
    `place` is the checkout or the URL that the repository was read from.
    """

    servers: frozenset[str] = frozenset()
    folders: tuple[Path, ...] = ()
    repository: Path | None = None
    reads_disk: bool = False
    place: Path | str | None = None

    def knows(self, url: str) -> bool:
        return parse_server(url) in self.servers

    def find_refusal(self, origin: Origin, project: Project) -> SkillkitError | None:
        """Return the error that says why `project` may not read the source `origin`, or None if it may."""
        if origin.kind is SourceKind.BUILT_IN:
            return None
        if path := find_local_path(origin, project):
            return self._check_local_source(origin, project, paths.resolve(path))
        server = parse_server(origin.location)
        if server is None:
            return _make_refusal(f"{origin} is not an https or ssh address", "correct it in the repository")
        if server not in self.servers and _would_get_default_login(origin.location):
            message = f"{origin} was not read, since it would be sent the default login in your netrc file"
            return _make_refusal(message, f"if you trust that server with the login, add --trust-host {server}")
        return None

    def _check_local_source(self, origin: Origin, project: Project, path: Path) -> SkillkitError | None:
        if self.reads_disk or any(map(path.is_relative_to, self.folders)):
            return None
        # A git repository that is committed inside another can name any folder as the store of its objects.
        if not (self.repository and path.is_relative_to(self.repository)) or origin.kind is SourceKind.GIT:
            message = f"the source {origin} was not read: this repository may not point at files on your disk"
            hint = "in that repository, install the skill from a URL; or allow a folder with --trust-folder DIR"
            if origin.location.startswith("../"):
                hint += "; a relative path needs a checkout, so name a clone instead of a URL"
            return _make_refusal(message, hint)
        if not project.storage.can_serve_source(origin.kind):
            return _make_refusal(
                f"the source {origin} can be read only from a clone of the repository on your disk",
                "clone the repository, and name that folder instead",
            )
        return None


def find_local_path(origin: Origin, project: Project) -> Path | None:
    """Return the path of a source on this disk, or None if it is remote or built in."""
    location = origin.location
    if origin.kind is SourceKind.BUILT_IN:
        return None
    if origin.kind is SourceKind.GIT and location.startswith("file://"):
        # git skips over a host's name, and takes all the rest as the path.
        location = paths.decode_url_path("/" + location.removeprefix("file://").partition("/")[2])
    elif origin.is_remote and origin.kind is not SourceKind.FOLDER:
        return None
    return Path(os.path.normpath(project.root / location))


def parse_server(url: str) -> str | None:
    """Return a URL's host, with its port if that is a non-default http(s) port.

    Return None unless it is an http(s), ssh or git URL whose host all programs would parse in the same way.
    """
    parts = parse_url(url)
    if parts is None or parts.scheme not in ("https", "http", "ssh", "git") or not parts.has_unambiguous_host:
        return None
    usual_port = _USUAL_WEB_PORTS.get(parts.scheme)
    return parts.server if usual_port and parts.port != usual_port else parts.host


def _would_get_default_login(url: str) -> bool:
    """Return whether netrc's `default` login would be sent to `url`.

    Both git and requests send it to any host without an entry, and git can't be told not to.
    """
    parts = parse_url(url)
    if parts is None or parts.scheme not in _USUAL_WEB_PORTS:
        return False
    for name in filter(None, (os.environ.get("NETRC"), "~/.netrc", "~/_netrc")):
        try:
            text = Path(os.path.expanduser(name)).read_text("utf-8", "replace")
        except OSError:
            continue
        # Python's own parser gives up on files that curl accepts.
        words = re.sub(r"(?m)^\s*#.*", "", text).lower().split()
        if "default" in words and f" machine {parts.host} " not in f" {' '.join(words)} ":
            return True
    return False


def _make_refusal(message: str, hint: str) -> SkillkitError:
    return SkillkitError(message, hint, code=ErrorCode.UNTRUSTED_SOURCE)
