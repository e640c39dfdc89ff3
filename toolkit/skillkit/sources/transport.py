"""Reading a file of a source, whether that is on disk or on the web."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

from skillkit.base import limits, paths
from skillkit.base.credentials import SIGN_IN_HINT, strip_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, SourceError
from skillkit.base.spool import Spool
from skillkit.base.tree import Extent, File
from skillkit.project.origin import is_remote

if TYPE_CHECKING:
    from skillkit.sources.http import Download, Downloader

ABSENT = (ErrorCode.NOT_FOUND, ErrorCode.DENIED)  # Object stores answer 403 for a file that doesn't exist.

_TIMEOUT_SECONDS = 30.0


def make_offline_error(shown: str) -> SourceError:
    message = f"what this command needs from {shown} is not in the cache, and --offline forbids fetching it"
    return SourceError(message, "run the command without --offline", code=ErrorCode.OFFLINE)


class Transport:
    """Reads files by their location, which is an http(s) URL or a path from the project's root."""

    def __init__(self, root: Path, spool: Spool, *, allow_http: bool, offline: bool) -> None:
        self._root = root
        self._spool = spool
        self._allow_http = allow_http
        self._offline = offline
        self._downloader: Downloader | None = None
        self._redirects: dict[str, str] = {}

    def get(self, location: str, limit: int = limits.ARCHIVE_BYTES, first_url: str | None = None) -> File:
        """Return the file at `location`. `first_url` decides which credentials are sent, as in `Downloader.get`."""
        if not is_remote(location):
            return self._read(location, limit)
        return self._download(location, limit, first_url).file

    def _download(self, location: str, limit: int, first_url: str | None) -> "Download":
        if self._offline:
            raise make_offline_error(strip_credentials(location))
        if self._downloader is None:
            from skillkit.sources.http import Downloader

            timeout = read_timeout("SKILLKIT_HTTP_TIMEOUT")
            self._downloader = Downloader(self._spool, timeout=timeout, allow_http=self._allow_http)
        download = self._downloader.get(location, limit, first_url)
        self._redirects[location] = download.url
        return download

    def read_signature(self, location: str) -> bytes | None:
        """Return the signature of the file at `location`, or None.

        It is looked for beside that location, and then beside where a redirect led.
        """
        for place in dict.fromkeys((location, self._redirects.get(location, location))):
            try:
                return self.get(extend_path(place, ".sig"), limits.MIB, first_url=location).read()
            except SourceError as error:
                if error.code not in ABSENT:
                    raise
        return None

    def get_listed(self, catalogue: str, index: str, url: str, limit: int) -> File:
        """Read a file that a catalogue's index refers to.

        A local path must stay inside the catalogue, so that an index can't expose other files on this disk.
        """
        try:
            if url.lower().startswith(("https://", "http://")) or is_remote(catalogue):
                location = urljoin(self._redirects.get(index, index), url)
                if location.lower().startswith(("https://", "http://")):
                    return self._get_unless_login_page(location, limit, index if is_remote(index) else None)
            elif not is_remote(url):
                folder = self._root / catalogue
                path = folder / unquote(url[1:]) if url.startswith("/") else (self._root / index).parent / unquote(url)
                if paths.resolve(path).is_relative_to(paths.resolve(folder)):
                    return self._read(paths.make_relative(path, self._root), limit)
        except ValueError:
            pass
        raise IntegrityError(
            f"the catalogue refers to {url[:200]!r}, which is outside it", "tell the catalogue's owner"
        )

    def _get_unless_login_page(self, url: str, limit: int, first_url: str | None) -> File:
        """Download a file, and raise if the server sends a login page in its place.

        A login page is recognised as a redirect to an HTML page with another name, when no HTML file was asked for.
        """
        download = self._download(url, limit, first_url)
        name, final_name = (urlsplit(each).path.rpartition("/")[2] for each in (url, download.url))
        if download.is_html and name != final_name and "htm" not in name.lower():
            refuse_web_page(download.file, strip_credentials(url), "the file that the catalogue lists")
        return download.file

    def _read(self, location: str, limit: int) -> File:
        path = os.path.join(self._root, location)
        if not os.path.isfile(path):
            hint = "put it back, or install from where it is now"
            raise SourceError(f"{location} doesn't exist", hint, code=ErrorCode.NOT_FOUND)
        if (size := os.path.getsize(path)) > limit:
            message = f"{location} is over the limit of {limits.format_size(limit)}"
            raise IntegrityError(message, "ask its author for a smaller file", code=ErrorCode.LIMIT)
        try:
            return File.from_extent(Extent(path), size)
        except PermissionError:
            raise SourceError(
                f"access to {location} was denied", "check its permissions", code=ErrorCode.DENIED
            ) from None


def read_timeout(variable: str, default: float = _TIMEOUT_SECONDS) -> float:
    """Return the timeout in seconds from an environment variable, or `default` if it isn't a positive number."""
    configured = os.environ.get(variable, "")
    seconds = float(configured) if re.fullmatch(r"\d{0,6}\.?\d{1,6}", configured) else 0
    return seconds or default


def extend_path(location: str, suffix: str) -> str:
    """Return `location` with `suffix` added to its path, before any query."""
    if not is_remote(location):
        return location + suffix
    url = urlsplit(location)
    return url._replace(path=url.path + suffix).geturl()


def refuse_web_page(file: File, shown: str, expected: str) -> None:
    """Raise if a download is an HTML page, which usually means that the server wants the user to sign in."""
    from skillkit.formats.unpack import looks_like_html

    if looks_like_html(file.read_head(512)):
        message = f"{shown} is an HTML web page, probably a login page, and not {expected}"
        raise SourceError(message, f"check the address; to sign in, {SIGN_IN_HINT}", code=ErrorCode.DENIED)
