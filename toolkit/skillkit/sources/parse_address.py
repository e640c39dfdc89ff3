"""Reading a SOURCE as the user typed it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SourceError, UsageError
from skillkit.formats.index import INDEX_PATHS
from skillkit.git.working_tree import is_bare
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.project.project import Project, find_root
from skillkit.skill.document import is_near_miss
from skillkit.sources.address import Address, combine_readings, format_stored_path, make_url_address, parse_release_ref

_OWNER_AND_REPO = r"[A-Za-z0-9][\w-]*/[\w-][\w.-]*"
_HOST_AND_PATH = r"([a-z0-9-]+\.)+[a-z]{2,}/"
_GIT_SCHEMES = ("ssh", "git", "file")


def parse_address(text: str, project: Project, *, wants_tags: bool = False, start: Path | None = None) -> Address:
    """Return the address of the source that the user typed.

    A relative path is resolved against `start`, or else against the current folder. With `wants_tags`, a checkout that
    has release tags is read as a git repository.
    """
    if not is_plain_argument(text):
        raise UsageError(f"{strip_credentials(text)!r} is not a source", "give a path, a URL or gh:owner/repo")
    location, _, ref = text.partition("#")
    if ref and not is_plain_argument(ref):
        raise UsageError(f"{ref!r} can't be the name of a branch, tag or commit", "write it like URL#v1.2.0")
    for typed, typed_ref in ((text, None), (location, ref or None)):
        path = Path(os.path.normpath((start or project.cwd) / os.path.expanduser(typed)))
        if typed and os.path.exists(path):
            return _parse_local_path(paths.resolve(path), typed_ref, project, wants_tags)
        if typed and project.storage.has_committed_source(path):
            return _parse_committed_path(path, typed_ref, project)
    try:
        return _parse_remote(location, ref or None, project)
    except ValueError as error:
        raise UsageError(
            "the source is not a valid URL", "check its host and port, and percent-encode any password"
        ) from error


def parse_files_address(text: str, project: Project, *, start: Path | None = None) -> Address:
    """Return the address of a template or of standards.

    A local repository with release tags is read at a tag, like a remote one, unless it is the project itself. Any other
    folder is read as it is on disk, unless `text` has a `#ref`.
    """
    address = parse_address(text, project, wants_tags=True, start=start)
    origin = address.origin
    is_checkout = origin.kind is SourceKind.GIT and not origin.is_remote and not origin.ref
    if is_checkout and (origin.path or origin.location == "." or not _has_release_tags(project.root / origin.location)):
        # The tags of the repository around a folder, or of the project itself, are not that folder's releases.
        return parse_address(text, project, start=start)
    # A repository comes before its download, as only the repository knows a page's folder and has later versions.
    kinds = (SourceKind.GIT, SourceKind.ARCHIVE)
    readings = [reading for kind in kinds for reading in address.readings if reading.origin.kind is kind]
    return combine_readings(readings) if readings else address


def _parse_local_path(path: Path, ref: str | None, project: Project, wants_tags: bool) -> Address:
    """Return the address of a path on this disk, which may be a catalogue, a repository, a folder or an archive."""

    def make_address(kind: SourceKind, root: Path, inner: Path | None = None) -> Address:
        below = paths.make_relative(inner, root) if inner and inner != root else ""
        return Address(Origin(kind, format_stored_path(root, project), below, ref))

    if path.is_file() and is_near_miss(path.name):
        path = path.parent
    for index in INDEX_PATHS:
        if path.as_posix().endswith("/" + index):
            path = path.parents[2]
        if os.path.isfile(path / index) and (not ref or parse_release_ref(ref)):
            return make_address(SourceKind.CATALOGUE, path)
    repository = find_root(path, [".git"]) if path.is_dir() else None
    if is_bare(path):
        return make_address(SourceKind.GIT, path)
    if repository and (ref or (wants_tags and (_has_release_tags(repository) or _has_skill_release_tags(repository)))):
        return make_address(SourceKind.GIT, repository, path)
    if ref:
        raise UsageError(f"{project.show(path)} is not a git repository, so it has no {ref}", f"drop #{ref}")
    if path.is_dir():
        return make_address(SourceKind.FOLDER, find_root(path) or path, path)
    if not path.is_file():
        raise UsageError(f"{project.show(path)} is neither a file nor a folder", "save it to a file first")
    return make_address(SourceKind.ARCHIVE, path)


def _parse_committed_path(path: Path, ref: str | None, project: Project) -> Address:
    """Return the address of a local source, when `project` is read from a commit and not from the disk.

    Raises unless the source is a plain folder without a ref.
    """
    storage = project.storage
    if ref or not storage.is_folder(path) or any(storage.is_file(path / index) for index in INDEX_PATHS):
        raise SourceError(
            f"the source {project.show(path)} can be read only from a clone of the repository on your disk",
            "clone the repository, and name that folder instead",
        )
    root = find_root(path, storage=storage) or path
    return Address(Origin(SourceKind.FOLDER, format_stored_path(root, project), paths.make_inner_path(path, root)))


def _has_release_tags(repository: Path) -> bool:
    from skillkit.base.versions import parse_version
    from skillkit.git.repository import Repository

    return any(map(parse_version, Repository(repository).list_tags()))


def _has_skill_release_tags(repository: Path) -> bool:
    """Return whether some skill in the repository has release tags of its own, such as `resize-v1.2.0`."""
    from skillkit.git.repository import Repository
    from skillkit.sources.tags import ReleaseTags, list_own_prefixes

    releases = ReleaseTags(Repository(repository).list_tags())
    if not releases.prefixes:
        return False
    files = Repository(repository).list_files("*/SKILL.md")
    folders = (file.rpartition("/")[0] for file in files)
    return any(releases.has(list_own_prefixes(folder, folder)) for folder in folders)


def _parse_remote(location: str, ref: str | None, project: Project) -> Address:
    if location.startswith(("gh:", "gl:")):
        return _parse_shorthand(location, ref)
    if not is_remote(location):
        from skillkit.sources.parse_web_address import ARCHIVE_SUFFIX

        if re.fullmatch(_OWNER_AND_REPO, location) and not ARCHIVE_SUFFIX.search(location):
            return replace(_parse_shorthand("gh:" + location, ref), is_expanded=True)
        hint = "give a folder, an archive, a git URL, gh:owner/repo or a catalogue's URL"
        if re.match(_HOST_AND_PATH, location) and not ARCHIVE_SUFFIX.search(location):
            hint = f"if it is a web address, write https://{location}"
        raise SourceError(f"{location or '#' + str(ref)} doesn't exist", hint, code=ErrorCode.NOT_FOUND)
    scheme = location.partition("://")[0].lower() if "://" in location else "ssh"
    if scheme.startswith("git+"):
        return make_url_address(SourceKind.GIT, location[len("git+") :], ref)
    if scheme == "file":
        path = Path(paths.decode_url_path(urlsplit(location).path))
        if os.path.exists(path) and not (os.path.exists(path / ".git") or os.path.exists(path / "HEAD")):
            return _parse_local_path(paths.resolve(path), ref, project, wants_tags=False)
    if scheme in _GIT_SCHEMES:
        return make_url_address(SourceKind.GIT, location, ref)
    if scheme not in ("http", "https"):
        raise UsageError(f"skillkit can't fetch from {scheme}:// URLs", "use https, ssh or file")
    from skillkit.sources.parse_web_address import parse_web_address

    return parse_web_address(location, ref)


def _parse_shorthand(location: str, ref: str | None) -> Address:
    """Return the address for `gh:owner/repo[/folder]` or `gl:group/repo`."""
    parts = location[3:].strip("/").split("/")
    # Each part is checked separately, since the folder is stored alone, and one such as `c:` would then be a drive.
    if len(parts) < 2 or not all(map(paths.is_safe, parts)):
        raise UsageError(f"{location} names no repository", f"write {location[:3]}owner/repo")
    # GitLab nests groups, so there the whole path is the repository.
    host, split = ("github.com", 2) if location.startswith("gh:") else ("gitlab.com", len(parts))
    url = f"https://{host}/{'/'.join(parts[:split]).removesuffix('.git')}.git"
    return Address(Origin(SourceKind.GIT, url, "/".join(parts[split:]), ref))
