"""Matching a source against the patterns in a policy's `sources`, whichever way each of them is spelt."""

import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from skillkit.base import paths
from skillkit.git.urls import GitUrl, expand_shorthand, parse_url
from skillkit.project.origin import Origin
from skillkit.project.policy import Policy

_DEFAULT_PORTS = {"https": ":443", "http": ":80", "ssh": ":22", "git": ":9418"}
# https and ssh both authenticate the host, so a pattern for one allows the other, but not http or git://.
_SECURE_SCHEMES = ("https", "ssh")

_ANY_SCHEME = re.compile(r"(?P<authority>\*[^/]*\.[^/]*)(?P<path>/.*)")
_HOST = re.compile(r"[\w.:\[\]-]*")


class _Url(NamedTuple):
    """The parts of a remote source's URL, or of a pattern for such URLs. `host` includes any non-default port."""

    scheme: str
    user: str
    host: str
    path: str


def allows_source(policy: Policy, origin: Origin, root: Path) -> bool:
    """Return whether a policy lets the project at `root` install from `origin`."""
    if policy.sources is None:
        return True
    if origin.is_remote:
        return any(_matches_remote(pattern, origin.location, origin.path) for pattern in policy.sources)
    # `..` and symlinks are resolved first, or they would slip past a prefix.
    folders = {paths.resolve(root / origin.location), paths.resolve(root / origin.location / origin.path)}
    spellings = [
        each for folder in folders for each in (folder.as_posix(), paths.make_relative(folder, policy.root or root))
    ]
    return any(
        _matches_path(_normalize_local_pattern(pattern), each) for pattern in policy.sources for each in spellings
    )


def is_narrower(pattern: str, wider: str) -> bool:
    """Return whether `wider` allows every source that `pattern` allows. Both are entries of `sources`."""
    if pattern == wider:
        return True
    if _split_url(pattern) is None:
        return _matches_path(_normalize_local_pattern(wider), _normalize_local_pattern(pattern))
    # A wildcard in the narrower entry is treated as a plain word, so only another wildcard matches it.
    address = pattern.replace("*", "_any_")
    if _matches_remote(wider, address, ""):
        return True
    # `gh:owner/repo/folder` names a folder in a repository. On another host, that path may be a different repository.
    parts = re.fullmatch(r"(?P<repository>gh:[^/]+/[^/]+)/(?P<folder>.+)", posixpath.normpath(address))
    return parts is not None and _matches_remote(wider, parts["repository"], parts["folder"])


def _normalize_local_pattern(pattern: str) -> str:
    """Return a pattern for local paths with forward slashes, since it may have been written on Windows."""
    return pattern.replace("\\", "/").removeprefix("./")


def _matches_remote(pattern: str, location: str, folder: str) -> bool:
    """Return whether `pattern` allows `folder` of the remote source at `location`."""
    if (url := parse_url(location)) and url.hides_another_host:
        return False
    address = location.partition("?")[0].partition("#")[0]
    source, wanted = _split_url(address), _split_url(pattern)
    # Programs disagree about where a host with a backslash or an escape in it ends.
    if source is None or "\\" in source.user or not _HOST.fullmatch(source.host):
        return False
    path = posixpath.normpath(source.path.replace("\\", "/").lstrip("/")) if source.path else ""
    if wanted is None:  # It names no host, like `*` or `*/acme/*`.
        spellings = (f"{source.scheme}://{source.host}/{path}", f"{source.user}@{source.host}:{path}")
        return pattern.startswith("*") and any(_matches_repository(pattern, each) for each in spellings)
    if not _is_same_server(wanted, source):
        return False
    if not wanted.path and wanted.host.endswith("*"):
        return True
    pairs = [(wanted, path)]
    if source.host == "github.com":
        pairs.append((wanted._replace(path=_lower_repository(wanted.path)), _lower_repository(path)))
    return any(_matches_repository(url.path, each) or _matches_folder(url, each, folder) for url, each in pairs)


def _lower_repository(path: str) -> str:
    """Return a path on GitHub with its owner and repository in lower case. GitHub ignores the case of those two."""
    parts = path.split("/")
    return "/".join([*map(str.lower, parts[:2]), *parts[2:]])


def _split_url(text: str) -> _Url | None:
    """Split a URL, an scp-style address or a `gh:` or `gl:` shorthand into its parts. Return None for a local path."""
    url = parse_url(expand_shorthand(text))
    if url is None and (match := _ANY_SCHEME.fullmatch(text)):
        url = GitUrl("*", match["authority"], match["path"])
    if url is None:
        return None
    scheme = url.scheme.removeprefix("git+")
    host = url.server.removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return _Url(scheme, url.login, host, unquote(url.path).strip("/"))


def _is_same_server(wanted: _Url, source: _Url) -> bool:
    are_both_secure = wanted.scheme in _SECURE_SCHEMES and source.scheme in _SECURE_SCHEMES
    if not (are_both_secure or fnmatchcase(source.scheme, wanted.scheme)):
        return False
    # Over ssh a path starts from the user's home folder, so the same path for another user is another repository.
    if wanted.scheme == source.scheme == "ssh" and wanted.user and not fnmatchcase(source.user or "git", wanted.user):
        return False
    return source.host == wanted.host or fnmatchcase(source.host, wanted.host)


def _matches_repository(pattern: str, path: str) -> bool:
    bare = path.removesuffix(".git")
    return _matches_path(pattern, bare) or _matches_path(pattern, bare + ".git")


def _matches_folder(wanted: _Url, repository: str, folder: str) -> bool:
    """Return whether the pattern names a folder inside the repository, and `folder` is at or below that folder."""
    parts, depth = wanted.path.split("/"), repository.count("/") + 1
    if not folder or len(parts) <= depth:
        return False
    # Only on GitHub is it known where a repository's name ends. Elsewhere `*/approved` must not admit a folder
    # named `approved` in any repository.
    if "*" in parts[depth - 1] and wanted.host != "github.com":
        return False
    if not _matches_repository("/".join(parts[:depth]), repository):
        return False
    return any(_matches_path("/".join(parts[depth:]), each) for each in (folder, *paths.list_parents(folder)))


def _matches_path(pattern: str, path: str) -> bool:
    pattern = pattern.rstrip("/")
    return fnmatchcase(path, pattern) or fnmatchcase(path + "/", pattern)
