"""Reading a SOURCE as the user typed it."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillkit.base import paths
from skillkit.base.credentials import without_credentials
from skillkit.base.errors import ErrorCode, SourceError, UsageError
from skillkit.formats.index import INDEX_PATHS
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project, find_root
from skillkit.skill.document import is_near_miss

_ARCHIVE = re.compile(r"\.(skill|zip|tar\.gz|tgz|tar)$", re.IGNORECASE)
_OWNER_AND_REPO = re.compile(r"[A-Za-z0-9][\w-]*/[\w-][\w.-]*")
_GITLAB_PAGE = re.compile(r"(/.+?)/-/(?:tree|blob)/(.+)")
_GITHUB_PAGE = re.compile(r"(/[^/]+/[^/]+)/(?:tree|blob)/(.+)")
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_GIT_SCHEMES = ("ssh", "git", "file")


@dataclass(frozen=True, slots=True)
class Address:
    """An origin, with what is needed to reach it and must not be stored.

    `page` is a web URL's ref and folder, which only the repository can tell apart. A URL that `is_guess` may also
    be a git repository or an archive.
    """

    origin: Origin
    secret_url: str | None = field(default=None, repr=False)
    page: str | None = None
    is_guess: bool = False
    is_expanded: bool = False

    @property
    def url(self) -> str:
        return self.secret_url or self.origin.location

    def as_kind(self, kind: SourceKind) -> "Address":
        return replace(self, origin=replace(self.origin, kind=kind), is_guess=False)


def parse_address(text: str, project: Project, *, wants_tags: bool = False, base: Path | None = None) -> Address:
    """Paths start from `base` or the current folder. With `wants_tags`, a checkout stands for its repository."""
    if not is_plain_argument(text):
        raise UsageError(f"{without_credentials(text)!r} is not a source", "give a path, a URL or gh:owner/repo")
    location, _, ref = text.partition("#")
    if ref and not is_plain_argument(ref):
        raise UsageError(f"{ref!r} is not a branch, tag or commit", "write it like URL#v1.2.0")
    for typed, typed_ref in ((text, None), (location, ref or None)):
        path = Path(os.path.normpath((base or project.cwd) / os.path.expanduser(typed)))
        if typed and os.path.exists(path):
            return _local(paths.real(path), typed_ref, project, wants_tags)
    try:
        return _remote(location, ref or None, project)
    except ValueError as error:
        raise UsageError(
            "the source is not a valid URL", "check its host and port, and percent-encode any password"
        ) from error


def parse_files_address(text: str, project: Project, *, base: Path | None = None) -> Address:
    """The address of a template or of standards.

    A local repository with release tags is taken at a tag, like a remote one, and any other folder as it is.
    """
    address = parse_address(text, project, wants_tags=True, base=base)
    origin = address.origin
    is_checkout = origin.kind is SourceKind.GIT and not origin.is_remote and not origin.ref
    if is_checkout and (origin.path or origin.location == "."):
        # The tags of the repository around a folder, or of the project itself, are not that folder's releases.
        return parse_address(text, project, base=base)
    return address.as_kind(SourceKind.GIT) if address.is_guess else address


def folder_address(path: Path, project: Project) -> Address:
    """A folder as it is on disk, whatever else it may be."""
    return Address(Origin(SourceKind.FOLDER, stored_path(path, project)))


def stem_of(location: str) -> str:
    """The name of a repository or an archive, without its suffixes."""
    name = re.split(r"[/:]", location.partition("?")[0].rstrip("/"))[-1]
    return re.sub(r"(\.(git|skill|zip|tar|gz|tgz))+$", "", name)


def _local(path: Path, ref: str | None, project: Project, wants_tags: bool) -> Address:
    def origin(kind: SourceKind, root: Path, inner: Path | None = None) -> Address:
        below = paths.relative(inner, root) if inner and inner != root else ""
        return Address(Origin(kind, stored_path(root, project), below, ref))

    if path.is_file() and is_near_miss(path.name):
        path = path.parent
    for index in INDEX_PATHS:
        if path.as_posix().endswith("/" + index):
            path = path.parents[2]
        if os.path.isfile(path / index) and not ref:
            return origin(SourceKind.CATALOGUE, path)
    repository = find_root(path, [".git"]) if path.is_dir() else None
    if os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects"):
        return origin(SourceKind.GIT, path)
    if repository and (ref or (wants_tags and _has_tags(repository))):
        return origin(SourceKind.GIT, repository, path)
    if ref:
        raise UsageError(f"{project.show(path)} is not a git repository, so it has no {ref}", f"drop #{ref}")
    if path.is_dir():
        return origin(SourceKind.FOLDER, find_root(path) or path, path)
    if not path.is_file():
        raise UsageError(f"{project.show(path)} is neither a file nor a folder", "save it to a file first")
    return origin(SourceKind.ARCHIVE, path)


def _has_tags(repository: Path) -> bool:
    from skillkit.base import git
    from skillkit.base.versions import parse_version

    return any(map(parse_version, git.ask("tag", "--list", cwd=repository).split()))


def stored_path(path: Path, project: Project) -> str:
    """A local source's location. A leading `./` keeps a name with a colon from reading as a remote."""
    location = paths.relative(path, project.root)
    return location if location.startswith(".") or os.path.isabs(location) else "./" + location


def _remote(location: str, ref: str | None, project: Project) -> Address:
    if location.startswith(("gh:", "gl:")):
        return _shorthand(location, ref)
    if not is_remote(location):
        if _OWNER_AND_REPO.fullmatch(location) and not _ARCHIVE.search(location):
            return replace(_shorthand("gh:" + location, ref), is_expanded=True)
        hint = "give a folder, an archive, a git URL, gh:owner/repo or a catalogue's URL"
        raise SourceError(f"{location or '#' + str(ref)} doesn't exist", hint, code=ErrorCode.NOT_FOUND)
    scheme = location.partition("://")[0].lower() if "://" in location else "ssh"
    if scheme.startswith("git+"):
        return _address(SourceKind.GIT, location[len("git+") :], ref)
    if scheme == "file":
        from urllib.request import url2pathname

        path = Path(url2pathname(urlsplit(location).path))
        if os.path.exists(path) and not (os.path.exists(path / ".git") or os.path.exists(path / "HEAD")):
            return _local(paths.real(path), ref, project, wants_tags=False)
    if scheme in _GIT_SCHEMES:
        return _address(SourceKind.GIT, location, ref)
    if scheme not in ("http", "https"):
        raise UsageError(f"skillkit can't fetch from {scheme}:// URLs", "use https, ssh or file")
    return _web(location, ref)


def _shorthand(location: str, ref: str | None) -> Address:
    parts = location[3:].strip("/").split("/")
    # The folder is also stored alone, where a first part such as `c:` would read as a drive.
    if len(parts) < 2 or not all(map(paths.is_safe, parts)):
        raise UsageError(f"{location} names no repository", f"write {location[:3]}owner/repo")
    # GitLab nests groups, so there the whole path is the repository.
    host, split = ("github.com", 2) if location.startswith("gh:") else ("gitlab.com", len(parts))
    url = f"https://{host}/{'/'.join(parts[:split]).removesuffix('.git')}.git"
    return Address(Origin(SourceKind.GIT, url, "/".join(parts[split:]), ref))


def _web(location: str, ref: str | None) -> Address:
    url = urlsplit(location)
    if not url.hostname or url.port == 0:
        raise ValueError("no host")
    path, site = url.path.rstrip("/"), f"{url.scheme}://{url.netloc}"
    if _ARCHIVE.search(path):
        return _address(SourceKind.ARCHIVE, location, None)
    for index in (*INDEX_PATHS, "index.html"):
        if path.endswith("/" + index):
            return _address(SourceKind.CATALOGUE, url._replace(path=path.removesuffix("/" + index)).geturl(), None)
    if page := _GITLAB_PAGE.fullmatch(path) or _GITHUB_PAGE.fullmatch(path):
        where = unquote(page[2]).removesuffix("/SKILL.md")
        if not paths.is_safe(where):
            raise ValueError("not a folder")
        return replace(_address(SourceKind.GIT, f"{site}{page[1].removesuffix('.git')}.git", None), page=where)
    if ref or path.endswith(".git") or url.hostname in _FORGES:
        return _address(SourceKind.GIT, site + path, ref)
    return replace(_address(SourceKind.CATALOGUE, url._replace(path=path).geturl(), None), is_guess=True)


def _address(kind: SourceKind, url: str, ref: str | None) -> Address:
    stored = without_credentials(url)
    if not is_plain_argument(stored):
        raise ValueError("not a URL")
    return Address(Origin(kind, stored, ref=ref), secret_url=url if url != stored else None)
