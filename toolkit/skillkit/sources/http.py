"""Downloads: bounded in time, size and retries, with credentials that never follow a redirect to another host."""

import os
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

import requests
import urllib3

from skillkit.base import limits, progress
from skillkit.base.about import __version__
from skillkit.base.credentials import SIGN_IN_HINT, is_plain_name, redact, strip_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SourceError
from skillkit.base.spool import Spool
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import File
from skillkit.sources import github_assets
from skillkit.sources.admission import require_encryption

_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 60
_MOST_REDIRECTS = 10
_READ_BYTES = 256 * limits.KIB
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_USUAL_PORTS = {"http": 80, "https": 443}
_PROXY_HINT = "check HTTPS_PROXY and HTTP_PROXY, and percent-encode any special character in the proxy's password"

Auth = Callable[[requests.PreparedRequest], requests.PreparedRequest] | tuple[str, str] | None


class NotFoundError(SourceError):
    code = ErrorCode.NOT_FOUND


class DeniedError(SourceError):
    code = ErrorCode.DENIED


class _TransientError(Exception):
    def __init__(self, reason: str, pause: float | None = None) -> None:
        super().__init__(reason)
        self.pause = pause


class Download(NamedTuple):
    """A downloaded file, the URL that it came from after any redirects, and whether the server calls it HTML."""

    file: File
    url: str
    is_html: bool


class Downloader:
    def __init__(self, spool: Spool, *, timeout: float, allow_http: bool) -> None:
        self._spool = spool
        self._timeout = timeout
        self._allow_http = allow_http
        self._session = requests.Session()
        # Digests cover the bytes as published, so a server must not compress them on the way.
        self._session.headers.update({"User-Agent": f"skillkit/{__version__}", "Accept-Encoding": "identity"})

    def get(self, url: str, limit: int, first_url: str | None = None) -> Download:
        """Download `url`. If it is a private release asset on GitHub, fetch it through the API.

        If `url` came from a catalogue's index or a redirect, pass the address that the user gave as `first_url`. That
        address decides which credentials are sent.
        """
        shown = strip_credentials(url)
        try:
            return self._download_with_retries(url, first_url or url, shown, limit)
        except NotFoundError:
            if address := self._find_private_asset(url, first_url):
                return self._download_with_retries(address, first_url or address, shown, limit)
            raise

    def _find_private_asset(self, url: str, first_url: str | None) -> str | None:
        """Return the API's URL for the GitHub release asset at `url`, if the user has credentials for it."""
        asset = github_assets.parse_asset_url(url)
        if asset is None or not (
            choose_auth(asset.release, first_url or asset.release) or requests.utils.get_netrc_auth(asset.release)
        ):
            return None
        try:
            listing = self.get(asset.release, limits.INDEX_BYTES, first_url)
        except NotFoundError:
            return None
        return asset.find_api_url(listing.file.read())

    def _download_with_retries(self, url: str, first_url: str, shown: str, limit: int) -> Download:
        """Download `url`, and try again after failures that may be temporary."""
        attempt = 0
        while True:
            try:
                return self._download_once(url, first_url, shown, limit)
            except _TransientError as error:
                attempt += 1
                pause = _FIRST_PAUSE_SECONDS * attempt if error.pause is None else error.pause
                if attempt == _ATTEMPTS or pause > _LONGEST_PAUSE_SECONDS:
                    hint = f"try again in {pause:.0f} seconds" if pause > 1 else "check the address and your connection"
                    raise SourceError(f"{shown} can't be downloaded: {error}", hint) from None
                time.sleep(pause)

    def _download_once(self, url: str, first_url: str, shown: str, limit: int) -> Download:
        try:
            response, final_url = self._follow_redirects(url, first_url, shown)
            with response:
                _raise_for_status(response, shown)
                file = self._spool.from_chunks(_stream_body(response, shown, limit))
                is_html = response.headers.get("Content-Type", "").startswith("text/html")
                return Download(file, final_url, is_html)
        except requests.exceptions.SSLError as error:
            hint = "for a private certificate authority, point REQUESTS_CA_BUNDLE at its certificate"
            raise SourceError(f"the secure connection to {shown} failed: {describe_root_cause(error)}", hint) from None
        except requests.exceptions.ProxyError as error:
            raise _TransientError(f"the proxy failed: {describe_root_cause(error)}") from None
        except requests.exceptions.InvalidURL:
            # The library's message may quote a part of the proxy's password.
            message = f"{shown} can't be downloaded: an address is not valid"
            hint = f"check the address and where it redirects to; if you use a proxy, {_PROXY_HINT}"
            raise SourceError(message, hint) from None
        except (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError) as error:
            is_cut = isinstance(error, urllib3.exceptions.ProtocolError)
            raise _TransientError("the download was cut off" if is_cut else describe_root_cause(error)) from None
        except (requests.RequestException, ValueError) as error:
            raise SourceError(
                f"{shown} can't be downloaded: {describe_root_cause(error)}", "check the address"
            ) from None

    def _follow_redirects(self, url: str, first_url: str, shown: str) -> tuple[requests.Response, str]:
        """Request `url`, and return the last response and its URL.

        Redirects are followed here and not by requests, so that each hop is checked and gets only its own host's
        credentials.
        """
        requested = url
        for _ in range(_MOST_REDIRECTS):
            require_encryption(url, allow_http=self._allow_http)
            # requests would end the host at a backslash in the user name, and so contact a host that wasn't checked.
            authority = urlsplit(url).netloc
            response = self._session.get(
                url.replace(authority, authority.replace("\\", "%5C"), 1),
                auth=_find_login(url, requested) or choose_auth(url, first_url),
                headers={"Accept": "application/octet-stream"} if github_assets.is_api_address(url) else {},
                stream=True,
                allow_redirects=False,
                timeout=self._timeout,
                verify=find_ca_bundle(),
            )
            if not response.is_redirect:
                return response, url
            response.close()
            url = urljoin(url, response.headers["Location"])
        message = f"{shown} still redirects after {_MOST_REDIRECTS} requests, probably in a loop"
        raise SourceError(message, f"it may want you to sign in; {SIGN_IN_HINT}")


def _is_same_server(one: SplitResult, other: SplitResult) -> bool:
    is_same_host = (one.scheme, one.hostname) == (other.scheme, other.hostname)
    return is_same_host and _get_unusual_port(one) == _get_unusual_port(other)


def _get_unusual_port(url: SplitResult) -> int | None:
    """Return the URL's port, or None if it is the usual one for the URL's scheme."""
    return None if url.port == _USUAL_PORTS.get(url.scheme) else url.port


def find_ca_bundle() -> str | bool:
    """Return the certificate bundle that the environment names, or True for the default one."""
    names = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
    return next(filter(None, map(os.environ.get, names)), True)


def choose_auth(url: str, first_url: str) -> Auth:
    """Return the credentials to send to `url`, which was reached from `first_url`.

    If the result is None, the `requests` library falls back to netrc.
    """
    if login := _find_login(url, first_url):
        return login
    token, host = os.environ.get("SKILLKIT_TOKEN", "").strip(), os.environ.get("SKILLKIT_TOKEN_HOST", "").lower()
    if not token or not host or not _may_get_token(urlsplit(url), urlsplit(first_url), host):
        return None

    def bearer(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    if not token.isprintable():
        raise SourceError("SKILLKIT_TOKEN has a control character in it", "set it again, as plain text on one line")
    return bearer


def _find_login(url: str, url_with_login: str) -> tuple[str, str] | None:
    """Return the user name and password in `url_with_login`, if `url` is on the same server."""
    other = urlsplit(url_with_login)
    user, password = unquote(other.username or ""), unquote(other.password or "")
    # A name alone is no credential, and must not keep the token or netrc from being used.
    is_credential = password or (user and not is_plain_name(user))
    return (user, password) if is_credential and _is_same_server(urlsplit(url), other) else None


def _may_get_token(here: SplitResult, first: SplitResult, token_host: str) -> bool:
    """Return whether the URL `here`, which was reached from `first`, is on the host and port that the token is for."""
    bound = urlsplit(token_host if "://" in token_host else "//" + token_host)
    hosts = (bound.hostname, "api.github.com") if bound.hostname == "github.com" else (bound.hostname,)
    # If SKILLKIT_TOKEN_HOST has no port, use the first URL's, so that a redirect to another port doesn't get the token.
    port = bound.port or (_get_unusual_port(first) if first.hostname == bound.hostname else None)
    usual_port = _USUAL_PORTS.get(here.scheme)
    return here.hostname in hosts and (here.port or usual_port) == (port or usual_port)


def _raise_for_status(response: requests.Response, shown: str) -> None:
    status = f"HTTP {response.status_code} {response.reason or ''}".strip()
    if response.status_code in _TRANSIENT:
        raise _TransientError(status, parse_retry_after(response.headers.get("Retry-After", "")))
    if response.status_code in (401, 403, 407):
        hint = _PROXY_HINT if response.status_code == 407 else SIGN_IN_HINT
        raise DeniedError(f"access to {shown} was denied ({status})", hint)
    if response.status_code in (404, 410):
        raise NotFoundError(f"{shown} was not found ({status})", f"check the address; if it is private, {SIGN_IN_HINT}")
    if response.status_code != 200:
        raise SourceError(f"{shown} answered with {status}", "check the address")


def parse_retry_after(header: str) -> float | None:
    """Return the seconds to wait that a Retry-After header asks for, or None if it can't be parsed."""
    try:
        return max(0.0, int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _stream_body(response: requests.Response, shown: str, limit: int) -> Iterator[bytes]:
    """Yield the body of a response in chunks, and raise once it is over `limit`."""
    length = response.headers.get("Content-Length", "")
    expected = int(length) if length.isdigit() else None
    # Some servers label a .tar.gz as a gzip-encoded tar, and decoding that would change its digest.
    decode = not urlsplit(response.url).path.endswith((".gz", ".tgz"))
    chunks, size = response.raw.stream(_READ_BYTES, decode_content=decode), 0
    with progress.show_task(f"Downloading {shown.rpartition('/')[2]}", expected, "bytes") as advance:
        while max(size, expected or 0) <= limit:
            if (chunk := next(chunks, None)) is None:
                return
            size += len(chunk)
            advance(len(chunk))
            yield chunk
    raise IntegrityError(
        f"{shown} is over the limit of {limits.format_size(limit)}",
        "ask its author for a smaller file",
        code=ErrorCode.LIMIT,
    )


def describe_root_cause(error: BaseException) -> str:
    """Return the message of the innermost exception on one line, without credentials."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return redact(collapse_to_line(getattr(error, "strerror", None) or str(error) or type(error).__name__, 200))
