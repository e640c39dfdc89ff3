"""Running git for a server that a repository named, and the user didn't."""

import os
import re

from skillkit.sources.git.config import NO_EARLIER_HELPERS, Setting, user_settings
from skillkit.sources.git.login import Login

# These look a password up by its server. A script, as is usual in CI, may give its token to whoever asks.
_KEYRING = re.compile(
    r"(.*[/\\]git-credential-)?(store|cache|osxkeychain|libsecret|wincred|manager|manager-core)(\.exe)?(\s.*)?"
)
_NO_PROMPTS = {"GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}


def stranger_login(url: str) -> Login:
    """git gets the credentials that are stored for this very server, and none that would go to any server."""
    configured = user_settings()
    settings = (
        NO_EARLIER_HELPERS,
        *filter(_is_helper_by_server, configured),
        # A header that is set for one URL outranks this, and is still sent there.
        Setting("http.extraheader", ""),
        Setting("http.emptyauth", "false"),
    )
    ssh_commands = [setting.value for setting in configured if setting.key == "core.sshcommand" and setting.value]
    return Login(url, settings, _NO_PROMPTS | _without_agent_forwarding(ssh_commands))


def _is_helper_by_server(setting: Setting) -> bool:
    if setting.key == "credential.helper":
        return not setting.value or _KEYRING.fullmatch(setting.value) is not None
    return re.fullmatch(r"credential\.(\w+://)?[^/:]*\w[^/:]*(:\d+)?(/.*)?\.helper", setting.key) is not None


def _without_agent_forwarding(configured: list[str]) -> dict[str, str]:
    """A key proves who the user is without being given away, but a forwarded agent would sign for the server."""
    command = os.environ.get("GIT_SSH_COMMAND") or (configured[-1] if configured else None)
    if command is None and os.environ.get("GIT_SSH"):
        return {}  # That is a program of the user's own, which takes no options.
    return {"GIT_SSH_COMMAND": f"{command or 'ssh'} -a"}
