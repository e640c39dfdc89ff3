"""Calling a forge's REST API: reading its refusals, and waiting when it limits the rate."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from skillkit.base import progress
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SourceError
from skillkit.base.text import collapse_to_line, count
from skillkit.sources.http import parse_retry_after

_ATTEMPTS = 6
_LONGEST_PAUSE_SECONDS = 15 * 60
_SERVER_ERRORS = (500, 502, 503, 504)
_PAUSE_AFTER_SERVER_ERROR_SECONDS = 2
_REDIRECTS = (301, 302, 307, 308)

# Forges ask for one request at a time. The lock also makes every thread wait while one of them is rate-limited.
_one_at_a_time = threading.Lock()
# When each host last answered a request that changed something, by `time.monotonic`.
_last_write: dict[str, float] = {}


class Pace(NamedTuple):
    """How many seconds a forge wants its clients to wait.

    `after_rate_limit` applies when the refusal gives no time of its own, and doubles with each further refusal.
    """

    after_rate_limit: int = 2
    between_writes: int = 0


# From GitHub's "Best practices for using the REST API". It may ban a client that retries sooner.
GITHUB_PACE = Pace(after_rate_limit=60, between_writes=1)


@dataclass(frozen=True, slots=True)
class Response:
    """A forge's answer to one request. The names in `headers` are in lower case."""

    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def is_rate_limit(self) -> bool:
        """Whether the forge refused because of a rate limit. GitHub uses 403 for that as well as 429."""
        is_spent = self.headers.get("x-ratelimit-remaining") == "0"
        mentions_limit = is_spent or "retry-after" in self.headers or "rate limit" in self.text.lower()
        return self.status == 429 or (self.status == 403 and mentions_limit)

    @property
    def redirect_url(self) -> str | None:
        """Where the forge redirects the request to, if it does."""
        return self.headers.get("location") if self.status in _REDIRECTS else None

    @property
    def requested_pause(self) -> float | None:
        """How many seconds the forge asks us to wait, or None if it doesn't say."""
        if "retry-after" in self.headers:
            return parse_retry_after(self.headers["retry-after"])
        for prefix in ("x-ratelimit", "ratelimit"):
            reset = self.headers.get(f"{prefix}-reset", "")
            if self.headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
                return max(int(reset[:12]) - time.time(), 1)
        return None

    @property
    def explanation(self) -> str:
        """The status and the forge's own reasons, on one line."""
        try:
            document = json.loads(self.text)
            reasons = [document.get("message") or document["error"], *(document.get("errors") or ())]
        except (ValueError, AttributeError, LookupError, TypeError):
            return f"HTTP {self.status}"
        words = (str(each.get("message", each) if isinstance(each, dict) else each) for each in reasons)
        return f"HTTP {self.status}: {collapse_to_line('; '.join(words), 300)}"


class Api(ABC):
    """The API of one server. `sign_in_hint` tells the user how to provide credentials for it."""

    def __init__(self, host: str, sign_in_hint: str, pace: Pace) -> None:
        self.host = host
        self._sign_in_hint = sign_in_hint
        self._pace = pace

    def call(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> Any:
        """Make a request and return the JSON of its answer. Raises `SourceError` if the forge refuses."""
        with _one_at_a_time:
            response = self._send_with_retries(method, path, None if fields is None else json.dumps(fields).encode())
        if not 200 <= response.status < 300:
            raise self._explain_refusal(response)
        try:
            return json.loads(response.text)
        except ValueError:
            raise SourceError(f"{self.host} answered with something other than JSON", self._sign_in_hint) from None

    @abstractmethod
    def send(self, method: str, path: str, body: bytes | None) -> Response:
        """Send one request, without retrying. `path` starts from the API's root."""

    def _send_with_retries(self, method: str, path: str, body: bytes | None) -> Response:
        """Send a request, and send it again after a rate limit or a first server error."""
        attempt = 0
        while True:
            response = self._send_at_pace(method, path, body)
            attempt += 1
            if response.is_rate_limit:
                usual_pause = self._pace.after_rate_limit * 2 ** (attempt - 1)
            elif response.status in _SERVER_ERRORS and method != "POST" and attempt == 1:
                # A POST is not repeated, since the server may have made the pull request before it failed.
                usual_pause = _PAUSE_AFTER_SERVER_ERROR_SECONDS
            else:
                return response
            pause = usual_pause if response.requested_pause is None else response.requested_pause
            if attempt == _ATTEMPTS or pause > _LONGEST_PAUSE_SECONDS:
                hint = f"run the command again in {count(int(pause // 60) + 1, 'minute')}; it goes on where it stopped"
                cause = "is limiting the rate of requests" if response.is_rate_limit else "is unavailable for now"
                raise SourceError(f"{self.host} {cause} ({response.explanation})", hint)
            progress.show_notice(
                f"{self.host} answered HTTP {response.status}; waiting {count(round(pause), 'second')}"
            )
            time.sleep(pause)

    def _send_at_pace(self, method: str, path: str, body: bytes | None) -> Response:
        """Send one request. Before a write, wait for as long as the forge requires between writes."""
        if method == "GET":
            return self.send(method, path, body)
        if self.host in _last_write:
            time.sleep(max(0, _last_write[self.host] + self._pace.between_writes - time.monotonic()))
        response = self.send(method, path, body)
        _last_write[self.host] = time.monotonic()
        return response

    def _explain_refusal(self, response: Response) -> SourceError:
        """Return the error for an unsuccessful response, with the hint that fits its cause."""
        if response.redirect_url:
            address = collapse_to_line(strip_credentials(response.redirect_url).partition("?")[0], 300)
            return SourceError(
                f"{self.host} redirected a request about a pull request to {address}, which skillkit didn't follow",
                "if the repository has moved, use its new address and run the command again",
            )
        # A private repository is "not found" to someone who may not see it.
        if response.status in (401, 403, 404):
            hint = self._sign_in_hint
            if "GitHub Actions is not permitted to create" in response.text:
                hint = (
                    'turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > '
                    "General, for the repository and its organisation, or give the workflow a token of its own"
                )
            message = f"{self.host} denied access to pull requests ({response.explanation})"
            return SourceError(message, hint, code=ErrorCode.DENIED)
        message = f"{self.host} refused a request about a pull request ({response.explanation})"
        return SourceError(message, "check the repository's address and settings, and run the command again")
