"""The user name, password or token in a repository's http(s) URL."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillkit.base.credentials import is_plain_name, is_token
from skillkit.sources.cache import Cache
from skillkit.sources.git.config import NO_EARLIER_HELPERS, Setting

_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$SKILLKIT_GIT_USER" "$SKILLKIT_GIT_PASSWORD"; }; f'


@dataclass(frozen=True)
class Login:
    """How to run git for a URL. `url` goes on the command line, where other users of the machine can read it."""

    url: str = field(repr=False)
    settings: tuple[Setting, ...] = ()
    variables: dict[str, str] = field(default_factory=dict, repr=False)


def login_for(url: str, cache: Cache) -> Login:
    if not _is_web(url):
        return Login(url)
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    site = f"{parts.scheme}://{host}"
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if not user and not password:
        remembered = _remembered_user(url, cache)
        return Login(url, (Setting(f"credential.{site}.username", remembered),) if remembered else ())
    if not password and not is_token(user):
        return Login(url)  # git asks the user's helpers for this name's password.
    # The user's helpers are switched off, since one such as `store` would save the secret.
    if not user or not (user + password).isprintable():
        return Login(url, (NO_EARLIER_HELPERS,))  # A helper has no way to give these.
    bare = parts._replace(netloc=host).geturl()
    # An `insteadOf` for the host doesn't apply to a URL with a login, so it must not apply to the bare one either.
    settings = (
        NO_EARLIER_HELPERS,
        Setting(f"credential.{site}.helper", _HELPER),
        Setting(f"url.{bare}.insteadOf", bare),
    )
    return Login(bare, settings, {"SKILLKIT_GIT_USER": user, "SKILLKIT_GIT_PASSWORD": password})


def remember_user(url: str, cache: Cache) -> None:
    """Keep a name that worked for later commands. The lock is no place for it, since teammates have other names."""
    if cache.read_only or not _is_web(url):
        return
    parts = urlsplit(url)
    if not parts.password and is_plain_name(user := unquote(parts.username or "")):
        file = _user_file(url, cache)
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(user.encode())


def _remembered_user(url: str, cache: Cache) -> str | None:
    try:
        user = _user_file(url, cache).read_bytes().decode(errors="replace")
    except OSError:
        return None
    return user if is_plain_name(user) else None


def _user_file(url: str, cache: Cache) -> Path:
    parts = urlsplit(url)
    repository = parts.netloc.rpartition("@")[2] + parts.path.removesuffix(".git")
    return cache.folder / "users" / hashlib.sha256(repository.encode()).hexdigest()[:24]


def _is_web(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))
