"""A commit with its submodules in place, as a recursive clone would have it. Each is fetched when it is entered."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, IntegrityError, LimitError, SkillkitError, SourceError
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, Kind, follow_links
from skillkit.project.origin import Origin
from skillkit.skill.exclusions import is_lfs_pointer
from skillkit.sources import admission
from skillkit.sources.git.commit import Commit
from skillkit.sources.git.connection import Connection
from skillkit.sources.git.fetch import Clone
from skillkit.sources.git.revision import Revision
from skillkit.sources.source import SourceContext

_MOST_SUBMODULES = 200


class SubmoduleError(SkillkitError):
    """A submodule can't be had. It has the exit code of its cause, but is no failure of the whole source."""

    def __init__(self, folder: str, parent: str, cause: SkillkitError) -> None:
        super().__init__(f"the submodule {folder} of {parent} was not read: {cause}", cause.hint, code=cause.code)
        self.folder = folder
        self.exit_code = cause.exit_code


class _Place(NamedTuple):
    """A `path` in the `commit` whose root is at `folder` of the checkout."""

    folder: str
    commit: Commit
    path: str


class Checkout:
    """A `Volume` that raises a `SubmoduleError` on entering a submodule that can't be had."""

    def __init__(self, commit: Commit, context: SourceContext, expected_folders: Collection[str]) -> None:
        self.commit = commit
        self._context = context
        self._expected_folders = expected_folders
        self._submodules: dict[str, Commit | SubmoduleError] = {}
        self._origins: dict[str, Origin] = {}
        self._entered: set[str] = set()
        self._pointer_owners: dict[str, Commit] = {}

    def entries(self, folder: str) -> Mapping[str, Kind]:
        if not self.commit.submodules:
            return self.commit.entries(folder)
        place = self._locate(folder)
        entries = place.commit.entries(place.path)
        return {name: Kind.FOLDER if kind is Kind.OTHER else kind for name, kind in entries.items()}

    def follow(self, path: str) -> tuple[str, Kind]:
        return follow_links(self, path)

    def read(self, path: str) -> File:
        place = self._locate(path)
        if not place.folder:
            return self.commit.read(path)
        with self._blaming(place.folder):
            file = place.commit.read(place.path)
        if is_lfs_pointer(file):
            self._pointer_owners[file.sha256] = place.commit
        return file

    def is_submodule(self, folder: str) -> bool:
        """The submodule itself is not fetched to find out."""
        if not self.commit.submodules:
            return False
        parent, _, name = folder.rpartition("/")
        place = self._locate(parent)
        return paths.join(place.path, name) in place.commit.submodules

    def owner_of(self, pointer: File) -> Commit:
        """The commit that a Git LFS pointer was read from. Each repository has its own LFS server."""
        return self._pointer_owners.get(pointer.sha256, self.commit)

    def pop_origins(self) -> tuple[Origin, ...]:
        """The repositories of the submodules that were entered since the last call."""
        entered, self._entered = self._entered, set()
        return tuple(dict.fromkeys(self._origins[folder] for folder in sorted(entered)))

    def _locate(self, path: str) -> _Place:
        place = _Place("", self.commit, path)
        while place.commit.submodules:
            on_the_way = (place.path, *paths.parents(place.path))
            inner = next((each for each in on_the_way if each in place.commit.submodules), None)
            if inner is None:
                break
            folder = paths.join(place.folder, inner)
            place = _Place(folder, self._submodule(folder, place.commit, inner), place.path[len(inner) + 1 :])
        return place

    def _submodule(self, folder: str, parent: Commit, path: str) -> Commit:
        """A failure is remembered, so that a server that is down is waited for once."""
        if folder not in self._submodules:
            try:
                self._submodules[folder] = self._fetch(folder, parent, path)
            except SkillkitError as error:
                if error.code is ErrorCode.NOT_FOUND:
                    error.hint = "ask the repository's owner to push that commit, or to record another"
                self._submodules[folder] = SubmoduleError(folder, self.commit.connection.shown, error)
        submodule = self._submodules[folder]
        if isinstance(submodule, SubmoduleError):
            raise submodule
        self._entered.add(folder)
        return submodule

    def _fetch(self, folder: str, parent: Commit, path: str) -> Commit:
        from skillkit.sources.git.submodule_url import submodule_address

        if len(self._submodules) >= _MOST_SUBMODULES:
            raise LimitError(
                f"it is over the limit of {_MOST_SUBMODULES} submodules", "point at a folder in the source"
            )
        context = self._context
        address = submodule_address(parent.submodule_urls.get(path, ""), parent.connection, context)
        if context.applies_policy:
            admission.require_allowed_source(context.project, address.origin)
        clone = Clone(Connection(address, context), context.cache, Revision(parent.submodules[path]))
        commit = Commit(clone, parent.blobs, partial(_folders_below, folder, self._expected_folders))
        commit.entries("")  # This fetches it, so that a failure comes now and only once.
        self._origins[folder] = address.origin
        return commit

    @contextmanager
    def _blaming(self, folder: str) -> Iterator[None]:
        try:
            yield
        except (SourceError, IntegrityError) as error:
            raise SubmoduleError(folder, self.commit.connection.shown, error) from None


def _folders_below(submodule: str, folders: Collection[str]) -> set[str]:
    """The parts of a checkout's `folders` that are in a submodule, by their paths from its root."""
    if any(paths.is_within(submodule, folder) for folder in folders):
        return {""}
    return {folder.removeprefix(submodule + "/") for folder in folders if paths.is_within(folder, submodule)}


class SearchedCheckout:
    """A checkout to search for skills. A submodule that can't be had, or is not among `only`, looks empty."""

    def __init__(self, checkout: Checkout, only: Collection[str] | None = None) -> None:
        self.entered: set[str] = set()
        self.failures: dict[str, SkillkitError] = {}
        self._checkout = checkout
        self._only = only

    def entries(self, folder: str) -> Mapping[str, Kind]:
        try:
            if self._checkout.is_submodule(folder):
                if self._only is not None and folder not in self._only:
                    return {}
                self.entered.add(folder)
            return self._checkout.entries(folder)
        except SubmoduleError as error:
            self.failures[error.folder] = error
            return {}

    def follow(self, path: str) -> tuple[str, Kind]:
        try:
            return follow_links(self, path)
        except SubmoduleError as error:
            self.failures[error.folder] = error
            raise BadLinkError(BadLinkError.DANGLING) from None

    def read(self, path: str) -> File:
        return self._checkout.read(path)
