"""A commit with its submodules in place, as a recursive clone would have it. Each is fetched when it is entered."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from skillkit.base import paths
from skillkit.base.credentials import is_plain_name, strip_credentials
from skillkit.base.errors import ErrorCode, IntegrityError, LimitError, SkillkitError, SourceError
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, EntryKind, follow_links
from skillkit.git.repository import Repository
from skillkit.git.urls import parse_url
from skillkit.project.origin import Origin, SourceKind, is_plain_argument, is_remote
from skillkit.skill.exclusions import is_lfs_pointer
from skillkit.sources import admission
from skillkit.sources.address import Address, format_stored_path
from skillkit.sources.kinds.git.clone import Revision, TemporaryClone
from skillkit.sources.kinds.git.commit import CommitVolume
from skillkit.sources.kinds.git.connection import Connection
from skillkit.sources.source import SourceContext

_GITMODULES_HINT = "ask the repository's owner to correct its .gitmodules"
_MOST_SUBMODULES = 200


class SubmoduleError(SkillkitError):
    """A submodule can't be read. This has the exit code of its cause, but the rest of the source is still usable."""

    def __init__(self, folder: str, parent: str, cause: SkillkitError) -> None:
        super().__init__(f"the submodule {folder} of {parent} was not read: {cause}", cause.hint, code=cause.code)
        self.folder = folder
        self.exit_code = cause.exit_code


class _FileLocation(NamedTuple):
    """The commit that really holds a file, and the file's `path` in that commit.

    `folder` is the folder of the submodule that the commit belongs to, or `""` for the outermost commit.
    """

    folder: str
    commit: CommitVolume
    path: str


class VolumeWithSubmodules:
    """A `Volume` of a commit and its submodules. Entering a submodule that can't be read raises `SubmoduleError`."""

    def __init__(self, commit: CommitVolume, context: SourceContext, expected_folders: Collection[str]) -> None:
        self.commit = commit
        self._context = context
        self._expected_folders = expected_folders
        self._submodules: dict[str, CommitVolume | SubmoduleError] = {}
        self._origins: dict[str, Origin] = {}
        self._entered: set[str] = set()
        self._pointer_owners: dict[str, CommitVolume] = {}

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        if not self.commit.submodules:
            return self.commit.list_entries(folder)
        place = self._locate(folder)
        entries = place.commit.list_entries(place.path)
        return {name: EntryKind.FOLDER if kind is EntryKind.OTHER else kind for name, kind in entries.items()}

    def follow(self, path: str) -> tuple[str, EntryKind]:
        return follow_links(self, path)

    def read(self, path: str) -> File:
        place = self._locate(path)
        if not place.folder:
            return self.commit.read(path)
        with self._name_submodule_in_errors(place.folder):
            file = place.commit.read(place.path)
        if is_lfs_pointer(file):
            self._pointer_owners[file.sha256] = place.commit
        return file

    def is_submodule(self, folder: str) -> bool:
        """Return whether a folder is a submodule, without fetching that submodule."""
        if not self.commit.submodules:
            return False
        parent, _, name = folder.rpartition("/")
        place = self._locate(parent)
        return paths.join(place.path, name) in place.commit.submodules

    def find_commit_with_pointer(self, pointer: File) -> CommitVolume:
        """Return the commit that a Git LFS pointer was read from. Each repository has its own LFS server."""
        return self._pointer_owners.get(pointer.sha256, self.commit)

    def pop_origins(self) -> tuple[Origin, ...]:
        """Return the repositories of the submodules that were entered since the last call."""
        entered, self._entered = self._entered, set()
        return tuple(dict.fromkeys(self._origins[folder] for folder in sorted(entered)))

    def _locate(self, path: str) -> _FileLocation:
        place = _FileLocation("", self.commit, path)
        while place.commit.submodules:
            on_the_way = (place.path, *paths.list_parents(place.path))
            inner = next((each for each in on_the_way if each in place.commit.submodules), None)
            if inner is None:
                break
            folder = paths.join(place.folder, inner)
            place = _FileLocation(
                folder, self._enter_submodule(folder, place.commit, inner), place.path[len(inner) + 1 :]
            )
        return place

    def _enter_submodule(self, folder: str, parent: CommitVolume, path: str) -> CommitVolume:
        """Return a submodule's commit. A failure is remembered, so that a server that is down is waited for once."""
        if folder not in self._submodules:
            try:
                self._submodules[folder] = self._fetch(folder, parent, path)
            except SkillkitError as error:
                if error.code is ErrorCode.NOT_FOUND:
                    error.hint = (
                        "ask the repository's owner to push that commit, or to point the submodule at another commit"
                    )
                self._submodules[folder] = SubmoduleError(folder, self.commit.connection.shown, error)
        submodule = self._submodules[folder]
        if isinstance(submodule, SubmoduleError):
            raise submodule
        self._entered.add(folder)
        return submodule

    def _fetch(self, folder: str, parent: CommitVolume, path: str) -> CommitVolume:
        if len(self._submodules) >= _MOST_SUBMODULES:
            raise LimitError(
                f"the source is over the limit of {_MOST_SUBMODULES} submodules",
                "give the address of one folder in the source",
            )
        context = self._context
        address = _resolve_submodule_url(parent.submodule_urls.get(path, ""), parent.connection, context)
        connection = Connection(address, context)
        # A local submodule is not checked, since its parent must be a local repository that was already allowed.
        trust = None if connection.is_local else context.trust
        if trust and (refusal := trust.find_refusal(address.origin, context.project)):
            raise refusal
        if context.applies_policy:
            admission.require_allowed_source(context.project, address.origin)
        clone = TemporaryClone(connection, context.cache, Revision(parent.submodules[path]))
        commit = CommitVolume(
            clone, parent.reader, partial(_select_folders_in_submodule, folder, self._expected_folders)
        )
        commit.list_entries("")  # This fetches it, so that a failure comes now and only once.
        self._origins[folder] = address.origin
        return commit

    @contextmanager
    def _name_submodule_in_errors(self, folder: str) -> Iterator[None]:
        try:
            yield
        except (SourceError, IntegrityError) as error:
            raise SubmoduleError(folder, self.commit.connection.shown, error) from None


def _select_folders_in_submodule(submodule: str, folders: Collection[str]) -> set[str]:
    """Return those of `folders` that are in a submodule, as paths from the submodule's root."""
    if any(paths.is_within(submodule, folder) for folder in folders):
        return {""}
    return {folder.removeprefix(submodule + "/") for folder in folders if paths.is_within(folder, submodule)}


class SearchableVolume:
    """A view of a commit for searching it for skills. A submodule that can't be read, or isn't in `only`, looks empty.

    `entered` collects the submodules that the search went into, and `failures` those that could not be read.
    """

    def __init__(self, volume: VolumeWithSubmodules, only: Collection[str] | None = None) -> None:
        self.entered: set[str] = set()
        self.failures: dict[str, SkillkitError] = {}
        self._volume = volume
        self._only = only

    def list_entries(self, folder: str) -> Mapping[str, EntryKind]:
        try:
            if self._volume.is_submodule(folder):
                if self._only is not None and folder not in self._only:
                    return {}
                self.entered.add(folder)
            return self._volume.list_entries(folder)
        except SubmoduleError as error:
            self.failures[error.folder] = error
            return {}

    def follow(self, path: str) -> tuple[str, EntryKind]:
        try:
            return follow_links(self, path)
        except SubmoduleError as error:
            self.failures[error.folder] = error
            raise BadLinkError(BadLinkError.DANGLING) from None

    def read(self, path: str) -> File:
        return self._volume.read(path)


# A submodule's URL comes from the repository and not from the user, so it is trusted less than one that was typed.


def _resolve_submodule_url(url: str, parent: Connection, context: SourceContext) -> Address:
    """Return the address for a `url` in the .gitmodules of the repository `parent`, or raise if it may not be used."""
    if not url:
        raise SkillkitError(".gitmodules gives no URL for it", _GITMODULES_HINT)
    if not is_plain_argument(url):
        raise _build_bad_url_error(url)
    if url.startswith(("./", "../")):
        url = _join_relative_url(_find_base_url(parent), url)

    if url.startswith("file://") or not is_remote(url):
        if not parent.is_local:
            raise SkillkitError(
                f"a remote repository may not have a submodule on your disk, at {url}", _GITMODULES_HINT
            )
        location = url if is_remote(url) else format_stored_path(parent.local_folder / url, context.project)
        return Address(Origin(SourceKind.GIT, location))

    if not _is_ordinary_network_url(url):
        raise _build_bad_url_error(url)
    shown = strip_credentials(url)
    # This is stricter than `require_encryption`, which allows plain http to this machine. A repository that was fetched
    # over https or ssh must not be able to point git at such an address.
    if url.startswith("http://") and not (context.allow_http or parent.is_local or parent.shown.startswith("http://")):
        message = f"{shown} is plain http, so anyone on the network could alter the download"
        raise SkillkitError(message, "add --allow-http to fetch it all the same", code=ErrorCode.PLAIN_HTTP)
    url = _add_login_of_parent(url, parent.url)
    return Address(Origin(SourceKind.GIT, shown), secret_url=url if url != shown else None)


def _is_ordinary_network_url(url: str) -> bool:
    """Return whether a URL is safe to give to git.

    It must use one of git's built-in protocols, and have no part that ssh could take for an option.
    """
    parts = parse_url(url)
    if parts is None or not parts.has_unambiguous_host or not parts.path:
        return False
    if parts.is_scp_style:
        return not parts.path.startswith("-")
    return url.startswith(("https://", "http://", "ssh://", "git://"))


def _build_bad_url_error(url: str) -> SkillkitError:
    return SkillkitError(f"{strip_credentials(url)!r} is not an https or ssh URL of a repository", _GITMODULES_HINT)


def _find_base_url(parent: Connection) -> str:
    """Return the URL against which a submodule's relative URL is resolved.

    For a local clone that is the URL it was cloned from, as in git.
    """
    if not parent.is_local:
        return parent.shown
    return Repository(parent.local_folder).read_origin_url() or parent.url


def _join_relative_url(parent_url: str, relative: str) -> str:
    """Resolve a submodule's `relative` URL. Unlike git, this never lets `..` replace the host with another one."""
    url = parse_url(parent_url) if is_remote(parent_url) else None
    if url is None:
        return os.path.normpath(os.path.join(parent_url, relative))
    server = parent_url.removesuffix(url.path.lstrip("/"))
    if not url.is_scp_style and not server.endswith("/"):
        server += "/"
    parts = [part for part in url.path.split("/") if part]
    for part in relative.split("/"):
        if part == "..":
            if not parts:
                raise SkillkitError(
                    f"the relative URL {relative} leads above the root of {strip_credentials(server)}",
                    _GITMODULES_HINT,
                )
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return server + "/".join(parts)


def _add_login_of_parent(url: str, parent_url: str) -> str:
    """Return a submodule's `url` with the login from its parent's URL added, if both are on the same server.

    The scheme, the host and the port must all match. A user name alone doesn't replace the submodule's own password.
    """
    child, parent = parse_url(url), parse_url(parent_url)
    if not (child and parent and parent.login and parent.scheme in ("https", "http")):
        return url
    if ":" in child.login and is_plain_name(parent.login):
        return url
    is_same_server = (child.scheme, child.server) == (parent.scheme, parent.server)
    return f"{parent.scheme}://{parent.authority}/{child.path}" if is_same_server else url
