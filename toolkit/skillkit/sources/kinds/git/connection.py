"""Deciding whether git may reach a repository, and with which of the user's credentials and settings."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillkit.base import paths
from skillkit.base.cached import cached_property
from skillkit.base.credentials import is_plain_name, is_token
from skillkit.base.errors import SourceError
from skillkit.base.frozen import frozen
from skillkit.base.user_cache import Cache
from skillkit.git.config import (
    NO_EARLIER_HELPERS,
    Setting,
    encode_as_variables,
    read_project_settings,
    read_user_settings,
)
from skillkit.git.remote import CommandContext, Remote
from skillkit.git.working_tree import find_repository_root
from skillkit.sources.address import Address
from skillkit.sources.admission import require_encryption
from skillkit.sources.source import SourceContext
from skillkit.sources.transport import make_offline_error, read_timeout
from skillkit.sources.trust import parse_server

# A credential helper that answers from the environment, which keeps the password off the command line.
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$SKILLKIT_GIT_USER" "$SKILLKIT_GIT_PASSWORD"; }; f'
# The credential helpers that look a password up by its server. Any other helper, such as a script in CI, may give its
# token to every server that asks.
_KEYRING_HELPER = (
    r"(.*[/\\]git-credential-)?(store|cache|osxkeychain|libsecret|wincred|manager|manager-core)(\.exe)?(\s.*)?"
)
_HELPER_FOR_ONE_SERVER = r"credential\.(\w+://)?[^/:]*\w[^/:]*(:\d+)?(/.*)?\.helper"


@frozen
class _Login:
    """How git signs in. `url` goes on the command line, and the settings and variables go in the environment."""

    url: str = field(repr=False)
    settings: tuple[Setting, ...] = ()
    variables: dict[str, str] = field(default_factory=dict, repr=False)


class Connection(Remote):
    """Lets git reach a source's repository, which may be on a server or on this disk.

    git uses the user's sign-in and the connection settings of the user's project. In a fleet the projects are other
    people's, so their settings are ignored.
    """

    def __init__(self, address: Address, context: SourceContext) -> None:
        origin = address.origin
        url = address.url if origin.is_remote else os.path.normpath(context.project.root / origin.location)
        super().__init__(url, origin.location, is_local=not origin.is_remote or origin.location.startswith("file://"))
        self._is_offline = context.offline and origin.is_remote
        # In a fleet, somebody else's repository may name a server that the user never did.
        self._is_untrusted = bool(context.trust and not self.is_local and not context.trust.knows(self.shown))
        self._context = context

    @property
    def url_without_login(self) -> str:
        """The URL without its credentials, or the absolute path of a repository on this disk."""
        return self.shown if "://" in self.url else self.url

    @property
    def local_folder(self) -> Path:
        """The repository's folder. Use this only if `is_local`."""
        is_url = self.url.startswith("file://")
        return Path(paths.decode_url_path(self.url.removeprefix("file://")) if is_url else self.url)

    def _prepare_command(self, *, in_own_repository: bool) -> CommandContext:
        require_encryption(self.shown, allow_http=self._context.allow_http)
        if self._is_offline:
            raise make_offline_error(self.shown)
        try:
            login = self._untrusted_login if self._is_untrusted else _build_login(self.url, self._context.cache)
        except ValueError:
            raise SourceError(f"{self.shown} is not a valid URL", "check its host and port") from None
        settings = [*(self._project_settings if in_own_repository else ()), *login.settings]
        variables = encode_as_variables(settings) | login.variables
        if not self._context.may_prompt:
            # A fleet's repositories are fetched side by side, and their prompts would run into each other.
            variables["GIT_TERMINAL_PROMPT"] = "0"
        return CommandContext(login.url, variables, self.working_folder, read_timeout("SKILLKIT_GIT_TIMEOUT"))

    def _record_success(self) -> None:
        _remember_user(self.url, self._context.cache)

    def _choose_hint(self, reason: str) -> str:
        if self._is_untrusted and (server := parse_server(self.shown)):
            return f"check the URL; if it is private, and {server} may have your credentials, add --trust-host {server}"
        # The lock has no user name, so a teammate's git may lack the name that was in the URL as it was first typed.
        if asked := re.search(r"could not read Username for '(https?://[\w.:-]+)'", reason):
            return (
                "check the URL; if it is private, set up a credential helper, and if that needs your user name, "
                f"run `git config --global credential.{asked[1]}.username NAME`"
            )
        return "check the URL, and that `git ls-remote` works on it with your credentials"

    @cached_property
    def _untrusted_login(self) -> _Login:
        return _build_untrusted_login(self.url)

    @cached_property
    def working_folder(self) -> Path:
        """The folder where the user's own git would run. Relative paths in git's settings are relative to this folder.

        In a fleet, the home folder takes the place of the project, since the git settings of somebody else's checkout
        could name programs to run.
        """
        root = paths.locate_home() if self._context.trust else self._context.project.root
        return find_repository_root(root) or next(each for each in (root, *root.parents) if each.is_dir())

    @cached_property
    def _project_settings(self) -> list[Setting]:
        return [] if self._context.trust else read_project_settings(self.working_folder)


# Signing in with the user name, password or token in a URL


def _build_login(url: str, cache: Cache) -> _Login:
    if not _is_web_url(url):
        return _Login(url)
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    site = f"{parts.scheme}://{host}"
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if not user and not password:
        remembered = _recall_user(url, cache)
        return _Login(url, (Setting(f"credential.{site}.username", remembered),) if remembered else ())
    if not password and not is_token(user):
        return _Login(url)  # git asks the user's credential helpers for this name's password.
    # From here on the user's helpers are switched off, since one such as `store` would save the secret.
    if not user or not (user + password).isprintable():
        return _Login(url, (NO_EARLIER_HELPERS,))  # A helper can't pass such a login, so it stays in the URL.
    bare_url = parts._replace(netloc=host).geturl()
    settings = (
        NO_EARLIER_HELPERS,
        Setting(f"credential.{site}.helper", _HELPER),
        # An `insteadOf` for the host wouldn't have applied to the URL with its login, so it must not apply now.
        Setting(f"url.{bare_url}.insteadOf", bare_url),
    )
    return _Login(bare_url, settings, {"SKILLKIT_GIT_USER": user, "SKILLKIT_GIT_PASSWORD": password})


def _remember_user(url: str, cache: Cache) -> None:
    """Save a user name that worked, for later commands. It can't go in the lock, since teammates have other names."""
    if cache.read_only or not _is_web_url(url):
        return
    parts = urlsplit(url)
    if not parts.password and is_plain_name(user := unquote(parts.username or "")):
        file = _locate_user_file(url, cache)
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(user.encode())


def _recall_user(url: str, cache: Cache) -> str | None:
    try:
        user = _locate_user_file(url, cache).read_bytes().decode(errors="replace")
    except OSError:
        return None
    return user if is_plain_name(user) else None


def _locate_user_file(url: str, cache: Cache) -> Path:
    parts = urlsplit(url)
    repository = parts.netloc.rpartition("@")[2] + parts.path.removesuffix(".git")
    return cache.folder / "users" / hashlib.sha256(repository.encode()).hexdigest()[:24]


def _is_web_url(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


# Signing in to a server that a repository named, and the user didn't


def _build_untrusted_login(url: str) -> _Login:
    """Return how to sign in to a server that the user didn't name.

    Only credentials that are stored for this server are used, and none that git would send to any server.
    """
    configured = read_user_settings()
    settings = (
        NO_EARLIER_HELPERS,
        *filter(_is_helper_that_checks_the_server, configured),
        # A header that is set for one URL outranks this setting, and is still sent there.
        Setting("http.extraheader", ""),
        Setting("http.emptyauth", "false"),
    )
    ssh_commands = [setting.value for setting in configured if setting.key == "core.sshcommand" and setting.value]
    no_prompts = {"GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}
    return _Login(url, settings, no_prompts | _disable_agent_forwarding(ssh_commands))


def _is_helper_that_checks_the_server(setting: Setting) -> bool:
    if setting.key == "credential.helper":
        return not setting.value or re.fullmatch(_KEYRING_HELPER, setting.value) is not None
    return re.fullmatch(_HELPER_FOR_ONE_SERVER, setting.key) is not None


def _disable_agent_forwarding(configured_commands: list[str]) -> dict[str, str]:
    """Return the environment variable that turns off ssh's agent forwarding, by running ssh with `-a`.

    With a forwarded agent, the server could sign in elsewhere as the user.
    """
    command = os.environ.get("GIT_SSH_COMMAND") or (configured_commands[-1] if configured_commands else None)
    if command is None and os.environ.get("GIT_SSH"):
        return {}  # That variable names a program of the user's own, which takes no options.
    return {"GIT_SSH_COMMAND": f"{command or 'ssh'} -a"}
