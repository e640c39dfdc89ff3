"""A private release's assets on GitHub, which takes a token only at its API and not at the address on the page."""

import json
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

_ON_THE_PAGE = re.compile(
    r"(?P<repository>/[^/]+/[^/]+)/releases/(?:download/(?P<tag>.+)|latest/download)/(?P<name>[^/]+)"
)
_IN_THE_API = re.compile(r".*/repos/[^/]+/[^/]+/releases/assets/\d+")


class Asset(NamedTuple):
    """`release` is the API's address of the release that lists it."""

    release: str
    name: str

    def address_in(self, listing: bytes) -> str | None:
        """The API's address of this asset, if the release's JSON has it."""
        try:
            numbers = [each["id"] for each in json.loads(listing)["assets"] if each["name"] == self.name]
            return f"{re.sub(r'/(tags/[^/]+|latest)$', '', self.release)}/assets/{int(numbers[0])}"
        except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
            return None


def asset_at(url: str) -> Asset | None:
    parts = urlsplit(url)
    if not (match := _ON_THE_PAGE.fullmatch(parts.path)):
        return None
    login, at_sign, host = parts.netloc.rpartition("@")
    api = "api.github.com" if host.lower() == "github.com" else f"{host}/api/v3"
    release = f"tags/{quote(unquote(match['tag']), safe='')}" if match["tag"] else "latest"
    repository = f"{parts.scheme}://{login}{at_sign}{api}/repos{match['repository']}"
    return Asset(f"{repository}/releases/{release}", unquote(match["name"]))


def is_api_address(url: str) -> bool:
    """There GitHub answers with JSON about the asset, unless it is asked for `application/octet-stream`."""
    return _IN_THE_API.fullmatch(urlsplit(url).path) is not None
