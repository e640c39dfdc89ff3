"""The git settings that say who the user is and how a server is reached.

A fetch runs in a temporary repository, where git reads neither the project's `.git/config` nor the files that
`includeIf` adds for it. Those settings often hold secrets, so they are passed in the environment.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from skillkit.git import runner

_ABOUT_CONNECTING = r"(credential|http|protocol|ssh|url)\..*|core\.(askpass|gitproxy|sshcommand)"


class Setting(NamedTuple):
    """One line of git's config. If it has no value, git takes it as true."""

    key: str
    value: str | None


# git asks every credential helper that is configured. An empty value makes it forget those that came before.
NO_EARLIER_HELPERS = Setting("credential.helper", "")


def read_project_settings(folder: Path) -> list[Setting]:
    """Return the connection settings that git has in `folder`, to pass to a git command that runs elsewhere.

    The list is empty if `folder` adds nothing to the user's own settings.
    """
    in_project, outside = _read_connection_settings(folder), read_user_settings(folder)
    if in_project == outside:
        return []
    # The user's own settings are repeated too, since the order decides which setting wins. But git adds up helpers and
    # headers. So the list of helpers starts again, and a header that git reads anyway is left out, because servers
    # refuse a second `Authorization`.
    headers_read = Counter(setting for setting in outside if setting.key.endswith(".extraheader"))
    settings = [NO_EARLIER_HELPERS]
    for setting in in_project:
        if headers_read[setting]:
            headers_read[setting] -= 1
        else:
            settings.append(setting)
    return settings


def read_user_settings(folder: Path | None = None) -> list[Setting]:
    """Return the connection settings that git has outside any repository."""
    return _read_connection_settings(folder, runner.NO_REPOSITORY)


def encode_as_variables(settings: Sequence[Setting]) -> dict[str, str]:
    """Return the environment variable `GIT_CONFIG_PARAMETERS` with these settings added, or `{}` if there are none.

    git uses that variable to pass `-c` options to its subprocesses. The documented `GIT_CONFIG_COUNT` needs git 2.31.
    """
    if not settings:
        return {}
    words = [os.environ.get("GIT_CONFIG_PARAMETERS", ""), *map(_encode, settings)]
    return {"GIT_CONFIG_PARAMETERS": " ".join(words).strip()}


def ask_credential_helpers(folder: Path, request: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the user name and password that git would use from `folder`, for a `protocol`, `host` and `path`."""
    question = "".join(f"{key}={value}\n" for key, value in request.items()).encode()
    answer = runner.run("credential", "fill", cwd=folder, stdin=question, may_connect=True).stdout.decode("latin-1")
    found = dict(line.partition("=")[::2] for line in answer.split("\n"))
    return (found.get("username", ""), found["password"]) if found.get("password") else None


def has_identity(folder: Path) -> bool:
    """Return whether git's settings or the environment name both an author and a committer.

    Without them, git makes up an identity from the host's name.
    """
    roles = ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")
    return all(runner.ask("-c", "user.useConfigOnly=true", "var", role, cwd=folder) for role in roles)


def _read_connection_settings(folder: Path | None, *options: str) -> list[Setting]:
    settings = []
    for row in os.fsdecode(runner.run(*options, "config", "--list", "-z", cwd=folder).stdout).split("\0"):
        key, has_value, value = row.partition("\n")
        if re.fullmatch(_ABOUT_CONNECTING, key):
            settings.append(Setting(key, value if has_value else None))
    return settings


def _encode(setting: Setting) -> str:
    if "=" in setting.key:  # Only git 2.31 and newer can read a key with an equals sign, which is written like this.
        return f"{_quote(setting.key)}={_quote('true' if setting.value is None else setting.value)}"
    return _quote(setting.key if setting.value is None else f"{setting.key}={setting.value}")


def _quote(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
