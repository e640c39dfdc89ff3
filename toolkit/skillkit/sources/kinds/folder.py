"""A folder as a source. It has no commit or digest of its own, so each skill's digest serves as its pin."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from skillkit.base import paths
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, UsageError
from skillkit.base.spool import Spool
from skillkit.base.workers import map_batches_on_all_cores
from skillkit.git.errors import GitMissingError
from skillkit.git.sparse import open_whole_folder
from skillkit.git.working_tree import find_repository_root
from skillkit.project.file_modes import Recorded, lacks_modes
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.portable import DECOMPOSES_NAMES, compose_names, make_contents_portable, make_tree_portable
from skillkit.project.project import Project
from skillkit.project.storage import DISK, Storage
from skillkit.skill.contents import Contents
from skillkit.skill.discovery import FoundSkill, derive_category
from skillkit.sources.address import Address
from skillkit.sources.gitmodules import find_absent_submodules, keep_outside_skills, mark_incomplete_skills
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import (
    FilesReader,
    SkillCheck,
    SkillVersion,
    Snapshot,
    Source,
    SourceFiles,
    SourceRepository,
)
from skillkit.sources.volume_snapshot import VolumeSnapshot


class FolderSource(Source):
    def resolve(self, version_range: str | None) -> Snapshot:
        if not self._storage.is_folder(self._root):
            hint = "put it back, or install from where it is now"
            raise SourceError(f"{self.origin} doesn't exist", hint, code=ErrorCode.NOT_FOUND)
        if folder := self._storage.locate_on_disk(self._root):
            return _FolderSnapshot(self.origin, version_range, folder, self.context.spool, self._get_locked_files)
        volume = self._storage.open_volume(self._root, self.context.spool)
        return VolumeSnapshot(self.origin, version_range, volume, self._root.name)

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        return self._current_snapshot.load(self._current_snapshot.find_named(entry.upstream_name))

    def list_versions(self, folders: Sequence[str], former_name: str | None = None) -> Sequence[SkillVersion]:
        """Return the skills' versions in the git repository around the folder, if there is one that git can read."""
        from skillkit.sources.kinds.git.remote_repository import RemoteRepository
        from skillkit.sources.kinds.git.source import GitSource

        repository = self.find_repository() if self._storage.find_working_tree(self._root) else None
        if repository is None:
            return ()
        inside = repository.folder
        address = Address(replace(repository.address.origin, path=paths.join(inside, self.origin.path)))

        def load(version: SkillVersion) -> SourceSkill:
            skill = version.load()
            return replace(skill, folder=skill.folder.removeprefix(inside).lstrip("/"), pin=None)

        try:
            source = GitSource(address, self.context, RemoteRepository(address, self.context))
            versions = source.list_versions([paths.join(inside, folder) for folder in folders], former_name)
        except (SourceError, GitMissingError):
            return ()
        return [replace(version, load=partial(load, version)) for version in versions]

    def is_same_as(self, other: Origin) -> bool:
        """Return whether `other` is this folder, or one of the two is inside the other.

        Nested folders count as one source because, outside a repository, a source's root is whichever folder the user
        named.
        """
        if other.kind is not self.origin.kind:
            return super().is_same_as(other)
        shorter, longer = sorted((self.origin.location, other.location), key=len)
        # A path that climbs higher and then goes down again, such as `../../other` compared with `..`, leads to a
        # folder beside the first. A path that only climbs, such as `../../..`, leads to a folder that contains it.
        is_beside = longer.startswith(f"{shorter}/../") and not longer.endswith("/..")
        return paths.is_within(longer, shorter) and not is_beside

    def shares_root_with(self, other: Origin) -> bool:
        return self.origin.location == other.location

    def find_repository(self) -> SourceRepository | None:
        root = find_repository_root(self._root) if self._root.is_dir() else None
        if root is None:
            return None
        address = Address(Origin(SourceKind.GIT, root.as_posix()))
        return SourceRepository(address, paths.make_inner_path(self._root, root))

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        origin = self.origin
        if version_range:
            hint = "tag a release, such as v1.0.0, in a git repository whose root is that folder, or drop --version"
            raise UsageError(f"{origin} has no version tags to match {version_range}", hint)
        if not self._storage.is_folder(self._root / origin.path):
            raise SourceError(
                f"there is no folder at {origin}",
                "check the path, or put the folder back if it has moved",
                code=ErrorCode.NOT_FOUND,
            )
        tree = reader(self._storage.open_volume(self._root, self.context.spool), origin.path)
        if self._storage.lacks_modes(self._root, tree):
            tree = make_tree_portable(self._root / origin.path, tree, {})
        return SourceFiles(origin, paths.join(origin.location, origin.path), tree, tree.digest)

    @cached_property
    def _by_upstream_folder(self) -> dict[str, LockEntry]:
        """The lock entries from this source, keyed by the skill's folder in the source.

        An entry from an early lock has no folder, and is keyed by the skill's name.
        """
        entries = (entry for entry in self.context.project.lock.values() if self.shares_root_with(entry.origin))
        return {
            entry.upstream_name if entry.upstream_folder is None else entry.upstream_folder: entry for entry in entries
        }

    def _get_locked_files(self, folder: str) -> Recorded:
        entry = self._by_upstream_folder.get(folder) or self._by_upstream_folder.get(folder.rpartition("/")[2])
        return entry.files if entry else {}

    @cached_property
    def _root(self) -> Path:
        return paths.resolve(self.context.project.root / self.origin.location)

    @cached_property
    def _storage(self) -> Storage:
        """The storage to read the folder from, which is usually the disk.

        If the project is read from a commit and the folder is in the same repository, it is read from that commit too.
        """
        storage = self.context.project.storage
        return storage if storage.holds(self._root) else DISK

    @cached_property
    def _current_snapshot(self) -> Snapshot:
        return self.resolve(None)


class _FolderSnapshot(VolumeSnapshot):
    def __init__(
        self,
        origin: Origin,
        version_range: str | None,
        root: Path,
        spool: Spool,
        locked_files: Callable[[str], Recorded],
    ) -> None:
        super().__init__(origin, version_range, open_whole_folder(root, spool), root.name)
        self._root = root
        self._get_locked_files = locked_files
        self._check: SkillCheck | None = None

    @property
    def unsearched(self) -> Mapping[str, SkillkitError]:
        return keep_outside_skills(self._absent_submodules, self.origin.path, self._found)

    def find_folder_on_disk(self, skill: SourceSkill) -> Path:
        return paths.resolve(self._root / skill.folder)

    def preload(self, check: SkillCheck | None = None) -> None:
        self._check = check
        with _report_denied_access():
            super().preload()

    def _list(self) -> list[SourceSkill]:
        with _report_denied_access():
            return super()._list()

    def _load_all(self, wanted: Sequence[FoundSkill]) -> list[SourceSkill]:
        with _report_denied_access():
            skills = map_batches_on_all_cores(self._load_batch, wanted, "Reading")
        return mark_incomplete_skills(skills, self._absent_submodules)

    def _load_batch(self, batch: Sequence[FoundSkill]) -> list[SourceSkill]:
        contents = list(map(self._try_to_read, batch))
        skills = list(map(self._make_skill, batch, contents))
        return self._check(skills) if self._check else skills

    def _read_contents(self, found: FoundSkill) -> Contents:
        contents = super()._read_contents(found)
        if DECOMPOSES_NAMES:
            contents = compose_names(contents, self._get_locked_files(found.folder))
        if lacks_modes(self._root, contents.tree):
            contents = replace(contents, lacks_modes=True)
        return make_contents_portable(self._root / found.real_folder, contents, self._get_locked_files(found.folder))

    @cached_property
    def _absent_submodules(self) -> dict[str, SkillkitError]:
        hint = f"run `git submodule update --init --recursive` in {self._root}"
        return find_absent_submodules(self._volume, str(self._root), hint)

    def _derive_category(self, folder: str) -> str:
        if not self._path_from_skills_folder:
            return super()._derive_category(folder)
        skills_folders = [paths.join(self._path_from_skills_folder, each) for each in self._configured_folders]
        return derive_category(paths.join(self._path_from_skills_folder, folder), skills_folders)

    @cached_property
    def _path_from_skills_folder(self) -> str:
        """The end of the root's path, starting at a `skills` folder, such as `skills/ui`, or "" if it has no such part.

        This path gives the skills their category. It is also "" if the root is a repository or has skills folders of
        its own, or is more than three folders below that `skills` folder.
        """
        way = re.search(
            r"/(\.?skills(?:/[^/]+){0,3})$", self._root.as_posix().removeprefix(paths.locate_home().as_posix())
        )
        if not way or (self._root / ".git").exists() or Project(self._root).skills_folders:
            return ""
        return way[1]


@contextmanager
def _report_denied_access() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        message = f"access to {error.filename} was denied"
        raise SourceError(message, "check its permissions", code=ErrorCode.DENIED) from None
