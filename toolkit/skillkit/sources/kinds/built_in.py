"""The skills that ship with skillkit, as a source."""

from pathlib import Path

from skillkit.base.volume import FolderVolume
from skillkit.project.lock import LockEntry
from skillkit.project.origin import Origin, SourceKind
from skillkit.sources.skill import SourceSkill
from skillkit.sources.source import Snapshot, Source
from skillkit.sources.volume_snapshot import VolumeSnapshot

ORIGIN = Origin(SourceKind.BUILT_IN, "skillkit")
_FOLDER = Path(__file__).with_name("built_in_skills")


def has_skill(name: str) -> bool:
    return (_FOLDER / name).is_dir()


class BuiltInSource(Source):
    def resolve(self, version_range: str | None) -> Snapshot:
        return VolumeSnapshot(self.origin, version_range, FolderVolume(_FOLDER, self.context.spool, confined=False), "")

    def load_locked(self, entry: LockEntry) -> list[SourceSkill]:
        snapshot = self.resolve(None)
        return snapshot.load(snapshot.find_named(entry.upstream_name))
