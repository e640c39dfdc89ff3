"""The shapes of the addresses that people copy from GitHub, GitLab, Bitbucket, Azure Repos, Gitea and Forgejo.

A forge may run on any host and under any path, so an address is known by its shape, and may fit more than one.
"""

import enum
import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote

from skillkit.base.frozen import frozen

# Used in place of a ref. It can't be confused with a real one, since no ref contains a colon.
LATEST_RELEASE = "release:latest"

# On these, a repository's path is always `owner/name`.
_OWNER_AND_NAME_HOSTS = ("github.com", "bitbucket.org", "codeberg.org", "gitea.com")
_PUBLIC_HOSTS = (*_OWNER_AND_NAME_HOSTS, "gitlab.com")
_MOST_PAGES = 3


class PageKind(enum.Enum):
    """What a forge's URL displays or downloads."""

    FOLDER = enum.auto()  # Also stands for the page of a commit, a tag or a release, and on some forges of a file.
    FILE = enum.auto()
    RAW_FILE = enum.auto()
    DOWNLOAD = enum.auto()  # An archive of the repository.


@frozen
class ForgePage:
    """A parsed URL of a page on a forge such as GitHub: the clone URL of the `repository`, and what the page shows.

    `ref` may still have the path attached. A ref can contain slashes, so only the repository can tell where the ref
    ends.
    """

    repository: str
    shows: PageKind
    ref: str = ""
    path: str = ""


class _Shape(NamedTuple):
    pattern: str
    shows: PageKind


_SUFFIX = r"\.(?:zip|tar\.gz|tgz|tar)"
_KIND = r"(?:(?P<kind>branch|tag|commit)/)?"

# What follows the repository's path. The first that fits is taken.
_SHAPES = (
    # GitLab
    _Shape(r"-/(?:tree|commits?)/(?P<ref>.+)", PageKind.FOLDER),
    _Shape(r"-/(?:blob|blame)/(?P<ref>.+)", PageKind.FILE),
    _Shape(r"-/raw/(?P<ref>.+)", PageKind.RAW_FILE),
    _Shape(r"-/releases/permalink/(?P<latest>latest)", PageKind.FOLDER),
    _Shape(r"-/(?P<kind>tag)s/(?P<ref>.+)", PageKind.FOLDER),
    _Shape(r"-/(?P<kind>release)s/(?P<ref>[^/]+)", PageKind.FOLDER),
    _Shape(rf"-/archive/(?P<ref>.+)/[^/]+{_SUFFIX}", PageKind.DOWNLOAD),
    # GitHub; Gitea and Forgejo have the same releases and archives
    _Shape(r"tree/(?P<ref>.+)", PageKind.FOLDER),
    _Shape(r"blob/(?P<ref>.+)", PageKind.FILE),
    _Shape(r"releases/(?P<kind>tag)/(?P<ref>.+)", PageKind.FOLDER),
    _Shape(r"releases/(?P<latest>latest)", PageKind.FOLDER),
    _Shape(r"(?:zip|tar)ball(?:/(?P<ref>.+))?", PageKind.DOWNLOAD),
    _Shape(rf"archive/(?P<ref>.+?){_SUFFIX}", PageKind.DOWNLOAD),
    # Gitea, Forgejo and Bitbucket Cloud; GitHub has the same without the kind of ref
    _Shape(rf"(?:src|commits?)/{_KIND}(?P<ref>.+)", PageKind.FOLDER),
    _Shape(rf"blame/{_KIND}(?P<ref>.+)", PageKind.FILE),
    _Shape(rf"(?:raw|media)/{_KIND}(?P<ref>.+)", PageKind.RAW_FILE),
    # Bitbucket Cloud
    _Shape(r"src", PageKind.FOLDER),
    _Shape(r"(?P<kind>branch)/(?P<ref>.+)", PageKind.FOLDER),
    _Shape(rf"get/(?P<ref>.+?){_SUFFIX}", PageKind.DOWNLOAD),
)

# Each pair rewrites a forge's `www`, raw, download or API address, written as `host/path`, as an address on the forge's
# main site, so that `_SHAPES` can match it.
_ALIASES = (
    (r"www\.(github\.com|gitlab\.com|bitbucket\.org)/(.*)", r"\1/\2"),
    (r"raw\.githubusercontent\.com/([^/]+/[^/]+)/(.+)", r"github.com/\1/raw/\2"),
    (r"codeload\.([^/]+/[^/]+/[^/]+)/(?:legacy\.)?(?:zip|tar\.gz)/(.+)", r"\1/zipball/\2"),
    (r"api\.(github\.com|[^/]+\.ghe\.com)/repos/([^/]+/[^/]+/(?:zipball|tarball).*)", r"\1/\2"),
    # GitHub Enterprise Server, with and without subdomain isolation
    (r"raw\.([^/]+/[^/]+/[^/]+)/(.+)", r"\1/raw/\2"),
    (r"([^/]+)/raw/([^/]+/[^/]+)/(.+)", r"\1/\2/raw/\3"),
    (r"([^/]+)/codeload/([^/]+/[^/]+)/(?:legacy\.)?(?:zip|tar\.gz)/(.+)", r"\1/\2/zipball/\3"),
    # The APIs of GitHub Enterprise Server and Gitea
    (r"(.+?)/api/v[13]/repos/([^/]+/[^/]+/(?:zipball|tarball|archive).*)", r"\1/\2"),
)

_DATA_CENTER = re.compile(
    r"(?P<base>.*?)(?:/rest/(?:api|archive)/[^/]+)?/(?:projects/(?P<project>[^/]+)|users/(?P<user>[^/]+))"
    r"/repos/(?P<name>[^/]+)(?:/(?P<view>browse|raw|archive|commits)(?:/(?P<rest>.+))?)?"
)
_AZURE = re.compile(r"(?P<repository>.*?/_git/[^/]+)(?:/commit/(?P<commit>[0-9a-f]+))?")
_AZURE_ITEMS = re.compile(r"(?P<project>.*)/_apis/git/repositories/(?P<name>[^/]+)/items", re.IGNORECASE)

_HEADS, _TAGS = "refs/heads/", "refs/tags/"
_NAMESPACES = {"branch": _HEADS, "heads": _HEADS, "tag": _TAGS, "tags": _TAGS, "release": _TAGS}
_AZURE_NAMESPACES = {"GB": _HEADS, "GT": _TAGS, "0": _HEADS, "1": _TAGS, "branch": _HEADS, "tag": _TAGS}


def parse_forge_url(url: SplitResult) -> list[ForgePage]:
    """Return the possible meanings of `url` as a page on a forge such as GitHub, most likely first."""
    login, at_sign, typed_host = url.netloc.rpartition("@")
    place = typed_host.lower() + url.path.rstrip("/")
    if url.hostname not in _PUBLIC_HOSTS:
        place = _resolve_alias(place)
    host, *parts = place.split("/")
    # That `raw.example.com` belongs to `example.com` is a guess, and no password is sent on a guess.
    start = f"{url.scheme}://{login}{at_sign}" if host in (typed_host.lower(), *_PUBLIC_HOSTS) else f"{url.scheme}://"
    query = dict(parse_qsl(url.query))
    page = _parse_azure_page(start, place, query) or _parse_data_center_page(start, place, query)
    if page and host not in _OWNER_AND_NAME_HOSTS and "-" not in parts:
        return [page]
    pages = []
    for length in _list_repository_lengths(host, parts):
        repository = start + "/".join((host, *parts[:length]))
        if page := _parse_page(repository, "/".join(parts[length:]), query):
            pages.append(page)
    return pages[:_MOST_PAGES]


def is_public_forge(url: SplitResult) -> bool:
    """Return whether the host is a public forge such as github.com, and so can't be serving a catalogue."""
    return (url.hostname or "").removeprefix("www.") in _PUBLIC_HOSTS


def is_certainly_a_forge(url: SplitResult) -> bool:
    """Return whether a URL is certainly a page on a forge such as GitHub, and not just shaped like one."""
    return is_public_forge(url) or re.search(r"/(-|_git)/|/(projects|users)/[^/]+/repos/", url.path) is not None


def is_hosted_repository(url: SplitResult) -> bool:
    """Return whether `url` is a repository's own address on a public forge, and not that of a download there."""
    parts = url.path.strip("/").split("/")
    if url.hostname == "gitlab.com":  # GitLab's groups can be nested, so the path may have more than two parts.
        is_download = parts[0] == "api" or "uploads" in parts or re.search(_SUFFIX + "$", parts[-1])
        return len(parts) >= 2 and "-" not in parts and not is_download
    return is_public_forge(url) and len(parts) == 2


def make_raw_url(url: SplitResult) -> str:
    """Return the URL that downloads a file, given the URL of a page that displays it."""
    return url._replace(path=re.sub(r"^((?:/[^/]+){2,}?)/(?:blob|src|browse)/", r"\1/raw/", url.path)).geturl()


def _resolve_alias(place: str) -> str:
    """Rewrite a raw, download or API address as the equivalent address on the forge's main site."""
    for pattern, replacement in _ALIASES:
        if match := re.fullmatch(pattern, place):
            return match.expand(replacement)
    return place


def _list_repository_lengths(host: str, parts: list[str]) -> range:
    """Return the possible lengths, in path segments, of the repository's name at the start of a URL's path."""
    if host in _OWNER_AND_NAME_HOSTS:
        return range(2, 3)
    if "-" in parts[1:]:
        return range(parts.index("-", 1), parts.index("-", 1) + 1)
    return range(2, len(parts))


def _parse_page(repository: str, rest: str, query: dict[str, str]) -> ForgePage | None:
    """Return the page that `rest`, the path after the repository's name, stands for. Return None if it is no page."""
    for shape in _SHAPES:
        if match := re.fullmatch(shape.pattern, rest):
            found = match.groupdict("")
            ref = LATEST_RELEASE if "latest" in found else unquote(found.get("ref", ""))
            namespace = _NAMESPACES.get(found.get("kind") or query.get("ref_type", ""), "")
            # GitLab's "download this directory" link names the folder in the query.
            path = query.get("path", "") if shape.shows is PageKind.DOWNLOAD else ""
            # Only Azure Repos refuses a `.git` suffix. Its URLs get here in the form `URL/-/tree/REF/FOLDER`, which
            # skillkit writes in settings.
            suffixed = repository if "/_git/" in repository else repository.removesuffix(".git") + ".git"
            return ForgePage(suffixed, shape.shows, _qualify_ref(namespace, ref), path)
    return None


def _parse_data_center_page(start: str, place: str, query: dict[str, str]) -> ForgePage | None:
    """Parse the address of a page on Bitbucket Data Center, or return None."""
    if not (match := _DATA_CENTER.fullmatch(place)):
        return None
    owner = match["project"] or "~" + match["user"]
    repository, rest = f"{start}{match['base']}/scm/{owner.lower()}/{match['name']}.git", unquote(match["rest"] or "")
    ref = query.get("until") or query.get("at", "")
    if match["view"] == "commits":
        return ForgePage(repository, PageKind.FOLDER, rest or ref)
    if match["view"] == "archive":
        return ForgePage(repository, PageKind.DOWNLOAD, ref, query.get("path", ""))
    return ForgePage(repository, PageKind.RAW_FILE if match["view"] == "raw" else PageKind.FOLDER, ref, rest)


def _parse_azure_page(start: str, place: str, query: dict[str, str]) -> ForgePage | None:
    """Parse the address of a page on Azure Repos, or return None."""
    path = query.get("path") or query.get("scopePath", "")
    if match := _AZURE.fullmatch(place):
        version = query.get("version", "")
        ref = match["commit"] or _qualify_ref(_AZURE_NAMESPACES.get(version[:2], ""), version[2:])
        return ForgePage(start + match["repository"], PageKind.FOLDER, ref, path)
    if match := _AZURE_ITEMS.fullmatch(place):
        # The site writes `versionDescriptor[version]`, and the API's manual `versionDescriptor.version`.
        fields = {name.removeprefix("versionDescriptor").strip("[].").lower(): value for name, value in query.items()}
        ref = _qualify_ref(_AZURE_NAMESPACES.get(fields.get("versiontype", "").lower(), ""), fields.get("version", ""))
        shows = PageKind.DOWNLOAD if query.get("$format") == "zip" else PageKind.RAW_FILE
        return ForgePage(f"{start}{match['project']}/_git/{match['name']}", shows, ref, path)
    return None


def _qualify_ref(namespace: str, ref: str) -> str:
    return namespace + ref if ref and not ref.startswith("refs/") else ref
