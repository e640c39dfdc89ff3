"""A git repository as a source. Its pin is a commit, and a version range chooses among its tags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin
from skillkit.sources.address import Address, parse_source_name
from skillkit.sources.kinds.git.clone import Revision
from skillkit.sources.kinds.git.remote_repository import RemoteRepository
from skillkit.sources.kinds.git.snapshot import GitSnapshot
from skillkit.sources.kinds.git.submodules import SubmoduleError
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import (
    FilesReader,
    SkillVersion,
    Snapshot,
    Source,
    SourceContext,
    SourceFiles,
    SourceRepository,
)
from skillkit.sources.volume_snapshot import VolumeSnapshot

# A folder's URL must have a ref before the folder, so this one stands in where the user chose none.
_NO_REF = "HEAD"


class GitSource(Source):
    def __init__(self, address: Address, context: SourceContext, remote: RemoteRepository) -> None:
        super().__init__(address, context)
        self._remote = remote
        self._pinned: dict[str, Snapshot] = {}
        self._pinned_without_submodules: dict[str, Snapshot] = {}

    def resolve(self, version_range: str | None) -> Snapshot:
        if self.origin.ref and version_range:
            raise UsageError(f"#{self.origin.ref} can't be combined with --version", "drop one of them")
        if version_range is None:
            return GitSnapshot(self.origin, None, self._remote, self._remote.resolve(self.origin.ref))
        from skillkit.sources.kinds.git.ranged import RangedSnapshot

        return RangedSnapshot(replace(self.origin, ref=None), version_range, self._remote)

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        skills: list[SourceSkill] = []
        for snapshot in self._list_snapshots_to_try(entry):
            skills = snapshot.load(snapshot.find_named(entry.upstream_name))
            if any(skill.tree.digest == entry.digest for skill in skills):
                return sorted(skills, key=lambda skill: skill.tree.digest != entry.digest)
            for problem in (skill.problem for skill in skills if skill.folder == entry.upstream_folder):
                if isinstance(problem, SubmoduleError) or (problem and problem.code is ErrorCode.LFS):
                    raise problem
        return skills

    def open_pin(self, pin: str) -> Snapshot:
        return self._pinned.setdefault(pin, GitSnapshot(self.origin, None, self._remote, Revision(pin)))

    def list_versions(self, folders: Sequence[str], former_name: str | None = None) -> Sequence[SkillVersion]:
        history = self._remote.read_history(self._remote.resolve(self.origin.ref))
        former = history.find_former_folders(former_name, self.origin.path) if former_name else []
        return history.list_versions(list(dict.fromkeys([*folders, *former])), self._load_at)

    def _load_at(self, commit: str, folder: str) -> SourceSkill:
        snapshot = self.open_pin(commit).narrow(folder)
        for skill in snapshot.load([skill for skill in snapshot.skills if skill.folder == folder]):
            return replace(skill, pin=commit)
        message = f"{folder or 'the root'} of {self.origin} was not a skill's folder at commit {commit[:12]}"
        raise SkillkitError(message, "name that folder as the source", code=ErrorCode.UNKNOWN_SKILL)

    def expect(self, entry: LockEntry) -> None:
        if entry.upstream_folder is not None:
            self._remote.expected_folders.add(entry.upstream_folder)

    def find_repository(self) -> SourceRepository:
        return SourceRepository(self.address)

    def read_files(self, reader: FilesReader, version_range: str | None = None, pin: str | None = None) -> SourceFiles:
        if self.origin.ref and version_range:
            raise UsageError(f"#{self.origin.ref} can't be combined with a version range", "drop one of them")
        has_ref = not version_range and not (self.origin.path and self.origin.ref == _NO_REF)
        remote, origin = self._remote, self.origin if has_ref else replace(self.origin, ref=None)
        revision = Revision(pin) if pin else remote.resolve(origin.ref or remote.newest_tag, version_range)
        remote.expected_folders.add(origin.path)
        tree = reader(remote.open_commit(revision).commit, origin.path)
        return SourceFiles(origin, _format_address(origin), tree, revision.commit, revision.tag)

    def _list_snapshots_to_try(self, entry: LockEntry) -> Iterator[Snapshot]:
        """Yield the snapshots of a lock entry's commit in which to look for its skill.

        Each fetches more submodules than the one before.
        """
        commit = self._remote.open_commit(Revision(entry.pin)).commit
        if commit.submodules:
            # A lock may come from a version of skillkit that left the submodules out of a skill.
            bare = VolumeSnapshot(self.origin, None, commit, parse_source_name(self.origin.location), entry.pin)
            yield self._pinned_without_submodules.setdefault(entry.pin, bare)
        snapshot = self.open_pin(entry.pin)
        if commit.submodules and entry.upstream_folder is not None:
            yield snapshot.narrow(entry.upstream_folder)
        yield snapshot


def _format_address(origin: Origin) -> str:
    """Return an address that `parse_address` reads as this repository, ref and folder."""
    if origin.path and origin.is_remote:
        return f"{origin.location.removesuffix('.git')}/-/tree/{origin.ref or _NO_REF}/{origin.path}"
    return paths.join(origin.location, origin.path) + (f"#{origin.ref}" if origin.ref else "")
