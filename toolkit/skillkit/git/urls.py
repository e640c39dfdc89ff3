"""Splitting a repository's URL into its parts, in both of the forms that git accepts."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_WITH_SCHEME = r"(?s)(?P<scheme>[^/:]+)://(?P<authority>[^/]*)/?(?P<path>.*)"
# `user@host:path`. One letter before the colon is a drive on Windows, and an IPv6 address is in brackets.
_SCP_STYLE = r"(?s)(?P<authority>[^/:]*\[[^/\]]*\]|[^/:]{2,}):(?P<path>.*)"
_PLAIN_AUTHORITY = r"(?i)(?!-)([^@\\?#\s]*@)?(\w[\w.-]*|\[[0-9a-f:]+\])(:\d+)?"
_SHORTHANDS = {"gh:": "https://github.com/", "gl:": "https://gitlab.com/"}


class GitUrl(NamedTuple):
    """The parts of a URL as they were written, except that `scheme` is in lower case.

    `authority` is `user@host:port`. `path` is all that follows it, without the slash or colon in between.
    """

    scheme: str
    authority: str
    path: str
    is_scp_style: bool = False

    @property
    def login(self) -> str:
        """The user name, with the password if there is one."""
        return self.authority.rpartition("@")[0]

    @property
    def server(self) -> str:
        """The host in lower case, with the port if there is one."""
        return self.authority.rpartition("@")[2].lower()

    @property
    def host(self) -> str:
        return re.sub(r":\d*$", "", self.server)

    @property
    def port(self) -> str:
        return self.server[len(self.host) + 1 :]

    @property
    def repository(self) -> str:
        """The path without the slashes around it and the `.git` at its end."""
        return self.path.strip("/").removesuffix(".git")

    @property
    def has_unambiguous_host(self) -> bool:
        """Whether git, curl and ssh all read the same host here. They disagree about backslashes and escapes."""
        return re.fullmatch(_PLAIN_AUTHORITY, self.authority) is not None and not self.hides_another_host

    @property
    def hides_another_host(self) -> bool:
        """Whether git may connect to another host than the one that the URL seems to name.

        Each of these seems to name `a.test`, but git connects to `b.test`:

            https://b.test?@a.test/x   An HTTP client ends the host at `?` or `#`.
            ssh://a.test?@b.test/x     ssh does not.
            ssh://b.test%2f@a.test/x   Git decodes an ssh URL's escapes before it looks for the host.
            ssh://[b.test]@a.test/x    Git takes text in square brackets for the host.
            ssh://a.test/x@[b.test]/y  It does so after any `@`, even in the path.
        """
        if self.scheme.removeprefix("git+") in ("http", "https", "file"):
            return re.search(r"[?#]", self.login) is not None
        has_odd_login = re.search(r"[?#/\[]", unquote(self.login))
        return bool(has_odd_login or re.search(r"[?#]", self.server) or "@[" in unquote(self.path))


def expand_shorthand(text: str) -> str:
    """Return the URL that `gh:owner/repo` or `gl:group/repo` stands for. Any other text is returned as it is."""
    return _SHORTHANDS[text[:3]] + text[3:] if text[:3] in _SHORTHANDS else text


def parse_url(text: str) -> GitUrl | None:
    """Split `scheme://host/path` or the scp-style `host:path`, which means ssh. Returns None for anything else."""
    if match := re.fullmatch(_WITH_SCHEME, text):
        return GitUrl(match["scheme"].lower(), match["authority"], match["path"])
    if "://" not in text and (match := re.fullmatch(_SCP_STYLE, text)):
        return GitUrl("ssh", match["authority"], match["path"], is_scp_style=True)
    return None
