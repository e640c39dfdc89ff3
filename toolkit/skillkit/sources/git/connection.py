"""Running the git commands that reach a repository, and wording their failures without its credentials."""

import os
import re
from urllib.parse import unquote

from skillkit.base import git
from skillkit.base.credentials import redact
from skillkit.base.errors import ErrorCode, SourceError
from skillkit.base.text import one_line
from skillkit.sources.address import Address
from skillkit.sources.admission import require_encryption
from skillkit.sources.source import SourceContext

_ACCESS_HINT = "check the URL, and that `git ls-remote` works on it with your credentials"


class Connection:
    """`url` is what git is given, and `shown` what messages and the lock may hold."""

    def __init__(self, address: Address, context: SourceContext) -> None:
        origin = address.origin
        self.url = address.url if origin.is_remote else os.path.normpath(context.project.root / origin.location)
        self.shown = origin.location
        self.is_local = not origin.is_remote or origin.location.startswith("file://")
        self._is_offline = context.offline and origin.is_remote
        self._allow_http = context.allow_http

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        require_encryption(self.shown, allow_http=self._allow_http)
        if self._is_offline:
            hint = "run it once without --offline"
            raise SourceError(f"{self.shown} is not in the cache", hint, code=ErrorCode.OFFLINE)
        # A helper such as `store` would save the token that was typed into the URL.
        helpers = ("-c", "credential.helper=") if "://" in self.url and self.url != self.shown else ()
        result = git.run(*helpers, "-c", "protocol.ext.allow=never", *arguments, stdin=stdin)
        if result.returncode:
            raise SourceError(f"git can't read {self.shown}: {self._reason(result.stderr)}", _ACCESS_HINT)
        return result.stdout.decode(errors="replace")

    def _reason(self, stderr: bytes) -> str:
        lines = stderr.decode(errors="replace").partition("\nPlease make sure")[0]
        reason = redact(one_line(re.sub(r"(?m)^(fatal|error|remote): ", "", lines), 400))
        secret = self.url.partition("://")[2].partition("/")[0].rpartition("@")[0].rpartition(":")[2]
        if secret and secret not in self.shown:
            reason = reason.replace(secret, "***").replace(unquote(secret), "***")
        return reason
