"""Reading a SOURCE as the user typed it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from skillkit.base import paths
from skillkit.base.credentials import without_credentials
from skillkit.base.errors import ErrorCode, SourceError, UsageError
from skillkit.formats.index import INDEX_PATHS
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project, find_root
from skillkit.project.storage import DISK
from skillkit.skill.document import is_near_miss
from skillkit.sources import forges, github_assets
from skillkit.sources.forges import Page, Shows

SPELLING_HINT = "any repository can be spelt git+URL#REF, and a folder in it URL/-/tree/REF/FOLDER"

_ARCHIVE = re.compile(r"\.(skill|zip|tar\.gz|tgz|tar)$", re.IGNORECASE)
_OWNER_AND_REPO = re.compile(r"[A-Za-z0-9][\w-]*/[\w-][\w.-]*")
_HOST_AND_PATH = re.compile(r"([a-z0-9-]+\.)+[a-z]{2,}/")
_GIT_SCHEMES = ("ssh", "git", "file")
_GUESSED_KINDS = (SourceKind.CATALOGUE, SourceKind.GIT, SourceKind.ARCHIVE, SourceKind.FILE)


@dataclass(frozen=True, slots=True)
class Address:
    """An origin, with the details that are needed to reach it but must not be stored.

    `page` is a web URL's ref and folder, which only the repository can tell apart. `alternatives` are other readings of
    the URL, to try if this one fails. `is_guess` means that nothing in the URL favours any of them.
    """

    origin: Origin
    secret_url: str | None = field(default=None, repr=False)
    page: str | None = None
    alternatives: tuple["Address", ...] = ()
    is_guess: bool = False
    is_expanded: bool = False

    @property
    def url(self) -> str:
        return self.secret_url or self.origin.location

    @property
    def is_exact(self) -> bool:
        """Whether `origin` is all that there is to know, with no need to ask the server."""
        return self.page is None and not self.alternatives

    @property
    def readings(self) -> tuple["Address", ...]:
        return replace(self, alternatives=(), is_guess=False), *self.alternatives

    def as_kind(self, kind: SourceKind) -> "Address":
        return replace(self.readings[0], origin=replace(self.origin, kind=kind))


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
        if typed and project.storage is not DISK and project.storage.exists(path):
            return _committed(path, typed_ref, project)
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
    if is_checkout and (origin.path or origin.location == "." or not _has_tags(project.root / origin.location)):
        # The tags of the repository around a folder, or of the project itself, are not that folder's releases.
        return parse_address(text, project, base=base)
    # A repository comes before its download, as only the repository knows a page's folder and has later versions.
    kinds = (SourceKind.GIT, SourceKind.ARCHIVE)
    readings = [reading for kind in kinds for reading in address.readings if reading.origin.kind is kind]
    return _one_of(readings) if readings else address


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
    if repository and (ref or (wants_tags and (_has_tags(repository) or _has_skills_tags(repository)))):
        return origin(SourceKind.GIT, repository, path)
    if ref:
        raise UsageError(f"{project.show(path)} is not a git repository, so it has no {ref}", f"drop #{ref}")
    if path.is_dir():
        return origin(SourceKind.FOLDER, find_root(path) or path, path)
    if not path.is_file():
        raise UsageError(f"{project.show(path)} is neither a file nor a folder", "save it to a file first")
    return origin(SourceKind.ARCHIVE, path)


def _committed(path: Path, ref: str | None, project: Project) -> Address:
    """A path that is only in the commit that `project` is read from. Of those, only a plain folder can be a source."""
    storage = project.storage
    if ref or not storage.is_folder(path) or any(storage.is_file(path / index) for index in INDEX_PATHS):
        raise SourceError(
            f"the source {project.show(path)} can be read only in a checkout", "give a checkout as the place"
        )
    root = find_root(path, storage=storage) or path
    return Address(Origin(SourceKind.FOLDER, stored_path(root, project), "/".join(path.relative_to(root).parts)))


def _has_tags(repository: Path) -> bool:
    from skillkit.base import git
    from skillkit.base.versions import parse_version

    return any(map(parse_version, git.ask("tag", "--list", cwd=repository).split()))


def _has_skills_tags(repository: Path) -> bool:
    from skillkit.base import git
    from skillkit.sources.tags import Releases, own_series

    releases = Releases(git.ask("tag", "--list", cwd=repository).split())
    if not releases.prefixes:
        return False
    files = git.ask("ls-files", "-z", "--", "*/SKILL.md", cwd=repository).split("\0")
    folders = (file.rpartition("/")[0] for file in files)
    return any(releases.has(own_series(folder, folder)) for folder in folders)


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
        if _HOST_AND_PATH.match(location) and not _ARCHIVE.search(location):
            hint = f"if it is a web address, write https://{location}"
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
    """What an http(s) URL may be. Nothing is fetched, so there may be several readings to try."""
    url = urlsplit(location)
    if not url.hostname or url.port == 0:
        raise ValueError("no host")
    path = url.path.rstrip("/")
    for index in (*INDEX_PATHS, "index.html"):
        if path.endswith("/" + index):
            return _address(SourceKind.CATALOGUE, url._replace(path=path.removesuffix("/" + index)).geturl(), None)
    pages = forges.pages_at(url)
    # On a forge's page, the fragment is a place on the page.
    is_anchor = ref == "readme" or url.query.startswith("tab=")
    repository = _address(SourceKind.GIT, f"{url.scheme}://{url.netloc}{path}", None if is_anchor else ref)
    if not pages and forges.is_hosted_repository(url):
        return repository

    # 1. The address names an archive or another download.
    if downloads := _downloads(url, pages, repository):
        return _one_of(downloads)

    # 2. It names a SKILL.md. The repository is tried first, since it has the skill's other files too.
    if _names_skill_md(path, pages):
        return _one_of([*(_in_repository(page, ref) for page in pages), _address(SourceKind.FILE, location, None)])

    # 3. It names a repository or one of its pages, or else nothing in it says for sure what it is.
    return _repository_or_page(url, ref, pages, repository) or _guess(url, pages)


def _names_skill_md(path: str, pages: Sequence[Page]) -> bool:
    if is_near_miss(path.rpartition("/")[2]):
        return True
    # A forge's address for a raw file may have the file's name elsewhere than at the end of the path.
    return bool(pages) and pages[0].shows is Shows.RAW_FILE and is_near_miss(pages[0].path.rpartition("/")[2])


def _repository_or_page(
    url: SplitResult, ref: str | None, pages: Sequence[Page], repository: Address
) -> Address | None:
    """The URL read as the `repository` itself and as each of the `pages`, likeliest first. None if in doubt."""
    path = url.path.rstrip("/")
    in_repositories = [_in_repository(page, ref) for page in pages]
    looks_like_page = bool(pages) and pages[0].shows is not Shows.RAW_FILE
    if looks_like_page and "/-/" in path and not forges.is_hosted(url):
        # This is also how to spell a folder on a plain git server, where a name need not end in `.git`.
        as_typed = _in_repository(replace(pages[0], repository=pages[0].repository.removesuffix(".git")))
        return replace(_one_of([*in_repositories, as_typed]), is_guess=True)
    if forges.is_hosted_repository(url):  # A GitLab group may be named `src` or `tree`.
        return replace(_one_of([repository, *in_repositories]), is_guess=True)
    if looks_like_page and forges.is_certain(url):
        return _one_of(in_repositories)
    if path.endswith(".git"):
        return _one_of([repository, *in_repositories])
    if ref:
        return _one_of([*in_repositories, repository])
    return None


def _guess(url: SplitResult, pages: Sequence[Page]) -> Address:
    location, path = url.geturl(), url.path.rstrip("/")
    if forges.is_hosted(url) and not pages and not re.search(r"/(download|attachments|uploads|api)\b", path):
        message = (
            f"{without_credentials(location)} is not a repository, or a folder, commit, release or download in one"
        )
        raise UsageError(message, SPELLING_HINT)
    # An address that looks like a forge's page may still be a catalogue's, in a folder that is named `src`.
    guess = _address(SourceKind.CATALOGUE, url._replace(path=path).geturl(), None)
    guesses = [guess.as_kind(kind) for kind in _GUESSED_KINDS]
    in_repositories = [_in_repository(page) for page in pages if page.shows is not Shows.RAW_FILE]
    return replace(_one_of([*in_repositories, *guesses]), is_guess=True)


def _downloads(url: SplitResult, pages: Sequence[Page], repository: Address) -> list[Address]:
    """The readings of an address that looks like a download's, or none."""
    location, name = url.geturl(), url.path.rstrip("/").rpartition("/")[2].lower()
    archive = _address(SourceKind.ARCHIVE, location, None)
    # A private repository's download wants a browser's login, but git can fetch the same files.
    if same_files := [_in_repository(page) for page in pages if page.shows is Shows.DOWNLOAD]:
        return [archive, *same_files]
    if github_assets.is_api_address(location):
        return [archive]
    if name.endswith(".md") and not is_near_miss(name) and all(page.shows is Shows.RAW_FILE for page in pages):
        return [archive.as_kind(SourceKind.FILE)]
    if not _ARCHIVE.search(name) or any(not (page.ref or page.path) for page in pages):
        return []
    readings = [archive]
    if pages and pages[0].shows is not Shows.RAW_FILE:
        readings.append(_address(SourceKind.ARCHIVE, forges.raw_address(url), None))
    if name.endswith(".skill"):  # A repository or a folder may have such a name too.
        readings += [_in_repository(page) for page in pages if page.shows is Shows.FOLDER]
        if not pages and not github_assets.asset_at(location):
            readings.append(repository)
    return readings


def _in_repository(page: Page, ref: str | None = None) -> Address:
    """`ref` is from the URL's fragment, and counts if the URL is the repository's own."""
    address = _address(SourceKind.GIT, page.repository, None)
    if page.ref == forges.LATEST_RELEASE:
        return replace(address, page=page.ref)
    parts = "/".join(filter(None, (page.ref, page.path.strip("/")))).split("/")
    where = "/".join(parts[:-1] if is_near_miss(parts[-1]) else parts)
    if where and not all(map(paths.is_safe, where.split("/"))):
        raise UsageError(f"{where!r} is not a ref and a folder in {address.origin}", SPELLING_HINT)
    if page.ref and where:
        return replace(address, page=where)
    return replace(address, origin=replace(address.origin, path=where, ref=None if page.path else ref))


def _one_of(readings: Sequence[Address]) -> Address:
    first, *others = dict.fromkeys(readings)
    return replace(first, alternatives=tuple(others))


def _address(kind: SourceKind, url: str, ref: str | None) -> Address:
    stored = without_credentials(url)
    if not is_plain_argument(stored):
        raise ValueError("not a URL")
    return Address(Origin(kind, stored, ref=ref), secret_url=url if url != stored else None)
