"""A git repository as a source. Its pin is a commit, and a range chooses among its tags."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from skillkit.base import paths
from skillkit.base.errors import UsageError
from skillkit.project.lock import Locked
from skillkit.project.origin import Origin
from skillkit.skill.discovery import Found
from skillkit.sources.address import Address, stem_of
from skillkit.sources.git.remote import Remote
from skillkit.sources.git.revision import Revision
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Files, Reader, Snapshot, Source, SourceContext
from skillkit.sources.volume_snapshot import VolumeSnapshot


class GitSource(Source):
    def __init__(self, address: Address, context: SourceContext, remote: Remote) -> None:
        super().__init__(address, context)
        self._remote = remote
        self._pinned: dict[str, Snapshot] = {}

    def resolve(self, version_range: str | None) -> Snapshot:
        if self.origin.ref and version_range:
            raise UsageError(f"both #{self.origin.ref} and --version choose a revision", "drop one of them")
        origin = replace(self._located, ref=None) if version_range else self._located
        return _GitSnapshot(origin, version_range, self._remote, self._remote.resolve(origin.ref, version_range))

    def load_locked(self, entry: Locked) -> list[SourceSkill]:
        if entry.pin not in self._pinned:
            self._pinned[entry.pin] = _GitSnapshot(self.origin, None, self._remote, Revision(entry.pin))
        snapshot = self._pinned[entry.pin]
        return snapshot.load(snapshot.named(entry.upstream_name))

    def expect(self, entry: Locked) -> None:
        if entry.upstream_folder is not None:
            self._remote.expected_folders.add(entry.upstream_folder)

    def read_files(self, reader: Reader, version_range: str | None = None, pin: str | None = None) -> Files:
        if self.origin.ref and version_range:
            raise UsageError(f"both #{self.origin.ref} and a version range choose a revision", "drop one of them")
        remote, origin = self._remote, replace(self._located, ref=None) if version_range else self._located
        revision = Revision(pin) if pin else remote.resolve(origin.ref or remote.newest_tag, version_range)
        remote.expected_folders.add(origin.path)
        return Files(
            origin, _spelt(origin), reader(remote.commit(revision), origin.path), revision.commit, revision.tag
        )

    @cached_property
    def _located(self) -> Origin:
        """The origin, with a web page's ref and folder told apart."""
        if self.address.page is None:
            return self.origin
        ref, path = self._remote.split_page(self.address.page)
        return replace(self.origin, ref=ref, path=path)


class _GitSnapshot(VolumeSnapshot):
    def __init__(self, origin: Origin, version_range: str | None, remote: Remote, revision: Revision) -> None:
        super().__init__(origin, version_range, remote.commit(revision), stem_of(origin.location), revision.commit)
        self.tag = revision.tag
        self._remote = remote

    def newest_version(self, skill: SourceSkill) -> str | None:
        """A skill that follows a branch and has a version of its own is not measured by the repository's tags."""
        return self._remote.newest_tag if self.tag or not skill.version else None

    @property
    def shared_range(self) -> str | None:
        return self.range

    @property
    def shown(self) -> str:
        return paths.join(str(self.origin), self.origin.path)

    def _load_all(self, wanted: Sequence[Found]) -> list[SourceSkill]:
        self._remote.expected_folders.update(found.real_folder for found in wanted)
        return super()._load_all(wanted)


def _spelt(origin: Origin) -> str:
    """An address that `parse_address` reads as this repository, ref and folder."""
    if origin.path and origin.is_remote:
        return f"{origin.location.removesuffix('.git')}/-/tree/{origin.ref or 'HEAD'}/{origin.path}"
    return paths.join(origin.location, origin.path) + (f"#{origin.ref}" if origin.ref else "")
